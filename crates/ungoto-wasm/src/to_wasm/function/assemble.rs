//! Numbers the locals, turns labels into depths, and encodes.

use wasmparser::{Catch, Operator, TryTable};

use super::ins::{Ins, Label};
use crate::encoded::code::{Encoded, plain_writer};
use crate::ir::Type;

/// Engines take no more.
const MAX_LOCALS: usize = 50_000;

/// How many locals have an index of one byte.
const SHORT_INDICES: usize = 128;

/// The constructs that are open at a point of the code.
struct Depths {
    /// How many are open.
    current: u32,
    /// How many were when each label's opened.
    by_label: Vec<u32>,
}

impl Depths {
    fn open(&mut self, label: Label) {
        self.current += 1;
        self.by_label.resize(self.by_label.len().max(label as usize + 1), 0);
        self.by_label[label as usize] = self.current;
    }

    fn close(&mut self) {
        self.current -= 1;
    }

    fn relative(&self, label: Label) -> u32 {
        self.current - self.by_label[label as usize]
    }

    fn resolve_catch(&self, mut catch: Catch) -> Catch {
        let (Catch::One { label, .. }
        | Catch::OneRef { label, .. }
        | Catch::All { label }
        | Catch::AllRef { label }) = &mut catch;
        *label = self.relative(*label);
        catch
    }
}

/// `None` if the code needs more locals than engines take.
pub(super) fn assemble(mut code: Vec<Ins>, types: &[Type], param_count: usize) -> Option<Encoded> {
    code.retain(|ins| *ins != Ins::Nothing);
    form_tees(&mut code);

    let (indices, locals) = number_locals(&code, types, param_count);
    if param_count + locals.len() > MAX_LOCALS {
        return None;
    }

    let mut writer = plain_writer(&locals);
    let mut depths = Depths { current: 0, by_label: vec![0] };
    for ins in &code {
        let operator = match *ins {
            Ins::Block(_, blockty) => Operator::Block { blockty },
            Ins::Loop(_, blockty) => Operator::Loop { blockty },
            Ins::If(_, blockty) => Operator::If { blockty },
            Ins::TryTable(_, ty, ref catches) => {
                let catches = catches.iter().map(|&catch| depths.resolve_catch(catch)).collect();
                Operator::TryTable { try_table: TryTable { ty, catches } }
            }
            Ins::Else => Operator::Else,
            Ins::End => Operator::End,
            Ins::Br(label) => Operator::Br { relative_depth: depths.relative(label) },
            Ins::BrIf(label) => Operator::BrIf { relative_depth: depths.relative(label) },
            Ins::BrTable(ref labels) => {
                writer.table(&labels.iter().map(|&label| depths.relative(label)).collect::<Vec<_>>());
                continue;
            }
            Ins::Return => Operator::Return,
            Ins::Unreachable => Operator::Unreachable,
            Ins::Drop => Operator::Drop,
            Ins::Get(local) => Operator::LocalGet { local_index: indices[local as usize] },
            Ins::Set(local) => Operator::LocalSet { local_index: indices[local as usize] },
            Ins::Tee(local) => Operator::LocalTee { local_index: indices[local as usize] },
            Ins::Constant(constant) => {
                writer.constant(constant);
                continue;
            }
            Ins::Op(op) => op.to_operator().expect("our own operations have been expanded"),
            Ins::Nothing => continue,
        };
        writer.operator(operator);

        match *ins {
            Ins::Block(label, _) | Ins::Loop(label, _) | Ins::If(label, _) | Ins::TryTable(label, ..) => {
                depths.open(label)
            }
            Ins::End => depths.close(),
            _ => {}
        }
    }
    writer.operator(Operator::End);
    Some(writer.finish())
}

/// Joins a `Set` and the `Get` of the same local after it.
fn form_tees(code: &mut Vec<Ins>) {
    code.dedup_by(|next, kept| {
        let Ins::Set(local) = *kept else { return false };
        let is_read_back = *next == Ins::Get(local);
        if is_read_back {
            *kept = Ins::Tee(local);
        }
        is_read_back
    });
}

/// The most used locals get the indices of one byte. Among those of one length, each type is declared once.
fn number_locals(code: &[Ins], types: &[Type], param_count: usize) -> (Vec<u32>, Vec<(u32, Type)>) {
    let mut counts = vec![0u32; types.len()];
    for ins in code {
        if let Ins::Get(local) | Ins::Set(local) | Ins::Tee(local) = *ins {
            counts[local as usize] += 1;
        }
    }

    let declared =
        |local: usize| types[local].as_reference_type().map_or(types[local], |ty| Type::Ref(ty.nullable()));
    let mut order: Vec<usize> = (param_count..types.len()).filter(|&local| counts[local] > 0).collect();
    order.sort_by_key(|&local| std::cmp::Reverse(counts[local]));
    let short = order.len().min(SHORT_INDICES.saturating_sub(param_count));
    order[..short].sort_by_key(|&local| declared(local));
    order[short..].sort_by_key(|&local| std::cmp::Reverse(declared(local)));

    let mut indices: Vec<u32> = (0..types.len() as u32).collect();
    for (&local, index) in order.iter().zip(param_count as u32..) {
        indices[local] = index;
    }
    (indices, order.into_iter().map(|local| (1, declared(local))).collect())
}
