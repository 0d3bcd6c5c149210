//! Ties Python lines to source lines, so that an error finds its place at no cost while running.
//!
//! What may fail is written with its position. An expression never nests failures of two
//! positions, but the writer may join two conditions with `or`; such a line is broken before the second.

use std::fmt::Write;

use ungoto_ir::analysis::{User, Uses};
use ungoto_ir::{Inst, InstructionSet, Position, SecondaryMap};
use ungoto_python::{Definition, Expr, string_literal};

use crate::ir::{Function, Modelverse, instructions};

/// Generated code, and where in it the code for each position starts.
#[derive(Default)]
pub(super) struct Code {
    pub text: String,
    /// In increasing order.
    positions: Vec<(usize, Position)>,
}

impl Code {
    pub fn append(&mut self, definition: &Definition) {
        let start = self.text.len();
        self.text += &definition.text;
        self.positions
            .extend(definition.positions.iter().map(|&(offset, position)| (start + offset, position)));
    }
}

/// A statement, or a part of one, as the code for `position` if it may fail there.
pub(super) fn placed(code: Expr, position: Option<Position>) -> Expr {
    match position {
        Some(position) => code.at(position),
        None => code,
    }
}

/// The instructions that must not be nested in their user, because that would mix two positions.
pub(super) fn standing_alone(set: &Modelverse, func: &Function) -> SecondaryMap<Inst, bool> {
    let uses = Uses::compute(func);
    let mut stands_alone = SecondaryMap::new();
    let mut carries_failure = SecondaryMap::<Inst, bool>::new();
    for inst in instructions(func) {
        let mut operands = func.args(inst).iter().filter_map(|&arg| func.defining_inst(arg));
        let may_fail = set.effects(func, inst).may_exit() || operands.any(|operand| carries_failure[operand]);
        match func.results(inst).next().map(|result| uses.of(result)) {
            Some(&[User::Inst(user)]) if may_fail => {
                carries_failure[inst] = func.position(user) == func.position(inst);
                stands_alone[inst] = !carries_failure[inst];
            }
            _ => {}
        }
    }
    stands_alone
}

/// Appends `code` to `out`, and then the table that the kernel reads.
pub(super) fn resolve(set: &Modelverse, code: &Code, out: &mut String) {
    let mut number = out.matches('\n').count();
    let mut table = String::new();
    let mut positions = code.positions.iter().peekable();
    let mut written = 0;
    for line in code.text.split_inclusive('\n') {
        number += 1;
        let end = written + line.len();
        let mut current = None;
        while let Some(&(offset, position)) = positions.next_if(|(offset, _)| *offset < end) {
            let Some(place) = set.place(position).filter(|&place| current != Some(place)) else { continue };
            if current.replace(place).is_some() {
                let indent = &line[..line.len() - line.trim_start().len()];
                out.extend([&code.text[written..offset], "\\\n", indent, "        "]);
                written = offset;
                number += 1;
            }

            let file = string_literal(&place.file);
            let function = string_literal(&place.function);
            let _ = writeln!(table, "    {number}: ({file}, {}, {function}),", place.line);
        }
        out.push_str(&code.text[written..end]);
        written = end;
    }
    let _ = writeln!(out, "SOURCE_LINES = {{\n{table}}}");
}
