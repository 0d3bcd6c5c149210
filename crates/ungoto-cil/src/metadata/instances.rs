//! Definitions with their generic arguments.

use super::{Defined, Type};
use crate::image::tables::Token;

/// Equal classes are one type. Unequal ones may be too, since one type can have two references.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Class {
    /// A definition or a reference.
    pub token: Token,
    pub arguments: Vec<Type>,
}

/// A field or a method, with the generic arguments that a token gives it.
pub(crate) struct Member {
    pub defined: Defined,
    /// The type that has it.
    pub class: Class,
    /// Those of a generic method.
    pub arguments: Vec<Type>,
}
