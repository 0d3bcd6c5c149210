//! .NET's CIL as an instruction set of ungoto: assemblies in, assemblies out.
//!
//! Only method bodies change, each in its place. The metadata stays the same byte for byte.

mod assembly;
mod image;
mod ir;
mod lift;
mod listing;
mod metadata;
mod method;
mod opcodes;
mod optimize;
mod outcome;
mod passes;
mod stored;
mod symbols;
mod to_cil;

pub use assembly::{Output, Progress};
pub use optimize::passes;
pub use outcome::Stats;
pub use stored::{Module, SET_NAME};
pub use symbols::MonoSymbols;

/// Whether `input` starts as an assembly does.
pub fn is_assembly(input: &[u8]) -> bool {
    input.starts_with(b"MZ")
}
