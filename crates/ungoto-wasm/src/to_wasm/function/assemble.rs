//! Numbers the locals, turns labels into depths, and encodes.

use wasmparser::{Catch, Operator, TryTable};

use super::{Ins, Label};
use crate::encoded::code::{Encoded, plain_writer};
use crate::ir::Type;

/// Engines take no more.
const MAX_LOCALS: usize = 50_000;

pub(super) fn assemble(mut code: Vec<Ins>, types: &[Type], param_count: usize) -> Option<Encoded> {
    code.retain(|ins| *ins != Ins::Nothing);
    code.dedup_by(|next, kept| {
        let Ins::Set(local) = *kept else { return false };
        let is_read_back = *next == Ins::Get(local);
        *kept = if is_read_back { Ins::Tee(local) } else { Ins::Set(local) };
        is_read_back
    });
    let (indices, locals) = number_locals(&code, types, param_count);
    if param_count + locals.len() > MAX_LOCALS {
        return None;
    }
    let mut writer = plain_writer(&locals);
    // How many constructs are open, and how many were when each label's opened.
    let (mut depth, mut depths) = (0, vec![0]);
    for ins in &code {
        let relative = |depths: &[u32], label: Label| depth - depths[label as usize];
        let operator = match *ins {
            Ins::Block(_, blockty) => Operator::Block { blockty },
            Ins::Loop(_, blockty) => Operator::Loop { blockty },
            Ins::If(_, blockty) => Operator::If { blockty },
            Ins::TryTable(_, ty, ref catches) => {
                let resolved = |mut catch: Catch| {
                    let (Catch::One { label, .. }
                    | Catch::OneRef { label, .. }
                    | Catch::All { label }
                    | Catch::AllRef { label }) = &mut catch;
                    *label = relative(&depths, *label);
                    catch
                };
                Operator::TryTable {
                    try_table: TryTable { ty, catches: catches.iter().copied().map(resolved).collect() },
                }
            }
            Ins::Else => Operator::Else,
            Ins::End => Operator::End,
            Ins::Br(label) => Operator::Br { relative_depth: relative(&depths, label) },
            Ins::BrIf(label) => Operator::BrIf { relative_depth: relative(&depths, label) },
            Ins::BrTable(ref labels) => {
                writer.table(&labels.iter().map(|&label| relative(&depths, label)).collect::<Vec<_>>());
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
        if let Ins::Block(label, _) | Ins::Loop(label, _) | Ins::If(label, _) | Ins::TryTable(label, ..) =
            *ins
        {
            depth += 1;
            depths.resize(depths.len().max(label as usize + 1), 0);
            depths[label as usize] = depth;
        } else if *ins == Ins::End {
            depth -= 1;
        }
    }
    writer.operator(Operator::End);
    Some(writer.finish())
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
    let short = order.len().min(128usize.saturating_sub(param_count));
    order[..short].sort_by_key(|&local| declared(local));
    order[short..].sort_by_key(|&local| std::cmp::Reverse(declared(local)));
    let mut indices: Vec<u32> = (0..types.len() as u32).collect();
    order.iter().zip(param_count as u32..).for_each(|(&local, index)| indices[local] = index);
    (indices, order.into_iter().map(|local| (1, declared(local))).collect())
}
