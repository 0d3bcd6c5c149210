//! Which instructions of one block must keep their order.
//!
//! An instruction follows its arguments, and whatever its effects conflict with. The relation is transitive,
//! and is never stored whole.

use rustc_hash::FxHashSet;

use super::{Alias, alias};
use crate::{Effects, Function, Inst, InstructionSet};

/// How many accesses of other places one may move past. This keeps scheduling linear.
const MOST_PASSED: usize = 8;

/// Whether two instructions that are next to each other may not change places.
pub fn must_keep_order<S: InstructionSet>(set: &S, func: &Function<S>, first: Inst, second: Inst) -> bool {
    if func.args(second).iter().any(|&arg| func.defining_inst(arg) == Some(first)) {
        return true;
    }
    let (effects, others) = (set.effects(func, first), set.effects(func, second));
    if are_apart(set, func, first, second) {
        failures_conflict(effects, others)
    } else {
        effects.conflicts_with(others)
    }
}

/// Whether each is a load or a store, and their places never overlap.
pub fn are_apart<S: InstructionSet>(set: &S, func: &Function<S>, first: Inst, second: Inst) -> bool {
    let Some(one) = set.access(func, first) else { return false };
    set.access(func, second).is_some_and(|other| alias(set, func, &one, &other) == Alias::No)
}

/// What remains between two accesses of different places: a write against a failure, or two failures.
fn failures_conflict(effects: Effects, others: Effects) -> bool {
    let failures = |effects: Effects| effects.without(Effects::READS_ALL | Effects::WRITES_ALL);
    failures(effects).conflicts_with(others) || effects.conflicts_with(failures(others))
}

/// Whether `first` must run before `second`, directly or through others in their block.
///
/// A query may compare every two instructions between them; a scheduler uses [`Pending`] instead.
pub fn must_precede<S: InstructionSet>(set: &S, func: &Function<S>, first: Inst, second: Inst) -> bool {
    let mut followers = FxHashSet::from_iter([first]);
    for inst in func.all_insts(func.block_of(first)).skip_while(|&inst| inst != first).skip(1) {
        if followers.iter().any(|&earlier| must_keep_order(set, func, earlier, inst)) {
            followers.insert(inst);
        }
        if inst == second {
            return followers.contains(&second);
        }
    }
    false
}

/// The instructions of a block that a backward walk has yet to place, by their index in the block.
#[derive(Debug, Default)]
pub struct Pending {
    effects: Vec<Effects>,
    is_placed: Vec<bool>,
    /// For each fact, the instructions that have it. Placed ones are dropped when they come on top.
    by_fact: [Vec<u32>; 24],
    present: Effects,
}

impl Pending {
    /// Starts on a block whose instructions have these effects.
    pub fn reset(&mut self, effects: impl Iterator<Item = Effects>) {
        std::mem::take(&mut self.present).facts().for_each(|fact| self.by_fact[fact].clear());
        self.effects.clear();
        for (effects, index) in effects.zip(0..) {
            effects.facts().for_each(|fact| self.by_fact[fact].push(index));
            self.effects.push(effects);
            self.present |= effects;
        }
        self.is_placed.clear();
        self.is_placed.resize(self.effects.len(), false);
    }

    /// The effects of the instruction at `index`.
    pub fn effects(&self, index: usize) -> Effects {
        self.effects[index]
    }

    /// Whether the instruction at `index` has been placed.
    pub fn is_placed(&self, index: usize) -> bool {
        self.is_placed[index]
    }

    /// Marks the instruction at `index` as running after all that are still pending.
    pub fn place(&mut self, index: usize) {
        self.is_placed[index] = true;
    }

    /// Whether the instruction at `index` may run after all others that are pending.
    ///
    /// `is_apart` says whether it and the one at another index touch different places.
    pub fn can_run_last(&mut self, index: usize, mut is_apart: impl FnMut(usize) -> bool) -> bool {
        let effects = self.effects[index];
        if effects.is_none() {
            return true;
        }

        for fact in effects.conflicting().without(Effects::ANY.without(self.present)).facts() {
            let holders = &mut self.by_fact[fact];
            while holders.pop_if(|last| self.is_placed[*last as usize]).is_some() {}

            let later = holders.iter().rev().map(|&other| other as usize).take_while(|&other| other > index);
            for (passed, other) in later.enumerate() {
                let is_free = passed < MOST_PASSED
                    && (self.is_placed[other]
                        || !failures_conflict(effects, self.effects[other]) && is_apart(other));
                if !is_free {
                    return false;
                }
            }
        }
        true
    }
}
