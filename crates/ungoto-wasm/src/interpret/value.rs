//! Values as the host sees them, and as bits.

use std::fmt;

use super::Bits;
use crate::ir::{Type, parse_integer};

/// An argument or a result. Floats are their bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Val {
    I32(i32),
    I64(i64),
    F32(u32),
    F64(u64),
    V128(u128),
    Ref(Reference),
}

/// A reference, by its address in a [`Store`](super::Store). An external one is the same as its internal form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Reference {
    Null,
    Function(u32),
    I31(u32),
    /// A number of the host's choice.
    Host(u32),
    Struct(u32),
    Array(u32),
    Exception(u32),
}

/// The top of a reference's bits, so that the collector seldom takes a vector for one.
const MARK: Bits = 0x5EF0_7A6B_93C1_D24E << 64;

impl Reference {
    pub(super) fn bits(self) -> Bits {
        let (kind, address): (Bits, u32) = match self {
            Reference::Null => return 0,
            Reference::Function(address) => (0, address),
            Reference::I31(number) => (1, number & 0x7FFF_FFFF),
            Reference::Host(number) => (2, number),
            Reference::Struct(address) => (3, address),
            Reference::Array(address) => (4, address),
            Reference::Exception(address) => (5, address),
        };
        MARK | kind << 32 | Bits::from(address)
    }

    /// What is no reference is null.
    pub(super) fn of(bits: Bits) -> Self {
        let address = bits as u32;
        match (bits ^ MARK) >> 32 {
            0 => Reference::Function(address),
            1 => Reference::I31(address),
            2 => Reference::Host(address),
            3 => Reference::Struct(address),
            4 => Reference::Array(address),
            5 => Reference::Exception(address),
            _ => Reference::Null,
        }
    }

    /// Its place in the heap, if it has one.
    pub(super) fn object(self) -> Option<usize> {
        match self {
            Reference::Struct(at) | Reference::Array(at) | Reference::Exception(at) => Some(at as usize),
            _ => None,
        }
    }
}

impl Val {
    pub(super) fn of(ty: Type, bits: Bits) -> Self {
        match ty {
            Type::I32 => Val::I32(bits as i32),
            Type::I64 => Val::I64(bits as i64),
            Type::F32 => Val::F32(bits as u32),
            Type::F64 => Val::F64(bits as u64),
            Type::V128 => Val::V128(bits),
            Type::Ref(_) => Val::Ref(Reference::of(bits)),
        }
    }

    pub(super) fn bits(self) -> Bits {
        match self {
            Val::I32(number) => (number as u32).into(),
            Val::I64(number) => (number as u64).into(),
            Val::F32(bits) => bits.into(),
            Val::F64(bits) => bits.into(),
            Val::V128(bits) => bits,
            Val::Ref(reference) => reference.bits(),
        }
    }

    /// As on a command line.
    pub(super) fn parse(ty: Type, text: &str) -> Option<Self> {
        let bits = match ty {
            Type::I32 => parse_integer(text, 32)?,
            Type::I64 => parse_integer(text, 64)?,
            Type::V128 => parse_integer(text, 128)?,
            Type::F32 => text.parse::<f32>().ok()?.to_bits().into(),
            Type::F64 => text.parse::<f64>().ok()?.to_bits().into(),
            Type::Ref(ty) => (ty.is_nullable() && text == "null").then_some(0)?,
        };
        Some(Val::of(ty, bits))
    }
}

impl fmt::Display for Val {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Val::I32(number) => number.fmt(out),
            Val::I64(number) => number.fmt(out),
            Val::F32(bits) => f32::from_bits(bits).fmt(out),
            Val::F64(bits) => f64::from_bits(bits).fmt(out),
            Val::V128(bits) => bits.fmt(out),
            Val::Ref(reference) => out.write_str(match reference {
                Reference::Null => "<null ref>",
                Reference::Function(_) => "<funcref>",
                Reference::Host(_) => "<externref>",
                Reference::Exception(_) => "<exnref>",
                _ => "<anyref>",
            }),
        }
    }
}
