//! Loop-invariant code motion: what every turn of a loop computes alike is computed once, before it.
//!
//! Only blocks that run on every turn are searched, so no path gets longer. What may fail moves only from the
//! start of the header, where it would have run anyway. Each run moves an instruction out of one loop, in
//! linear time. A loop that crosses the boundary of a region keeps all. A target that favors size is left alone, since a moved value needs a variable.

use ungoto_ir::{Block, Edge, Effects, Flow, Function, Inst, InstructionSet, SecondaryMap, edit};

use crate::Context;

#[derive(Clone, Default)]
struct Loop {
    /// The one branch into it.
    entry: Option<Edge>,
    /// Its first and last latch in the dominator tree's preorder; what dominates both dominates all.
    latches: Option<[Block; 2]>,
    effects: Effects,
    /// Whether some of it is in another region than its header.
    is_mixed: bool,
    moved: Vec<Inst>,
}

pub(super) fn run<S: InstructionSet>(func: &mut Function<S>, cx: &Context<'_, S>) -> bool {
    if cx.favors_size || func.loops().is_empty() {
        return false;
    }

    let mut all = survey(cx.set, func);
    take_out(cx.set, func, &mut all);
    put_before_loops(func, &all)
}

/// Each loop, by its header.
type AllLoops = SecondaryMap<Block, Loop>;

fn survey<S: InstructionSet>(set: &S, func: &Function<S>) -> AllLoops {
    let cfg = func.cfg();
    let dominators = func.dominators();
    let loops = func.loops();
    let mut all = AllLoops::new();
    for &block in dominators.preorder() {
        for branch in
            func.flow(block).branches().iter().filter(|branch| dominators.dominates(branch.target, block))
        {
            let latches = &mut all[branch.target].latches;
            *latches = Some([latches.map_or(block, |[first, _]| first), block]);
        }
    }

    // Inner loops first, whose effects are also those of the loops around them.
    for &block in loops.order().iter().rev() {
        let Some(header) = loops.innermost(block) else { continue };
        all[header].effects =
            func.all_insts(block).fold(all[header].effects, |sum, inst| sum | set.effects(func, inst));
        all[header].is_mixed |= func.region(block) != func.region(header);
        if block == header {
            let mut entries =
                cfg.predecessors(header).iter().filter(|edge| !loops.contains(header, edge.from));
            let Loop { effects, is_mixed, .. } = all[header];
            if let (Some(&only), None) = (entries.next(), entries.next())
                && !is_mixed
                && func.region(only.from) == func.region(header)
            {
                all[header].entry = Some(only);
            }
            if let Some(outer) = loops.enclosing(header) {
                all[outer].effects |= effects;
                all[outer].is_mixed |= is_mixed || func.region(header) != func.region(outer);
            }
        }
    }
    all
}

/// Takes the invariant instructions out of their blocks, into [`Loop::moved`].
fn take_out<S: InstructionSet>(set: &S, func: &mut Function<S>, all: &mut AllLoops) {
    let dominators = func.dominators();
    let loops = func.loops();
    // The loop that each instruction is leaving.
    let mut leaving = vec![None; func.inst_count()];
    for &block in loops.order() {
        let Some(header) = loops.innermost(block).filter(|&header| all[header].entry.is_some()) else {
            continue;
        };
        if !all[header].latches.iter().flatten().all(|&latch| dominators.dominates(block, latch)) {
            continue;
        }

        let writes = all[header].effects;
        let mut passed = if block == header { Effects::NONE } else { Effects::ANY };
        func.retain_insts(block, |func, inst| {
            let effects = set.effects(func, inst);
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
}

fn put_before_loops<S: InstructionSet>(func: &mut Function<S>, all: &AllLoops) -> bool {
    let mut changed = false;
    for (_, Loop { entry, moved, .. }) in all.iter() {
        if let Some(entry) = *entry
            && !moved.is_empty()
        {
            let before = if matches!(func.flow(entry.from), Flow::Jump(_)) {
                entry.from
            } else {
                edit::split_edge(func, entry)
            };
            for &inst in moved {
                func.append(before, inst);
            }
            changed = true;
        }
    }
    changed
}
