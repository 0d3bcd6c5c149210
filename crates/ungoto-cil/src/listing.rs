//! A method's body as text, for `ungoto explain`.

use ungoto_ir::stored::function_name;
use ungoto_ir::{InstructionSet, Listing, Position};

use crate::image::Reader;
use crate::image::body::{Body, Clause, Handles};
use crate::ir::{Cil, Code, Op};
use crate::lift::decode::{Instruction, Variable, decode_renamed};
use crate::metadata::{Kind, Local};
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

/// Also gives each instruction, in the order of the listing's positions.
fn list(
    set: &Cil<'_>,
    method: &Method<'_>,
    body: &Body<'_>,
    locals: &[Local],
) -> (Listing, Vec<Instruction>) {
    let mut listing = Listing::new("CIL");
    listing
        .push(&format!(".method {}", function_name(&set.metadata.name(method.token))), Position::default());
    for (index, local) in locals.iter().enumerate() {
        let name = match local.ty.is_nameless() {
            true => format!("{:?}", local.ty.kind).to_lowercase(),
            false => set.metadata.type_name(local.ty),
        };
        listing.push(&format!(".local {index}: {}", name.escape_debug()), Position::default());
    }
    for clause in &body.frame.clauses {
        listing.push(&clause_text(set, clause), Position::default());
    }
    // Lifting reports code that is damaged.
    let code = decode_renamed(set, body.code, &|_, token| Some(token)).unwrap_or_default();
    for (offset, instruction) in &code {
        let position = Position(body.code.offset() as u32 + offset);
        listing.push(&format!("{}: {}", label(*offset), text_of(set, instruction)), position);
    }
    (listing, code.into_iter().map(|pair| pair.1).collect())
}

pub(crate) fn of_input(set: &Cil<'_>, method: &Method<'_>) -> Listing {
    list(set, method, &method.body, &method.locals).0
}

pub(crate) fn of_output(set: &Cil<'_>, method: &Method<'_>, written: &Written) -> Listing {
    let bytes = written.frame.encode(&written.code);
    let body = Body::read(Reader::new(&bytes, "a new body")).expect("what is written can be read");
    let (mut listing, code) = list(set, method, &body, &written.locals);
    // A comparison may have been turned round, or joined to its branch.
    let key = |op: Op| op.code.comparison().is_none().then_some((op.code, op.token));
    let lines = std::mem::take(&mut listing.positions).into_iter().zip(code);
    let lines = lines.filter_map(|((start, _), instruction)| match instruction {
        Instruction::Operation(op) | Instruction::TailCall(op) => Some((key(op), start)),
        Instruction::Compare(..) => Some((key(Op::new(Code::Eq)), start)),
        _ => None,
    });
    let runs: Vec<_> = written.runs.iter().map(|(op, values)| (key(*op), values.clone())).collect();
    listing.tie_in_order(lines, &runs);
    listing
}
