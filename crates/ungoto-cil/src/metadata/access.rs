//! Which types and members the methods of a class may name (ECMA-335, I.8.5.3).

use super::attributes::ACCESS;
use super::definitions::Visibility;
use super::{Defined, Metadata, Type};
use crate::image::tables::{TYPE_REF, Token};

const COMPILER_CONTROLLED: u32 = 0;
const ASSEMBLY: u32 = 3;
const FAMILY: u32 = 4;
const FAMILY_OR_ASSEMBLY: u32 = 5;
const PUBLIC: u32 = 6;

/// From the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Right {
    Denied,
    /// Only for a derived class, and on its own instances.
    Protected,
    /// The definition is in an assembly that was not read.
    Unknown,
    Granted,
}

impl Metadata<'_> {
    /// Whether the methods of the defined type `user` may name `ty`.
    pub fn right_to_type(&self, user: Token, ty: Type) -> Right {
        let rights = self.tokens_in(ty).into_iter().map(|token| self.right_to_class(user, token));
        rights.min().unwrap_or(Right::Granted)
    }

    /// The same for a field or a method, apart from the types that its token names.
    pub fn right_to_member(&self, user: Token, token: Token) -> Right {
        let Some(member) = self.member(token) else {
            let name = self.member_name(token).map(|member| member.name).unwrap_or_default();
            return if matches!(&*name, "MemberwiseClone" | "Finalize") {
                Right::Protected
            } else {
                Right::Unknown
            };
        };
        match self.attributes(member.defined) & ACCESS {
            COMPILER_CONTROLLED => Right::Denied,
            PUBLIC => Right::Granted,
            _ if self.is_within(user, self.owner(member.defined)) => Right::Granted,
            ASSEMBLY | FAMILY_OR_ASSEMBLY if member.defined.assembly == 0 => Right::Granted,
            FAMILY | FAMILY_OR_ASSEMBLY => Right::Protected,
            _ => Right::Denied,
        }
    }

    /// The types that `token` names: itself, or a member's class and generic arguments.
    pub fn types_named_by(&self, token: Token) -> Vec<Type> {
        let owner = self.member_name(token).map_or(token, |member| member.owner);
        let mut types = self.instance(token).map_or(Vec::new(), |(_, arguments)| arguments);
        types.extend(self.named.get(&owner).map(|named| named.ty));
        types
    }

    fn right_to_class(&self, user: Token, token: Token) -> Right {
        let Some(class) = self.class_definition(token) else {
            return match self.class_name(token) {
                None => Right::Denied,
                // What a file names at the top level, all of it may name.
                Some(name) if name.scope.table() != TYPE_REF && !self.is_added(token) => Right::Granted,
                Some(_) => Right::Unknown,
            };
        };

        let assembly = self.assembly(class.assembly);
        let is_visible = |token: Token| {
            let definition = assembly.definitions.of(token);
            match definition.visibility {
                Visibility::Public => true,
                Visibility::Internal => class.assembly == 0,
                // For a generic method's arguments, Mono looks only one class outwards.
                Visibility::Enclosed => {
                    let is_near = |outer| self.definitions.nesting(user).take(2).any(|it| it == outer);
                    class.assembly == 0 && definition.enclosing.is_some_and(is_near)
                        || self.is_within(user, assembly.defined(token))
                }
            }
        };
        if assembly.definitions.nesting(class.token).all(is_visible) { Right::Granted } else { Right::Denied }
    }

    /// Whether `user` is `class`, or is nested in it.
    fn is_within(&self, user: Token, class: Defined) -> bool {
        class.assembly == 0 && self.definitions.nesting(user).any(|token| token == class.token)
    }

    /// Whether the methods of `class` may name protected members of an assembly that was not read.
    pub fn inherits_unknown(&self, class: Defined) -> bool {
        let assembly = self.assembly(class.assembly);
        let translation = super::Translation::new(self, assembly, &[], &[]);
        assembly.definitions.nesting(class.token).any(|token| {
            let class = translation.token(token).and_then(|token| self.class_of(token));
            let Some(root) = class.and_then(|class| self.bases(&class).last()) else { return true };
            let is_harmless = ["Object", "ValueType"].iter().any(|name| self.is_system(root.token, name));
            !is_harmless && self.class_definition(root.token).is_none()
        })
    }
}
