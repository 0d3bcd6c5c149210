//! A function as text. Values and blocks are numbered afresh, so equal graphs print alike.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::draft::{KEYWORDS, is_name_character};
use crate::{
    Block, Branch, Case, Definition, Flow, Function, Inst, InstructionSet, Listing, RegionKind, SecondaryMap,
    Types, Value,
};

/// What a file called the values and blocks of one function. They stay valid through passes.
#[derive(Clone, Debug, Default)]
pub struct Names {
    pub(super) values: FxHashMap<Value, Box<str>>,
    pub(super) blocks: FxHashMap<Block, Box<str>>,
}

/// What to print beside the graph.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Style<'a> {
    /// Names to use in place of numbers.
    pub names: Option<&'a Names>,
    /// Whether each instruction's [`Position`](crate::Position) follows it.
    pub positions: bool,
    /// Whether values and blocks go by their indices, which stay the same through passes.
    #[doc(hidden)]
    pub indices: bool,
}

/// The word for a function: `@name`, in quotes if it has odd characters.
pub fn function_name(name: &str) -> String {
    if !name.is_empty() && name.chars().all(is_name_character) {
        return format!("@{name}");
    }
    let mut word = String::from("@\"");
    for character in name.chars() {
        match character {
            ' '..='~' if !matches!(character, '"' | '\\') => word.push(character),
            _ => word.extend(character.escape_unicode()),
        }
    }
    word + "\""
}

/// The text of `func`, under the name `name`.
pub fn print_function<S: InstructionSet>(set: &S, func: &Function<S>, name: &str) -> String {
    print_function_with(set, func, name, Style::default())
}

/// The same, in a chosen style.
pub fn print_function_with<S: InstructionSet>(
    set: &S,
    func: &Function<S>,
    name: &str,
    style: Style<'_>,
) -> String {
    Printer::print(set, func, name, style, None).out
}

/// The same, with the place of each value and instruction.
pub fn list_function<S: InstructionSet>(
    set: &S,
    func: &Function<S>,
    name: &str,
    style: Style<'_>,
) -> Listing {
    let printer = Printer::print(set, func, name, style, Some(Listing::new("IR")));
    Listing { text: printer.out, ..printer.places.unwrap_or_default() }
}

struct Printer<'a, S: InstructionSet> {
    set: &'a S,
    func: &'a Function<S>,
    style: Style<'a>,
    out: String,
    numbers: SecondaryMap<Value, Option<u32>>,
    count: u32,
    places: Option<Listing>,
}

impl<'a, S: InstructionSet> Printer<'a, S> {
    fn print(
        set: &'a S,
        func: &'a Function<S>,
        name: &str,
        style: Style<'a>,
        places: Option<Listing>,
    ) -> Self {
        let mut printer =
            Printer { set, func, style, out: String::new(), numbers: SecondaryMap::new(), count: 0, places };
        printer.function(name);
        printer
    }

    fn function(&mut self, name: &str) {
        let func = self.func;
        let _ = write!(self.out, "func {}", function_name(name));
        self.params(func.entry());
        for (index, &ty) in func.result_types().iter().enumerate() {
            self.out.push_str(if index == 0 { " -> " } else { ", " });
            self.set.write_type(ty, &mut self.out);
        }
        self.membership(func.entry());
        self.out.push_str(" {\n");

        for (region, data) in func.regions() {
            let kind = if data.kind == RegionKind::Protected { "protected" } else { "handler" };
            let parent = data.parent.map_or(String::new(), |parent| format!(" in {parent}"));
            let _ = writeln!(self.out, "    region {region} = {kind} {}{parent}", data.tag);
        }

        for &block in func.cfg().blocks() {
            if block != func.entry() {
                self.label(block);
                if !func.params(block).is_empty() {
                    self.params(block);
                }
                self.membership(block);
                self.out.push_str(":\n");
            }
            for &inst in func.insts(block) {
                self.statement(inst);
            }
            self.out.push_str("    ");
            self.flow(func.flow(block));
            self.out.push('\n');
        }
        self.out.push_str("}\n");
    }

    /// Writes `inst` on a line of its own, after `do` if it would be read as a keyword.
    fn statement(&mut self, inst: Inst) {
        self.out.push_str("    ");
        let start = self.out.len();
        self.inst(inst);

        if KEYWORDS.contains(&self.out[start..].split(' ').next().unwrap_or_default()) {
            self.out.insert_str(start, "do ");
            let values = self.places.iter_mut().flat_map(|places| places.values.iter_mut().rev());
            for (span, _) in values.take_while(|(span, _)| span.start >= start) {
                *span = span.start + "do ".len()..span.end + "do ".len();
            }
        }
        self.out.push('\n');
    }

    fn membership(&mut self, block: Block) {
        if let Some(region) = self.func.region(block) {
            let _ = write!(self.out, " in {region}");
        }
    }

