//! Removes what is there only to trap, where the user has promised that nothing does: unused loads, casts and
//! divisions, and tests that guard an `unreachable`.

use ungoto_ir::analysis::UseCounts;
use ungoto_ir::{Block, Effects, Flow, Inst, InstructionSet};

use crate::ir::{Body, Code, Wasm};

pub(crate) fn remove(set: &Wasm, func: &mut Body) -> bool {
    let mut changed = false;
    let blocks = func.cfg().blocks().to_vec();
    for &block in &blocks {
        let Some((_, then, otherwise)) = func.flow(block).as_branch_if() else { continue };
        let other = match (only_traps(set, func, then.target), only_traps(set, func, otherwise.target)) {
            (true, false) => otherwise.clone(),
            (false, true) => then.clone(),
            _ => continue,
        };
        func.set_flow(block, Flow::Jump(other));
        changed = true;
    }

    let uses = UseCounts::without_blocks(func);
    for &block in &blocks {
        func.retain_insts(block, |func, inst| {
            let is_idle =
                func.results(inst).all(|value| uses.of(value) == 0) && may_only_trap(set, func, inst);
            changed |= is_idle;
            !is_idle
        });
    }
    changed
}

/// A marker of an `unreachable` stays with its flow.
fn may_only_trap(set: &Wasm, func: &Body, inst: Inst) -> bool {
    let effects = set.effects(func, inst).without(Effects::TRAPS | Effects::TRAPS_ALIKE);
    effects.is_removable() && func.op(inst).code != Code::Unreachable
}

fn only_traps(set: &Wasm, func: &Body, block: Block) -> bool {
    /// A longer block is not looked through, since many tests may share it.
    const MAX_INSTS: usize = 8;
    let insts = func.insts(block);
    let is_idle = |&inst: &Inst| func.op(inst).code == Code::Unreachable || may_only_trap(set, func, inst);
    matches!(func.flow(block), Flow::Unreachable) && insts.len() <= MAX_INSTS && insts.iter().all(is_idle)
}
