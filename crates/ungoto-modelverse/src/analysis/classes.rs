//! Which cells may hold the same container, by unification (Steensgaard, 1996), in almost linear time.
//!
//! Containers that reach one operation must have one layout, so nothing is lost by ignoring direction.

use ungoto_ir::analysis::UnionFind;

use super::flows::{Cell, Flows, Spot, WORLD};

pub(super) struct Classes {
    sets: UnionFind,
    /// For a class's representative, the cells of its containers' keys and values.
    parts: Vec<Option<[Cell; 2]>>,
    /// How many cells are in use: those of the flows, then the parts.
    count: Cell,
}

impl Classes {
    pub fn unify(flows: &Flows) -> Self {
        let spots = flows.flows.iter().flat_map(|&(from, to)| [from, to]);
        let spots = spots.chain(flows.usages.iter().map(|usage| usage.0));
        let capacity = flows.traits.len() + 2 * spots.filter(|spot| !matches!(spot, Spot::Cell(_))).count();
        let count = flows.traits.len() as Cell;
        let mut classes = Classes { sets: UnionFind::new(capacity), parts: vec![None; capacity], count };
        classes.parts[WORLD as usize] = Some([WORLD; 2]);
        let may_hold_container =
            |spot| !matches!(spot, Spot::Cell(cell) if !flows.traits[cell as usize].may_hold_container);
        for &(from, to) in &flows.flows {
            let ends = [from, to].map(|spot| classes.cell(spot));
            if may_hold_container(from) {
                classes.merge(ends[0], ends[1]);
            }
        }
        for &(one, other) in &flows.aliases {
            classes.merge(one, other);
        }
        for &cell in &flows.stored {
            classes.merge(cell, WORLD);
        }
        for &(spot, _) in &flows.usages {
            classes.cell(spot);
        }
        classes
    }

    pub fn cell_count(&self) -> usize {
        self.count as usize
    }

    /// The number that stands for the class of `cell`.
    pub fn class(&mut self, cell: Cell) -> usize {
        self.sets.find(cell as usize)
    }

    /// Whether the containers in `cell` are nodes of the store.
    pub fn is_stored(&mut self, cell: Cell) -> bool {
        self.class(cell) == WORLD as usize
    }

    /// The cell that `spot` is, for now: a merge may change it.
    pub fn cell(&mut self, spot: Spot) -> Cell {
        let (owner, part) = match spot {
            Spot::Cell(cell) => return cell,
            Spot::Keys(owner) => (owner, 0),
            Spot::Values(owner) => (owner, 1),
        };
        let class = self.class(owner);
        self.parts[class].get_or_insert_with(|| {
            self.count += 2;
            [self.count - 2, self.count - 1]
        })[part]
    }

    pub fn merge(&mut self, one: Cell, other: Cell) {
        let mut work = vec![(one, other)];
        while let Some((one, other)) = work.pop() {
            let one = self.class(one);
            let other = self.class(other);
            // The lower stays, so that the world keeps its number and its parts.
            let kept = one.min(other);
            let gone = one.max(other);
            if kept != gone {
                self.sets.merge(gone, kept);
                match (self.parts[kept], self.parts[gone].take()) {
                    (Some(kept), Some(gone)) => work.extend(kept.into_iter().zip(gone)),
                    (one, other) => self.parts[kept] = one.or(other),
                }
            }
        }
    }
}
