//! Numbers the locals, turns labels into depths, and encodes.

use ungoto_ir::SharedSort;
use wasmparser::{Catch, Operator, TryTable};

use super::ins::{Ins, Label};
use crate::encoded::code::{Encoded, MAX_LOCALS, Origin, plain_writer, target_of};
use crate::ir::{Body, Tracing, Type, Wasm};
use crate::to_wasm::layout::SHORT_INDICES;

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
        let label = target_of(&mut catch);
        *label = self.relative(*label);
        catch
    }
}

/// `None` if the code needs more locals than engines take.
pub(super) fn assemble(set: &Wasm, func: &Body, code: &[Ins], types: &[Type]) -> Option<Encoded> {
    let param_count = func.params(func.entry()).len();
    let (indices, locals) = number_locals(code, types, param_count);
    if param_count + locals.len() > MAX_LOCALS {
        return None;
    }

    let mut writer = plain_writer(&locals);
    let mut depths = Depths { current: 0, by_label: vec![0] };
    for ins in code {
        if matches!(ins, Ins::End | Ins::Delegate(_)) {
            depths.close();
        }
        let operator = match *ins {
            Ins::Block(_, blockty) => Operator::Block { blockty },
            Ins::Loop(_, blockty) => Operator::Loop { blockty },
            Ins::If(_, blockty) => Operator::If { blockty },
            Ins::TryTable(_, ty, ref catches) => {
                let catches = catches.iter().map(|&catch| depths.resolve_catch(catch)).collect();
                Operator::TryTable { try_table: TryTable { ty, catches } }
            }
            Ins::Try(_, blockty) => Operator::Try { blockty },
            Ins::Else => Operator::Else,
            Ins::Catch(tag) => tag.map_or(Operator::CatchAll, |tag_index| Operator::Catch { tag_index }),
            Ins::End => Operator::End,
            Ins::Delegate(label) => Operator::Delegate { relative_depth: depths.relative(label) },
            Ins::Rethrow(label) => Operator::Rethrow { relative_depth: depths.relative(label) },
            Ins::BrOnNull(label) => Operator::BrOnNull { relative_depth: depths.relative(label) },
            Ins::BrOnNonNull(label) => Operator::BrOnNonNull { relative_depth: depths.relative(label) },
            Ins::Br(label) => Operator::Br { relative_depth: depths.relative(label) },
            Ins::BrIf(label) => Operator::BrIf { relative_depth: depths.relative(label) },
            Ins::BrTable(ref labels) => {
                writer.table(&labels.iter().map(|&label| depths.relative(label)).collect::<Vec<_>>());
                continue;
            }
            Ins::Return => Operator::Return,
            Ins::Unreachable => Operator::Unreachable,
            Ins::Drop => Operator::Drop,
            Ins::Get(local) => Operator::LocalGet { local_index: indices[local.slot as usize] },
            Ins::Set(local) => Operator::LocalSet { local_index: indices[local.slot as usize] },
            Ins::Tee(local) => Operator::LocalTee { local_index: indices[local.slot as usize] },
            Ins::Constant(constant) => {
                writer.constant(constant);
                continue;
            }
            Ins::Op(op, inst) => {
                if set.tracing != Tracing::Off {
                    writer.origin.offset = inst.map_or(0, |inst| func.position(inst).0);
                }
                op.to_operator().expect("our own operations have been expanded")
            }
            Ins::Note(origin) => {
                writer.origin = origin;
                continue;
            }
            Ins::Nothing | Ins::Mark(_) => continue,
        };
        writer.operator(operator);
        writer.origin = Origin::default();

        if let Some((label, _)) = ins.opens() {
            depths.open(label);
        }
    }
    writer.operator(Operator::End);
    Some(writer.finish())
}

/// Joins a `Set` and the `Get` of the same local after it. Nothing is dropped before a trap.
pub(super) fn join_pairs(code: &mut Vec<Ins>) {
    code.retain(|ins| !matches!(ins, Ins::Nothing));
    code.dedup_by(|next, kept| {
        *kept = match (&*kept, &*next) {
            (&Ins::Set(local), Ins::Get(read)) if read.slot == local.slot => Ins::Tee(local),
            (Ins::Drop, Ins::Unreachable) => Ins::Unreachable,
            _ => return false,
        };
        true
    });
}

/// The most used locals get the indices of one byte. Among those of one length, each type is declared once.
fn number_locals(code: &[Ins], types: &[Type], param_count: usize) -> (Vec<u32>, Vec<(u32, Type)>) {
    let mut counts = vec![0u32; types.len()];
    for ins in code {
        if let Ins::Get(local) | Ins::Set(local) | Ins::Tee(local) = *ins {
            counts[local.slot as usize] += 1;
        }
    }

    let mut order: Vec<usize> = (param_count..types.len()).filter(|&local| counts[local] > 0).collect();
    order.shared_sort_by_key(|&local| std::cmp::Reverse(counts[local]));
    let short = order.len().min(SHORT_INDICES.saturating_sub(param_count));
    order[..short].shared_sort_by_key(|&local| types[local]);
    order[short..].shared_sort_by_key(|&local| std::cmp::Reverse(types[local]));

    let mut indices: Vec<u32> = (0..types.len() as u32).collect();
    for (&local, index) in order.iter().zip(param_count as u32..) {
        indices[local] = index;
    }
    (indices, order.into_iter().map(|local| (1, types[local])).collect())
}
