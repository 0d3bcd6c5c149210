//! Where the input's instructions are in the output.

use std::ops::Range;

use crate::Module;
use crate::encoded::{Program, code};
use crate::ir::Tracing;

/// Where the output has its functions.
#[derive(Default)]
pub(crate) struct PlacedCode {
    /// Where the contents of the code section start.
    pub start: usize,
    /// Each function of the program, and its body's offsets from there.
    pub bodies: Vec<(u32, Range<usize>)>,
}

/// A stretch of the output's code, all of which stands for one instruction of the input.
#[derive(Clone, Debug)]
pub(crate) struct Span {
    /// That instruction's offset in the input; 0 for code that ungoto made up.
    pub old: u32,
    /// Offsets in the output.
    pub new: Range<u32>,
}

/// Spans that cover every function's body.
pub(crate) struct Moves {
    /// In the order of the output. Empty unless lines are traced.
    pub spans: Vec<Span>,
    /// Where the contents of the output's code section start.
    pub code_start: u32,
}

impl Moves {
    /// An instruction that has no origin, such as a `local.get` or a branch, goes with the one before it.
    pub fn of(module: &Module, program: &Program, output: &[u8], placed: &PlacedCode) -> Self {
        let mut moves = Moves { spans: Vec::new(), code_start: placed.start as u32 };
        if program.set.tracing != Tracing::Lines {
            return moves;
        }

        for (function, body) in &placed.bodies {
            let (start, end) = (placed.start + body.start, placed.start + body.end);
            let is_original = module.defined_functions().contains(function);
            let old = if is_original { module.source(*function).range.start as u32 } else { 0 };
            let mut span = Span { old, new: start as u32..end as u32 };

            let origins = code::offsets(&output[start..end]).zip(&program.code_of(*function).origins);
            for (offset, origin) in origins.filter(|(_, origin)| origin.offset != 0) {
                let here = (start + offset) as u32;
                moves.spans.push(Span { old: span.old, new: span.new.start..here });
                span = Span { old: origin.offset, new: here..end as u32 };
            }
            moves.spans.push(span);
        }
        moves
    }
}
