//! Which blocks lie on which paths.

use rustc_hash::FxHashSet;
use ungoto_ir::{Block, Flow, RegionKind, SecondaryMap};

use crate::ir::{Code, Function, enclosing, tags};

/// The blocks from which every path throws.
pub(crate) fn doomed_blocks(func: &Function<'_>) -> SecondaryMap<Block, bool> {
    let mut is_doomed = SecondaryMap::new();
    for &block in func.cfg().blocks().iter().rev() {
        is_doomed[block] = match func.flow(block) {
            Flow::Unreachable => true,
            &Flow::Throw(inst) => matches!(func.op(inst).code, Code::Throw | Code::Rethrow),
            Flow::Return(_) | Flow::TailCall(_) => false,
            flow => flow.branches().iter().all(|branch| is_doomed[branch.target]),
        };
    }
    is_doomed
}

/// The blocks that run only on the way to an exception, or after one.
pub(crate) fn cold_blocks(func: &Function<'_>) -> SecondaryMap<Block, bool> {
    let mut is_cold = doomed_blocks(func);
    for &block in func.cfg().blocks() {
        is_cold[block] |= enclosing(func, block).any(|region| {
            let data = func.region_data(region);
            data.kind == RegionKind::Handler && data.tag == tags::CATCH
        });
    }
    is_cold
}

/// The blocks other than `home` that lead to one of `users` without passing it: where a value made there is live
/// at the start. `None` once `budget` is spent.
pub(crate) fn live_blocks(
    func: &Function<'_>,
    home: Block,
    users: impl IntoIterator<Item = Block>,
    budget: &mut usize,
) -> Option<FxHashSet<Block>> {
    let cfg = func.cfg();
    let mut live = FxHashSet::default();
    let mut work = Vec::from_iter(users);
    while let Some(block) = work.pop() {
        *budget = budget.checked_sub(1)?;
        if block != home && live.insert(block) {
            work.extend(cfg.predecessors(block).iter().map(|edge| edge.from));
        }
    }
    Some(live)
}

/// About what share of the method's runs reach each block, if all branches that don't end in a throw are as likely.
///
/// A loop's exits together get all that enters it, which the way round it would otherwise hide.
pub(crate) fn likelihoods(func: &Function<'_>) -> SecondaryMap<Block, f32> {
    let cfg = func.cfg();
    let loops = func.loops();
    let is_cold = cold_blocks(func);
    let mut shares = SecondaryMap::<Block, f32>::new();
    shares[func.entry()] = 1.0;
    for &block in cfg.blocks() {
        let targets = func.flow(block).branches().iter().map(|branch| branch.target);
        let targets: Vec<Block> = targets.filter(|&target| !is_cold[target]).collect();
        let leaves =
            |target: Block| loops.innermost(block).is_some_and(|header| !loops.contains(header, target));
        let ways = targets.iter().filter(|&&target| !leaves(target)).count().max(1) as f32;
        for &target in targets.iter().filter(|&&target| cfg.number(target) > cfg.number(block)) {
            let share = if leaves(target) { shares[block] } else { shares[block] / ways };
            shares[target] = (shares[target] + share).min(1.0);
        }
    }
    shares
}
