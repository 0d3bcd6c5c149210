//! .NET's CIL as an instruction set of ungoto: assemblies in, assemblies out.
//!
//! Only method bodies change, each in its place. The metadata stays the same byte for byte.

mod analysis;
mod attempts;
mod image;
mod ir;
mod lift;
mod listing;
mod metadata;
mod method;
mod opcodes;
mod outcome;
mod passes;
mod pipeline;
mod stored;
mod to_cil;

pub use outcome::Stats;
pub use pipeline::passes;
pub use stored::{Module, SET_NAME};
pub use to_cil::{MonoSymbols, Output};

/// Whether `input` starts as an assembly does.
pub fn is_assembly(input: &[u8]) -> bool {
    input.starts_with(b"MZ")
}
