//! Checked work on the items of a memory, a table or an array.

use std::ops::Range;

use super::{Bits, Stop};

pub(super) const OUT_OF_MEMORY: Stop = Stop::Trap("out of bounds memory access");
pub(super) const OUT_OF_TABLE: Stop = Stop::Trap("out of bounds table access");

/// The `count` items from `start`, if they are among the first `length`.
pub(super) fn span(start: Bits, count: Bits, length: usize) -> Option<Range<usize>> {
    (start + count <= length as Bits).then(|| start as usize..(start + count) as usize)
}

/// The last three are where to, where from and how many, as in the instructions.
pub(super) fn copy<T: Copy>(to: &mut [T], from: &[T], [target, source, count]: [Bits; 3]) -> Option<()> {
    let target = span(target, count, to.len())?;
    let source = span(source, count, from.len())?;
    to[target].copy_from_slice(&from[source]);
    Some(())
}

/// The same between two of `owners`, which may be one.
pub(super) fn copy_among<O, T: Copy>(
    owners: &mut [O],
    items: fn(&mut O) -> &mut [T],
    [to, from]: [usize; 2],
    [target, source, count]: [Bits; 3],
) -> Option<()> {
    if let Ok([to, from]) = owners.get_disjoint_mut([to, from]) {
        return copy(items(to), items(from), [target, source, count]);
    }
    let items = items(&mut owners[to]);
    items.copy_within(span(source, count, items.len())?, span(target, count, items.len())?.start);
    Some(())
}

pub(super) fn fill<T: Copy>(items: &mut [T], start: Bits, item: T, count: Bits) -> Option<()> {
    span(start, count, items.len()).map(|span| items[span].fill(item))
}

pub(super) fn from_bytes(bytes: &[u8]) -> Bits {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | Bits::from(byte))
}
