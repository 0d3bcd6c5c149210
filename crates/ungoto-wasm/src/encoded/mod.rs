//! A module whose bodies are kept as bytes, which is what the passes over a whole module work on.

pub(crate) mod code;
mod program;

pub(crate) use program::Program;
