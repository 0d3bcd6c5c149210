//! The passes over a whole module, one to a file. `pipeline.rs` names and orders them.
//!
//! To add one, write a `fn(&mut Program)`, give it a row in `BEFORE` or `AFTER` there, and put a test with
//! `; target: wasm` in `crates/ungoto/tests/ir/passes/`.

pub(crate) mod absorb;
pub(crate) mod declarations;
pub(crate) mod duplicates;
mod groups;
pub(crate) mod prune;
pub(crate) mod signatures;
pub(crate) mod similar;
