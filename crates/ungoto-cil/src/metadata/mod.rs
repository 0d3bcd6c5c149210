//! What the tokens of an assembly mean. No other assembly is read, so what only they know stays unknown.

mod definitions;
mod fields;
mod load;
mod members;
mod names;
mod signatures;
mod types;

pub(crate) use definitions::Definitions;
pub(crate) use members::{Callable, Field, Local, Named};
use rustc_hash::{FxHashMap, FxHashSet};
pub(crate) use types::{Kind, Type};

use crate::image::Image;
use crate::image::tables::{TYPE_DEF, Token};

pub(crate) struct Metadata<'a> {
    pub image: Image<'a>,
    pub types: types::Types,
    pub definitions: Definitions,
    /// A generic definition stands for its instance over its own parameters.
    pub named: FxHashMap<Token, Named>,
    pub fields: FxHashMap<Token, Field>,
    /// The fields that are certainly not static.
    pub instance_fields: FxHashSet<Token>,
    pub callables: FxHashMap<Token, Callable>,
    pub locals: FxHashMap<Token, Vec<Local>>,
    pub string: Type,
    pub object: Type,
    pub typed_reference: Type,
}

impl Metadata<'_> {
    /// The types of a method's arguments, `this` first.
    pub fn arguments(&self, method: &Callable) -> Vec<Type> {
        let this = self.named.get(&method.owner).map_or(Type::OBJECT, |owner| match owner.ty.kind {
            Kind::Object => owner.ty,
            _ => owner.address,
        });
        method.has_this.then_some(this).into_iter().chain(method.params.iter().copied()).collect()
    }

    /// Whether `ty` is known to be a class, and so no interface or array.
    pub fn is_class(&self, ty: Type) -> bool {
        let token = match self.types.signature(ty) {
            [signatures::STRING | signatures::OBJECT] => return true,
            [signatures::CLASS, token @ ..] | [signatures::INSTANCE, signatures::CLASS, token @ ..] => token,
            _ => return false,
        };
        signatures::read_token(&mut crate::image::Reader::new(token, "a signature"))
            .is_ok_and(|token| token.table() == TYPE_DEF && !self.definitions.of(token).is_interface)
    }

    /// Whether `ty` is an instance of a generic type defined here, whose static constructor runs at its first use.
    pub fn is_generic_with_constructor(&self, ty: Type) -> bool {
        fields::generic_type(self.types.signature(ty))
            .is_some_and(|token| token.table() == TYPE_DEF && self.definitions.of(token).initializes_on_call)
    }

    pub fn is_array(&self, ty: Type) -> bool {
        matches!(self.types.signature(ty), [signatures::VECTOR | signatures::ARRAY, ..])
    }

    /// Whether any method may have a local of this type, and be none the worse.
    pub fn is_primitive(&self, ty: Type) -> bool {
        self.types.signature(ty).len() == 1 && ty != self.typed_reference
    }
}
