//! The passes over a whole module, one to a file. `pipeline.rs` names and orders them.
//!
//! To add one, write a `fn(&mut Program)`, give it a row in `BEFORE` or `AFTER` there, and put a test with
//! `; target: wasm` in `crates/ungoto/tests/ir/passes/`.
//!
//! Those tables serve WebAssembly as a target. To give the pass to Python too, add a method to `Module` there,
//! as `merge_duplicates` is, and call it from `pipeline.rs` of `ungoto-wasm-python`.

pub(crate) mod absorb;
pub(crate) mod declarations;
pub(crate) mod duplicates;
pub(crate) mod fields;
pub(crate) mod globals;
mod groups;
pub(crate) mod initial_stores;
pub(crate) mod locals;
pub(crate) mod offsets;
pub(crate) mod order;
pub(crate) mod prune;
pub(crate) mod signatures;
pub(crate) mod similar;
pub(crate) mod traps;
