//! Types, interned by their signatures.

use rustc_hash::FxHashMap;

/// How a value is stored and computed with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    #[default]
    Void,
    I8,
    U8,
    I16,
    U16,
    I32,
    I64,
    /// A native integer or an unmanaged pointer.
    Native,
    F32,
    /// The result of arithmetic on `float32`s, which a runtime may keep wider until it is stored.
    Unrounded,
    F64,
    Object,
    /// A managed pointer.
    Address,
    /// A struct, or an enum whose width another assembly knows.
    Value,
    /// A generic parameter, or a type that no signature here calls a class or a value type.
    Unknown,
    /// Any of these.
    Any,
}

impl Kind {
    pub const ALL: [Kind; 16] = {
        use Kind::*;
        [Void, I8, U8, I16, U16, I32, I64, Native, F32, Unrounded, F64, Object, Address, Value, Unknown, Any]
    };

    /// The least and greatest value of an integer that is an `int32` on the stack.
    pub fn bounds(self) -> Option<(i32, i32)> {
        match self {
            Kind::I8 => Some((-0x80, 0x7F)),
            Kind::U8 => Some((0, 0xFF)),
            Kind::I16 => Some((-0x8000, 0x7FFF)),
            Kind::U16 => Some((0, 0xFFFF)),
            Kind::I32 => Some((i32::MIN, i32::MAX)),
            _ => None,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Kind::F32 | Kind::Unrounded | Kind::F64)
    }

    pub fn is_number(self) -> bool {
        (Kind::I8..=Kind::F64).contains(&self)
    }

    pub fn is_opaque(self) -> bool {
        matches!(self, Kind::Value | Kind::Unknown)
    }
}

/// A kind, and which signature it has. A nameless object or address fits no local variable, since the
/// verifier knows more of it than we do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Type {
    pub kind: Kind,
    /// 0 if it has no signature.
    name: u32,
}

impl Type {
    pub const VOID: Type = Type::nameless(Kind::Void);
    pub const I32: Type = Type::nameless(Kind::I32);
    pub const I64: Type = Type::nameless(Kind::I64);
    pub const OBJECT: Type = Type::nameless(Kind::Object);
    pub const ADDRESS: Type = Type::nameless(Kind::Address);
    pub const ANY: Type = Type::nameless(Kind::Any);

    pub const fn nameless(kind: Kind) -> Self {
        Type { kind, name: 0 }
    }

    pub fn is_nameless(self) -> bool {
        self.name == 0
    }

    /// The type of what a load of this one gives.
    pub fn on_stack(self) -> Type {
        match self.kind {
            kind if kind.bounds().is_some() => Type::I32,
            kind if kind <= Kind::F64 => Type::nameless(kind),
            _ => self,
        }
    }
}

#[derive(Default)]
pub(crate) struct Types {
    /// Each signature, with the type of its elements or of what it points to.
    entries: Vec<(Box<[u8]>, Type)>,
    by_signature: FxHashMap<Box<[u8]>, Type>,
}

impl Types {
    pub fn find(&self, signature: &[u8]) -> Option<Type> {
        self.by_signature.get(signature).copied()
    }

    pub fn add(&mut self, signature: &[u8], kind: Kind, inner: Type) -> Type {
        self.entries.push((signature.into(), inner));
        let ty = Type { kind, name: self.entries.len() as u32 };
        self.by_signature.insert(signature.into(), ty);
        ty
    }

    /// Without custom modifiers; empty for a nameless type.
    pub fn signature(&self, ty: Type) -> &[u8] {
        ty.name.checked_sub(1).map_or(&[], |index| &self.entries[index as usize].0)
    }

    /// What a vector holds or an address points to; else `void`.
    pub fn inner(&self, ty: Type) -> Type {
        ty.name.checked_sub(1).map_or(Type::VOID, |index| self.entries[index as usize].1)
    }
}
