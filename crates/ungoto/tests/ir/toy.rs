//! An instruction set that reads a part of WebAssembly's IR, and can also throw in Python.
//!
//! It shares no code with WebAssembly's, and has what that lacks: allocas and delayable checks.

use std::rc::Rc;

use ungoto::ir::interpret::{self, Halt, Machine, Step};
use ungoto::ir::stored::{self, Document, Names, Notation, Style};
use ungoto::ir::{
    Access, Arithmetic, Builder, Comparison, Effects, FuncId, Function, Heap, Inst, InstructionSet, Thrown,
    Types, Value,
};
use ungoto::python::{Dialect, Evaluation, Expr, Statements};

pub const MEMORY: Heap = Heap::new(0);
const INTEGER: &str = "i32";
const EXCEPTION: &str = "ref[exn]";

/// Each operation's text, and its numbers of arguments and of results.
const OPS: [(&str, usize, usize); 22] = [
    ("i32.add", 2, 1),
    ("i32.sub", 2, 1),
    ("i32.and", 2, 1),
    ("i32.xor", 2, 1),
    ("i32.shl", 2, 1),
    ("i32.eq", 2, 1),
    ("i32.lt_u", 2, 1),
    ("i32.div_u", 2, 1),
    ("i32.load", 1, 1),
    ("i32.load offset=4", 1, 1),
    ("i32.store", 2, 0),
    ("i32.store offset=4", 2, 0),
    ("global.get global=0", 0, 1),
    ("global.set global=0", 1, 0),
    ("call @risky", 1, 1),
    ("throw tag=0", 1, 0),
    ("throw_ref", 1, 0),
    ("exn.payload tag=0", 1, 1),
    ("capture", 1, 1),
    ("alloca", 0, 1),
    ("check", 1, 1),
    ("call @0", 1, 1),
];

pub struct Toy;

pub fn parse(text: &str) -> (Function<Toy>, Names) {
    let read = || {
        let document = Document::read(text.as_bytes())?;
        document.build(&Toy, &document.functions()[0])
    };
    read().unwrap_or_else(|error| panic!("{error}"))
}

pub fn print(func: &Function<Toy>, names: &Names) -> String {
    let mut style = Style::default();
    (style.names, style.positions) = (Some(names), true);
    stored::print_function_with(&Toy, func, "f", style)
}

fn arithmetic(op: &str) -> Option<Arithmetic> {
    Some(match op {
        "i32.add" => Arithmetic::Add,
        "i32.sub" => Arithmetic::Sub,
        "i32.and" => Arithmetic::And,
        "i32.xor" => Arithmetic::Xor,
        "i32.shl" => Arithmetic::ShiftLeft,
        "i32.div_u" => Arithmetic::DivUnsigned,
        "i32.eq" => Arithmetic::Compare(Comparison::Equal),
        "i32.lt_u" => Arithmetic::Compare(Comparison::Less { signed: false }),
        _ => return None,
    })
}

fn compute(op: &str, left: u32, right: u32) -> Option<u32> {
    match op {
        "i32.add" => Some(left.wrapping_add(right)),
        "i32.sub" => Some(left.wrapping_sub(right)),
        "i32.and" => Some(left & right),
        "i32.xor" => Some(left ^ right),
        "i32.shl" => Some(left.wrapping_shl(right)),
        "i32.div_u" => left.checked_div(right),
        "i32.eq" => Some((left == right).into()),
        "i32.lt_u" => Some((left < right).into()),
        _ => None,
    }
}

fn offset(op: &str) -> u32 {
    if op.ends_with("offset=4") { 4 } else { 0 }
}

impl InstructionSet for Toy {
    type Op = &'static str;
    type Type = &'static str;
    type Constant = u32;

