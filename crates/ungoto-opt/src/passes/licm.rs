//! Loop-invariant code motion: what every turn of a loop computes alike is computed once, before it.
//!
//! Only blocks that run on every turn are searched, so no path gets longer. What may fail moves only from the
//! start of the header, where it would have run anyway. Each run moves an instruction out of one loop, in
//! linear time. A target that favors size is left alone, since a moved value needs a variable.

use ungoto_ir::{Block, Edge, Effects, Flow, Function, Inst, InstructionSet, SecondaryMap, edit};

use crate::Context;

#[derive(Clone, Default)]
struct Loop {
    /// The one branch into it.
    entry: Option<Edge>,
    /// Its first and last latch in the dominator tree's preorder; what dominates both dominates all.
    latches: Option<[Block; 2]>,
    effects: Effects,
    moved: Vec<Inst>,
}

pub(super) fn run<S: InstructionSet>(func: &mut Function<S>, cx: &Context<'_, S>) -> bool {
    let (cfg, dominators, loops) = (func.cfg(), func.dominators(), func.loops());
    if cx.favors_size || loops.is_empty() || func.regions().len() > 0 {
        return false;
    }
    let mut all = SecondaryMap::<Block, Loop>::new();
    for &block in dominators.preorder() {
        for branch in
            func.flow(block).branches().iter().filter(|branch| dominators.dominates(branch.target, block))
        {
            let latches = &mut all[branch.target].latches;
            *latches = Some([latches.map_or(block, |[first, _]| first), block]);
        }
    }
    for &block in loops.order().iter().rev() {
        let Some(header) = loops.innermost(block) else { continue };
        all[header].effects =
            func.all_insts(block).fold(all[header].effects, |sum, inst| sum | cx.set.effects(func, inst));
        if block == header {
            let mut entries =
                cfg.predecessors(header).iter().filter(|edge| !loops.contains(header, edge.from));
            all[header].entry = entries.next().copied().filter(|_| entries.next().is_none());
            let effects = all[header].effects;
            loops.enclosing(header).into_iter().for_each(|outer| all[outer].effects |= effects);
        }
    }
    // The loop that each instruction is leaving.
    let mut leaving = vec![None; func.inst_count()];
    for &block in loops.order() {
        let Some(header) = loops.innermost(block).filter(|&header| all[header].entry.is_some()) else {
            continue;
        };
        if !all[header].latches.iter().flatten().all(|&latch| dominators.dominates(block, latch)) {
            continue;
        }
        let (writes, mut passed) =
            (all[header].effects, if block == header { Effects::NONE } else { Effects::ANY });
        func.retain_insts(block, |func, inst| {
            let effects = cx.set.effects(func, inst);
            let is_outside = |&arg: &_| {
                func.defining_block(arg).is_none_or(|home| !loops.contains(header, home))
                    || func.defining_inst(arg).is_some_and(|maker| leaving[maker.index()] == Some(header))
            };
            let reads = effects.without(Effects::ANY.without(Effects::READS_ALL));
            // A read may rely on a test before it, as a failure may have been ruled out by one.
            let is_safe = effects.is_none()
                || passed != Effects::ANY && !reads.conflicts_with(writes) && !effects.conflicts_with(passed);
            let moves = effects.is_repeatable() && is_safe && func.args(inst).iter().all(is_outside);
            if moves {
                leaving[inst.index()] = Some(header);
                all[header].moved.push(inst);
            } else {
                passed |= effects;
            }
            !moves
        });
    }
    let mut changed = false;
    for (_, Loop { entry, moved, .. }) in all.iter() {
        if let Some(entry) = entry.filter(|_| !moved.is_empty()) {
            let before = if matches!(func.flow(entry.from), Flow::Jump(_)) {
                entry.from
            } else {
                edit::split_edge(func, entry)
            };
            moved.iter().for_each(|&inst| func.append(before, inst));
            changed = true;
        }
    }
    changed
}
