//! The scalar numeric operations, on the bits of their arguments.

use crate::ir::Code::{self, *};

/// The specification's wording of a trap.
pub type Trap = &'static str;

/// Whether a NaN that `code` gives is fixed by its arguments.
pub(super) fn keeps_nan_bits(code: Code) -> bool {
    matches!(
        code,
        F32Abs | F32Neg | F32Copysign | F64Abs | F64Neg | F64Copysign | F32ReinterpretI32 | F64ReinterpretI64
    )
}

macro_rules! integer_operations {
    ($name:ident, $unsigned:ty, $signed:ty) => {
        /// `code` is the operation's 32-bit form.
        fn $name(code: Code, left: $unsigned, right: $unsigned) -> Option<Result<u64, Trap>> {
            let (first, second, count) = (left as $signed, right as $signed, right as u32);
            let result = match code {
                I32DivU | I32DivS | I32RemU | I32RemS if right == 0 => {
                    return Some(Err("integer divide by zero"))
                }
                I32DivS if first.checked_div(second).is_none() => return Some(Err("integer overflow")),
                I32Add => left.wrapping_add(right),
                I32Sub => left.wrapping_sub(right),
                I32Mul => left.wrapping_mul(right),
                I32DivU => left / right,
                I32DivS => (first / second) as $unsigned,
                I32RemU => left % right,
                I32RemS => first.wrapping_rem(second) as $unsigned,
                I32And => left & right,
                I32Or => left | right,
                I32Xor => left ^ right,
                I32Shl => left.wrapping_shl(count),
                I32ShrU => left.wrapping_shr(count),
                I32ShrS => first.wrapping_shr(count) as $unsigned,
                I32Rotl => left.rotate_left(count),
                I32Rotr => left.rotate_right(count),
                I32Clz => left.leading_zeros().into(),
                I32Ctz => left.trailing_zeros().into(),
                I32Popcnt => left.count_ones().into(),
                I32Extend8S => left as i8 as $unsigned,
                I32Extend16S => left as i16 as $unsigned,
                I32Eqz => (left == 0).into(),
                I32Eq => (left == right).into(),
                I32Ne => (left != right).into(),
                I32LtU => (left < right).into(),
                I32LeU => (left <= right).into(),
                I32GtU => (left > right).into(),
                I32GeU => (left >= right).into(),
                I32LtS => (first < second).into(),
                I32LeS => (first <= second).into(),
                I32GtS => (first > second).into(),
                I32GeS => (first >= second).into(),
                _ => return None,
            };
            Some(Ok(result.into()))
        }
    };
}

macro_rules! float_operations {
    ($name:ident, $float:ty) => {
        /// `code` is the operation's 32-bit form.
        fn $name(code: Code, left: $float, right: $float) -> Option<u64> {
            let result = match code {
                F32Add => left + right,
                F32Sub => left - right,
                F32Mul => left * right,
                F32Div => left / right,
                F32Min | F32Max | F32Ceil | F32Floor | F32Trunc | F32Nearest
                    if left.is_nan() || right.is_nan() =>
                {
                    left + right
                }
                F32Min => std::cmp::min_by(left, right, <$float>::total_cmp),
                F32Max => std::cmp::max_by(left, right, <$float>::total_cmp),
                F32Copysign => left.copysign(right),
                F32Abs => left.abs(),
                F32Neg => -left,
                F32Sqrt => left.sqrt(),
                F32Ceil => left.ceil(),
                F32Floor => left.floor(),
                F32Trunc => left.trunc(),
                F32Nearest => left.round_ties_even(),
                F32Eq => return Some((left == right).into()),
                F32Ne => return Some((left != right).into()),
                F32Lt => return Some((left < right).into()),
                F32Le => return Some((left <= right).into()),
                F32Gt => return Some((left > right).into()),
                F32Ge => return Some((left >= right).into()),
                _ => return None,
            };
            Some(result.to_bits().into())
        }
    };
}

integer_operations!(on_i32, u32, i32);
integer_operations!(on_i64, u64, i64);
float_operations!(on_f32, f32);
float_operations!(on_f64, f64);

/// The bits of the result; `None` if `code` is no scalar operation. A unary one gets its argument twice.
pub fn apply(code: Code, left: u64, right: u64) -> Option<Result<u64, Trap>> {
    let (single, double) = (|bits| f32::from_bits(bits as u32), f64::from_bits);
    let narrow = code.narrow_form();
    let plain = match narrow {
        Some(narrow) => {
            on_i64(narrow, left, right).or_else(|| on_f64(narrow, double(left), double(right)).map(Ok))
        }
        None => on_i32(code, left as u32, right as u32)
            .or_else(|| on_f32(code, single(left), single(right)).map(Ok)),
    };
    plain.or_else(|| convert(code, left))
}

fn convert(code: Code, bits: u64) -> Option<Result<u64, Trap>> {
    let info = code.info();
    let real = if info.params.first() == Some(&wasmparser::ValType::F32) {
        f32::from_bits(bits as u32).into()
    } else {
        f64::from_bits(bits)
    };
    let (single, double) = (|value: f32| u64::from(value.to_bits()), f64::to_bits);
    let truncated = |result: u64, exact: i128| match () {
        _ if !info.may_trap || exact == real as i128 && !real.is_nan() => Ok(result),
        _ if real.is_nan() => Err("invalid conversion to integer"),
        _ => Err("integer overflow"),
    };
    Some(Ok(match code {
        I32TruncF32S | I32TruncF64S | I32TruncSatF32S | I32TruncSatF64S => {
            return Some(truncated((real as i32 as u32).into(), (real as i32).into()));
        }
        I32TruncF32U | I32TruncF64U | I32TruncSatF32U | I32TruncSatF64U => {
            return Some(truncated((real as u32).into(), (real as u32).into()));
        }
        I64TruncF32S | I64TruncF64S | I64TruncSatF32S | I64TruncSatF64S => {
            return Some(truncated(real as i64 as u64, (real as i64).into()));
        }
        I64TruncF32U | I64TruncF64U | I64TruncSatF32U | I64TruncSatF64U => {
            return Some(truncated(real as u64, (real as u64).into()));
        }
        I32WrapI64 | I64ExtendI32U => (bits as u32).into(),
        I64ExtendI32S | I64Extend32S => bits as i32 as u64,
        I32ReinterpretF32 | F32ReinterpretI32 | I64ReinterpretF64 | F64ReinterpretI64 => bits,
        F32ConvertI32S => single(bits as i32 as f32),
        F32ConvertI64S => single(bits as i64 as f32),
        F32ConvertI32U | F32ConvertI64U => single(bits as f32),
        F32DemoteF64 => single(real as f32),
        F64ConvertI32S => double((bits as i32).into()),
        F64ConvertI64S => double(bits as i64 as f64),
        F64ConvertI32U | F64ConvertI64U => double(bits as f64),
        F64PromoteF32 => double(real),
        _ => return None,
    }))
}
