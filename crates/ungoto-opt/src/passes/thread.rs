//! Jump threading: a branch skips a block that only passes control on.
//!
//! Such a block defines nothing that is used elsewhere, and is empty but for what computes its selector.
//! Blocks are visited in postorder, so a target has already been threaded and chains cost linear time. No
//! branch skips the head of a cycle: that ends the search on empty cycles, and keeps the graph reducible.

use std::sync::Arc;

use smallvec::SmallVec;
use ungoto_ir::analysis::{Cfg, UseCounts};
use ungoto_ir::{Block, Branch, Case, Edge, Flow, Function, InstructionSet, Value};

use crate::Context;

/// How many blocks one branch may skip, beyond those that its target already has.
const MAX_HOPS: usize = 4;
/// How many instructions may compute a skipped selector.
const MAX_INSTS: usize = 2;
/// The most branches and arguments of a flow that is copied.
const MAX_COPIED: usize = 16;
/// The most arguments of a branch that is sent on.
const MAX_ARGUMENTS: usize = 64;
/// The most cases of two switches that are compared.
const MAX_CASES: usize = 256;

pub(super) fn run<S: InstructionSet>(func: &mut Function<S>, cx: &Context<'_, S>) -> bool {
    let cfg = func.cfg();
    let uses = UseCounts::compute(func);
    let mut is_skippable = vec![false; func.block_count()];
    for &block in cfg.blocks() {
        is_skippable[block.index()] = func.insts(block).len() <= MAX_INSTS
            && func.flow(block).inst().is_none()
            && cfg.predecessors(block).iter().all(|edge| !cfg.is_retreating(edge.from, block))
            && func.params(block).iter().all(|&param| !uses.leaves_block(param))
            && func.insts(block).iter().all(|&inst| {
                func.results(inst).len() == 1
                    && uses.of(func.result(inst)) == 1
                    && !uses.leaves_block(func.result(inst))
            });
    }

    let threader = Threader { cx, cfg, is_skippable };
    let mut changed = false;
    for &block in threader.cfg.blocks().iter().rev() {
        if let Some(flow) = threader.split_cases(func, block) {
            func.set_flow(block, flow);
            changed = true;
        }
        for index in 0..func.flow(block).branches().len() {
            for _ in 0..MAX_HOPS {
                let Some(onward) = threader.onward(func, block, index) else { break };
                func.branches_mut(block)[index] = onward;
                changed = true;
            }
        }
        if let Some(flow) = threader.adopted_flow(func, block) {
            func.set_flow(block, flow);
            changed = true;
        }
    }
    changed
}

struct Threader<'a, S: InstructionSet> {
    cx: &'a Context<'a, S>,
    cfg: Arc<Cfg>,
    is_skippable: Vec<bool>,
}

/// What `value`, as the target of `branch` sees it, is for the block that branches.
fn substituted<S: InstructionSet>(func: &Function<S>, branch: &Branch, value: Value) -> Value {
    func.params(branch.target)
        .iter()
        .position(|&param| param == value)
        .map_or(value, |index| branch.args[index])
}

