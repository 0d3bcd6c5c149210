//! Dead stores: a store goes if a later one in its block overwrites it before anything can read it, trap,
//! throw or suspend. If the store itself may fail, the later one fails in its place, so no write may lie
//! between them. A backward walk remembers a bounded number of stores, so the time is linear.

use ungoto_ir::analysis::{Alias, alias};
use ungoto_ir::{Access, Effects, Function, Inst, InstructionSet};

use crate::Context;

const REMEMBERED: usize = 8;

struct Later {
    access: Access,
    effects: Effects,
    /// Whether nothing is written between the current instruction and this store.
    is_next_write: bool,
}

impl Later {
    /// Whether nothing can tell that an earlier store to the same place, with these effects, is missing.
    fn hides(&self, effects: Effects) -> bool {
        if effects.may_exit() {
            self.is_next_write && self.effects == effects && !effects.may_throw()
        } else {
            !self.effects.may_exit()
        }
    }
}

pub(super) fn run<S: InstructionSet>(func: &mut Function<S>, cx: &Context<'_, S>) -> bool {
    let mut changed = false;
    let mut later = Vec::new();
    let mut dead = Vec::new();
    for &block in func.cfg().blocks() {
        later.clear();
        for &inst in func.insts(block).iter().rev() {
            if visit(cx.set, func, inst, &mut later) {
                dead.push(inst);
            }
        }

        if !dead.is_empty() {
            func.retain_insts(block, |_, inst| dead.pop_if(|next| *next == inst).is_none());
            changed = true;
        }
    }
    changed
}

/// Says whether `inst` is a dead store. If not, it keeps in `later` the stores that can still hide one before it.
fn visit<S: InstructionSet>(set: &S, func: &Function<S>, inst: Inst, later: &mut Vec<Later>) -> bool {
    let effects = set.effects(func, inst);
    if effects.is_none() {
        return false;
    }
    let access = set.access(func, inst);
    let relation =
        |other: &Later| access.map_or(Alias::May, |access| alias(set, func, &access, &other.access));
    let synchronizes = effects.intersects(Effects::SYNCHRONIZES);
    let store = access.filter(|access| access.stored.is_some() && !synchronizes);
    if store.is_some() && later.iter().any(|other| relation(other) == Alias::Must && other.hides(effects)) {
        return true;
    }

    if effects.may_exit() || synchronizes {
        later.clear();
    }
    later.retain(|other| {
        !effects.intersects(Effects::reading(other.access.heap)) || relation(other) == Alias::No
    });
    if effects.intersects(Effects::WRITES_ALL) {
        for other in later.iter_mut() {
            other.is_next_write = false;
        }
    }

    if let Some(access) = store
        && later.len() < REMEMBERED
    {
        later.push(Later { access, effects, is_next_write: true });
    }
    false
}
