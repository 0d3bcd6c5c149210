//! Operations on constants. What would fail, or doesn't fit, is left for run time.

use super::{Constant, Modelverse, Op};
use crate::primitives::Primitive;

/// Doubling a string in every statement must not fill the compiler's memory.
const LONGEST_FOLDED_STRING: usize = 256;

pub(super) fn fold(set: &Modelverse, op: Op, args: &[&Constant]) -> Option<Constant> {
    let fitting = |constant: &Constant, ty| {
        use ungoto_ir::InstructionSet;
        set.constant_type(constant).is_subtype_of(ty).then(|| constant.clone())
    };
    match (op, args) {
        (Op::Read(ty), [Constant::Literal(index)]) => fitting(set.literals.get(*index as usize)?, ty),
        (Op::Read(ty) | Op::Check(ty), [constant]) => fitting(constant, ty),
        (Op::Apply(primitive), [operand]) => unary(primitive, operand),
        (Op::Apply(primitive), [left, right]) => binary(primitive, left, right),
        _ => None,
    }
}

fn unary(primitive: Primitive, operand: &Constant) -> Option<Constant> {
    use Constant::{Boolean, Float, Integer, String};
    use Primitive::*;
    Some(match (primitive, operand) {
        (IntegerNeg, &Integer(number)) => Integer(number.checked_neg()?),
        (FloatNeg, &Float(bits)) => Constant::float(-f64::from_bits(bits)),
        (BoolNot, &Boolean(truth)) => Boolean(!truth),
        (StringLen, String(text)) => Integer(text.chars().count() as i64),
        (CastI2f, &Integer(number)) => Constant::float(number as f64),
        (CastI2s | CastV2s, Integer(number)) => String(number.to_string().into()),
        (CastI2b, &Integer(number)) => Boolean(number != 0),
        (CastF2b, &Float(bits)) => Boolean(f64::from_bits(bits) != 0.0),
        (CastB2i, &Boolean(truth)) => Integer(truth.into()),
        (CastB2f, &Boolean(truth)) => Constant::float(truth.into()),
        _ => return None,
    })
}

fn binary(primitive: Primitive, left: &Constant, right: &Constant) -> Option<Constant> {
    use Constant::{Boolean, Float, Integer, String};
    use Primitive::*;
    let are_equal = match (left, right) {
        (&Float(left), &Float(right)) => f64::from_bits(left) == f64::from_bits(right),
        _ => left == right,
    };
    Some(match (primitive, left, right) {
        (ValueEq | ElementEq, ..) => Boolean(are_equal),
        (ValueNeq | ElementNeq, ..) => Boolean(!are_equal),
        (_, &Integer(left), &Integer(right)) => on_integers(primitive, left, right)?,
        (_, &Float(left), &Float(right)) => {
            on_floats(primitive, f64::from_bits(left), f64::from_bits(right))?
        }
        (BoolAnd, &Boolean(left), &Boolean(right)) => Boolean(left && right),
        (BoolOr, &Boolean(left), &Boolean(right)) => Boolean(left || right),
        (StringStartswith, String(text), String(prefix)) => Boolean(text.starts_with(&**prefix)),
        (StringJoin, String(left), String(right)) if left.len() + right.len() <= LONGEST_FOLDED_STRING => {
            String(format!("{left}{right}").into())
        }
        _ => return None,
    })
}

fn on_integers(primitive: Primitive, left: i64, right: i64) -> Option<Constant> {
    use Constant::{Boolean, Integer};
    use Primitive::*;
    // Python rounds a quotient down, where Rust rounds it towards zero.
    let rounds_up = || Some(left.checked_rem(right)? != 0 && (left < 0) != (right < 0));
    Some(match primitive {
        IntegerAddition => Integer(left.checked_add(right)?),
        IntegerSubtraction => Integer(left.checked_sub(right)?),
        IntegerMultiplication => Integer(left.checked_mul(right)?),
        IntegerDivision => Integer(left.checked_div(right)? - i64::from(rounds_up()?)),
        IntegerModulo => Integer(left.checked_rem(right)? + if rounds_up()? { right } else { 0 }),
        IntegerLt => Boolean(left < right),
        IntegerLte => Boolean(left <= right),
        IntegerGt => Boolean(left > right),
        IntegerGte => Boolean(left >= right),
        _ => return None,
    })
}

fn on_floats(primitive: Primitive, left: f64, right: f64) -> Option<Constant> {
    use Constant::Boolean;
    use Primitive::*;
    Some(match primitive {
        FloatAddition => Constant::float(left + right),
        FloatSubtraction => Constant::float(left - right),
        FloatMultiplication => Constant::float(left * right),
        FloatDivision if right != 0.0 => Constant::float(left / right),
        FloatLt => Boolean(left < right),
        FloatLte => Boolean(left <= right),
        FloatGt => Boolean(left > right),
        FloatGte => Boolean(left >= right),
        _ => return None,
    })
}
