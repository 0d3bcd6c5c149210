//! Python's own operations, on unbounded integers, as an instruction set.
//!
//! WebAssembly is first rewritten into these. Masks and conversions are then instructions like any other,
//! which the generic passes can share, hoist and remove.

use smallvec::smallvec;
use ungoto_ir::{Effects, Function, Inst, InstructionSet, Types};
use ungoto_python::{Operator, Precedence};

pub(super) struct Low;

pub(super) type LowBody = Function<Low>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Literal {
    Integer(i128),
    /// The bits of an f64.
    Float(u64),
    /// A name, or other text that is cheap and always means the same object.
    Name(String),
}

/// The numbers of one memory, of one format, at one static offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct View {
    /// `U`, `S` or `F`.
    pub letter: char,
    pub bits: u32,
    pub memory: u32,
    pub offset: u32,
}

/// Brings an integer into the signed or unsigned range of a width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Wrap {
    pub bits: u32,
    pub signed: bool,
    /// Which ends to test first, so that small values skip the arithmetic. With neither, none skips it.
    pub tests_low: bool,
    pub tests_high: bool,
}

/// An expression with `$0`, `$1`, ... for its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Template {
    pub text: &'static str,
    pub precedence: Precedence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Action {
    /// On integers, or on anything for `is`.
    Binary(Operator),
    /// Its comparisons have no opposite, because of NaN.
    FloatBinary(Operator),
    Not,
    /// The first argument if the third is true, else the second.
    Select,
    Wrap(Wrap),
    Template(Template),
    /// Calls the first argument with the others.
    Call,
    /// The same, of a WebAssembly function that may pause.
    LongCall,
    Tuple,
    Raise,
    Load(View),
    /// An f32 load that keeps a NaN's bits.
    LoadExactly(View),
    /// Takes the address, then the value.
    Store(View),
    StoreExactly(View),
    /// Stores its argument in the first one-element view, and loads it from the second.
    Through(&'static str, &'static str),
    GetGlobal(u32),
    SetGlobal(u32),
    /// The template as a statement.
    Statement(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct LowOp {
    pub action: Action,
    pub effects: Effects,
    pub result_count: u16,
}

impl InstructionSet for Low {
    type Op = LowOp;
    type Type = ();
    type Constant = Literal;

    fn result_types(&self, op: LowOp, _: &[()]) -> Result<Types<Self>, String> {
        Ok(smallvec![(); op.result_count.into()])
    }

    fn effects(&self, func: &LowBody, inst: Inst) -> Effects {
        func.op(inst).effects
    }

    fn constant_type(&self, _: &Literal) {}

    fn as_integer(&self, constant: &Literal) -> Option<u64> {
        if let Literal::Integer(value) = constant { Some(*value as u64) } else { None }
    }

    fn selector(&self, index: u32) -> Literal {
        Literal::Integer(index.into())
    }

    fn exception_type(&self) -> Option<()> {
        Some(())
    }
}
