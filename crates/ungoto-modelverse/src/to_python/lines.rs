//! Ties Python lines to source lines, so that an error finds its place at no cost while running.
//!
//! What may fail is written behind a mark that holds its position. An expression never nests failures of two
//! positions, but the writer may join two conditions with `or`; such a line is broken before the second.

use std::fmt::Write;

use ungoto_ir::analysis::{User, Uses};
use ungoto_ir::{Inst, InstructionSet, Position, SecondaryMap};
use ungoto_python::string_literal;

use crate::ir::{Function, Modelverse, instructions};

/// Control characters, which string literals never hold unescaped.
const OPEN: char = '\x01';
const CLOSE: char = '\x02';

pub(super) fn mark(position: Position) -> String {
    format!("{OPEN}{}{CLOSE}", position.0)
}

pub(super) fn without_marks(code: &str) -> String {
    code.split([OPEN, CLOSE]).step_by(2).collect()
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

/// Appends `code` without its marks to `out`, and then the table that the kernel reads.
pub(super) fn resolve(set: &Modelverse, code: &str, out: &mut String) {
    let mut number = out.matches('\n').count();
    let mut table = String::new();
    for line in code.lines() {
        number += 1;
        let mut pieces = line.split(OPEN);
        out.extend(pieces.next());
        let mut current = None;
        for (position, text) in pieces.filter_map(|piece| piece.split_once(CLOSE)) {
            let place = position.parse().ok().and_then(|position| set.place(Position(position)));
            if let Some(place) = place.filter(|&place| current != Some(place)) {
                if current.replace(place).is_some() {
                    out.push_str("\\\n");
                    out.push_str(&line[..line.len() - line.trim_start().len()]);
                    out.push_str("        ");
                    number += 1;
                }
                let file = string_literal(&place.file);
                let function = string_literal(&place.function);
                let _ = writeln!(table, "    {number}: ({file}, {}, {function}),", place.line);
            }
            out.push_str(text);
        }
        out.push('\n');
    }
    let _ = writeln!(out, "SOURCE_LINES = {{\n{table}}}");
}
