//! Random functions as text: irreducible, with try flow, and with stores that may alias.
//!
//! Every block takes all variables as parameters, and the last of them counts backward branches, so that
//! each function ends.

use std::fmt::Write;

use fastrand::Rng;

const VARIABLES: usize = 4;
const MOST_TURNS: usize = 25;

/// What the functions need around them in WebAssembly. `toy.rs` has the same built in.
pub const SURROUNDINGS: &str = r#"module {
    (memory (export "memory") 1)
    (global (export "global") (mut i32) (i32.const 0))
    (tag (param i32))
}
func @risky(%x: i32) -> i32 {
    i32.store 0, %x
    %low = i32.and %x, 3
    if %low then fine else bad
fine:
    %result = i32.xor %x, 5
    return %result
bad:
    throw throw tag=0 %x
}
"#;

pub const ARGUMENTS: [[u32; 2]; 6] = [[0, 0], [1, 2], [7, 4], [12, 12], [u32::MAX, 3], [0x8000_0000, 255]];

/// The toy set has the first seven.
const BINARY: [&str; 25] = [
    "add", "sub", "and", "xor", "shl", "eq", "lt_u", "add", "sub", "and", "mul", "or", "shr_u", "shr_s",
    "rotl", "ne", "lt_s", "le_s", "gt_s", "ge_s", "le_u", "gt_u", "ge_u", "rem_s", "rem_u",
];
const CONSTANTS: [i32; 14] = [0, 0, 1, 1, 2, 3, 4, 8, 24, 31, 255, -1, i32::MIN, i32::MAX];

#[derive(Clone, Copy, PartialEq)]
pub enum Vocabulary {
    Toy,
    Wasm,
}

#[derive(Clone, Copy)]
pub enum Shape {
    /// Branches go anywhere.
    Tangle,
    /// Loops in loops, this deep, with exits and turns that skip levels.
    Nest(usize),
}

struct Generator {
    rng: Rng,
    vocabulary: Vocabulary,
    shape: Shape,
    block_count: usize,
    block: usize,
    text: String,
    /// Blocks that the current one needs after it.
    extras: String,
    names: usize,
    variables: Vec<String>,
    /// Whether tries are frequent, and most of them go to one handler.
    shares_handler: bool,
}

/// The function `@f(i32, i32) -> i32`.
pub fn function(seed: u64, vocabulary: Vocabulary, shape: Shape) -> String {
    let mut rng = Rng::with_seed(seed);
    let block_count = if let Shape::Nest(depth) = shape { 2 * depth + 1 } else { rng.usize(2..14) };
    let text = "func @f(%a: i32, %b: i32) -> i32 {\n    jump n0(%a, %b, 1, 6, 0)\n".into();
    let mut generator = Generator {
        rng,
        vocabulary,
        shape,
        block_count,
        block: 0,
        text,
        extras: String::new(),
        names: 0,
        variables: Vec::new(),
        shares_handler: matches!(shape, Shape::Tangle) && seed % 5 >= 3,
    };
    (0..block_count).for_each(|block| generator.block(block));
    if generator.shares_handler {
        generator.shared_handler();
    }
    generator.text + "}\n"
}

impl Generator {
    fn name(&mut self) -> String {
        self.names += 1;
        format!("%{}", self.names)
    }

    fn line(&mut self, line: &str) {
        writeln!(self.text, "    {line}").unwrap();
    }

    fn value(&mut self, operation: &str) -> String {
        let name = self.name();
        self.line(&format!("{name} = {operation}"));
        name
    }

    fn variable(&mut self) -> String {
        self.variables[self.rng.usize(..VARIABLES)].clone()
    }

    fn operand(&mut self) -> String {
        if self.rng.u8(..3) == 0 { self.rng.choice(CONSTANTS).unwrap().to_string() } else { self.variable() }
    }

    fn binary(&mut self) -> String {
        let op = BINARY[self.rng.usize(..if self.vocabulary == Vocabulary::Toy { 7 } else { BINARY.len() })];
        let (left, right) = (self.variable(), self.operand());
        self.value(&format!("i32.{op} {left}, {right}"))
    }