impl<S: InstructionSet> Threader<'_, S> {
    fn can_skip(&self, func: &Function<S>, from: Block, branch: &Branch) -> bool {
        self.is_skippable[branch.target.index()]
            && branch.args.len() <= MAX_ARGUMENTS
            && func.region(branch.target) == func.region(from)
    }

    /// Where branch `index` of `from` goes next, if that is known.
    fn onward(&self, func: &Function<S>, from: Block, index: usize) -> Option<Branch> {
        let branch = &func.flow(from).branches()[index];
        let middle = branch.target;
        let flow = func.flow(branch.target);
        let next = match flow {
            _ if !self.can_skip(func, from, branch) => return None,
            Flow::Jump(next) if func.insts(middle).is_empty() => {
                // Constants are assigned on each branch that passes them, so a shared one stays shared.
                let is_shared = self.cfg.predecessors(middle).len() > 1;
                let grows = self.cx.favors_size
                    && is_shared
                    && next.args.iter().any(|&arg| func.defining_block(arg) != Some(middle));
                if grows {
                    return None;
                }
                next
            }
            Flow::Switch { branches, .. } => &branches[self.decided(func, from, index)?],
            _ => return None,
        };

        let is_local =
            |&arg: &Value| func.defining_inst(arg).is_some_and(|inst| func.block_of(inst) == middle);
        let is_possible = next.args.len() <= MAX_ARGUMENTS
            && !next.args.iter().any(is_local)
            && func.region(next.target) == func.region(from);
        is_possible.then(|| Branch {
            target: next.target,
            args: next.args.iter().map(|&arg| substituted(func, branch, arg)).collect(),
        })
    }

    /// Which branch the switch takes that branch `index` of `from` leads to.
    fn decided(&self, func: &Function<S>, from: Block, index: usize) -> Option<usize> {
        let set = self.cx.set;
        let own = func.flow(from);
        let branch = &own.branches()[index];
        let flow = func.flow(branch.target);
        let mut folded = SmallVec::<[(Value, S::Constant); MAX_INSTS]>::new();
        let constant = |folded: &[(Value, S::Constant)], value| {
            let local = folded.iter().find(|pair| pair.0 == value).map(|pair| &pair.1);
            local.or_else(|| func.constant(substituted(func, branch, value))).cloned()
        };
        for &inst in func.insts(branch.target) {
            let args: SmallVec<[S::Constant; 2]> =
                func.args(inst).iter().map(|&arg| constant(&folded, arg)).collect::<Option<_>>()?;
            folded.push((
                func.result(inst),
                set.fold(func.op(inst), &args.iter().collect::<SmallVec<[_; 2]>>())?,
            ));
        }

        let selector = flow.operands()[0];
        if let Some(constant) = constant(&folded, selector) {
            return Some(flow.selected(set.as_integer(&constant)?));
        }

        // The same value again: each way of taking our branch must lead to one of theirs.
        let (Flow::Switch { selector: ours, cases, .. }, Flow::Switch { cases: theirs, .. }) = (own, flow)
        else {
            return None;
        };
        if *ours != substituted(func, branch, selector) || cases.len().max(theirs.len()) > MAX_CASES {
            return None;
        } else if index == 0 {
            return theirs.iter().all(|case| own.selected(case.value) != 0).then_some(0);
        }
        let mut taken =
            cases.iter().filter(|case| case.branch as usize == index).map(|case| flow.selected(case.value));
        taken.next().filter(|&first| taken.all(|other| other == first))
    }

    /// The switch of `block` with a branch for each case, if some share one to a switch that tells them apart.
    fn split_cases(&self, func: &Function<S>, block: Block) -> Option<Flow> {
        let Flow::Switch { selector, cases, branches } = func.flow(block) else { return None };
        let taken = |case: &Case| {
            let branch = &branches[case.branch as usize];
            let flow @ Flow::Switch { selector: theirs, .. } = func.flow(branch.target) else { return None };
            let next = &flow.branches()[flow.selected(case.value)];
            let is_decided = self.can_skip(func, block, branch)
                && func.insts(branch.target).is_empty()
                && substituted(func, branch, *theirs) == *selector
                && next.args.len() <= MAX_COPIED
                && func.region(next.target) == func.region(block);
            let args = next.args.iter().map(|&arg| substituted(func, branch, arg));
            is_decided.then(|| Branch { target: next.target, args: args.collect() })
        };

        let is_small = |branch: &Branch| branch.args.len() <= MAX_COPIED;
        let is_worth = cases.len() >= branches.len()
            && branches.iter().all(is_small)
            && cases.iter().any(|case| taken(case).is_some());
        let split =
            |case: &Case| (case.value, taken(case).unwrap_or_else(|| branches[case.branch as usize].clone()));
        is_worth.then(|| Flow::switch(*selector, cases.iter().map(split), branches[0].clone()))
    }

    fn is_empty_handler(&self, func: &Function<S>, block: Block) -> bool {
        let is_failure = |edge: &Edge| {
            matches!(func.flow(edge.from), Flow::Try { branches: [_, failure], .. } if failure.target == block)
                && func.region(edge.from) == func.region(block)
        };
        self.is_skippable[block.index()]
            && func.insts(block).is_empty()
            && self.cfg.predecessors(block).iter().any(is_failure)
    }

    /// The flow of the empty block to which `block` jumps, if a copy of it is better than the jump.
    fn adopted_flow(&self, func: &Function<S>, block: Block) -> Option<Flow> {
        let Flow::Jump(branch) = func.flow(block) else { return None };
        // Tries that skip such blocks come to have one handler, where copies would keep them apart.
        if self.is_empty_handler(func, block) {
            return None;
        }

        let flow = func.flow(branch.target);
        let is_better = match flow {
            Flow::Unreachable => true,
            Flow::Return(values) => values.len() <= if self.cx.favors_size { 1 } else { MAX_COPIED },
            // The copy tests a value of this block, which then needs no variable.
            Flow::Switch { selector, cases, branches } => {
                !self.cx.favors_size
                    && func.defining_block(*selector) == Some(branch.target)
                    && cases.len() <= MAX_COPIED
                    && flow.values().take(MAX_COPIED + 1).count() <= MAX_COPIED
                    && branches.iter().all(|next| func.region(next.target) == func.region(block))
            }
            _ => false,
        };
        (is_better && self.can_skip(func, block, branch) && func.insts(branch.target).is_empty()).then(|| {
            let mut copy = flow.clone();
            copy.map_values(|value| substituted(func, branch, value));
            copy
        })
    }
}
