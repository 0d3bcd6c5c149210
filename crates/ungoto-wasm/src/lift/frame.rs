//! The constructs that are open at a point of the code.

use ungoto_ir::{Block, Value, Values};
use wasmparser::{BlockType, Catch};

/// An open `block`, `loop`, `if` or `try`, or the function itself.
pub(super) struct Frame {
    pub ty: BlockType,
    pub is_loop: bool,
    /// Whether its start can run.
    pub was_live: bool,
    /// The height of the stack below its parameters.
    pub height: usize,
    pub label: Option<Block>,
    /// The other arm of an `if` that has not had its `else` yet, and the parameters for it.
    pub otherwise: Option<(Block, Values)>,
    /// The frame whose handler covers the code that is now being read here.
    pub covered_by: Option<usize>,
    pub handler: Option<Box<Handler>>,
}

impl Frame {
    /// A `block` that can run, on an empty stack and under no handler.
    pub fn new(ty: BlockType) -> Self {
        Frame {
            ty,
            is_loop: false,
            was_live: true,
            height: 0,
            label: None,
            otherwise: None,
            covered_by: None,
            handler: None,
        }
    }
}

pub(super) struct Handler {
    /// The clauses of a `try_table`.
    pub catches: Vec<Catch>,
    /// The block where an exception that no clause has taken so far arrives, if anything can throw.
    pub uncaught: Option<(Block, Value)>,
}
