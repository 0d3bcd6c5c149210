//! The questions that generic code asks of an instruction set.

use std::borrow::Cow;
use std::fmt::{Debug, Write};
use std::hash::Hash;

use smallvec::SmallVec;

use crate::analysis::Range;
use crate::ledger::Ledger;
use crate::{Access, Arithmetic, Block, Effects, FuncId, Function, Inst, Position, Value};

/// The types of an instruction's results.
pub type Types<S> = SmallVec<[<S as InstructionSet>::Type; 2]>;

/// How to get the exception that a throwing operation would throw, without throwing it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Thrown<Op> {
    /// It is the first argument, thrown again unchanged.
    Rethrown,
    /// This operation makes it from the same arguments.
    Captured(Op),
}

/// Operations, types and constants, and what they mean.
///
/// The implementing type is whatever the operations need to see of their module, such as its functions'
/// signatures. Only the first five methods are required; each of the others unlocks some optimization.
#[allow(unused_variables)]
pub trait InstructionSet: Sized + Sync {
    /// An operation with its immediates. Equal operations mean the same.
    type Op: Copy + Eq + Hash + Debug + Send + Sync;
    /// A type, interned if it is large.
    type Type: Copy + Eq + Hash + Debug + Send + Sync;
    /// A value known while compiling. Equal constants are interchangeable, so floats compare by bits.
    type Constant: Clone + Eq + Hash + Debug + Send + Sync;

    /// The types of the results of `op` on arguments of the types `args`, or why that is ill-typed.
    fn result_types(&self, op: Self::Op, args: &[Self::Type]) -> Result<Types<Self>, String>;

    /// What `inst` may do. It may look at the arguments: a division by the constant 2 can't fail.
    fn effects(&self, func: &Function<Self>, inst: Inst) -> Effects;

    /// The type of a constant.
    fn constant_type(&self, constant: &Self::Constant) -> Self::Type;

    /// The number by which a [`Flow::Switch`](crate::Flow::Switch) selects on `constant`: the bits of an
    /// integer, zero-extended, or 0 and 1 for false and true.
    fn as_integer(&self, constant: &Self::Constant) -> Option<u64>;

    /// A constant on which a switch selects `index`. All have the same type.
    fn selector(&self, index: u32) -> Self::Constant;

    /// Whether a value of type `actual` may stand where `expected` is declared.
    fn is_subtype(&self, actual: Self::Type, expected: Self::Type) -> bool {
        actual == expected
    }

    /// Whether a switch can select on values of this type.
    fn is_selectable(&self, ty: Self::Type) -> bool {
        true
    }

    /// The result of the one-result operation `op` on constants, unless it fails or isn't known.
    fn fold(&self, op: Self::Op, args: &[&Self::Constant]) -> Option<Self::Constant> {
        None
    }

    /// Algebraic rules: a value that equals the one result of `inst`, which is then dropped with its effects.
    ///
    /// What `builder` makes goes before `inst`. A rule may instead change `inst` in place and give `None`.
    fn simplify(&self, builder: &mut Builder<'_, Self>, inst: Inst) -> Option<Value> {
        None
    }

    /// Whether the two arguments of `op` may change places.
    fn is_commutative(&self, op: Self::Op) -> bool {
        self.arithmetic(op).is_some_and(Arithmetic::is_commutative)
    }

    /// Roughly how much output `op` makes, where a plain operation is 1.
    fn cost(&self, op: Self::Op) -> u32 {
        1
    }

    /// The function that `op` calls with exactly its arguments, if it does nothing else.
    fn callee(&self, op: Self::Op) -> Option<FuncId> {
        None
    }

    /// Whether a call whose results are only returned may give up its caller's frame, though no one asked.
    fn may_become_tail_call(&self, op: Self::Op) -> bool {
        false
    }

    /// The direct call that does what the indirect call `inst` does, if its target is known.
    fn direct_call(&self, func: &Function<Self>, inst: Inst) -> Option<(Self::Op, Vec<Value>)> {
        None
    }

    /// The one place that `inst` loads or stores, if that and perhaps failing is all that it does.
    fn access(&self, func: &Function<Self>, inst: Inst) -> Option<Access> {
        None
    }

    /// Whether `load` gives just the value that `store` wrote, when both are of the same place.
    fn reads_back(&self, func: &Function<Self>, store: Inst, load: Inst) -> bool {
        let stored = self.access(func, store).and_then(|access| access.stored);
        stored.is_some_and(|stored| {
            self.is_subtype(func.value_type(stored), func.value_type(func.result(load)))
        })
    }

    /// What `load` gives right after `store` wrote the same place, which may take a conversion.
    ///
    /// What `builder` makes goes before `load`.
    fn forward(&self, builder: &mut Builder<'_, Self>, store: Inst, load: Inst) -> Option<Value> {
        let stored = self.access(builder.func, store)?.stored?;
        self.reads_back(builder.func, store, load).then_some(stored)
    }

    /// If `inst` only makes an aggregate or a stack slot: what a load of the `place` in it gives at first.
    ///
    /// Answering says that loads and stores of that place can't fail, and keep values exactly.
    fn initial_value(&self, builder: &mut Builder<'_, Self>, inst: Inst, place: Inst) -> Option<Value> {
        None
    }

    /// The type of caught exceptions, if anything can throw.
    fn exception_type(&self) -> Option<Self::Type> {
        None
    }

    /// How to get what `inst` throws, if it always throws and does nothing else.
    fn thrown(&self, func: &Function<Self>, inst: Inst) -> Option<Thrown<Self::Op>> {
        None
    }

    /// The width of `ty`, at most 64, if it is a fixed-width integer.
    fn integer_bits(&self, ty: Self::Type) -> Option<u32> {
        None
    }

    /// The constant of the integer type `ty` with the low bits of `bits`.
    fn integer(&self, ty: Self::Type, bits: u64) -> Option<Self::Constant> {
        None
    }

    /// What `op` computes, if it is plain arithmetic.
    fn arithmetic(&self, op: Self::Op) -> Option<Arithmetic> {
        None
    }

    /// The operation that does `arithmetic` on a first argument of type `ty`, if there is one.
    fn arithmetic_op(&self, arithmetic: Arithmetic, ty: Self::Type) -> Option<Self::Op> {
        None
    }

    /// What the integer result of `op` is known to be whatever its arguments, as for a load of a byte.
    fn result_range(&self, op: Self::Op) -> Option<Range> {
        None
    }

    /// What the input calls a function, for messages.
    fn function_name(&self, function: FuncId) -> Option<Cow<'_, str>> {
        None
    }

    /// Appends the text of an operation.
    fn write_op(&self, op: Self::Op, out: &mut String) {
        let _ = write!(out, "{op:?}");
    }

    /// Appends the text of a type.
    fn write_type(&self, ty: Self::Type, out: &mut String) {
        let _ = write!(out, "{ty:?}");
    }

    /// Appends the text of a constant.
    fn write_constant(&self, constant: &Self::Constant, out: &mut String) {
        let _ = write!(out, "{constant:?}");
    }
}

/// A cursor at the end of one block.
///
/// Mutable variables may be read and assigned in any block, before its predecessors exist;
/// [`Builder::finish`] turns them into SSA values.
///
/// Its methods panic on an ill-typed instruction: a front end checks its input first.
// It is declared here because it and the trait name each other. Its methods are in `builder.rs`.
pub struct Builder<'a, S: InstructionSet> {
    pub(crate) set: &'a S,
    pub(crate) func: &'a mut Function<S>,
    pub(crate) block: Block,
    pub(crate) position: Position,
    pub(crate) variables: Ledger<S::Type>,
}
