//! Type inference and escape analysis over the whole program.
//!
//! Kinds go forwards along the flows, from literals and primitives' results; declared types are never
//! trusted. *Seen* goes backwards from the world: an element is seen if its identity may be looked at, and
//! only then must it be a node. A container that is seen, or holds what only the store can make, is *stored*.
//! That merges classes and so starts another round. Each round takes linear time, and there are few.

use ungoto_ir::analysis::Groups;

use super::classes::Classes;
use super::flows::{Cell, Flows, Spot, Usage, WORLD};
use super::kinds::Kinds;
use crate::ir::{Layout, Type};

/// After this many rounds every container is stored, which needs no more.
const MAX_ROUNDS: usize = 12;

pub(crate) struct Facts {
    classes: Classes,
    kinds: Vec<Kinds>,
    is_seen: Vec<bool>,
    /// For each class, one bit for each [`Usage`].
    usages: Vec<u8>,
}

impl Facts {
    pub fn infer(flows: &Flows) -> Self {
        let mut facts = Facts {
            classes: Classes::unify(flows),
            kinds: Vec::new(),
            is_seen: Vec::new(),
            usages: Vec::new(),
        };
        for round in 1.. {
            facts.propagate(flows);
            let mut escaping = facts.escaping(flows);
            if escaping.is_empty() {
                break;
            }
            if round == MAX_ROUNDS {
                escaping = (0..facts.kinds.len() as Cell).collect();
            }
            for cell in escaping {
                facts.classes.merge(cell, WORLD);
            }
        }
        facts.usages = vec![0; facts.kinds.len()];
        for &(spot, usage) in &flows.usages {
            let cell = facts.classes.cell(spot);
            facts.usages[facts.classes.class(cell)] |= 1 << usage as u8;
        }
        facts
    }

    fn propagate(&mut self, flows: &Flows) {
        let count = self.classes.cell_count();
        let forward: Vec<(Cell, Cell)> =
            flows.flows.iter().map(|&(from, to)| (self.classes.cell(from), self.classes.cell(to))).collect();
        let backward: Vec<_> = forward.iter().chain(&flows.ties).map(|&(from, to)| (to, from)).collect();
        let forward = Groups::new(count, &forward);
        let backward = Groups::new(count, &backward);

        self.kinds = vec![Kinds::default(); count];
        let mut work: Vec<_> =
            flows.sources.iter().map(|&(spot, kinds)| (self.classes.cell(spot), kinds)).collect();
        while let Some((cell, kinds)) = work.pop() {
            let joined = self.kinds[cell as usize].union(kinds);
            if std::mem::replace(&mut self.kinds[cell as usize], joined) != joined {
                work.extend(forward.get(cell as usize).iter().map(|&next| (next, joined)));
            }
        }

        self.is_seen = vec![false; count];
        let mut work = vec![WORLD];
        while let Some(cell) = work.pop() {
            let has_identity = flows.traits.get(cell as usize).is_none_or(|traits| traits.has_identity);
            if has_identity && !std::mem::replace(&mut self.is_seen[cell as usize], true) {
                work.extend(backward.get(cell as usize));
            }
        }
    }

    /// The cells whose containers turn out to belong in the store.
    fn escaping(&mut self, flows: &Flows) -> Vec<Cell> {
        let is_exposed =
            |&cell: &Cell| self.is_seen[cell as usize] && self.kinds[cell as usize].may_be_container();
        let mut cells: Vec<Cell> = (0..self.kinds.len() as Cell).filter(is_exposed).collect();
        // The interpreter reads a function that the program has built from the store.
        cells.extend(flows.callees.iter().filter(|&&callee| self.kinds[callee as usize].may_be_container()));
        // Only the store keeps a node for a key, or makes nodes for the parts of a string.
        for &(owner, keys) in &flows.key_sets {
            if self.classes.is_stored(owner)
                || self.is_seen(Spot::Values(keys))
                || self.is_seen(Spot::Keys(owner))
            {
                cells.extend([owner, keys]);
            }
        }
        cells.extend(flows.splits.iter().filter(|&&list| self.is_seen(Spot::Values(list))));
        cells.retain(|&cell| !self.classes.is_stored(cell));
        cells
    }

    pub fn kinds(&mut self, spot: Spot) -> Kinds {
        self.kinds[self.classes.cell(spot) as usize]
    }

    pub fn is_seen(&mut self, spot: Spot) -> bool {
        self.is_seen[self.classes.cell(spot) as usize]
    }

    /// How values are best held in `spot`.
    pub fn best_type(&mut self, spot: Spot) -> Type {
        if self.is_seen(spot) { Type::Element } else { self.kinds(spot).to_type() }
    }

    /// The best layout for the containers in `cell`.
    pub fn best_layout(&mut self, cell: Cell) -> Layout {
        let usages = self.usages[self.classes.class(cell)];
        let is = |usage: Usage| usages >> usage as u8 & 1 == 1;
        if self.classes.is_stored(cell) {
            Layout::Store
        } else if is(Usage::Popped) || is(Usage::Hashed) {
            Layout::Table
        } else if is(Usage::Keyed) {
            Layout::Dict
        } else if is(Usage::Shifted) && self.kinds(Spot::Keys(cell)).to_type().is_subtype_of(Type::Integer) {
            Layout::List
        } else {
            Layout::Array
        }
    }
}