    fn result_types(&self, op: &'static str, args: &[&'static str]) -> Result<Types<Self>, String> {
        let &(_, arity, results) = OPS.iter().find(|row| row.0 == op).unwrap();
        let param = if matches!(op, "throw_ref" | "exn.payload tag=0") { EXCEPTION } else { INTEGER };
        let result = if op == "capture" { EXCEPTION } else { INTEGER };
        if args == vec![param; arity] {
            Ok(vec![result; results].into())
        } else {
            Err(format!("{op} is ill-typed"))
        }
    }

    fn effects(&self, func: &Function<Self>, inst: Inst) -> Effects {
        match (func.op(inst), self.access(func, inst)) {
            (_, Some(access)) if access.stored.is_some() => Effects::writing(access.heap),
            (_, Some(access)) => Effects::reading(access.heap),
            ("i32.div_u", _) => Effects::TRAPS,
            ("throw tag=0" | "throw_ref", _) => Effects::THROWS,
            ("check", _) => Effects::THROWS_DELAYABLY,
            ("alloca", _) => Effects::ALLOCATES,
            ("call @risky" | "call @0", _) => Effects::ANY,
            _ => Effects::NONE,
        }
    }

    fn constant_type(&self, _: &u32) -> &'static str {
        INTEGER
    }

    fn as_integer(&self, constant: &u32) -> Option<u64> {
        Some((*constant).into())
    }

    fn selector(&self, index: u32) -> u32 {
        index
    }

    fn fold(&self, op: &'static str, args: &[&u32]) -> Option<u32> {
        compute(op, **args.first()?, **args.get(1)?)
    }

    fn callee(&self, op: &'static str) -> Option<FuncId> {
        ["call @0", "call @risky"]
            .iter()
            .position(|&call| call == op)
            .map(|index| FuncId::from_u32(index as u32))
    }

    fn access(&self, func: &Function<Self>, inst: Inst) -> Option<Access> {
        let (op, args) = (func.op(inst), func.args(inst));
        match op.split(' ').next()? {
            "i32.load" => Some(Access::load(MEMORY, 0, Some(args[0])).spanning(offset(op).into(), 4)),
            "i32.store" => {
                Some(Access::store(MEMORY, 0, Some(args[0]), args[1]).spanning(offset(op).into(), 4))
            }
            "global.get" => Some(Access::load(Heap::new(1), 0, None)),
            "global.set" => Some(Access::store(Heap::new(1), 0, None, args[0])),
            _ => None,
        }
    }

    fn initial_value(&self, builder: &mut Builder<'_, Self>, inst: Inst, _: Inst) -> Option<Value> {
        (builder.func().op(inst) == "alloca").then(|| builder.constant(0))
    }

    fn exception_type(&self) -> Option<&'static str> {
        Some(EXCEPTION)
    }

    fn thrown(&self, func: &Function<Self>, inst: Inst) -> Option<Thrown<&'static str>> {
        match func.op(inst) {
            "throw tag=0" => Some(Thrown::Captured("capture")),
            "throw_ref" => Some(Thrown::Rethrown),
            _ => None,
        }
    }

    fn integer_bits(&self, ty: &'static str) -> Option<u32> {
        (ty == INTEGER).then_some(32)
    }

    fn integer(&self, ty: &'static str, bits: u64) -> Option<u32> {
        (ty == INTEGER).then_some(bits as u32)
    }

    fn arithmetic(&self, op: &'static str) -> Option<Arithmetic> {
        arithmetic(op)
    }

    fn arithmetic_op(&self, wanted: Arithmetic, _: &'static str) -> Option<&'static str> {
        OPS.iter().map(|row| row.0).find(|op| arithmetic(op) == Some(wanted))
    }

    fn write_op(&self, op: &'static str, out: &mut String) {
        out.push_str(op);
    }

    fn write_type(&self, ty: &'static str, out: &mut String) {
        out.push_str(ty);
    }
}

impl Notation for Toy {
    fn parse_op(&self, text: &str) -> Result<&'static str, String> {
        OPS.iter().map(|row| row.0).find(|&op| op == text).ok_or("no such operation".into())
    }

    fn parse_type(&self, text: &str) -> Result<&'static str, String> {
        [INTEGER, EXCEPTION].into_iter().find(|&ty| ty == text).ok_or("no such type".into())
    }

    fn parse_constant(&self, text: &str) -> Result<u32, String> {
        text.parse::<i64>().map(|number| number as u32).map_err(|error| error.to_string())
    }
}

/// Eight words of memory, and then the global.
struct State([u32; 9]);

impl Machine for State {
    type Set = Toy;
    type Code = Rc<Function<Toy>>;
    type Datum = u32;
    type Stop = &'static str;

    fn body(code: &Self::Code) -> &Function<Toy> {
        code
    }

    fn constant(constant: &u32) -> u32 {
        *constant
    }

    fn selector(datum: &u32) -> u64 {
        (*datum).into()
    }

    fn execute(
        &mut self,
        _: &Self::Code,
        op: &'static str,
        args: &[u32],
        out: &mut Vec<u32>,
    ) -> Result<Step<Self::Code, u32>, &'static str> {
        let cell = || (args[0] + offset(op)) as usize / 4;
        match op.split(' ').next().unwrap() {
            "i32.load" => out.push(self.0[cell()]),
            "i32.store" => self.0[cell()] = args[1],
            "global.get" => out.push(self.0[8]),
            "global.set" => self.0[8] = args[0],
            "throw" | "throw_ref" => return Ok(Step::Throw(args[0])),
            "exn.payload" | "capture" => out.push(args[0]),
            "call" => {
                self.0[0] = args[0];
                if args[0] & 3 == 0 {
                    return Ok(Step::Throw(args[0]));
                }
                out.push(args[0] ^ 5);
            }
            _ => out.push(compute(op, args[0], args[1]).ok_or("trap")?),
        }
        Ok(Step::Done)
    }

    fn halt(&mut self, halt: Halt<u32>) -> &'static str {
        if matches!(halt, Halt::Uncaught(_)) { "exception" } else { "trap" }
    }
}

/// How a call ends and what it leaves, as `report` in `toy.py` prints it.
pub fn run(func: &Function<Toy>, args: &[u32]) -> String {
    let mut state = State([0; 9]);
    let outcome = interpret::call(&mut state, Rc::new(func.clone()), args.to_vec());
    format!("{} {:?}", outcome.map_or_else(String::from, |results| results[0].to_string()), state.0)
}

impl Evaluation<Toy> for Toy {}

/// Each operation is a function of `toy.py`.
impl Dialect<Toy> for Toy {
    fn constant(&mut self, constant: &u32) -> Expr {
        Expr::integer((*constant).into())
    }

    fn operation(
        &mut self,
        func: &Function<Toy>,
        inst: Inst,
        args: Vec<Expr>,
        _: &mut Statements<'_>,
    ) -> Option<Expr> {
        let op = func.op(inst);
        let name = op.split(' ').next().unwrap().replace('.', "_");
        Some(Expr::name(name).call(args.into_iter().chain((offset(op) != 0).then(|| Expr::integer(4)))))
    }

    fn exception_class(&mut self) -> Expr {
        Expr::name("ValueError")
    }
}
