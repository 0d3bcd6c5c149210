//! Values known while compiling.

use wasmparser::{HeapType, Operator, RefType};

use super::Type;

/// Numbers are kept as bits, so that floats are equal only when their bits are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    I32(u32),
    I64(u64),
    F32(u32),
    F64(u64),
    V128([u8; 16]),
    /// The null of this nullable type.
    Null(RefType),
}

impl Constant {
    pub fn from_operator(operator: &Operator<'_>) -> Option<Constant> {
        Some(match *operator {
            Operator::I32Const { value } => Constant::I32(value as u32),
            Operator::I64Const { value } => Constant::I64(value as u64),
            Operator::F32Const { value } => Constant::F32(value.bits()),
            Operator::F64Const { value } => Constant::F64(value.bits()),
            Operator::V128Const { value } => Constant::V128(*value.bytes()),
            Operator::RefNull { hty } => Constant::null(hty)?,
            _ => return None,
        })
    }

    pub fn null(heap_type: HeapType) -> Option<Constant> {
        RefType::new(true, heap_type).map(Constant::Null)
    }

    /// What a local of this type starts as, if it starts as anything.
    pub fn default_of(ty: Type) -> Option<Constant> {
        match ty {
            Type::V128 => Some(Constant::V128([0; 16])),
            Type::Ref(reference) => reference.is_nullable().then_some(Constant::Null(reference)),
            _ => Constant::from_bits(ty, 0),
        }
    }

    /// The scalar of this type with the low bits of `bits`.
    pub fn from_bits(ty: Type, bits: u64) -> Option<Constant> {
        match ty {
            Type::I32 => Some(Constant::I32(bits as u32)),
            Type::I64 => Some(Constant::I64(bits)),
            Type::F32 => Some(Constant::F32(bits as u32)),
            Type::F64 => Some(Constant::F64(bits)),
            Type::V128 | Type::Ref(_) => None,
        }
    }

    /// The bits of a scalar, zero-extended.
    pub fn bits(self) -> Option<u64> {
        match self {
            Constant::I32(bits) | Constant::F32(bits) => Some(bits.into()),
            Constant::I64(bits) | Constant::F64(bits) => Some(bits),
            Constant::V128(_) | Constant::Null(_) => None,
        }
    }

    pub fn ty(self) -> Type {
        match self {
            Constant::I32(_) => Type::I32,
            Constant::I64(_) => Type::I64,
            Constant::F32(_) => Type::F32,
            Constant::F64(_) => Type::F64,
            Constant::V128(_) => Type::V128,
            Constant::Null(reference) => Type::Ref(reference),
        }
    }

    pub fn is_nan(self) -> bool {
        match self {
            Constant::F32(bits) => f32::from_bits(bits).is_nan(),
            Constant::F64(bits) => f64::from_bits(bits).is_nan(),
            _ => false,
        }
    }
}
