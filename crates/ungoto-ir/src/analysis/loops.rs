//! Natural loops, innermost first with union-find (Tarjan, 1974).

use super::{Cfg, Dominators, UnionFind};
use crate::Block;

/// The loop forest. A loop is named by its header, which dominates all its blocks.
#[derive(Debug)]
pub struct Loops {
    blocks: Vec<Entry>,
    order: Vec<Block>,
    is_reducible: bool,
    is_empty: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    /// The header of the innermost loop around the block, other than one that it heads.
    enclosing: Option<Block>,
    is_header: bool,
    /// How many loops hold the block, with one that it heads.
    depth: u32,
    /// Its index in the loop order.
    place: u32,
    /// How many places the block takes, with its loop if it heads one.
    size: u32,
}

/// Sets each block's place and depth, so that a loop's blocks stand together. Gives the blocks in that order.
fn place_blocks(cfg: &Cfg, blocks: &mut [Entry]) -> Vec<Block> {
    let mut order = cfg.blocks().to_vec();
    // The next free place outside all loops, and inside each.
    let mut next_outside = 0;
    let mut next_inside = vec![0; blocks.len()];

    for &block in cfg.blocks() {
        let Entry { enclosing, is_header, size, .. } = blocks[block.index()];
        let next = enclosing.map_or(&mut next_outside, |header| &mut next_inside[header.index()]);
        let place = *next;
        *next += size;
        next_inside[block.index()] = place + 1;

        let outer_depth = enclosing.map_or(0, |header| blocks[header.index()].depth);
        order[place as usize] = block;
        blocks[block.index()].place = place;
        blocks[block.index()].depth = outer_depth + u32::from(is_header);
    }
    order
}

impl Loops {
    pub(crate) fn compute(cfg: &Cfg, dominators: &Dominators) -> Self {
        let mut blocks = vec![Entry { size: 1, ..Entry::default() }; cfg.block_count()];
        let mut collapsed = UnionFind::new(blocks.len());
        let mut is_reducible = true;
        let mut is_empty = true;
        let mut work = Vec::new();

        for &header in cfg.blocks().iter().rev() {
            for edge in cfg.predecessors(header).iter().filter(|edge| cfg.is_retreating(edge.from, header)) {
                if dominators.dominates(header, edge.from) {
                    work.push(edge.from);
                    blocks[header.index()].is_header = true;
                    is_empty = false;
                } else {
                    is_reducible = false;
                }
            }

            // Walks backwards from the back edges. An inner loop has collapsed into its header by now.
            while let Some(block) = work.pop() {
                let member = collapsed.find(block.index());
                if member != header.index() {
                    collapsed.merge(member, header.index());
                    blocks[member].enclosing = Some(header);
                    blocks[header.index()].size += blocks[member].size;
                    let edges = cfg.predecessors(Block::from_u32(member as u32));
                    work.extend(edges.iter().map(|edge| edge.from));
                }
            }
        }

        let order = place_blocks(cfg, &mut blocks);
        Loops { blocks, order, is_reducible, is_empty }
    }

    /// Whether there is no loop. There may still be irreducible cycles.
    pub fn is_empty(&self) -> bool {
        self.is_empty
    }

    /// Whether every cycle is a loop, entered through its header alone.
    pub fn is_reducible(&self) -> bool {
        self.is_reducible
    }

    /// Whether `block` heads a loop.
    pub fn is_header(&self, block: Block) -> bool {
        self.blocks[block.index()].is_header
    }

    /// The innermost loop that holds `block`, which may be the one that it heads.
    pub fn innermost(&self, block: Block) -> Option<Block> {
        if self.is_header(block) { Some(block) } else { self.enclosing(block) }
    }

    /// The innermost loop that holds `block`, other than one that it heads.
    pub fn enclosing(&self, block: Block) -> Option<Block> {
        self.blocks[block.index()].enclosing
    }

    /// How many loops hold `block`.
    pub fn depth(&self, block: Block) -> u32 {
        self.blocks[block.index()].depth
    }

    /// A guess at how often `block` runs for each call.
    #[doc(hidden)]
    pub fn weight(&self, block: Block) -> u64 {
        1 << (3 * self.depth(block).min(8))
    }

    /// Whether the loop of `header` holds the reachable `block`, at any depth.
    pub fn contains(&self, header: Block, block: Block) -> bool {
        (self.place(header)..=self.last_place(header)).contains(&self.place(block))
    }

    /// The reachable blocks in reverse postorder, except that each loop's blocks are together.
    #[doc(hidden)]
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The place of `block` in [`Loops::order`].
    #[doc(hidden)]
    pub fn place(&self, block: Block) -> u32 {
        self.blocks[block.index()].place
    }

    /// The place of the last block of the loop that `block` heads, or else its own.
    #[doc(hidden)]
    pub fn last_place(&self, block: Block) -> u32 {
        self.place(block) + self.blocks[block.index()].size - 1
    }
}