    fn label(&mut self, block: Block) {
        match self.style.names.and_then(|names| names.blocks.get(&block)) {
            Some(name) => self.out.push_str(name),
            None if self.style.indices => _ = write!(self.out, "b{}", block.index()),
            None => _ = write!(self.out, "b{}", self.func.cfg().number(block)),
        }
    }

    fn params(&mut self, block: Block) {
        self.out.push('(');
        for (index, &param) in self.func.params(block).iter().enumerate() {
            self.out.push_str(if index == 0 { "" } else { ", " });
            self.value(param);
            self.out.push_str(": ");
            self.set.write_type(self.func.value_type(param), &mut self.out);
        }
        self.out.push(')');
    }

    fn value(&mut self, value: Value) {
        if let Some(constant) = self.func.constant(value) {
            self.set.write_constant(constant, &mut self.out);
        } else if self.func.definition(value) == Definition::Undefined {
            self.out.push_str("undefined ");
            self.set.write_type(self.func.value_type(value), &mut self.out);
        } else {
            let start = self.out.len();
            self.variable(value);
            if let Some(places) = &mut self.places {
                places.values.push((start..self.out.len(), value));
            }
        }
    }

    fn variable(&mut self, value: Value) {
        if let Some(name) = self.style.names.and_then(|names| names.values.get(&value)) {
            self.out.push_str(name);
        } else if self.style.indices {
            let _ = write!(self.out, "%{}", value.index());
        } else {
            let number = *self.numbers[value].get_or_insert_with(|| {
                self.count += 1;
                self.count - 1
            });
            let _ = write!(self.out, "%{number}");
        }
    }

    fn values(&mut self, before: &str, values: impl IntoIterator<Item = Value>) {
        for (index, value) in values.into_iter().enumerate() {
            self.out.push_str(if index == 0 { before } else { ", " });
            self.value(value);
        }
    }

    fn inst(&mut self, inst: Inst) {
        let func = self.func;
        let arg_types: Types<S> = func.args(inst).iter().map(|&arg| func.value_type(arg)).collect();
        let implied = self.set.result_types(func.op(inst), &arg_types).unwrap_or_default();
        for (index, result) in func.results(inst).enumerate() {
            self.values(if index == 0 { "" } else { ", " }, [result]);
            if implied.get(index) != Some(&func.value_type(result)) {
                self.out.push_str(": ");
                self.set.write_type(func.value_type(result), &mut self.out);
            }
        }
        self.out.push_str(if self.func.results(inst).len() > 0 { " = " } else { "" });
        self.operation(inst);
    }

    fn operation(&mut self, inst: Inst) {
        let place = (self.out.len(), self.func.position(inst));
        if let Some(places) = &mut self.places {
            places.positions.push(place);
        }
        self.set.write_op(self.func.op(inst), &mut self.out);
        self.values(" ", self.func.args(inst).iter().copied());
        if self.style.positions && self.func.position(inst).0 != 0 {
            let _ = write!(self.out, " !{}", self.func.position(inst).0);
        }
    }

    fn switch(&mut self, selector: Value, cases: &[Case], branches: &[Branch]) {
        self.values("switch ", [selector]);
        let mut lists = vec![String::new(); branches.len()];
        for case in cases {
            let _ = write!(lists[case.branch as usize], " {}", case.value);
        }
        for (list, branch) in lists.iter().zip(branches).skip(1) {
            self.branch(&format!(",{list} => "), branch);
        }
        if !lists[0].is_empty() {
            let _ = write!(self.out, ",{} => else", lists[0]);
        }
        self.branch(" else ", &branches[0]);
    }

    fn branch(&mut self, before: &str, branch: &Branch) {
        self.out.push_str(before);
        self.label(branch.target);
        self.values("(", branch.args.iter().copied());
        self.out.push_str(if branch.args.is_empty() { "" } else { ")" });
    }

    fn flow(&mut self, flow: &Flow) {
        if let Some((condition, then, otherwise)) = flow.as_branch_if() {
            self.values("if ", [condition]);
            self.branch(" then ", then);
            return self.branch(" else ", otherwise);
        }
        match flow {
            Flow::Jump(branch) => self.branch("jump ", branch),
            Flow::Switch { selector, cases, branches } => self.switch(*selector, cases, branches),
            Flow::Return(values) => {
                self.out.push_str("return");
                self.values(" ", values.iter().copied());
            }
            Flow::TailCall(inst) | Flow::Throw(inst) => {
                self.out.push_str(if matches!(flow, Flow::Throw(_)) { "throw " } else { "tail " });
                self.operation(*inst);
            }
            Flow::Try { inst, exception, branches: [success, failure] } => {
                self.out.push_str("try ");
                self.inst(*inst);
                self.branch(" then ", success);
                self.values(" catch ", [*exception]);
                self.branch(" ", failure);
            }
            Flow::Unreachable => self.out.push_str("unreachable"),
        }
    }
}
