//! What the tokens of an assembly mean.
//!
//! Everything is said in this assembly's tokens, also what comes from generic code or from a reference. Where it
//! has no row for something, one is [added](rows). What only an unread assembly knows stays unknown.

mod access;
mod assemblies;
mod classes;
mod codes;
mod definitions;
mod dispatch;
mod framework;
mod instances;
mod layouts;
mod link;
mod load;
mod members;
mod memo;
mod names;
mod resolve;
mod rows;
mod signatures;
mod translate;
mod types;

use std::sync::OnceLock;

pub(crate) use access::Right;
pub(crate) use assemblies::{Assembly, Defined};
pub(crate) use definitions::Definitions;
pub(crate) use framework::ListMethods;
pub(crate) use instances::{Class, Member};
pub(crate) use link::Linker;
pub(crate) use members::{Callable, Field, Local, Named, Storage, attributes};
pub(crate) use memo::{Meanings, Memo};
use rustc_hash::{FxHashMap, FxHashSet};
pub(crate) use translate::Translation;
pub(crate) use types::{Kind, Type};

use crate::image::Image;
use crate::image::tables::{TYPE_DEF, Token};

pub(crate) struct Metadata<'a> {
    pub image: Image<'a>,
    pub types: types::Types,
    pub definitions: Definitions,
    /// A generic definition stands for its instance over its own parameters.
    pub named: Meanings<Named>,
    pub fields: Meanings<Field>,
    pub callables: Meanings<Callable>,
    pub locals: FxHashMap<Token, Vec<Local>>,
    pub string: Type,
    pub object: Type,
    pub typed_reference: Type,
    /// The methods whose stored IR was edited, so that their code in the image is stale. Set before any is optimized.
    pub edited: OnceLock<FxHashSet<Token>>,
    references: assemblies::Referenced<'a>,
    rows: rows::Rows,
    resolved: resolve::Resolved,
    layouts: Memo<Type, Option<Box<[Token]>>>,
    watches_exceptions: OnceLock<bool>,
}

impl Metadata<'_> {
    pub fn is_edited(&self, method: Token) -> bool {
        self.edited.get().is_some_and(|edited| edited.contains(&method))
    }

    /// The types of a method's arguments, `this` first.
    pub fn arguments(&self, method: &Callable) -> Vec<Type> {
        let this = self.named.get(&method.owner).map_or(Type::OBJECT, |owner| match owner.ty.kind {
            Kind::Object => owner.ty,
            _ => owner.address,
        });
        method.has_this.then_some(this).into_iter().chain(method.params.iter().copied()).collect()
    }

    /// Whether `ty` is a class of this assembly, or `string` or `object`; and so no interface or array.
    pub fn is_class(&self, ty: Type) -> bool {
        let is_defined_class =
            |token: Token| token.table() == TYPE_DEF && !self.definitions.of(token).is_interface;
        ty == self.string
            || ty == self.object
            || ty.kind == Kind::Object && self.class_token(ty).is_some_and(is_defined_class)
    }

    /// Whether `ty` is an instance of a generic type whose static constructor runs at its first use.
    pub fn is_generic_with_constructor(&self, ty: Type) -> bool {
        let is_instance = self.types.signature(ty).starts_with(&[codes::INSTANCE]);
        let is_precise =
            |token: Token| token.table() == TYPE_DEF && self.definitions.of(token).initializes_on_call;
        is_instance && self.class_token(ty).is_some_and(is_precise)
    }

    pub fn is_array(&self, ty: Type) -> bool {
        matches!(self.types.signature(ty), [codes::VECTOR | codes::ARRAY, ..])
    }

    /// The type of the elements, if `ty` is an array with one dimension.
    pub fn element_type(&self, ty: Type) -> Option<Type> {
        self.types.signature(ty).starts_with(&[codes::VECTOR]).then(|| self.types.inner(ty))
    }

    /// Whether `ty` is an unmanaged pointer, and not just a native integer.
    pub fn is_pointer(&self, ty: Type) -> bool {
        matches!(self.types.signature(ty), [codes::POINTER | codes::FUNCTION_POINTER, ..])
    }

    /// Whether any method may have a local of this type, and be none the worse.
    pub fn is_primitive(&self, ty: Type) -> bool {
        self.types.signature(ty).len() == 1 && ty != self.typed_reference
    }

    /// The type of a variable that keeps a value of type `ty` exactly, if there is one.
    pub fn variable_type(&self, ty: Type) -> Option<Type> {
        let code = match ty.kind {
            _ if !ty.is_nameless() => return Some(ty),
            Kind::I32 => codes::INT32,
            kind @ (Kind::I64 | Kind::Native | Kind::F32 | Kind::F64) => {
                types::PRIMITIVES.iter().find(|entry| entry.2 == kind)?.0
            }
            _ => return None,
        };
        Some(self.types.intern(&[code]))
    }
}
