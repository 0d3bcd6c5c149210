//! Numbers what the module needs, so that what is named most has the shortest indices.

use std::cmp::Reverse;

use crate::analysis::needs::{Needs, has_plain_types};
use crate::encoded::code::Space;
use crate::ir::{Code, Term, Wasm};

/// Where indices get a byte longer.
const INDEX_LENGTH_LIMITS: [usize; 3] = [1 << 7, 1 << 14, usize::MAX];

/// How the output's entries are numbered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    AsInInput,
    ByUse,
}

/// The output's index spaces.
pub(super) struct Layout {
    /// The old indices, in their new order.
    orders: [Vec<u32>; Space::COUNT],
    /// The new index of each old one.
    indices: [Vec<u32>; Space::COUNT],
}

impl Layout {
    pub fn new(set: &Wasm, needs: &Needs, wanted: Order) -> Self {
        let orders = Space::ALL.map(|space| {
            let counts = needs.counts(space);
            let mut order: Vec<u32> =
                (0..counts.len() as u32).filter(|&index| counts[index as usize] > 0).collect();
            if wanted == Order::ByUse
                && let Some(first) = first_movable(set, space)
            {
                sort_by_use(&mut order, first, counts);
            }
            order
        });

        let mut indices = Space::ALL.map(|space| vec![u32::MAX; needs.counts(space).len()]);
        for (order, indices) in orders.iter().zip(&mut indices) {
            for (new, &old) in (0..).zip(order) {
                indices[old as usize] = new;
            }
        }
        if has_plain_types(set) {
            let types = &mut indices[Space::Type as usize];
            *types = set.canonical_types.iter().map(|&first| types[first as usize]).collect();
        }
        Layout { orders, indices }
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

/// The index from which the entries of `space` may change places; `None` if none may.
fn first_movable(set: &Wasm, space: Space) -> Option<u32> {
    let reads_own_global = |term: &Term| match term {
        Term::Op(op) => op.code == Code::GlobalGet && op.index() >= set.imported.globals,
        Term::Constant(_) => false,
    };
    let globals_depend = || set.globals.iter().flat_map(|global| &global.initializer).any(reads_own_global);
    match space {
        Space::Function => Some(set.imported.functions),
        Space::Global if !globals_depend() => Some(set.imported.globals),
        Space::Type if has_plain_types(set) => Some(0),
        _ => None,
    }
}

fn sort_by_use(order: &mut [u32], first_movable: u32, counts: &[u32]) {
    let mut start = order.partition_point(|&index| index < first_movable);
    order[start..].sort_by_key(|&index| Reverse(counts[index as usize]));

    // Among indices of one length, neighbours in the input stay neighbours, which compresses better.
    for limit in INDEX_LENGTH_LIMITS {
        let end = limit.clamp(start, order.len());
        order[start..end].sort_unstable();
        start = end;
    }
}
