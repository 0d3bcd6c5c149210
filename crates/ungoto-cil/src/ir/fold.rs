//! Integer arithmetic on constants. What throws, or what ECMA-335 leaves open, is not folded; nor are floats.

use ungoto_ir::analysis::Range;

use super::{Code, Constant, Gives, Op, flags};
use crate::metadata::{Kind, Type};

pub(super) fn fold(op: Op, args: &[&Constant]) -> Option<Constant> {
    use Code::*;
    match (op.code, args) {
        (As, [null]) if null.bits == 0 && null.ty.kind == Kind::Object && op.ty.kind == Kind::Object => {
            return Some(Constant { ty: op.ty, bits: 0 });
        }
        // Two strings may be one object or two.
        (Eq | Ne, [left, right]) if [left, right].iter().all(|it| it.ty.kind == Kind::Object) => {
            let holds = (left.bits == right.bits) == (op.code == Eq);
            return (left.bits == 0 || right.bits == 0).then(|| Constant::int(holds.into()));
        }
        _ if !op.has(flags::INTEGER) => return None,
        _ => {}
    }

    let left = *args[0];
    let right = *args[args.len() - 1];
    let bits = width(left.ty);
    let [a, b] = [left, right].map(|it| i128::from(it.signed()));
    let [unsigned_a, unsigned_b] = [left, right].map(|it| i128::from(it.bits));
    if let Some(relation) = op.code.comparison() {
        let holds = Range::constant(bits, left.bits).compare(relation, Range::constant(bits, right.bits))?;
        return Some(Constant::int(holds.into()));
    }

    let signed = |number: i128| (-(1 << (bits - 1))..1 << (bits - 1)).contains(&number).then_some(number);
    let unsigned = |number: i128| (0..1 << bits).contains(&number).then_some(number);
    let count = || (unsigned_b < bits.into()).then_some(unsigned_b);
    let result = match op.code {
        Add => a + b,
        Sub => a - b,
        Mul => a * b,
        Div => signed(a.checked_div(b)?)?,
        Rem => signed(a.checked_div(b)?).map(|_| a % b)?,
        DivUn => unsigned_a.checked_div(unsigned_b)?,
        RemUn => unsigned_a.checked_rem(unsigned_b)?,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl => a << count()?,
        Shr => a >> count()?,
        ShrUn => unsigned_a >> count()?,
        Neg => -a,
        Not => !a,
        AddOvf => signed(a + b)?,
        SubOvf => signed(a - b)?,
        MulOvf => signed(a * b)?,
        AddOvfUn => unsigned(unsigned_a + unsigned_b)?,
        SubOvfUn => unsigned(unsigned_a - unsigned_b)?,
        MulOvfUn => unsigned(unsigned_a.checked_mul(unsigned_b)?)?,
        IsZero => (a == 0).into(),
        ConvI1 => (a as i8).into(),
        ConvI2 => (a as i16).into(),
        ConvU1 => (a as u8).into(),
        ConvU2 => (a as u16).into(),
        ConvI4 | ConvU4 | ConvI8 => a,
        ConvU8 => unsigned_a,
        _ => return None,
    };

    let ty =
        if let Gives::Is(kind) = op.code.row().gives { Type::nameless(kind).on_stack() } else { left.ty };
    Some(Constant { ty, bits: result as u64 & u64::MAX >> (64 - width(ty)) })
}

fn width(ty: Type) -> u32 {
    if ty == Type::I32 { 32 } else { 64 }
}