    /// An access up to its value. In WebAssembly it may overlap others in part, or be out of bounds.
    fn access(&mut self, names: [&str; 3]) -> String {
        let (base, is_wasm) = (self.operand(), self.vocabulary == Vocabulary::Wasm);
        let mask = if is_wasm { self.rng.choice([7, 12, 12, 12, 0x1_0004]).unwrap() } else { 12 };
        let mut address =
            if self.rng.bool() { self.value(&format!("i32.and {base}, {mask}")) } else { "4".into() };
        if self.rng.u8(..4) == 0 {
            address = self.value(&format!("i32.add {address}, 4"));
        }
        let name = names[if is_wasm && self.rng.bool() { self.rng.usize(..3) } else { 0 }];
        format!("i32.{name}{} {address}", if self.rng.bool() { " offset=4" } else { "" })
    }

    fn statement(&mut self) {
        let (operand, other) = (self.operand(), self.operand());
        let result = match self.rng.u8(..40) {
            0..6 => {
                let store = self.access(["store", "store8", "store16"]);
                return self.line(&format!("{store}, {operand}"));
            }
            6..12 => {
                let load = self.access(["load", "load8_u", "load16_s"]);
                self.value(&load)
            }
            12..14 => return self.line(&format!("global.set global=0 {operand}")),
            14..16 => self.value("global.get global=0"),
            16 if matches!(self.shape, Shape::Tangle) => self.value(&format!("i32.div_u {operand}, {other}")),
            17 if matches!(self.shape, Shape::Tangle) => self.value(&format!("call @risky {operand}")),
            18..21 => operand,
            21..25 if self.vocabulary == Vocabulary::Wasm => {
                let op = self.rng.choice(["eqz", "extend8_s", "extend16_s", "clz"]).unwrap();
                self.value(&format!("i32.{op} {operand}"))
            }
            25..27 if self.vocabulary == Vocabulary::Wasm => {
                let (first, condition) = (self.variable(), self.binary());
                self.value(&format!("select {first}, {operand}, {condition}"))
            }
            _ => self.binary(),
        };
        self.variables[self.rng.usize(..VARIABLES)] = result;
    }

    fn target(&mut self, is_first: bool) -> usize {
        match self.shape {
            Shape::Tangle if self.rng.u8(..4) == 0 => self.rng.usize(..self.block_count),
            Shape::Tangle => self.rng.usize(self.block + 1..self.block_count.min(self.block + 4)),
            Shape::Nest(_) if is_first => self.block + 1,
            // The head of each loop mirrors its end.
            Shape::Nest(_) => {
                let mirror = self.block_count - 1 - self.block;
                match self.rng.u8(..8) {
                    0 => self.rng.usize(..=mirror.min(self.block)),
                    1 => self.rng.usize(mirror.max(self.block + 1)..self.block_count),
                    _ => mirror,
                }
            }
        }
    }

    fn branch(&mut self, is_first: bool, first_argument: Option<&str>) -> String {
        let (target, mut args) = (self.target(is_first), self.variables.clone());
        if self.rng.u8(..4) == 0 {
            self.rng.shuffle(&mut args[..VARIABLES]);
        }
        args[0] = first_argument.map_or(args[0].clone(), String::from);
        if target > self.block {
            return format!("n{target}({})", args.join(", "));
        }
        let (first, turns, go) = (self.name(), self.name(), self.name());
        let (label, rest, onward) =
            (format!("back{}", self.names), args[1..VARIABLES].join(", "), self.block + 1);
        let count = &args[VARIABLES];
        writeln!(self.extras, "{label}({first}: i32):\n    {turns} = i32.add {count}, 1\n    {go} = i32.lt_u {turns}, {MOST_TURNS}").unwrap();
        writeln!(
            self.extras,
            "    if {go} then n{target}({first}, {rest}, {turns}) else n{onward}({first}, {rest}, {turns})"
        )
        .unwrap();
        format!("{label}({})", args[0])
    }

