//! The vector operations, told apart by their names. A relaxed one gives its deterministic result.

use super::fold::Bits;
use super::scalar;
use crate::ir::Code::{self, *};
use crate::ir::Op;

/// A vector seen as lanes of some width.
#[derive(Clone, Copy)]
struct Lanes {
    bits: Bits,
    width: u32,
    is_signed: bool,
}

impl Lanes {
    fn raw(self, lane: u32) -> u64 {
        (self.bits >> (lane * self.width) & mask(self.width)) as u64
    }

    fn get(self, lane: u32) -> i128 {
        let raw = i128::from(self.raw(lane));
        if self.is_signed { raw << (128 - self.width) >> (128 - self.width) } else { raw }
    }
}

fn mask(width: u32) -> Bits {
    Bits::MAX >> (128 - width)
}

fn assemble(width: u32, lane: impl Fn(u32) -> i128) -> Bits {
    (0..128 / width).fold(0, |bits, index| bits | (lane(index) as Bits & mask(width)) << (index * width))
}

/// The width of the lanes of a shape like `i16x8`.
fn lane_width(shape: &str) -> u32 {
    shape[1..].split('x').next().and_then(|bits| bits.parse().ok()).unwrap_or(128)
}

/// The name's shape, and its first word after the dot.
fn parts(code: Code) -> (&'static str, &'static str) {
    let (shape, rest) = code.info().name.split_once('.').expect("a vector operation has a shape");
    (shape, rest.trim_start_matches("relaxed_").split('_').next().unwrap_or(rest))
}

/// Whether `result` has a NaN whose bits are an engine's to choose.
pub(crate) fn has_open_nan(op: Op, result: Bits) -> bool {
    let (shape, stem) = parts(op.code);
    let moves_bits =
        matches!(stem, "splat" | "replace" | "abs" | "neg" | "eq" | "ne" | "lt" | "le" | "gt" | "ge");
    let lanes = Lanes { bits: result, width: lane_width(shape), is_signed: false };
    match shape {
        "f32x4" if !moves_bits => (0..4).any(|lane| f32::from_bits(lanes.raw(lane) as u32).is_nan()),
        "f64x2" if !moves_bits => (0..2).any(|lane| f64::from_bits(lanes.raw(lane)).is_nan()),
        _ => false,
    }
}

/// The low half of `bits`, with each lane twice as wide.
pub(crate) fn widen(bits: Bits, width: u32, is_signed: bool) -> Bits {
    assemble(2 * width, |lane| Lanes { bits, width, is_signed }.get(lane))
}

pub(crate) fn splat(bits: Bits, width: u32) -> Bits {
    assemble(width, |_| bits as i128)
}

pub(crate) fn replace_lane(vector: Bits, width: u32, lane: u8, bits: Bits) -> Bits {
    let shift = u32::from(lane) * width;
    vector & !(mask(width) << shift) | (bits & mask(width)) << shift
}

pub(crate) fn apply(op: Op, args: &[Bits]) -> Bits {
    let (shape, stem) = parts(op.code);
    let (name, width) = (&*op.code.info().name, lane_width(shape));
    let (first, second) = (args[0], args.get(1).copied().unwrap_or(args[0]));
    let is_signed = !name.ends_with("_u");
    let (lanes, count) = (Lanes { bits: first, width, is_signed }, 128 / width);
    match stem {
        "not" => !first,
        "and" => first & second,
        "andnot" => first & !second,
        "or" => first | second,
        "xor" => first ^ second,
        "bitselect" | "laneselect" => first & args[2] | second & !args[2],
        "any" => (first != 0).into(),
        "all" => (0..count).all(|lane| lanes.raw(lane) != 0).into(),
        "bitmask" => (0..count).map(|lane| Bits::from(lanes.get(lane) < 0) << lane).sum(),
        "splat" => splat(first, width),
        "extract" => lanes.get(op.lane().into()) as Bits & mask(width.max(32)),
        "replace" => replace_lane(first, width, op.lane(), second),
        "shuffle" => {
            let bytes = [first, second].map(Bits::to_le_bytes);
            Bits::from_le_bytes(op.lanes().map(|lane| bytes.as_flattened()[usize::from(lane)]))
        }
        "swizzle" => Bits::from_le_bytes(
            second.to_le_bytes().map(|lane| first.to_le_bytes().get(usize::from(lane)).copied().unwrap_or(0)),
        ),
        _ if let Some((code, source)) = conversion(op.code) => {
            let source = Lanes { width: source, ..lanes };
            assemble(width, |lane| {
                if lane < 128 / source.width { on_scalars(code, source.raw(lane), 0).into() } else { 0 }
            })
        }
        _ if shape.starts_with('f') => assemble(width, |lane| {
            let get = |index: usize| Lanes { bits: args[index.min(args.len() - 1)], ..lanes }.raw(lane);
            on_floats(stem, width, get(0), get(1), get(2)).into()
        }),
        _ => on_integers(name, stem, lanes, second, args.get(2).copied()),
    }
}

