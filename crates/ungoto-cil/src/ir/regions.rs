//! How exception clauses appear in a function.
//!
//! A protected region starts with a `try` of a guard for each of its clauses, in order. The failure branch
//! enters the clause's handler region. That edge stands for every instruction of the region that may throw,
//! so nothing may live across it but arguments, and variables in memory.

use ungoto_ir::{Block, Flow, Region, RegionKind};

use super::Function;

pub(crate) const MAX_REGION_DEPTH: usize = 64;

/// The [tags](ungoto_ir::RegionData::tag) of handler regions.
pub(crate) mod tags {
    /// A handler that is left by a branch.
    pub const CATCH: u32 = 0;
    /// A `finally`, a `fault` or a filter. Other code waits while it runs, and no branch leaves it.
    pub const UNSEEN: u32 = 1;
}

/// The regions around `block`, from the innermost out.
pub(crate) fn enclosing<'f>(func: &'f Function<'_>, block: Block) -> impl Iterator<Item = Region> + 'f {
    std::iter::successors(func.region(block), |&region| func.region_data(region).parent)
}

/// The innermost [unseen](tags::UNSEEN) handler around `block`.
pub(crate) fn unseen_region(func: &Function<'_>, block: Block) -> Option<Region> {
    enclosing(func, block).find(|&region| {
        let data = func.region_data(region);
        data.kind == RegionKind::Handler && data.tag == tags::UNSEEN
    })
}

pub(crate) fn is_handler_entry(func: &Function<'_>, block: Block) -> bool {
    let cfg = func.cfg();
    matches!(cfg.predecessors(block), [edge] if edge.index == 1 && matches!(func.flow(edge.from), Flow::Try { .. }))
}
