//! Edits that are larger than one arena entry, and that more than one pass needs.

mod copy;
mod fuse;
mod params;
mod repair;
mod splice;

pub use copy::{Copier, compacted};
pub use fuse::fuse_blocks;
pub use params::{remove_params, remove_trivial_params};
pub use repair::repair_dominance;
pub use splice::{replace_with_graph, split_block, split_edge};
