//! The types, constants and operations of the instruction set.

use std::sync::Arc;

use ungoto_ir::FuncId;

use crate::graph::Node;
use crate::primitives::Primitive;

/// How a value is held.
///
/// An [`Element`](Type::Element) has its identity. All other types are *plain forms*: a scalar is just its
/// value, and anything else is itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// A node or an edge of the store.
    Element,
    /// Any plain form.
    Any,
    /// Any of the next four.
    Scalar,
    /// An unbounded integer.
    Integer,
    /// A double.
    Float,
    /// Code points.
    String,
    /// True or false.
    Boolean,
    /// What can have entries, in any [`Layout`].
    Container,
    /// Void or a function that can't be edited, which is its own plain form.
    Opaque,
    /// The keys of a container, to be popped.
    Keys,
    /// No value has this type.
    Never,
}

impl Type {
    /// For a letter of the table of primitives.
    pub(crate) fn of_letter(letter: char) -> Self {
        match letter {
            'I' => Type::Integer,
            'F' => Type::Float,
            'S' => Type::String,
            'B' => Type::Boolean,
            'V' => Type::Scalar,
            'C' => Type::Container,
            'A' => Type::Any,
            _ => Type::Element,
        }
    }

    /// Whether this is one particular type of scalar.
    pub(crate) fn is_exact_scalar(self) -> bool {
        matches!(self, Type::Integer | Type::Float | Type::String | Type::Boolean)
    }

    pub(crate) fn is_scalar(self) -> bool {
        self == Type::Scalar || self.is_exact_scalar()
    }

    pub(crate) fn is_subtype_of(self, other: Type) -> bool {
        match other {
            _ if self == other || self == Type::Never => true,
            Type::Any => !matches!(self, Type::Element | Type::Keys),
            Type::Scalar => self.is_scalar(),
            Type::Element => self == Type::Opaque,
            _ => false,
        }
    }

    /// The least type above two plain forms.
    pub(crate) fn join(self, other: Type) -> Type {
        let fits = |ty: &Type| self.is_subtype_of(*ty) && other.is_subtype_of(*ty);
        [self, other, Type::Scalar].into_iter().find(fits).unwrap_or(Type::Any)
    }
}

/// What a container is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Layout {
    /// A node of the store, whose values are elements.
    Store,
    /// A Python `dict`.
    Dict,
    /// A Python `dict` whose keys are 0, 1, 2 and so on. It needs no test for a negative index.
    Array,
    /// A Python `list`, for an array whose values are shifted.
    List,
    /// An ordered `dict` that can be popped from the front, and can be a key.
    Table,
}

/// A value that is known while compiling.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Constant {
    /// An Integer that can be folded.
    Integer(i64),
    /// A larger Integer, in decimal.
    Long(Arc<str>),
    /// A Float, by its bits.
    Float(u64),
    /// A String.
    String(Arc<str>),
    /// A Boolean.
    Boolean(bool),
    /// The node of the module's literal with this number.
    Literal(u32),
    /// The module's declaration with this number, as a value.
    Function(u32),
    /// What a function gives when it gives nothing.
    Void,
    /// The root of the running task.
    TaskRoot,
    /// Any element of the running program, which the kernel holds under this number.
    Held(u32),
}

impl From<Node> for Constant {
    fn from(node: Node) -> Self {
        Constant::Held(node.index())
    }
}

impl Constant {
    pub(crate) fn from_decimal(digits: &str) -> Self {
        digits.parse().map_or_else(|_| Constant::Long(digits.into()), Constant::Integer)
    }

    pub(crate) fn float(number: f64) -> Self {
        Constant::Float(number.to_bits())
    }
}

/// A request that never fails, under the kernel's code for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, clippy::upper_case_acronyms)]
pub enum Request {
    RV,
    RD,
    CN,
    CNV,
    CE,
    CD,
    DE,
}

/// How often a nop is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pace {
    /// Every time.
    Always,
    /// Now and then, by the function's own count.
    Loop,
    /// Now and then, by the kernel's count.
    Call,
}

/// An operation. A [`Type`] in it is that of its result; a `u32` indexes a table of the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    /// A primitive on checked arguments, without a node around a scalar result.
    Apply(Primitive),
    /// The same for one that makes or uses a container.
    Collect(Primitive, Layout, Type),
    /// The keys of a container.
    KeyList(Layout),
    /// How many keys are left.
    KeyCount(Layout),
    /// Takes the first key that is left.
    KeyPop(Layout, Type),
    /// An element's plain form.
    Read(Type),
    /// An element for a plain form: a new node, if that is a scalar.
    Box,
    /// A `Box` of the second argument if the first is 0, and else that one of the further arguments, from 1.
    Rebox,
    /// A plain form again, or an error if it has another type.
    Check(Type),
    /// The first argument, an element, which is known to hold the second.
    Refine,
    /// Fails unless its argument says that the local with this name has a value.
    Require(u32),
    /// The content of a cell, or an error if the reply was that it has none, for the local with this name.
    Filled(u32),
    /// Makes a global's cell.
    DeclareGlobal(u32),
    /// Whether a global that is in the store has a value.
    HasGlobal(u32),
    /// The content of such a global, or void if it has none.
    PeekGlobal(u32),
    /// A global's content.
    LoadGlobal(u32),
    /// Sets a global's content.
    StoreGlobal(u32),
    /// Calls a compiled function.
    Call(FuncId),
    /// Calls a primitive in the kernel's convention.
    CallPrimitive(Primitive),
    /// Calls the first argument, a plain form.
    CallValue(Type),
    /// The next scalar of the input.
    Input,
    /// Writes a scalar.
    Output,
    /// Writes the instruction's place to standard error.
    Trace,
    /// The error of running off a function's end.
    NoReturn,
    /// One request.
    Request(Request, Type),
    /// The plain form of the first argument, from the reply to its `RV`.
    Plain(Type),
    /// Several requests at once, with a result for each.
    Batch(u32),
    /// Gives a node an entry, if the value is an element.
    RootIfElement,
    /// Lets the kernel switch task and collect.
    Nop(Pace),
    /// Goes on in this function's generator, with these arguments, if the budget of depth is spent.
    Descend,
    /// Whether the function's graph has been edited since it was compiled.
    IsStale,
}
