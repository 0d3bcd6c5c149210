//! .NET's CIL as an instruction set of ungoto: assemblies in, assemblies out.
//!
//! Method bodies change, and the metadata may get new rows. Every token keeps its meaning.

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
pub use to_cil::Output;

/// Whether `input` starts as an assembly does.
pub fn is_assembly(input: &[u8]) -> bool {
    input.starts_with(b"MZ")
}
