//! Integer arithmetic. Sums, products and bit operations only need the residues of their arguments.

use ungoto_ir::analysis::operation;
use ungoto_ir::{Arithmetic, Effects, Inst};
use ungoto_python::Operator;
use ungoto_wasm::ir::Code;

use super::held::{Held, window};
use super::{Selector, Use};
use crate::forms::Spread;
use crate::low::Action;
use crate::templates;

/// Which result of a division is wanted.
enum Division {
    Quotient,
    Remainder,
}

/// The bounds of what needs no more bits than either of two.
fn bit_hull(left: Held, right: Held) -> (i128, i128) {
    let reach = |held: Held| held.high.max(!held.low) as u128;
    let ones = u128::MAX.checked_shr((reach(left) | reach(right)).leading_zeros()).unwrap_or(0) as i128;
    (if left.low < 0 || right.low < 0 { !ones } else { 0 }, ones)
}

impl Selector<'_> {
    pub(super) fn integer(&mut self, inst: Inst, effects: Effects, args: &[Use]) -> Option<Held> {
        use Arithmetic::*;
        let code = self.source.op(inst).code;
        let signed = code.info().is_signed;
        let first = args[0];
        let last = args[args.len() - 1];
        let bits = first.range.bits();
        let Some(arithmetic) = code.info().arithmetic else {
            return self.bit_operation(code.narrow_form().unwrap_or(code), first, last);
        };

        Some(match arithmetic {
            Add | Sub => self.sum(first, last, arithmetic == Sub),
            Mul => {
                let left = self.factor(first);
                let right = self.factor(last);
                self.product(left, right)
            }
            And | Or | Xor => self.bitwise(arithmetic, first, last),
            ShiftLeft => self.shift_left(first, last),
            ShiftRightSigned if let Some(extended) = self.shift_pair(first, last) => extended,
            ShiftRightSigned | ShiftRightUnsigned => {
                let value = self.in_form(first, signed);
                let count = self.count(last);
                let raw = self.binary(value.raw, Operator::ShiftRight, count.raw);
                let low = (value.low >> count.low).min(value.low >> count.high);
                let high = (value.high >> count.low).max(value.high >> count.high);
                Held::new(raw, low, high)
            }
            DivUnsigned | DivSigned => self.division(Division::Quotient, signed, effects, first, last),
            RemUnsigned | RemSigned => self.division(Division::Remainder, signed, effects, first, last),
            Compare(relation) => self.comparison(relation, first, last),
            IsZero => {
                let truth = self.truth(first);
                Held::boolean(self.pure(Action::Not, &[truth]))
            }
            Resize if bits == 64 => self.get(first),
            Resize => self.in_form(first, false),
            SignExtend(from) if from == bits => self.in_form(first, true),
            SignExtend(from) => {
                let held = self.get(first);
                self.wrap(held, from, true, self.forms.spread(first.value))
            }
            _ => return None,
        })
    }

    fn shift_left(&mut self, value: Use, count: Use) -> Held {
        let value = self.factor(value);
        let count = self.count(count);
        let scale = Held { raw: count.raw, low: 1 << count.low, high: 1 << count.high };

        if count.low == count.high && count.low < 30 {
            // A product of small numbers has a fast path, and a shift has none.
            let scale = Held { raw: self.number(scale.low), ..scale };
            self.product(value, scale)
        } else {
            let raw = self.binary(value.raw, Operator::ShiftLeft, count.raw);
            Self::scaled(raw, value, scale)
        }
    }

    fn sum(&mut self, left: Use, right: Use, subtracts: bool) -> Held {
        let left = self.get(left);
        let right = self.get(right);
        let (low, high) = if subtracts { (-right.high, -right.low) } else { (right.low, right.high) };

        let raw = if self.out.func().constant(right.raw).is_some() {
            let operator = if low < 0 { Operator::Subtract } else { Operator::Add };
            self.with_number(left.raw, operator, low.abs())
        } else {
            let operator = if subtracts { Operator::Subtract } else { Operator::Add };
            self.binary(left.raw, operator, right.raw)
        };
        Held::new(raw, left.low + low, left.high + high)
    }

    /// An argument of a product, wrapped if it has grown so far that products would keep growing.
    fn factor(&mut self, used: Use) -> Held {
        let held = self.get(used);
        if held.size() >> (used.range.bits() + 24) == 0 {
            held
        } else {
            self.wrap(held, used.range.bits(), false, Spread::Mixed)
        }
    }

    fn product(&mut self, left: Held, right: Held) -> Held {
        Self::scaled(self.binary(left.raw, Operator::Multiply, right.raw), left, right)
    }

    fn scaled(raw: ungoto_ir::Value, value: Held, scale: Held) -> Held {
        let corners =
            [value.low, value.high].map(|one| [scale.low, scale.high].map(|other| one.saturating_mul(other)));
        let (low, high) = corners
            .as_flattened()
            .iter()
            .fold((i128::MAX, i128::MIN), |(low, high), &corner| (low.min(corner), high.max(corner)));
        Held::new(raw, low, high)
    }

    /// A shift's count, below the width.
    fn count(&mut self, used: Use) -> Held {
        let most = i128::from(used.range.bits()) - 1;
        if let Some(count) = self.constant_of(used, false).map(|count| count & most) {
            return Held::new(self.number(count), count, count);
        }
        let held = self.get(used);
        if held.low >= 0 && held.high <= most {
            return held;
        }
        Held::new(self.with_number(held.raw, Operator::BitAnd, most), 0, most)
    }

    /// `x << k >> k`, which extends a sign.
    fn shift_pair(&mut self, shifted: Use, count: Use) -> Option<Held> {
        let bits = shifted.range.bits();
        let amount =
            self.constant_of(count, false).filter(|&amount| self.is_tuned && amount < bits.into())?;
        let (Arithmetic::ShiftLeft, &[_, other]) = operation(self.set, self.source, shifted.value)? else {
            return None;
        };
        if other != count.value {
            return None;
        }

        let inner = self.arguments(self.source.defining_inst(shifted.value)?)[0];
        let held = self.get(inner);
        Some(self.wrap(held, bits - amount as u32, true, self.forms.spread(inner.value)))
    }

    fn bitwise(&mut self, arithmetic: Arithmetic, first: Use, last: Use) -> Held {
        let bits = first.range.bits();
        let left = self.get(first);
        // A negative mask is one digit. But a positive one also wraps, and keeps what is unsigned so.
        let wants_negative = if arithmetic == Arithmetic::And { left.is_wrapped(bits) } else { left.low < 0 };
        let right = match self.constant_in_form(last, false) {
            Some(mask) if !wants_negative => mask,
            _ => self.get(last),
        };

        let is_boolean = |held: Held| held.low >= 0 && held.high <= 1 && held.low != held.high;
        let (mut low, mut high) = bit_hull(left, right);
        let operator = match arithmetic {
            Arithmetic::And if is_boolean(left) && is_boolean(right) => Operator::And,
            Arithmetic::Or if is_boolean(left) && is_boolean(right) => Operator::Or,
            Arithmetic::And => {
                for bound in [left, right].into_iter().filter(|held| held.low >= 0) {
                    (low, high) = (0, high.min(bound.high));
                }
                Operator::BitAnd
            }
            _ if first.range.possible_ones() & last.range.possible_ones() == 0 => {
                return self.sum(first, last, false);
            }
            Arithmetic::Or => Operator::BitOr,
            _ => Operator::BitXor,
        };
        Held::new(self.binary(left.raw, operator, right.raw), low, high)
    }

    fn division(&mut self, wanted: Division, signed: bool, effects: Effects, first: Use, last: Use) -> Held {
        let left = self.in_form(first, signed);
        let right = self.in_form(last, signed);
        let (least, greatest) = window(first.range.bits(), signed);
        let args = [left.raw, right.raw];
        let is_natural = left.low >= 0 && right.low >= 0;
        let raw = match wanted {
            Division::Quotient if is_natural => {
                self.effectful(Action::Binary(Operator::FloorDivide), effects, &args)
            }
            Division::Remainder if is_natural => {
                self.effectful(Action::Binary(Operator::Modulo), effects, &args)
            }
            Division::Quotient if right.low >= 0 => {
                self.template(&templates::QUOTIENT_BY_POSITIVE, effects, &args)
            }
            Division::Remainder if right.low >= 0 => {
                self.template(&templates::REMAINDER_BY_POSITIVE, effects, &args)
            }
            Division::Quotient => {
                let args = [left.raw, right.raw, self.number(greatest)];
                self.template(&templates::QUOTIENT, effects, &args)
            }
            Division::Remainder => self.template(&templates::REMAINDER, effects, &args),
        };
        Held::new(raw, least, greatest)
    }

    /// `code` is the operation's 32-bit form.
    fn bit_operation(&mut self, code: Code, first: Use, last: Use) -> Option<Held> {
        let bits = i128::from(first.range.bits());
        let value = self.in_form(first, false);
        let width = self.number(bits);
        let raw = match code {
            Code::I32Clz => self.formula(&templates::LEADING_ZEROS, &[width, value.raw]),
            Code::I32Ctz => self.formula(&templates::TRAILING_ZEROS, &[value.raw, width]),
            Code::I32Popcnt => self.formula(&templates::COUNT_OF_ONES, &[value.raw]),
            Code::I32Rotl | Code::I32Rotr => {
                // A rotation is a window on the value written twice, which its other rotations can share.
                let count = self.count(last);
                let doubler = if bits == 32 && count.low > 0 {
                    self.runtime("_TWICE")
                } else {
                    self.number((1 << bits) + 1)
                };
                let twice = self.binary(value.raw, Operator::Multiply, doubler);
                let (shift, least) = match code {
                    Code::I32Rotr => (count.raw, count.low),
                    _ if count.low == count.high => (self.number(bits - count.low), bits - count.low),
                    _ => (self.binary(width, Operator::Subtract, count.raw), 1),
                };
                let raw = self.binary(twice, Operator::ShiftRight, shift);
                return Some(Held::new(raw, 0, 1 << (2 * bits - least).min(126)));
            }
            _ => return None,
        };
        Some(Held::new(raw, 0, bits))
    }
}
