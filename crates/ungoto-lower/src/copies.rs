//! A branch assigns its target's parameters all at once. This finds an order that does the same.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use ungoto_ir::{Branch, Function, InstructionSet, Value};

use crate::{Slot, Slots};

/// Assignments that read all their values before they write any. There are several only for a cycle.
pub type Copies = SmallVec<[(Slot, Value); 1]>;

/// What taking `branch` assigns, in order. Values that are already in place are left out.
pub fn edge_copies<S: InstructionSet>(
    func: &Function<S>,
    slots: &Slots,
    branch: &Branch,
) -> SmallVec<[Copies; 2]> {
    let pairs = func.params(branch.target).iter().zip(&branch.args);
    let moves: SmallVec<[(Slot, Value); 8]> = pairs
        .filter_map(|(&param, &arg)| {
            Some((slots.of(param).filter(|&slot| Some(slot) != slots.of(arg))?, arg))
        })
        .collect();
    if moves.len() < 2 {
        return moves.into_iter().map(|only| smallvec![only]).collect();
    }
    let writers: FxHashMap<Slot, usize> =
        moves.iter().enumerate().map(|(index, &(slot, _))| (slot, index)).collect();
    // The move that overwrites this one's source, and so waits for it.
    let waiter = |index: usize| writers.get(&slots.of(moves[index].1)?).copied();
    let mut readers = vec![0u32; moves.len()];
    (0..moves.len()).filter_map(waiter).for_each(|index| readers[index] += 1);
    let (mut ordered, mut is_done) = (SmallVec::new(), vec![false; moves.len()]);
    for first in 0..moves.len() {
        let mut next = Some(first);
        while let Some(index) = next.filter(|&index| readers[index] == 0 && !is_done[index]) {
            is_done[index] = true;
            ordered.push(smallvec![moves[index]]);
            next = waiter(index).inspect(|&waiter| readers[waiter] -= 1);
        }
    }
    for first in 0..moves.len() {
        let (mut cycle, mut next) = (Copies::new(), Some(first));
        while let Some(index) = next.filter(|&index| !is_done[index]) {
            is_done[index] = true;
            cycle.push(moves[index]);
            next = waiter(index);
        }
        ordered.extend((!cycle.is_empty()).then_some(cycle));
    }
    ordered
}
