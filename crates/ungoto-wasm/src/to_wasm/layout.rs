//! Numbers what the module needs, so that what is named most has the shortest indices.

use std::cmp::Reverse;
use std::ops::Range;

use ungoto_ir::SharedSort;

use super::favourites::{self, Unit};
use super::type_order::{self, Group};
use crate::analysis::needs::Needs;
use crate::encoded::Program;
use crate::encoded::code::Space;
use crate::ir::{Code, Term, Wasm};

/// How many indices take one byte.
pub(crate) const SHORT_INDICES: usize = 1 << 7;
/// Where indices get a byte longer.
const INDEX_LENGTH_LIMITS: [usize; 3] = [SHORT_INDICES, 1 << 14, usize::MAX];

/// How the output's entries are numbered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Order {
    AsInInput,
    ByUse,
}

/// The output's index spaces.
pub(super) struct Layout {
    /// The old indices, in their new order. That of the types is in `groups`.
    orders: [Vec<u32>; Space::COUNT],
    pub groups: Vec<Group>,
    /// The new index of each old one.
    indices: [Vec<u32>; Space::COUNT],
}

impl Layout {
    pub fn new(program: &Program, needs: &Needs, wanted: Order) -> Self {
        let set = &program.set;
        let orders = Space::ALL.map(|space| {
            let counts = needs.counts(space);
            match (space, wanted) {
                (Space::Function, _) if !program.order.is_empty() => program.order.clone(),
                (Space::Function, Order::ByUse) => functions_by_use(set, counts),
                (Space::Global, Order::ByUse) => globals_by_use(set, counts),
                _ => needed(counts),
            }
        });
        let mut indices = Space::ALL.map(|space| vec![u32::MAX; needs.counts(space).len()]);
        for (order, indices) in orders.iter().zip(&mut indices) {
            for (new, &old) in (0..).zip(order) {
                indices[old as usize] = new;
            }
        }

        let counts = needs.counts(Space::Type);
        let groups = match wanted {
            _ if program.is_closed_world => type_order::with_private_joined(set, counts),
            Order::AsInInput => type_order::as_in_input(set, counts),
            Order::ByUse => type_order::by_use(set, counts, type_order::as_in_input(set, counts)),
        };
        indices[Space::Type as usize] = type_indices(set, &groups);
        Layout { orders, groups, indices }
    }

    pub fn order(&self, space: Space) -> &[u32] {
        &self.orders[space as usize]
    }

    /// The new index; `None` for what is left out.
    pub fn index(&self, space: Space, old: u32) -> Option<u32> {
        self.indices[space as usize].get(old as usize).copied().filter(|&index| index != u32::MAX)
    }

    pub fn map(&self, space: Space, old: u32) -> u32 {
        self.index(space, old).expect("what is named is needed")
    }
}

fn needed(counts: &[u32]) -> Vec<u32> {
    (0..counts.len() as u32).filter(|&index| counts[index as usize] > 0).collect()
}

/// Equal types share an index.
fn type_indices(set: &Wasm, groups: &[Group]) -> Vec<u32> {
    let mut indices = vec![u32::MAX; set.types.len()];
    let mut next = 0;
    for group in groups {
        for (&old, new) in group.members.iter().zip(next..) {
            indices[old as usize] = new;
        }
        next += (group.members.len() + group.padding) as u32;
    }
    set.canonical_types.iter().map(|&first| indices[first as usize]).collect()
}

/// The needed functions, imports first. Among indices of one length, the input's order stays.
pub(crate) fn functions_by_use(set: &Wasm, counts: &[u32]) -> Vec<u32> {
    let mut order = needed(counts);
    let start = order.partition_point(|&index| index < set.imported.functions);
    order[start..].shared_sort_by_key(|&index| Reverse(counts[index as usize]));
    for class in classes(start, order.len()) {
        order[class].shared_sort();
    }
    order
}

/// The indices from `start` to `end`, in ranges of one length.
pub(crate) fn classes(mut start: usize, end: usize) -> [Range<usize>; 3] {
    INDEX_LENGTH_LIMITS.map(|limit| {
        let class = start..limit.clamp(start, end);
        start = class.end;
        class
    })
}

/// A global comes after those that its initializer reads.
fn globals_by_use(set: &Wasm, counts: &[u32]) -> Vec<u32> {
    let mut order = needed(counts);
    let own = order.split_off(order.partition_point(|&index| index < set.imported.globals));
    let room = SHORT_INDICES.saturating_sub(order.len());
    if own.len() <= room {
        return [order, own].concat();
    }

    let place_of = |term: &Term| match term {
        Term::Op(op) if op.code == Code::GlobalGet => own.binary_search(&op.index()).ok(),
        _ => None,
    };
    let unit = |(place, &global): (usize, &u32)| {
        let needs = set.globals[global as usize].initializer.iter().filter_map(place_of);
        Unit::new(place, 1, counts[global as usize].into(), needs)
    };
    let units: Vec<Unit> = own.iter().enumerate().map(unit).collect();
    order.extend(favourites::order(&units, room).into_iter().map(|place| own[place]));
    order
}
