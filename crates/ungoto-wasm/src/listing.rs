//! One function's code in the text format, for `ungoto explain`.

use std::ops::Range;

use ungoto_ir::stored::{Style, function_name, list_function};
use ungoto_ir::{Arithmetic, Inst, InstructionSet, Listing, Position};
use wasm_encoder::{CodeSection, FunctionSection, TypeSection};
use wasmparser::{BinaryReader, FunctionBody};

use crate::ir::{Body, Op, Type, Wasm, type_name};
use crate::{Module, Source};

fn header(set: &Wasm, function: u32) -> String {
    let list = |keyword, types: &[Type]| match types {
        [] => String::new(),
        _ => format!(" ({keyword} {})", types.iter().copied().map(type_name).collect::<Vec<_>>().join(" ")),
    };
    let ty = set.signature_of(function);
    format!(
        "(func {}{}{}",
        identifier(set, function),
        list("param", ty.params()),
        list("result", ty.results())
    )
}

fn identifier(set: &Wasm, function: u32) -> String {
    set.name_of(function).map_or(function.to_string(), |name| function_name(name).replacen('@', "$", 1))
}

/// The locals and instructions at `range` of `bytes`. Positions are offsets into `bytes`, as when lifting.
pub(crate) fn of_code(set: &Wasm, function: u32, bytes: &[u8], range: Range<usize>) -> Listing {
    // The printer takes only whole modules.
    let (mut types, mut module) = (TypeSection::new(), wasm_encoder::Module::new());
    types.ty().function([], []);
    module.section(&types).section(FunctionSection::new().function(0));
    module.section(CodeSection::new().raw(&bytes[range.clone()]));
    let start = module.as_slice().len() - range.len();

    let (mut listing, mut text) = (Listing::new("WebAssembly"), String::new());
    listing.push(&header(set, function), Position::default());
    let printed = wasmprinter::Config::new().offsets_and_lines(module.as_slice(), &mut text);
    for (offset, line) in printed.into_iter().flatten() {
        let (Some(offset), Some(line)) = (offset, line.trim_end().strip_prefix("  ")) else { continue };
        if line.starts_with(' ') {
            let position = Position((range.start + (offset as usize).saturating_sub(start)) as u32);
            listing.push(&with_callee_named(set, line).unwrap_or_else(|| line.into()), position);
        }
    }
    listing.push(")", Position::default());
    listing
}

fn with_callee_named(set: &Wasm, line: &str) -> Option<String> {
    let (head, index) = line.rsplit_once(' ')?;
    let index = index.parse().ok().filter(|_| matches!(head.trim(), "call" | "return_call" | "ref.func"))?;
    Some(format!("{head} {}", identifier(set, index)))
}

/// The `code` that was written for `body`, which runs the instructions `order`.
pub(crate) fn of_output(set: &Wasm, function: u32, code: &[u8], body: &Body, order: &[Inst]) -> Listing {
    // The emitter may turn a comparison round.
    let key = |op: Op| (!matches!(set.arithmetic(op), Some(Arithmetic::Compare(_)))).then_some(op);
    let values = |inst| body.results(inst).chain(body.args(inst).iter().copied()).collect();
    let written: Vec<_> = order.iter().map(|&inst| (key(body.op(inst)), values(inst))).collect();
    let mut listing = of_code(set, function, code, 0..code.len());
    let mut starts = std::mem::take(&mut listing.positions).into_iter();
    let reader = FunctionBody::new(BinaryReader::new(code, 0)).get_operators_reader();
    let operators = reader.into_iter().flat_map(|reader| reader.into_iter_with_offsets()).flatten();
    let lines = operators.filter_map(|(operator, offset)| {
        Some((key(Op::from_operator(&operator)?), starts.find(|line| line.1 == Position(offset as u32))?.0))
    });
    listing.tie_in_order(lines, &written);
    listing
}

impl Module {
    /// A function as it came.
    pub fn listing(&self, function: u32) -> Listing {
        match self.source(function) {
            Source { ir: Some(ir), .. } => {
                let mut style = Style::default();
                style.names = Some(&ir.1);
                let mut listing = list_function(&self.set, &ir.0, &self.set.function_label(function), style);
                listing.positions.clear();
                listing
            }
            Source { range, .. } => of_code(&self.set, function, &self.bytes, range.clone()),
        }
    }
}
