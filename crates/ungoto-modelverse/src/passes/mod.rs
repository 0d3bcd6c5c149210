//! The passes that are particular to the Modelverse. [`pipeline`](crate::pipeline) has their names and order.

mod entries;
pub(crate) mod globals;
pub(crate) mod hoist_checks;
pub(crate) mod hoist_reads;
pub(crate) mod key_lists;
mod merges;
pub(crate) mod narrow_reads;
pub(crate) mod reads;
pub(crate) mod refine_checks;
pub(crate) mod sink;
pub(crate) mod unbox;
