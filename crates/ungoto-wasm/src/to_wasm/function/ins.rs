//! Code between the emitter and the assembler.

use wasmparser::{BlockType, Catch};

use crate::ir::{Constant, Op};

/// Names the start of a loop, or the end of any other construct.
pub(super) type Label = u32;

/// An instruction, with labels in place of depths and variables not yet numbered.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Ins {
    Block(Label, BlockType),
    Loop(Label, BlockType),
    If(Label, BlockType),
    TryTable(Label, BlockType, Box<[Catch]>),
    Else,
    End,
    Br(Label),
    BrIf(Label),
    /// The default is last.
    BrTable(Box<[Label]>),
    Return,
    Unreachable,
    Drop,
    Get(u32),
    Set(u32),
    Tee(u32),
    Constant(Constant),
    Op(Op),
    /// Stands where an instruction was removed.
    Nothing,
}
