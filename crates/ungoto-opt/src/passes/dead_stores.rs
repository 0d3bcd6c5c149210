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
    is_next_write: bool,
}

pub(super) fn run<S: InstructionSet>(func: &mut Function<S>, cx: &Context<'_, S>) -> bool {
    let (set, mut changed) = (cx.set, false);
    let (mut later, mut dead) = (Vec::<Later>::new(), Vec::<Inst>::new());
    for &block in func.cfg().blocks() {
        later.clear();
        for &inst in func.insts(block).iter().rev() {
            let effects = set.effects(func, inst);
            if effects.is_none() {
                continue;
            }
            let access = set.access(func, inst);
            let relation =
                |other: &Later| access.map_or(Alias::May, |access| alias(set, func, &access, &other.access));
            let store =
                access.filter(|access| access.stored.is_some() && !effects.intersects(Effects::SYNCHRONIZES));
            let fails_instead =
                |other: &Later| other.is_next_write && other.effects == effects && !effects.may_throw();
            let is_hidden = |other: &Later| {
                if effects.may_exit() { fails_instead(other) } else { !other.effects.may_exit() }
            };
            if store.is_some() && later.iter().any(|other| relation(other) == Alias::Must && is_hidden(other))
            {
                dead.push(inst);
                continue;
            }
            if effects.may_exit() || effects.intersects(Effects::SYNCHRONIZES) {
                later.clear();
            }
            later.retain(|other| {
                !effects.intersects(Effects::reading(other.access.heap)) || relation(other) == Alias::No
            });
            later
                .iter_mut()
                .for_each(|other| other.is_next_write &= !effects.intersects(Effects::WRITES_ALL));
            if let Some(access) = store.filter(|_| later.len() < REMEMBERED) {
                later.push(Later { access, effects, is_next_write: true });
            }
        }
        if !dead.is_empty() {
            func.retain_insts(block, |_, inst| dead.pop_if(|next| *next == inst).is_none());
            changed = true;
        }
    }
    changed
}
