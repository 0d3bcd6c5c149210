//! What a token stands for, in terms of types.

use super::types::Type;
use crate::image::tables::Token;

/// A method, or the signature of an indirect call.
pub(crate) struct Callable {
    /// The type that has it.
    pub owner: Token,
    pub has_this: bool,
    /// Neither generic nor with a variable number of arguments.
    pub is_plain: bool,
    pub params: Box<[Type]>,
    pub result: Type,
}

/// A type, with those that instructions make of it.
#[derive(Clone, Copy)]
pub(crate) struct Named {
    pub ty: Type,
    pub address: Type,
    pub vector: Type,
}

/// The bit of a field's flags.
pub(super) const STATIC: u32 = 0x10;

#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub owner: Token,
    pub ty: Type,
    pub address: Type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Local {
    pub ty: Type,
    pub is_pinned: bool,
}
