//! What storing a value in a variable does to it (ECMA-335, III.1.6).

use ungoto_ir::Value;

use super::{Builder, Cil, Code, Constant, Op};
use crate::metadata::{Kind, Type};

/// `value` as a load gives it after a store to a variable of type `to`; `None` where runtimes disagree.
pub(crate) fn coerce(builder: &mut Builder<'_, '_>, value: Value, to: Type) -> Option<Value> {
    use Kind::*;
    let from = builder.func().value_type(value);
    let constant = builder.func().constant(value).copied();
    let is_small = constant.is_some_and(|constant| from == Type::I32 && constant.bits < 0x80);
    let op = match (from.kind, to.kind) {
        (I32 | Value | Unknown, I8 | U8 | I16 | U16 | I32) => {
            let value = retype(builder, value, Type::I32);
            return Some(truncate(builder, value, to.kind));
        }
        _ if from == to.on_stack() => return Some(value),
        (I32, Native | Value | Unknown) if is_small => {
            return constant.map(|constant| builder.constant(Constant { ty: to.on_stack(), ..constant }));
        }
        // The verifier checks a store to an array against the type that it sees.
        (Object | Unknown, Object) if builder.set().metadata.is_array(to) && constant.is_none() => {
            Op::typed(Code::Through, to)
        }
        (Object | Unknown, Object) | (Address, Address) | (Value | Unknown, I64) | (I64, Value) => {
            return Some(retype(builder, value, to.on_stack()));
        }
        (F32 | Unrounded | F64, F32) => Op::new(Code::ConvR4),
        (F32 | Unrounded, F64) => Op::new(Code::ConvR8),
        (Address | Object, Native) => Op::new(Code::ConvU),
        (Native, I8 | U8 | I16 | U16 | I32) => {
            let value = builder.value(Op::new(Code::ConvI4), &[value]);
            return Some(truncate(builder, value, to.kind));
        }
        (Native, Address) | (I32 | I64 | Object | Value | Unknown, Value | Unknown) => {
            Op::typed(Code::Through, to)
        }
        _ => return None,
    };
    Some(builder.value(Cil::described(op, &[from]), &[value]))
}

/// The same bits under the type `to`.
pub(crate) fn retype(builder: &mut Builder<'_, '_>, value: Value, to: Type) -> Value {
    match builder.func().constant(value) {
        _ if builder.func().value_type(value) == to => value,
        Some(&Constant { ty, bits: 0 }) if ty.kind == Kind::Object && to.kind == Kind::Object => {
            builder.constant(Constant { ty: to, bits: 0 })
        }
        _ => builder.value(Op::typed(Code::As, to), &[value]),
    }
}

/// Cuts an `int32` down to `kind`.
pub(crate) fn truncate(builder: &mut Builder<'_, '_>, value: Value, kind: Kind) -> Value {
    let (low, high) = kind.bounds().expect("the kind is that of an `int32` on the stack");
    let fits = |constant: &Constant| (low.into()..=high.into()).contains(&constant.signed());
    match kind {
        _ if builder.func().constant(value).is_some_and(fits) => value,
        Kind::I8 => builder.value(Op::on_integers(Code::ConvI1), &[value]),
        Kind::I16 => builder.value(Op::on_integers(Code::ConvI2), &[value]),
        Kind::U8 | Kind::U16 => {
            let mask = builder.constant(Constant::int(high));
            builder.value(Op::on_integers(Code::And), &[value, mask])
        }
        _ => value,
    }
}