    fn attempt(&mut self) -> String {
        let (operand, result, caught, param, payload) =
            (self.operand(), self.name(), self.name(), self.name(), self.name());
        let ending = match self.rng.u8(..6) {
            0 if matches!(self.shape, Shape::Tangle) => format!("throw throw_ref {param}"),
            1 | 2 => format!("jump {}", self.branch(false, None)),
            _ => format!(
                "{payload} = exn.payload tag=0 {param}\n    jump {}",
                self.branch(false, Some(&payload))
            ),
        };
        let handler = format!("handler{}", self.names);
        writeln!(self.extras, "{handler}({param}: ref[exn]):\n    {ending}").unwrap();
        let tried = match self.rng.u8(..6) {
            0 if matches!(self.shape, Shape::Tangle) => {
                format!("throw tag=0 {operand} then {}", self.branch(true, None))
            }
            1 => format!("{result} = i32.xor {operand}, 9 then {}", self.branch(true, Some(&result))),
            _ => format!("{result} = call @risky {operand} then {}", self.branch(true, Some(&result))),
        };
        format!("try {tried} catch {caught} {handler}({caught})")
    }

    fn attempt_with_shared_handler(&mut self) -> String {
        let operand = self.operand();
        let (result, caught) = (self.name(), self.name());
        let seen = if self.rng.u8(..4) == 0 { self.variables[1].clone() } else { "%b".into() };
        let success = self.branch(true, Some(&result));
        format!("try {result} = call @risky {operand} then {success} catch {caught} shared({caught}, {seen})")
    }

    fn shared_handler(&mut self) {
        self.text += "shared(%caught: ref[exn], %seen: i32):\n";
        let payload = self.value("exn.payload tag=0 %caught");
        self.line(&format!("jump n{}({payload}, %seen, {payload}, %seen, 0)", self.block_count - 1));
    }

    fn ending(&mut self) -> String {
        let is_tangle = matches!(self.shape, Shape::Tangle);
        match self.rng.u8(..40) {
            _ if self.block + 1 == self.block_count => {
                let mix = |this: &mut Self, sum: String, variable: String| {
                    let doubled = this.value(&format!("i32.add {sum}, {sum}"));
                    this.value(&format!("i32.xor {doubled}, {variable}"))
                };
                let kept = self.variables[self.rng.usize(..3)..VARIABLES].to_vec();
                format!(
                    "return {}",
                    kept.into_iter().reduce(|sum, variable| mix(self, sum, variable)).unwrap()
                )
            }
            0 if is_tangle => "unreachable".into(),
            1 if is_tangle => format!("tail call @risky {}", self.operand()),
            2 if is_tangle => format!("return {}", self.operand()),
            3..10 if is_tangle => format!("jump {}", self.branch(true, None)),
            11..28 if self.shares_handler => self.attempt_with_shared_handler(),
            10..16 => self.attempt(),
            16..23 => {
                let (variable, mut text, mut value) = (self.variable(), String::new(), 0u32);
                let selector =
                    if self.rng.bool() { variable } else { self.value(&format!("i32.and {variable}, 15")) };
                let branches: Vec<String> =
                    (0..self.rng.usize(1..4)).map(|_| self.branch(false, None)).collect();
                for _ in 0..self.rng.usize(1..if is_tangle { 9 } else { 2 }) {
                    write!(text, ", {value} => {}", self.rng.choice(&branches).unwrap()).unwrap();
                    value += self.rng.choice([1, 1, 1, 2, 3, 240]).unwrap();
                }
                format!("switch {selector}{text} else {}", self.branch(true, None))
            }
            _ if !is_tangle => {
                let operand = self.variable();
                let low = self.value(&format!("i32.and {operand}, 15"));
                format!("switch {low}, 5 => {} else {}", self.branch(false, None), self.branch(true, None))
            }
            _ => {
                let condition = if self.rng.bool() { self.binary() } else { self.variable() };
                format!("if {condition} then {} else {}", self.branch(true, None), self.branch(false, None))
            }
        }
    }

    fn block(&mut self, block: usize) {
        self.block = block;
        self.variables = (0..=VARIABLES).map(|_| self.name()).collect();
        writeln!(self.text, "n{block}({}: i32):", self.variables.join(": i32, ")).unwrap();
        (0..self.rng.usize(..9).saturating_sub(2)).for_each(|_| self.statement());
        let ending = self.ending();
        self.line(&ending);
        self.text += &std::mem::take(&mut self.extras);
    }
}
