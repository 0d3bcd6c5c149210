//! .NET's CIL as an instruction set of ungoto: assemblies in, assemblies out.
//!
//! Method bodies change, and the metadata may get new rows. Every token keeps its meaning.

mod analysis;
mod attempts;
mod contents;
mod image;
mod inlining;
mod ir;
mod lift;
mod lines;
mod listing;
mod metadata;
mod method;
mod opcodes;
mod outcome;
mod passes;
mod pipeline;
mod references;
mod rounds;
mod scope;
mod steps;
mod stored;
mod symbols;
mod to_cil;

pub use contents::Contents;
pub use image::StrongNameKey;
pub use outcome::Stats;
pub use pipeline::passes;
pub use references::Reference;
pub use stored::{Module, SET_NAME};
pub use symbols::{PdbFile, pdb_file_name};
pub use to_cil::{Output, Packaging};

/// Whether `input` starts as an assembly does.
pub fn is_assembly(input: &[u8]) -> bool {
    input.starts_with(b"MZ")
}
