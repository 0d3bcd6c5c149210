//! Types, interned by their signatures.

use std::sync::{PoisonError, RwLock};

use elsa::sync::FrozenVec;
use rustc_hash::FxHashMap;

use super::codes::{
    ARRAY, BOOLEAN, BY_REF, CLASS, FUNCTION_POINTER, INSTANCE, INT32, MAX_DEPTH, OBJECT, POINTER, STRING,
    VALUE_TYPE, VECTOR, VOID, read_token,
};
use crate::image::Reader;
use crate::image::tables::Token;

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

    /// The one kind that stands for all that are stored alike.
    pub fn signed(self) -> Kind {
        match self {
            Kind::U8 => Kind::I8,
            Kind::U16 => Kind::I16,
            kind => kind,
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

/// The types that have a code of their own, with their names in `System`.
pub(super) const PRIMITIVES: [(u8, &str, Kind); 18] = [
    (VOID, "Void", Kind::Void),
    (BOOLEAN, "Boolean", Kind::U8),
    (0x03, "Char", Kind::U16),
    (0x04, "SByte", Kind::I8),
    (0x05, "Byte", Kind::U8),
    (0x06, "Int16", Kind::I16),
    (0x07, "UInt16", Kind::U16),
    (INT32, "Int32", Kind::I32),
    (0x09, "UInt32", Kind::I32),
    (0x0A, "Int64", Kind::I64),
    (0x0B, "UInt64", Kind::I64),
    (0x0C, "Single", Kind::F32),
    (0x0D, "Double", Kind::F64),
    (STRING, "String", Kind::Object),
    (0x16, "TypedReference", Kind::Value),
    (0x18, "IntPtr", Kind::Native),
    (0x19, "UIntPtr", Kind::Native),
    (OBJECT, "Object", Kind::Object),
];

pub(super) fn primitive(code: u8) -> Option<(&'static str, Kind)> {
    PRIMITIVES.iter().find(|entry| entry.0 == code).map(|entry| (entry.1, entry.2))
}

struct Entry {
    signature: Box<[u8]>,
    /// The type of its elements, or of what it points to.
    inner: Type,
}

/// Threads add types as they need them, so the order of two types must never show in the output.
pub(crate) struct Types {
    entries: FrozenVec<Box<Entry>>,
    by_signature: RwLock<FxHashMap<Box<[u8]>, Type>>,
    /// The width of each enum defined here.
    enums: FxHashMap<Token, Kind>,
}

impl Types {
    pub(super) fn new(enums: FxHashMap<Token, Kind>) -> Self {
        Types { entries: FrozenVec::new(), by_signature: RwLock::default(), enums }
    }

    pub fn find(&self, signature: &[u8]) -> Option<Type> {
        self.by_signature.read().unwrap_or_else(PoisonError::into_inner).get(signature).copied()
    }

    pub(super) fn intern(&self, signature: &[u8]) -> Type {
        if let Some(ty) = self.find(signature) {
            return ty;
        }

        // The innermost first, so that nothing recurses.
        let mut by_signature = self.by_signature.write().unwrap_or_else(PoisonError::into_inner);
        let wrappers = signature.iter().take_while(|&&code| matches!(code, VECTOR | BY_REF));
        let mut inner = Type::VOID;
        for start in (0..=wrappers.take(MAX_DEPTH as usize).count()).rev() {
            let signature = &signature[start..];
            inner = *by_signature.entry(signature.into()).or_insert_with(|| {
                self.entries.push(Box::new(Entry { signature: signature.into(), inner }));
                Type { kind: self.kind(signature), name: self.entries.len() as u32 }
            });
        }
        inner
    }

    /// A managed pointer to `inner`.
    pub fn address_of(&self, inner: Type) -> Type {
        self.intern(&[&[BY_REF], self.signature(inner)].concat())
    }

    /// An array of `inner`, with one dimension.
    pub fn vector_of(&self, inner: Type) -> Type {
        self.intern(&[&[VECTOR], self.signature(inner)].concat())
    }

    /// Without custom modifiers; empty for a nameless type.
    pub fn signature(&self, ty: Type) -> &[u8] {
        self.entry(ty).map_or(&[], |entry| &entry.signature)
    }

    /// What a vector holds or an address points to; else `void`.
    pub fn inner(&self, ty: Type) -> Type {
        self.entry(ty).map_or(Type::VOID, |entry| entry.inner)
    }

    fn entry(&self, ty: Type) -> Option<&Entry> {
        self.entries.get(ty.name.checked_sub(1)? as usize)
    }

    fn kind(&self, signature: &[u8]) -> Kind {
        match *signature {
            [CLASS | VECTOR | ARRAY, ..] | [INSTANCE, CLASS, ..] => Kind::Object,
            [POINTER | FUNCTION_POINTER, ..] => Kind::Native,
            [BY_REF, ..] => Kind::Address,
            [INSTANCE, ..] => Kind::Value,
            [VALUE_TYPE, ref token @ ..] => {
                let token = read_token(&mut Reader::new(token, "a signature")).unwrap_or_default();
                self.enums.get(&token).copied().unwrap_or(Kind::Value)
            }
            [code] => primitive(code).map_or(Kind::Unknown, |found| found.1),
            _ => Kind::Unknown,
        }
    }
}
