//! Chooses what gets the indices of one byte, where an entry must come after those that it names.

use rustc_hash::FxHashSet;
use ungoto_ir::SharedSort;

/// How many of the most used units are considered, for each index that there is to give.
const CANDIDATES_PER_INDEX: usize = 2;

/// Entries that stay together, such as a recursion group.
pub(super) struct Unit {
    pub size: usize,
    pub uses: u64,
    /// The earlier units that it names.
    pub needs: Vec<usize>,
}

/// An order of `units` that starts with the most used ones that fit in `room` indices. The others keep their order.
///
/// Each round takes the unit that, with all that it still needs, has most uses for its size.
pub(super) fn order(units: &[Unit], mut room: usize) -> Vec<usize> {
    let mut candidates: Vec<usize> = (0..units.len()).collect();
    candidates.shared_sort_by_key(|&unit| std::cmp::Reverse(units[unit].uses / units[unit].size as u64));
    candidates.truncate(CANDIDATES_PER_INDEX * room);
    let mut closures: Vec<Vec<usize>> =
        candidates.into_iter().filter_map(|unit| closure(units, unit, room)).collect();

    let size = |closure: &[usize]| closure.iter().map(|&unit| units[unit].size).sum::<usize>();
    let uses = |closure: &[usize]| closure.iter().map(|&unit| units[unit].uses).sum::<u64>();
    let mut is_placed = vec![false; units.len()];
    let mut order = Vec::with_capacity(units.len());
    // Of equals, the first is taken.
    while let Some(best) = closures.iter().rev().max_by_key(|closure| uses(closure) / size(closure) as u64) {
        room -= size(best);
        for &unit in best {
            is_placed[unit] = true;
            order.push(unit);
        }
        closures.retain_mut(|closure| {
            closure.retain(|&unit| !is_placed[unit]);
            (1..=room).contains(&size(closure))
        });
    }
    order.extend((0..units.len()).filter(|&unit| !is_placed[unit]));
    order
}

/// `unit` and all that it leads to, in order; `None` if they don't fit in `room`.
fn closure(units: &[Unit], unit: usize, mut room: usize) -> Option<Vec<usize>> {
    let mut seen = FxHashSet::from_iter([unit]);
    let mut work = vec![unit];
    while let Some(unit) = work.pop() {
        room = room
            .checked_sub(units[unit].size)
            .filter(|&room| units[unit].needs.len() <= room + seen.len())?;
        work.extend(units[unit].needs.iter().filter(|&&needed| seen.insert(needed)));
    }
    let mut closure: Vec<usize> = seen.into_iter().collect();
    closure.shared_sort();
    Some(closure)
}

impl Unit {
    /// `needs` may repeat itself, and name the unit's own `place`.
    pub fn new(place: usize, size: usize, uses: u64, needs: impl Iterator<Item = usize>) -> Self {
        let mut needs: Vec<usize> = needs.filter(|&needed| needed != place).collect();
        needs.shared_sort();
        needs.dedup();
        Unit { size, uses, needs }
    }
}
