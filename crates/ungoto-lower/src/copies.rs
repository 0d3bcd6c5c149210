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
    let mut moves = SmallVec::<[(Slot, Value); 8]>::new();
    for (&param, &arg) in func.params(branch.target).iter().zip(&branch.args) {
        if let Some(slot) = slots.of(param)
            && slots.of(arg) != Some(slot)
        {
            moves.push((slot, arg));
        }
    }
    if moves.len() < 2 {
        return moves.into_iter().map(|only| smallvec![only]).collect();
    }

    let writers: FxHashMap<Slot, usize> =
        moves.iter().enumerate().map(|(index, &(slot, _))| (slot, index)).collect();
    // The move that overwrites this one's source, and so waits for it.
    let waiter = |index: usize| writers.get(&slots.of(moves[index].1)?).copied();
    // How many moves have yet to read the slot that each move writes.
    let mut readers = vec![0u32; moves.len()];
    for index in (0..moves.len()).filter_map(waiter) {
        readers[index] += 1;
    }

    // A move can go alone once nothing needs what it overwrites, and that may free its waiter.
    let mut ordered = SmallVec::new();
    let mut is_done = vec![false; moves.len()];
    for first in 0..moves.len() {
        let mut index = first;
        while readers[index] == 0 && !is_done[index] {
            is_done[index] = true;
            ordered.push(smallvec![moves[index]]);
            let Some(next) = waiter(index) else { break };
            readers[next] -= 1;
            index = next;
        }
    }

    // Only cycles are left.
    for first in 0..moves.len() {
        let mut cycle = Copies::new();
        let mut index = first;
        while !is_done[index] {
            is_done[index] = true;
            cycle.push(moves[index]);
            let Some(next) = waiter(index) else { break };
            index = next;
        }
        if !cycle.is_empty() {
            ordered.push(cycle);
        }
    }
    ordered
}
