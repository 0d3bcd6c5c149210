//! The shortest bytes for a constant, a variable and an operation.

use super::homes::Home;
use crate::ir::{Code, Constant, Names, Op, flags};
use crate::metadata::Kind;
use crate::opcodes::*;

/// In the order of their opcodes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Load,
    Address,
    Store,
}

pub(super) fn variable(action: Use, home: Home, out: &mut Vec<u8>) {
    let place = action as u8 + if home.is_argument { 0 } else { 3 };
    match (action, home.is_argument, u8::try_from(home.index)) {
        (Use::Load, true, Ok(index @ 0..4)) => out.push(LDARG_0 + index),
        (Use::Load, false, Ok(index @ 0..4)) => out.push(LDLOC_0 + index),
        (Use::Store, false, Ok(index @ 0..4)) => out.push(STLOC_0 + index),
        (.., Ok(index)) => out.extend([LDARG_S + place, index]),
        _ => out.extend([[LONG, LONG_LDARG + place], home.index.to_le_bytes()].concat()),
    }
}

pub(super) fn int(value: i32, out: &mut Vec<u8>) {
    match i8::try_from(value) {
        Ok(small @ -1..=8) => out.push(LDC_I4_M1 + (small + 1) as u8),
        Ok(small) => out.extend([LDC_I4_S, small as u8]),
        Err(_) => out.extend([LDC_I4].into_iter().chain(value.to_le_bytes())),
    }
}

/// Gives how many places of the stack that takes. Runtimes fold the conversions and shifts away.
pub(super) fn constant(value: Constant, out: &mut Vec<u8>) -> u32 {
    let Constant { ty, bits } = value;
    let literal = |opcode: u8, width: usize, out: &mut Vec<u8>| {
        out.push(opcode);
        out.extend(&bits.to_le_bytes()[..width]);
    };
    let converted = |number: i32, code: Code, out: &mut Vec<u8>| {
        int(number, out);
        operation(Op::new(code), out);
    };

    let single = f32::from_bits(bits as u32);
    let double = f64::from_bits(bits);
    let long = bits as i64;
    let shifted = [
        (long >> bits.trailing_zeros().min(63), bits.trailing_zeros(), Code::Shl),
        (
            if bits.count_zeros() == bits.leading_zeros() { -1 } else { long },
            bits.leading_zeros(),
            Code::ShrUn,
        ),
    ];

    match ty.kind {
        Kind::Object if bits == 0 => out.push(LDNULL),
        Kind::Object => literal(LDSTR, 4, out),
        Kind::F32 if f32::from(single as i8).to_bits() == bits as u32 => {
            converted(single as i32, Code::ConvR4, out)
        }
        Kind::F32 => literal(LDC_R4, 4, out),
        Kind::F64 if f64::from(double as i32).to_bits() == bits => {
            converted(double as i32, Code::ConvR8, out)
        }
        Kind::F64 if (double as f32).is_normal() && f64::from(double as f32).to_bits() == bits => {
            out.extend([LDC_R4].into_iter().chain((double as f32).to_le_bytes()));
            operation(Op::new(Code::ConvR8), out);
        }
        Kind::F64 => literal(LDC_R8, 8, out),
        Kind::I64 if i32::try_from(long).is_ok() => converted(long as i32, Code::ConvI8, out),
        Kind::I64 if u32::try_from(long).is_ok() => converted(long as i32, Code::ConvU8, out),
        Kind::I64
            if let Some(&(base, count, shift)) = shifted.iter().find(|it| i8::try_from(it.0).is_ok()) =>
        {
            converted(base as i32, Code::ConvI8, out);
            converted(count as i32, shift, out);
            return 2;
        }
        Kind::I64 => literal(LDC_I8, 8, out),
        Kind::Native => converted(bits as i32, Code::ConvI, out),
        _ => int(bits as i32, out),
    }
    1
}

/// As C# compilers write `value`. An interpreter does not fold what [`constant`] saves bytes with.
pub(super) fn literal(value: Constant, out: &mut Vec<u8>) {
    let bytes = value.bits.to_le_bytes();
    match value.ty.kind {
        Kind::F32 => out.extend([LDC_R4].iter().chain(&bytes[..4])),
        Kind::F64 => out.extend([LDC_R8].iter().chain(&bytes)),
        Kind::I64 if i32::try_from(value.signed()).is_err() => out.extend([LDC_I8].iter().chain(&bytes)),
        _ => _ = constant(value, out),
    }
}

/// `with_zero` says that the second operand is zero or null.
pub(super) fn comparison(op: Op, with_zero: bool, out: &mut Vec<u8>) {
    let direct = |op: Op| match op.code {
        Code::Eq => Some(LONG_CEQ),
        Code::Gt => Some(LONG_CGT),
        Code::GtUn => Some(LONG_CGT_UN),
        Code::Ne if with_zero && !op.has(flags::FLOAT) => Some(LONG_CGT_UN),
        Code::Lt => Some(LONG_CLT),
        Code::LtUn => Some(LONG_CLT_UN),
        _ => None,
    };
    match direct(op) {
        Some(opcode) => out.extend([LONG, opcode]),
        None => {
            out.extend([LONG, op.negated().and_then(direct).expect("CIL has a relation or its negation")]);
            int(0, out);
            out.extend([LONG, LONG_CEQ]);
        }
    }
}

/// Writes nothing for an operation that CIL lacks.
pub(super) fn operation(op: Op, out: &mut Vec<u8>) {
    let row = op.code.row();
    if row.opcode == 0 {
        return;
    }
    if op.flags >= flags::UNALIGNED {
        out.extend([LONG, LONG_UNALIGNED, 1 << (op.flags / flags::UNALIGNED).trailing_zeros()]);
    }
    for (flag, prefix) in [(flags::VOLATILE, LONG_VOLATILE), (flags::READ_ONLY, LONG_READONLY)] {
        if op.has(flag) {
            out.extend([LONG, prefix]);
        }
    }
    if op.constraint.0 != 0 {
        out.extend([LONG, LONG_CONSTRAINED].into_iter().chain(op.constraint.0.to_le_bytes()));
    }
    out.extend(row.opcode.to_be_bytes().into_iter().skip_while(|&byte| byte == 0));
    if row.names != Names::Nothing {
        out.extend(op.token.0.to_le_bytes());
    }
}

pub(crate) fn constant_size(value: Constant) -> usize {
    let mut out = Vec::new();
    constant(value, &mut out);
    out.len()
}

/// About how many bytes `op` takes, without its operands.
pub(crate) fn operation_size(op: Op) -> usize {
    let mut out = Vec::new();
    match op.code {
        Code::IsZero | Code::Through => return 3,
        code if code.comparison().is_some() => comparison(op, false, &mut out),
        _ => operation(op, &mut out),
    }
    out.len()
}
