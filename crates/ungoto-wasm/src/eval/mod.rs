//! What each operation computes: the one definition that constant folding uses.

mod scalar;

use crate::ops::{Constant, Kind, Op};

/// The result of a numeric operation on constants, unless it traps or an engine may choose among several.
pub(crate) fn fold(op: Op, args: &[&Constant]) -> Option<Constant> {
    let info = op.code.info();
    let (left, right) = (args.first().filter(|_| info.kind == Kind::Numeric)?.bits()?, args.last()?.bits()?);
    let result = Constant::from_bits(info.result?, scalar::apply(op.code, left, right)?.ok()?)?;
    (!result.is_nan() || scalar::keeps_nan_bits(op.code)).then_some(result)
}
