//! What a token stands for, in terms of types.

use super::types::{Type, Types};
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

impl Named {
    pub(super) fn new(types: &Types, ty: Type) -> Self {
        Named { ty, address: types.address_of(ty), vector: types.vector_of(ty) }
    }
}

/// The bits of a field's or a method's flags.
pub(crate) mod attributes {
    pub const ACCESS: u32 = 0x0007;
    pub const STATIC: u32 = 0x0010;
    /// Of a field.
    pub const INIT_ONLY: u32 = 0x0020;
    /// Of a field, whose bytes are in the file.
    pub const HAS_DATA: u32 = 0x0100;
    pub const FINAL: u32 = 0x0020;
    pub const VIRTUAL: u32 = 0x0040;
    pub const NEW_SLOT: u32 = 0x0100;
    pub const CONSTRUCTOR: u32 = 0x1000;
    pub const SECURED: u32 = 0xC000;
}

#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub owner: Token,
    pub ty: Type,
    pub address: Type,
    pub storage: Storage,
}

/// Where a field is. A number stands for its definition, and no two such fields overlap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    /// To touch it may run a static constructor. Even `ldfld` may name a static field (ECMA-335, III.4.10).
    MayInitialize,
    /// In each instance, where it may overlap others.
    Instance,
    Separate(u32),
    /// In a type that is not generic, and has no static constructor.
    Static(u32),
    /// The one object on which a compiler calls the lambdas that capture nothing.
    LambdaTarget,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Local {
    pub ty: Type,
    pub is_pinned: bool,
}
