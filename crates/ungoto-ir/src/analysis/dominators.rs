//! The dominator tree, by Lengauer and Tarjan (1979) in O(m log n), numbered for constant-time queries.

use super::{Cfg, Groups};
use crate::Block;

const NONE: u32 = u32::MAX;

/// Which blocks every path from the entry to a block must pass.
#[derive(Debug)]
pub struct Dominators {
    parents: Vec<Option<Block>>,
    children: Groups<Block>,
    preorder: Vec<Block>,
    /// Each block's place in `preorder`, and the size of its subtree.
    extents: Vec<(u32, u32)>,
}

impl Dominators {
    pub(crate) fn compute(cfg: &Cfg) -> Self {
        let mut parents = vec![None; cfg.block_count()];
        for (&(block, _), parent) in cfg.discovered.iter().zip(immediate_dominators(cfg)).skip(1) {
            parents[block.index()] = Some(cfg.discovered[parent as usize].0);
        }
        let links: Vec<_> = cfg
            .blocks()
            .iter()
            .filter_map(|&block| Some((parents[block.index()]?.as_u32(), block)))
            .collect();
        let mut extents = vec![(NONE, 1); parents.len()];
        for &(parent, block) in links.iter().rev() {
            extents[parent as usize].1 += extents[block.index()].1;
        }
        let children = Groups::new(parents.len(), &links);
        let mut preorder = cfg.blocks().to_vec();
        extents[0].0 = 0;
        for &block in cfg.blocks() {
            let mut place = extents[block.index()].0 + 1;
            for &child in children.get(block.index()) {
                extents[child.index()].0 = place;
                preorder[place as usize] = child;
                place += extents[child.index()].1;
            }
        }
        Dominators { parents, children, preorder, extents }
    }

    /// The immediate dominator; `None` for the entry.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parents[block.index()]
    }

    /// The blocks that `block` immediately dominates, in reverse postorder.
    pub fn children(&self, block: Block) -> &[Block] {
        self.children.get(block.index())
    }

    /// The reachable blocks, each before its subtree. Only a retreating branch leads to an earlier one.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// `block` and all that it dominates.
    pub fn subtree(&self, block: Block) -> &[Block] {
        let (place, size) = self.extents[block.index()];
        &self.preorder[place as usize..(place + size) as usize]
    }

    /// Whether every path to the reachable block `lower` passes `upper`. A block dominates itself.
    pub fn dominates(&self, upper: Block, lower: Block) -> bool {
        let (place, size) = self.extents[upper.index()];
        place != NONE && self.extents[lower.index()].0.wrapping_sub(place) < size
    }

    /// Whether `upper` dominates `lower` and is another block.
    pub fn strictly_dominates(&self, upper: Block, lower: Block) -> bool {
        upper != lower && self.dominates(upper, lower)
    }
}

/// For each block in order of discovery, the place of its immediate dominator in that order.
fn immediate_dominators(cfg: &Cfg) -> Vec<u32> {
    let count = cfg.discovered.len();
    let mut places = vec![0; cfg.block_count()];
    for (&(block, _), place) in cfg.discovered.iter().zip(0..) {
        places[block.index()] = place;
    }

    let identity = || (0..count as u32).collect();
    let mut forest =
        Forest { links: vec![NONE; count], best: identity(), semi: identity(), path: Vec::new() };
    let mut dominators = vec![0; count];
    // For each node, a linked list of those whose semidominator it is.
    let mut first_waiting = vec![NONE; count];
    let mut next_waiting = vec![NONE; count];

    for (node, &(block, parent)) in cfg.discovered.iter().enumerate().skip(1).rev() {
        for edge in cfg.predecessors(block) {
            let best = forest.eval(places[edge.from.index()]);
            forest.semi[node] = forest.semi[node].min(forest.semi[best as usize]);
        }
        let semi = forest.semi[node] as usize;
        next_waiting[node] = first_waiting[semi];
        first_waiting[semi] = node as u32;
        forest.links[node] = parent;

        let mut waiting = std::mem::replace(&mut first_waiting[parent as usize], NONE);
        while waiting != NONE {
            let best = forest.eval(waiting);
            let is_lower = forest.semi[best as usize] < forest.semi[waiting as usize];
            dominators[waiting as usize] = if is_lower { best } else { parent };
            waiting = next_waiting[waiting as usize];
        }
    }

    // A node whose dominator is not its semidominator has that of the node recorded for it.
    for node in 1..count {
        if dominators[node] != forest.semi[node] {
            dominators[node] = dominators[dominators[node] as usize];
        }
    }
    dominators
}

struct Forest {
    /// An ancestor of each node, which path compression moves upwards; `NONE` for a root.
    links: Vec<u32>,
    /// The node with the least semidominator on the path that each link stands for.
    best: Vec<u32>,
    /// The semidominator of each node, as far as it is known.
    semi: Vec<u32>,
    /// The stack of `eval`, kept for its allocation.
    path: Vec<usize>,
}

impl Forest {
    /// The node with the least semidominator between `node` and its root, the root left out.
    fn eval(&mut self, node: u32) -> u32 {
        let mut step = node as usize;
        while self.links[step] != NONE && self.links[self.links[step] as usize] != NONE {
            self.path.push(step);
            step = self.links[step] as usize;
        }
        while let Some(step) = self.path.pop() {
            let above = self.links[step] as usize;
            if self.semi[self.best[above] as usize] < self.semi[self.best[step] as usize] {
                self.best[step] = self.best[above];
            }
            self.links[step] = self.links[above];
        }
        self.best[node as usize]
    }
}
