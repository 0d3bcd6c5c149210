//! One function's code in the text format, for `ungoto explain`.

mod census;
mod probes;

use std::ops::Range;

pub(crate) use census::{Census, show_absorbed};
use ungoto_ir::stored::{Style, function_name, list_function};
use ungoto_ir::{Inst, Listing, Position, Value, Values};
use wasm_encoder::{CodeSection, FunctionSection, TypeSection};
use wasmparser::Operator;

use crate::encoded::code::{self, Origin};
use crate::ir::{Body, Type, Wasm, type_name};
use crate::to_wasm::function::Meaning;
use crate::{Module, Source};

/// The values that one operator makes or takes.
#[derive(Clone, Default)]
struct Tie {
    /// The first is the one that a click on it chooses.
    values: Values,
    /// The one that it leaves on top of the stack.
    top: Option<Value>,
}

impl Tie {
    fn of_local(value: Option<Value>, is_left: bool) -> Self {
        Tie { values: value.into_iter().collect(), top: if is_left { value } else { None } }
    }

    fn of_inst(body: &Body, inst: Inst, rename: impl Fn(Value) -> Option<Value>) -> Self {
        let values = body.results(inst).chain(body.args(inst).iter().copied());
        Tie {
            values: values.filter_map(&rename).collect(),
            top: body.results(inst).next_back().and_then(&rename),
        }
    }
}

/// The first line, and where the type of each parameter is in it.
fn header(set: &Wasm, function: u32) -> (String, Vec<Range<usize>>) {
    let mut line = format!("(func {}", identifier(set, function));
    let mut list = |keyword, types: &[Type]| {
        let mut spans = Vec::new();
        if !types.is_empty() {
            line.extend([" (", keyword]);
            for &ty in types {
                let start = line.len() + 1;
                line.extend([" ", &type_name(ty)]);
                spans.push(start..line.len());
            }
            line.push(')');
        }
        spans
    };
    let ty = set.signature_of(function);
    let params = list("param", ty.params());
    list("result", ty.results());
    (line, params)
}

fn identifier(set: &Wasm, function: u32) -> String {
    set.name_of(function).map_or(function.to_string(), |name| function_name(name).replacen('@', "$", 1))
}

/// The locals and instructions in `bytes`. Positions are offsets into those.
fn of_code(set: &Wasm, function: u32, bytes: &[u8]) -> Listing {
    // The printer takes only whole modules.
    let mut types = TypeSection::new();
    let mut module = wasm_encoder::Module::new();
    types.ty().function([], []);
    module.section(&types).section(FunctionSection::new().function(0));
    module.section(CodeSection::new().raw(bytes));
    let start = module.as_slice().len() - bytes.len();

    let mut listing = Listing::new("WebAssembly");
    let mut text = String::new();
    listing.push(&header(set, function).0, Position::default());
    let printed = wasmprinter::Config::new().offsets_and_lines(module.as_slice(), &mut text);
    for (offset, line) in printed.into_iter().flatten() {
        let (Some(offset), Some(line)) = (offset, line.trim_end().strip_prefix("  ")) else { continue };
        if line.starts_with(' ') {
            let position = Position((offset as usize).saturating_sub(start) as u32);
            listing.push(&with_callee_named(set, line).unwrap_or_else(|| line.into()), position);
        }
    }
    listing.push(")", Position::default());
    listing
}

fn with_callee_named(set: &Wasm, line: &str) -> Option<String> {
    let (head, index) = line.rsplit_once(' ')?;
    if !matches!(head.trim(), "call" | "return_call" | "ref.func") {
        return None;
    }
    let index = index.parse().ok()?;
    Some(format!("{head} {}", identifier(set, index)))
}

/// The same as [`of_code`], tied to the values that lifting it gives.
pub(crate) fn of_input(set: &Wasm, function: u32, bytes: &[u8], origins: &[Origin]) -> Listing {
    let (params, ties) = probes::ties(set, function, bytes, origins).unwrap_or_default();
    tied(set, function, bytes, &params, ties)
}

/// The `code` that was written for `body`, given the meaning of each operator.
pub(crate) fn of_output(
    set: &Wasm,
    function: u32,
    code: &[u8],
    body: &Body,
    meanings: &[Meaning],
) -> Listing {
    let tie = |(meaning, operator): (&Meaning, _)| match *meaning {
        Meaning::Inst(inst) => {
            Tie::of_inst(body, inst, |value| body.constant(value).is_none().then_some(value))
        }
        Meaning::Local(value) => Tie::of_local(Some(value), !matches!(operator, Operator::LocalSet { .. })),
        Meaning::Other => Tie::default(),
    };
    let ties = meanings.iter().zip(code::operators(code)).map(tie).collect();
    tied(set, function, code, body.params(body.entry()), ties)
}

fn tied(set: &Wasm, function: u32, bytes: &[u8], params: &[Value], ties: Vec<Tie>) -> Listing {
    let mut listing = of_code(set, function, bytes);
    let lines = std::mem::take(&mut listing.positions);
    listing.values.extend(header(set, function).1.into_iter().zip(params.iter().copied()));

    let mut top = None;
    for ((operator, offset), mut tie) in code::operators(bytes).zip(code::offsets(bytes)).zip(ties) {
        // Branches and copies are no instructions in the IR, but they take what the operator before them has left.
        let takes_top = matches!(
            operator,
            Operator::If { .. }
                | Operator::BrIf { .. }
                | Operator::BrTable { .. }
                | Operator::LocalSet { .. }
                | Operator::LocalTee { .. }
        );
        if takes_top && tie.values.is_empty() {
            tie.values.extend(top);
        }
        top = tie.top;

        if let Ok(line) = lines.binary_search_by_key(&offset, |line| line.1.0 as usize) {
            listing.tie_line(lines[line].0, &tie.values);
        }
    }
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
            Source { range, .. } => of_input(&self.set, function, &self.bytes[range.clone()], &[]),
        }
    }
}
