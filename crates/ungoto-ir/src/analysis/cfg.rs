//! Reachability, reverse postorder and predecessors, from one depth-first search.

use super::Groups;
use crate::{Block, Branch, Edge};

const UNREACHED: u32 = u32::MAX;

/// The control-flow graph of the blocks that the entry reaches.
#[derive(Debug)]
pub struct Cfg {
    blocks: Vec<Block>,
    numbers: Vec<u32>,
    predecessors: Groups<Edge>,
    /// The search's own order, each block with the place in it of the block that found it.
    pub(super) discovered: Vec<(Block, u32)>,
}

impl Cfg {
    /// The graph of `block_count` blocks, of which the first is the entry.
    pub(crate) fn compute<'a>(block_count: usize, branches_of: impl Fn(Block) -> &'a [Branch]) -> Self {
        let entry = Block::from_u32(0);
        let mut numbers = vec![UNREACHED; block_count];
        let mut blocks = Vec::with_capacity(block_count);
        let mut discovered = vec![(entry, 0)];
        let mut walk = vec![(0, branches_of(entry))];
        numbers[0] = 0;

        while let Some((place, branches)) = walk.last_mut() {
            // Last branch first, so that the reverse has them in order.
            if let Some((branch, rest)) = branches.split_last() {
                *branches = rest;
                if numbers[branch.target.index()] == UNREACHED {
                    numbers[branch.target.index()] = 0;
                    discovered.push((branch.target, *place));
                    walk.push((discovered.len() as u32 - 1, branches_of(branch.target)));
                }
            } else {
                blocks.push(discovered[*place as usize].0);
                walk.pop();
            }
        }
        blocks.reverse();

        let mut edges = Vec::with_capacity(2 * blocks.len());
        for (number, &from) in blocks.iter().enumerate() {
            numbers[from.index()] = number as u32;
            let branches = branches_of(from).iter().zip(0..);
            edges.extend(branches.map(|(branch, index)| (branch.target.as_u32(), Edge { from, index })));
        }
        Cfg { predecessors: Groups::new(numbers.len(), &edges), blocks, numbers, discovered }
    }

    /// The reachable blocks in reverse postorder: each before its successors, but for cycles.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The place of a reachable block in [`Cfg::blocks`].
    pub fn number(&self, block: Block) -> u32 {
        self.numbers[block.index()]
    }

    /// Whether some path leads from the entry to `block`.
    pub fn is_reachable(&self, block: Block) -> bool {
        self.numbers.get(block.index()).is_some_and(|&number| number != UNREACHED)
    }

    /// The branches of reachable blocks that lead to `block`, in the order of those blocks.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Edge] {
        self.predecessors.get(block.index())
    }

    /// Whether a branch from `from` to `to` goes against the order, and so closes a cycle.
    pub fn is_retreating(&self, from: Block, to: Block) -> bool {
        self.number(to) <= self.number(from)
    }

    pub(super) fn block_count(&self) -> usize {
        self.numbers.len()
    }
}
