//! Whether two accesses touch the same place.

use super::as_offset;
use crate::{Access, Effects, Function, InstructionSet, Value};

/// How two accesses relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alias {
    /// They never overlap.
    No,
    /// Nothing is known.
    May,
    /// They cover exactly the same place.
    Must,
}

/// Compares two accesses, taking each value to be the same in both.
pub fn alias<S: InstructionSet>(set: &S, func: &Function<S>, first: &Access, second: &Access) -> Alias {
    if first.heap != second.heap || first.space != second.space {
        return Alias::No;
    }
    if let (Some(one), Some(other)) = (first.index, second.index)
        && one != other
    {
        return if differ(set, func, one, other) { Alias::No } else { Alias::May };
    }
    if (first.base, first.offset, first.size) == (second.base, second.offset, second.size) {
        return Alias::Must;
    }

    // An added constant wraps and an offset doesn't, so equal sums prove nothing. Sums that are apart
    // modulo the pointer's width are apart either way.
    let split = |access: &Access| match access.base.and_then(|base| as_offset(set, func, base)) {
        Some((root, added)) => (Some(root), access.offset.wrapping_add(added)),
        None => (access.base, access.offset),
    };
    let (root, offset) = split(first);
    let (other_root, other_offset) = split(second);

    let is_apart = if root == other_root {
        let bits = root.and_then(|root| set.integer_bits(func.value_type(root))).unwrap_or(64);
        let distance = |from: u64, to: u64| to.wrapping_sub(from) & u64::MAX >> (64 - bits);
        distance(offset, other_offset) >= first.size.into()
            && distance(other_offset, offset) >= second.size.into()
    } else {
        let is_fresh = |base: Option<Value>| {
            let maker = base.and_then(|base| func.defining_inst(base));
            maker.is_some_and(|inst| {
                is_allocation(set.effects(func, inst)) && set.callee(func.op(inst)).is_none()
            })
        };
        is_fresh(first.base) && is_fresh(second.base)
    };
    if is_apart { Alias::No } else { Alias::May }
}

/// Whether two integers are different constants, or one value with different constants added.
fn differ<S: InstructionSet>(set: &S, func: &Function<S>, one: Value, other: Value) -> bool {
    let split = |value| match (func.integer(set, value), as_offset(set, func, value)) {
        (Some(constant), _) => (None, constant),
        (None, Some((root, added))) => (Some(root), added),
        (None, None) => (Some(value), 0),
    };
    let (root, added) = split(one);
    let (other_root, other_added) = split(other);
    let Some(bits) = set.integer_bits(func.value_type(one)) else { return false };
    root == other_root && (added ^ other_added) << (64 - bits) != 0
}

/// What also reads a heap, as a call does, may give an object that already existed.
fn is_allocation(effects: Effects) -> bool {
    effects.intersects(Effects::ALLOCATES) && !effects.intersects(Effects::READS_ALL)
}
