//! A method's body as text, for `ungoto explain`.

use rustc_hash::FxHashSet;
use ungoto_ir::stored::function_name;
use ungoto_ir::{InstructionSet, Listing, Position, Value};

use crate::image::Reader;
use crate::image::body::{Body, Clause, Handles};
use crate::ir::{Cil, Op};
use crate::lift::decode::{Instruction, Variable, decode_renamed};
use crate::metadata::{Kind, Local, Type};
use crate::method::Method;
use crate::to_cil::Written;

fn label(offset: u32) -> String {
    format!("IL_{offset:04x}")
}

fn operation(set: &Cil<'_>, op: Op) -> String {
    let mut text = String::from(if op.code.comparison().is_some() { "c" } else { "" });
    set.write_op(op, &mut text);
    text
}

/// Short and long forms read alike.
fn text_of(set: &Cil<'_>, instruction: &Instruction) -> String {
    let access = |verb, suffix, variable| match variable {
        Variable::Argument(index) => format!("{verb}arg{suffix} {index}"),
        Variable::Local(index) => format!("{verb}loc{suffix} {index}"),
    };
    match *instruction {
        Instruction::Nop => "nop".into(),
        Instruction::Dup => "dup".into(),
        Instruction::Pop => "pop".into(),
        Instruction::Return => "ret".into(),
        Instruction::Load(variable) => access("ld", "", variable),
        Instruction::Address(variable) => access("ld", "a", variable),
        Instruction::Store(variable) => access("st", "", variable),
        Instruction::Constant(constant) if constant.ty.kind == Kind::Object && constant.bits == 0 => {
            "ldnull".into()
        }
        Instruction::Constant(constant) => {
            let mut text = String::from(if constant.ty.kind == Kind::Object { "ldstr " } else { "ldc " });
            set.write_constant(&constant, &mut text);
            text
        }
        Instruction::Operation(op) => operation(set, op),
        Instruction::TailCall(op) => format!("tail. {}", operation(set, op)),
        Instruction::Jump(target) => format!("br {}", label(target)),
        Instruction::Leave(target) => format!("leave {}", label(target)),
        Instruction::Test(truth, target) => format!("br{truth} {}", label(target)),
        Instruction::Compare(code, target) => format!("b{} {}", code.row().name, label(target)),
        Instruction::Switch(ref targets) => {
            format!("switch ({})", targets.iter().copied().map(label).collect::<Vec<_>>().join(", "))
        }
        Instruction::Unsupported(what) => format!("// {what}"),
    }
}

fn clause_text(set: &Cil<'_>, Clause { kind, protected, handler }: &Clause) -> String {
    let kind = match *kind {
        Handles::Catch(class) => format!("catch {}", function_name(&set.metadata.name(class))),
        Handles::Filter(start) => format!("filter {}", label(start)),
        Handles::Finally => "finally".into(),
        Handles::Fault => "fault".into(),
    };
    let [protected, handler] =
        [protected, handler].map(|span| format!("{} to {}", label(span.start), label(span.end)));
    format!(".try {protected} {kind} handler {handler}")
}

fn type_text(set: &Cil<'_>, ty: Type) -> String {
    let name =
        if ty.is_nameless() { format!("{:?}", ty.kind).to_lowercase() } else { set.metadata.type_name(ty) };
    name.escape_debug().to_string()
}

/// A function's parameters are its first values.
fn parameter(index: u32) -> Value {
    Value::from_u32(index)
}

/// The line of one instruction.
struct Line {
    /// In the listing's text.
    start: usize,
    /// In the code.
    offset: u32,
    instruction: Instruction,
}

fn list(set: &Cil<'_>, method: &Method<'_>, body: &Body<'_>, locals: &[Local]) -> (Listing, Vec<Line>) {
    let mut listing = Listing::new("CIL");
    let name = set.metadata.name(method.token);
    listing.push(&format!(".method {}", function_name(&name)), Position::default());
    for (index, &ty) in (0..).zip(&method.arguments) {
        let start = listing.text.len();
        listing.push(&format!(".argument {index}: {}", type_text(set, ty)), Position::default());
        listing.tie_line(start, &[parameter(index)]);
    }
    for (index, local) in locals.iter().enumerate() {
        listing.push(&format!(".local {index}: {}", type_text(set, local.ty)), Position::default());
    }
    for clause in &body.frame.clauses {
        listing.push(&clause_text(set, clause), Position::default());
    }

    let mut lines = Vec::new();
    // Lifting reports code that is damaged.
    for (offset, instruction) in decode_renamed(set, body.code, &|_, token| Some(token)).unwrap_or_default() {
        let start = listing.text.len();
        let position = Position(body.code.offset() as u32 + offset);
        listing.push(&format!("{}: {}", label(offset), text_of(set, &instruction)), position);
        lines.push(Line { start, offset, instruction });
    }
    (listing, lines)
}

pub(crate) fn of_input(set: &Cil<'_>, method: &Method<'_>) -> Listing {
    let (mut listing, lines) = list(set, method, &method.body, &method.locals);

    // An argument that is only ever read is its parameter, so no instruction of the IR has the position of its load.
    let changed: FxHashSet<_> = lines.iter().filter_map(|line| line.instruction.changed_argument()).collect();
    for line in &lines {
        if let Instruction::Load(Variable::Argument(index)) = line.instruction
            && !changed.contains(&index)
        {
            listing.tie_line(line.start, &[parameter(index as u32)]);
        }
    }
    listing
}

pub(crate) fn of_output(set: &Cil<'_>, method: &Method<'_>, written: &Written) -> Listing {
    let bytes = written.frame.encode(&written.code);
    let body = Body::read(Reader::new(&bytes, "a new body")).expect("what is written can be read");
    let (mut listing, lines) = list(set, method, &body, &written.locals);

    // Positions are those of the input.
    listing.positions.clear();
    for &(offset, value) in &written.ties {
        if let Ok(line) = lines.binary_search_by_key(&offset, |line| line.offset) {
            listing.tie_line(lines[line].start, &[value]);
        }
    }
    listing
}
