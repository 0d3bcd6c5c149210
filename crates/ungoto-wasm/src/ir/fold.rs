//! What each numeric operation computes: the one definition that constant folding and the interpreter use.

use super::{Constant, Kind, Op, Type, scalar, vector};

/// Any value, in the low bits.
pub(crate) type Bits = u128;

pub(crate) fn of_constant(constant: Constant) -> Bits {
    match constant {
        Constant::V128(bytes) => Bits::from_le_bytes(bytes),
        _ => constant.bits().unwrap_or(0).into(),
    }
}

/// The result of a numeric operation.
pub(crate) fn apply(op: Op, args: &[Bits]) -> Result<Bits, scalar::Trap> {
    let info = op.code.info();
    if info.result == Some(Type::V128) || info.params[0] == Type::V128 {
        return Ok(vector::apply(op, args));
    }
    let outcome = scalar::apply(op.code, args[0] as u64, args[args.len() - 1] as u64);
    outcome.expect("every scalar operation is defined").map(Bits::from)
}

/// The result of a numeric operation on constants, unless it traps or an engine may choose among several.
pub(crate) fn fold(op: Op, args: &[&Constant]) -> Option<Constant> {
    let info = op.code.info();
    if info.kind != Kind::Numeric || info.proposal == "relaxed_simd" {
        return None;
    }
    let args: smallvec::SmallVec<[Bits; 3]> = args.iter().map(|&&arg| of_constant(arg)).collect();
    let bits = apply(op, &args).ok()?;
    if info.result == Some(Type::V128) {
        return (!vector::has_open_nan(op, bits)).then_some(Constant::V128(bits.to_le_bytes()));
    }
    let result = Constant::from_bits(info.result?, bits as u64)?;
    (!result.is_nan() || scalar::keeps_nan_bits(op.code) || info.params[0] == Type::V128).then_some(result)
}