/// The scalar operation that converts each lane, and the width of its argument.
fn conversion(code: Code) -> Option<(Code, u32)> {
    Some(match code {
        I32x4TruncSatF32x4S | I32x4RelaxedTruncF32x4S => (I32TruncSatF32S, 32),
        I32x4TruncSatF32x4U | I32x4RelaxedTruncF32x4U => (I32TruncSatF32U, 32),
        I32x4TruncSatF64x2SZero | I32x4RelaxedTruncF64x2SZero => (I32TruncSatF64S, 64),
        I32x4TruncSatF64x2UZero | I32x4RelaxedTruncF64x2UZero => (I32TruncSatF64U, 64),
        F32x4ConvertI32x4S => (F32ConvertI32S, 32),
        F32x4ConvertI32x4U => (F32ConvertI32U, 32),
        F64x2ConvertLowI32x4S => (F64ConvertI32S, 32),
        F64x2ConvertLowI32x4U => (F64ConvertI32U, 32),
        F32x4DemoteF64x2Zero => (F32DemoteF64, 64),
        F64x2PromoteLowF32x4 => (F64PromoteF32, 32),
        _ => return None,
    })
}

fn on_scalars(code: Code, left: u64, right: u64) -> u64 {
    scalar::apply(code, left, right).and_then(Result::ok).expect("an operation on lanes doesn't trap")
}

fn on_floats(stem: &str, width: u32, left: u64, right: u64, third: u64) -> u64 {
    let run =
        |single, double, left, right| on_scalars(if width == 32 { single } else { double }, left, right);
    let (single, double) = match stem {
        "pmin" => return if run(F32Lt, F64Lt, right, left) == 1 { right } else { left },
        "pmax" => return if run(F32Lt, F64Lt, left, right) == 1 { right } else { left },
        "madd" => return run(F32Add, F64Add, run(F32Mul, F64Mul, left, right), third),
        "nmadd" => return run(F32Sub, F64Sub, third, run(F32Mul, F64Mul, left, right)),
        "eq" => return run(F32Eq, F64Eq, left, right).wrapping_neg(),
        "ne" => return run(F32Ne, F64Ne, left, right).wrapping_neg(),
        "lt" => return run(F32Lt, F64Lt, left, right).wrapping_neg(),
        "le" => return run(F32Le, F64Le, left, right).wrapping_neg(),
        "gt" => return run(F32Gt, F64Gt, left, right).wrapping_neg(),
        "ge" => return run(F32Ge, F64Ge, left, right).wrapping_neg(),
        "add" => (F32Add, F64Add),
        "sub" => (F32Sub, F64Sub),
        "mul" => (F32Mul, F64Mul),
        "div" => (F32Div, F64Div),
        "min" => (F32Min, F64Min),
        "max" => (F32Max, F64Max),
        "abs" => (F32Abs, F64Abs),
        "neg" => (F32Neg, F64Neg),
        "sqrt" => (F32Sqrt, F64Sqrt),
        "ceil" => (F32Ceil, F64Ceil),
        "floor" => (F32Floor, F64Floor),
        "trunc" => (F32Trunc, F64Trunc),
        "nearest" => (F32Nearest, F64Nearest),
        _ => unreachable!("`{stem}` is no operation on floats"),
    };
    run(single, double, left, right)
}

fn on_integers(name: &str, stem: &str, first: Lanes, second: Bits, third: Option<Bits>) -> Bits {
    let Lanes { width, is_signed, .. } = first;
    let (count, second) = (128 / width, Lanes { bits: second, ..first });
    let saturate = |number: i128| match is_signed {
        true => number.clamp(-(1 << (width - 1)), (1 << (width - 1)) - 1),
        false => number.clamp(0, (1 << width) - 1),
    };
    let (saturates, half) = (name.contains("_sat"), if name.contains("high") { count } else { 0 });
    let narrow = |lanes: Lanes, parts: u32, lane| Lanes { width: width / parts, ..lanes }.get(lane);
    let product = |parts, lane| narrow(first, parts, lane) * narrow(second, parts, lane);
    let pair = |parts, lane| product(parts, 2 * lane) + product(parts, 2 * lane + 1);
    let short_pair = |parts, lane| pair(parts, lane).clamp(i16::MIN.into(), i16::MAX.into());
    let shift = second.bits as u32 % width;
    assemble(width, |lane| {
        let (left, right) = (first.get(lane), second.get(lane));
        match stem {
            "add" if saturates => saturate(left + right),
            "sub" if saturates => saturate(left - right),
            "add" => left + right,
            "sub" => left - right,
            "mul" => left * right,
            "neg" => -left,
            "abs" => left.abs(),
            "min" => left.min(right),
            "max" => left.max(right),
            "avgr" => (left + right + 1) / 2,
            "popcnt" => first.raw(lane).count_ones().into(),
            "shl" => left << shift,
            "shr" => left >> shift,
            "eq" => -i128::from(left == right),
            "ne" => -i128::from(left != right),
            "lt" => -i128::from(left < right),
            "le" => -i128::from(left <= right),
            "gt" => -i128::from(left > right),
            "ge" => -i128::from(left >= right),
            "q15mulr" => saturate((left * right + 0x4000) >> 15),
            "extend" => narrow(first, 2, half + lane),
            "extmul" => product(2, half + lane),
            "extadd" => narrow(first, 2, 2 * lane) + narrow(first, 2, 2 * lane + 1),
            "dot" => match third {
                Some(bits) => {
                    short_pair(4, 2 * lane) + short_pair(4, 2 * lane + 1) + Lanes { bits, ..first }.get(lane)
                }
                None if width == 16 => short_pair(2, lane),
                None => pair(2, lane),
            },
            "narrow" => {
                let bits = if lane < count / 2 { first.bits } else { second.bits };
                saturate(Lanes { bits, width: 2 * width, is_signed: true }.get(lane % (count / 2)))
            }
            _ => unreachable!("`{name}` is no operation on integers"),
        }
    })
}
