//! The passes over a whole module, one to a file. `pipeline.rs` names and orders them.

pub(crate) mod absorb;
pub(crate) mod declarations;
pub(crate) mod duplicates;
mod groups;
pub(crate) mod prune;
pub(crate) mod signatures;
pub(crate) mod similar;
