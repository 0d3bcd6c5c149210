//! The cycles that are not loops, since they have several ways in.

use super::{Groups, Loops, strong_components};
use crate::{Block, Function, InstructionSet};

impl Loops {
    /// The largest sets of blocks that still reach each other without the loops' own back edges.
    pub fn irreducible_regions<S: InstructionSet>(&self, func: &Function<S>) -> Vec<Vec<Block>> {
        let cfg = func.cfg();
        let dominators = func.dominators();
        let mut edges = Vec::new();
        for &block in cfg.blocks() {
            let targets = func.flow(block).branches().iter().map(|branch| branch.target);
            let onward = targets.filter(|&target| !dominators.dominates(target, block));
            edges.extend(onward.map(|target| (cfg.number(block), cfg.number(target))));
        }

        let count = cfg.blocks().len();
        let components = strong_components(count, &Groups::new(count, &edges));
        let members =
            Groups::new(count, &components.into_iter().zip(cfg.blocks().iter().copied()).collect::<Vec<_>>());
        (0..count)
            .map(|component| members.get(component))
            .filter(|blocks| blocks.len() > 1)
            .map(<[_]>::to_vec)
            .collect()
    }
}
