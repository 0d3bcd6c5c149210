//! Which instructions of one block must keep their order.
//!
//! An instruction follows its arguments, and whatever its effects conflict with. The relation is transitive,
//! and is never stored whole.

use rustc_hash::FxHashSet;

use super::{Alias, alias};
use crate::{Effects, Function, Inst, InstructionSet};

/// Whether two instructions that are next to each other may not change places.
pub fn must_keep_order<S: InstructionSet>(set: &S, func: &Function<S>, first: Inst, second: Inst) -> bool {
    if func.args(second).iter().any(|&arg| func.defining_inst(arg) == Some(first)) {
        return true;
    }
    let (effects, others) = (set.effects(func, first), set.effects(func, second));
    match (set.access(func, first), set.access(func, second)) {
        (Some(one), Some(other)) if alias(set, func, &one, &other) == Alias::No => {
            // Apart from the place itself, what remains is a write against a failure, or two failures.
            let failures = |effects: Effects| effects.without(Effects::READS_ALL | Effects::WRITES_ALL);
            failures(effects).conflicts_with(others) || effects.conflicts_with(failures(others))
        }
        _ => effects.conflicts_with(others),
    }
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

    /// Whether effects allow the instruction at `index` to run after all others that are pending.
    pub fn can_run_last(&mut self, index: usize) -> bool {
        let effects = self.effects[index];
        effects.is_none()
            || effects.conflicting().without(Effects::ANY.without(self.present)).facts().all(|fact| {
                let holders = &mut self.by_fact[fact];
                while holders.pop_if(|last| self.is_placed[*last as usize]).is_some() {}
                holders.last().is_none_or(|&last| last as usize <= index)
            })
    }
}
