//! Sets of the kinds of value that a variable may hold.

use crate::ir::Type;

const MEMBERS: [Type; 6] =
    [Type::Integer, Type::Float, Type::String, Type::Boolean, Type::Container, Type::Opaque];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Kinds(u8);

impl Kinds {
    /// Those of the plain forms of type `ty`.
    pub fn of(ty: Type) -> Self {
        Kinds(MEMBERS.iter().rev().fold(0, |bits, member| bits << 1 | u8::from(member.is_subtype_of(ty))))
    }

    pub fn union(self, other: Kinds) -> Self {
        Kinds(self.0 | other.0)
    }

    pub fn may_be_container(self) -> bool {
        self.0 & Kinds::of(Type::Container).0 != 0
    }

    /// The least type of plain forms that has them all.
    pub fn to_type(self) -> Type {
        let members = MEMBERS.into_iter().enumerate().filter(|(bit, _)| self.0 >> bit & 1 == 1);
        members.fold(Type::Never, |ty, (_, member)| ty.join(member))
    }
}
