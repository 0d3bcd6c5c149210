//! Operations on all the lanes of a whole vector at once, written out so that their parts can be shared and hoisted.
//!
//! With the top bit of each lane masked off, no carry or borrow leaves the lane.

use ungoto_ir::{Effects, Inst, Value};
use ungoto_python::Operator::{self, *};
use ungoto_wasm::ir::Code;

use super::{Selector, Use};
use crate::templates;

/// Brings the top bits of eight bytes together in the eighth.
const SIGN_GATHERER: i128 = 0x0002_0408_1020_4081;

/// A vector in which only the top bit of each lane means anything.
#[derive(Clone, Copy)]
pub(super) struct Tops {
    raw: Value,
    lane_bits: u32,
}

fn in_each_lane(lane_bits: u32, value: u128) -> u128 {
    u128::MAX / ones(lane_bits) * value
}

fn ones(count: u32) -> u128 {
    (1 << count) - 1
}

fn top_bits(lane_bits: u32) -> u128 {
    in_each_lane(lane_bits, 1 << (lane_bits - 1))
}

impl Selector<'_> {
    /// `None` if the operation is left to the runtime.
    pub(super) fn on_whole(&mut self, inst: Inst, args: &[Use]) -> Option<Value> {
        let op = self.source.op(inst);
        let (shape, name) = op.code.info().name.split_once('.')?;
        if shape == "v128" {
            self.pass_tops_on(inst, args);
            return None;
        }
        let bits: u32 = shape.strip_prefix('i')?.split_once('x')?.0.parse().ok()?;
        let raws: Vec<Value> = args.iter().map(|&arg| self.plain(arg)).collect();

        Some(match name {
            "splat" => {
                let lane = if bits < 32 { self.with_bits(raws[0], BitAnd, ones(bits)) } else { raws[0] };
                self.with_bits(lane, Multiply, in_each_lane(bits, 1))
            }
            "extract_lane" | "extract_lane_u" => self.lane_of(args[0], bits, op.lane().into()),
            "replace_lane" => self.with_lane(args[0], raws[1], bits, op.lane().into()),
            "add" => self.sum_of_lanes(raws[0], raws[1], bits),
            "sub" => self.difference_of_lanes(raws[0], raws[1], bits),
            "shl" | "shr_u" => {
                let count = self.constant_of(args[1], false)? as u32 % bits;
                let (operator, kept) = match name {
                    "shl" => (ShiftLeft, ones(bits - count) << count),
                    _ => (ShiftRight, ones(bits - count)),
                };
                let shifted = self.with_number(raws[0], operator, count.into());
                self.with_bits(shifted, BitAnd, in_each_lane(bits, kept))
            }
            "eq" | "ne" => {
                let differences = self.binary(raws[0], BitXor, raws[1]);
                let mut raw = self.nonzero_lanes(differences, bits);
                if name == "eq" {
                    raw = self.with_bits(raw, BitXor, top_bits(bits));
                }
                self.tops.insert(self.source.result(inst), Tops { raw, lane_bits: bits });
                let tops = self.with_bits(raw, BitAnd, top_bits(bits));
                let lows = self.with_number(tops, ShiftRight, (bits - 1).into());
                self.with_bits(lows, Multiply, ones(bits))
            }
            "all_true" => {
                let nonzero = self.nonzero_lanes(raws[0], bits);
                let tops = self.with_bits(nonzero, BitAnd, top_bits(bits));
                self.with_bits(tops, Equal, top_bits(bits))
            }
            "bitmask" if bits == 8 => {
                let tops = self.tops.get(&args[0].value).filter(|tops| tops.lane_bits == bits);
                let tops = self.with_bits(tops.map_or(raws[0], |tops| tops.raw), BitAnd, top_bits(bits));
                let gatherer = self.number(SIGN_GATHERER);
                self.formula(&templates::GATHERED_SIGNS, &[tops, gatherer])
            }
            _ => return None,
        })
    }

    /// Whether any bit of the vector is set.
    pub(super) fn any_bit(&mut self, vector: Use) -> Value {
        let bits = match self.tops.get(&vector.value) {
            Some(&Tops { raw, lane_bits }) => self.with_bits(raw, BitAnd, top_bits(lane_bits)),
            None => self.plain(vector),
        };
        self.with_number(bits, NotEqual, 0)
    }

    fn with_bits(&mut self, left: Value, operator: Operator, bits: u128) -> Value {
        let right = self.name(format!("{bits:#X}"));
        self.binary(left, operator, right)
    }

    /// Comparisons that are joined and then only tested never need their masks.
    fn pass_tops_on(&mut self, inst: Inst, args: &[Use]) {
        let operator = match self.source.op(inst).code {
            Code::V128And => BitAnd,
            Code::V128Or => BitOr,
            Code::V128Xor => BitXor,
            _ => return,
        };
        if let [Some(left), Some(right)] = [0, 1].map(|index| self.tops.get(&args[index].value).copied())
            && left.lane_bits == right.lane_bits
        {
            let raw = self.binary(left.raw, operator, right.raw);
            self.tops.insert(self.source.result(inst), Tops { raw, ..left });
        }
    }

    fn lane_of(&mut self, vector: Use, bits: u32, lane: u32) -> Value {
        /// With so many uses, the bytes are made once and indexed.
        const MANY: u32 = 4;
        let mut raw = self.plain(vector);
        if bits == 8 && self.uses.of(vector.value) >= MANY {
            let args = [self.template(&templates::BYTES, Effects::NONE, &[raw]), self.number(lane.into())];
            return self.template(&templates::ITEM, Effects::NONE, &args);
        }

        if lane > 0 {
            raw = self.with_number(raw, ShiftRight, (lane * bits).into());
        }
        if (lane + 1) * bits < u128::BITS {
            raw = self.with_bits(raw, BitAnd, ones(bits));
        }
        raw
    }

    fn with_lane(&mut self, vector: Use, mut new: Value, bits: u32, lane: u32) -> Value {
        if bits < 32 {
            new = self.with_bits(new, BitAnd, ones(bits));
        }
        let maker = self.source.defining_inst(vector.value);
        let others = match maker.filter(|&maker| self.source.op(maker).code == Code::I64x2Splat) {
            // This is how two halves are joined.
            Some(splat) if (bits, lane) == (64, 1) => self.plain(self.arguments(splat)[0]),
            _ => {
                let raw = self.plain(vector);
                self.with_bits(raw, BitAnd, !(ones(bits) << (lane * bits)))
            }
        };
        let shifted = self.with_number(new, ShiftLeft, (lane * bits).into());
        self.binary(others, BitOr, shifted)
    }

    fn sum_of_lanes(&mut self, left: Value, right: Value, bits: u32) -> Value {
        let [low_left, low_right] = [left, right].map(|raw| self.with_bits(raw, BitAnd, !top_bits(bits)));
        let sum = self.binary(low_left, Add, low_right);
        let differences = self.binary(left, BitXor, right);
        let tops = self.with_bits(differences, BitAnd, top_bits(bits));
        self.binary(sum, BitXor, tops)
    }

    fn difference_of_lanes(&mut self, left: Value, right: Value, bits: u32) -> Value {
        let high_left = self.with_bits(left, BitOr, top_bits(bits));
        let low_right = self.with_bits(right, BitAnd, !top_bits(bits));
        let difference = self.binary(high_left, Subtract, low_right);
        let inverse = self.with_bits(right, BitXor, top_bits(bits));
        let agreements = self.binary(left, BitXor, inverse);
        let tops = self.with_bits(agreements, BitAnd, top_bits(bits));
        self.binary(difference, BitXor, tops)
    }

    /// A vector whose lanes have their top bits set where those of `vector` are not zero.
    fn nonzero_lanes(&mut self, vector: Value, bits: u32) -> Value {
        let low = self.with_bits(vector, BitAnd, !top_bits(bits));
        let carried = self.with_bits(low, Add, !top_bits(bits));
        self.binary(carried, BitOr, vector)
    }
}
