//! A module whose bodies are kept as bytes, which is what the passes over a whole module work on.

mod additions;
pub(crate) mod code;
mod program;

pub(crate) use program::{Fence, Program};
