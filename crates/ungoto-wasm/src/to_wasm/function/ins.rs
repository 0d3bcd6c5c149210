//! Code between the emitter and the assembler.

use ungoto_ir::{Inst, Value};
use wasmparser::{BlockType, Catch};

use crate::encoded::code::Origin;
use crate::ir::{Code, Constant, Op};

/// Names the start of a loop, or the end of any other construct.
pub(super) type Label = u32;

/// The label of the function's own body. As a handler, it stands for the caller.
pub(super) const FUNCTION: Label = 0;

/// A variable that is read or written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Local {
    pub slot: u32,
    /// What it holds; `None` where a branch assigns a parameter.
    pub value: Option<Value>,
}

/// An instruction, with labels in place of depths and variables not yet numbered.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Ins {
    Block(Label, BlockType),
    Loop(Label, BlockType),
    If(Label, BlockType),
    TryTable(Label, BlockType, Box<[Catch]>),
    Try(Label, BlockType),
    Else,
    /// Without a tag, it is `catch_all`.
    Catch(Option<u32>),
    End,
    Delegate(Label),
    Br(Label),
    BrIf(Label),
    BrOnNull(Label),
    BrOnNonNull(Label),
    /// The default is last.
    BrTable(Box<[Label]>),
    Rethrow(Label),
    Return,
    Unreachable,
    Drop,
    Get(Local),
    Set(Local),
    Tee(Local),
    Constant(Constant),
    /// With the instruction that it was written for, if any.
    Op(Op, Option<Inst>),
    /// Says where the next instruction came from, if that is a branch or an `unreachable`.
    Note(Origin),
    /// Only the emitter writes these, and `regions.rs` replaces them.
    Mark(Mark),
    /// Stands where an instruction was removed.
    Nothing,
}

/// Says where exceptions are to go, in neither encoding yet. A handler is named by a label.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mark {
    /// Opens a construct that ends with the clauses of this handler.
    Region(Label),
    /// Begins the handler's clause with this index.
    Clause(Label, usize),
    /// What is thrown from here to the next `Leave` goes to this handler. The stack is empty at both.
    Enter(Label),
    Leave,
}

/// What an operator of the finished code stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Meaning {
    Inst(Inst),
    /// It reads or writes a local that holds this.
    Local(Value),
    Other,
}

impl Ins {
    /// `None` if it is not written as an operator.
    pub fn meaning(&self) -> Option<Meaning> {
        match *self {
            Ins::Note(_) | Ins::Mark(_) | Ins::Nothing => None,
            Ins::Op(_, Some(inst)) => Some(Meaning::Inst(inst)),
            Ins::Get(local) | Ins::Set(local) | Ins::Tee(local) => {
                Some(local.value.map_or(Meaning::Other, Meaning::Local))
            }
            _ => Some(Meaning::Other),
        }
    }

    /// An operation that stands for none of the input.
    pub fn op(op: impl Into<Op>) -> Self {
        Ins::Op(op.into(), None)
    }

    /// The label and the type of the construct that it opens.
    pub fn opens(&self) -> Option<(Label, BlockType)> {
        match *self {
            Ins::Block(label, ty)
            | Ins::Loop(label, ty)
            | Ins::If(label, ty)
            | Ins::Try(label, ty)
            | Ins::TryTable(label, ty, _) => Some((label, ty)),
            _ => None,
        }
    }

    /// Whether it never goes on to the next.
    pub fn leaves(&self) -> bool {
        use Code::*;
        match self {
            Ins::Op(op, _) => {
                matches!(op.code, Throw | ThrowRef | ReturnCall | ReturnCallIndirect | ReturnCallRef)
            }
            _ => matches!(
                self,
                Ins::Br(_) | Ins::BrTable(_) | Ins::Rethrow(_) | Ins::Return | Ins::Unreachable
            ),
        }
    }
}
