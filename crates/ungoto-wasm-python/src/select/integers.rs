//! Integer arithmetic. Sums, products and bit operations only need the residues of their arguments.

use ungoto_ir::analysis::operation;
use ungoto_ir::{Arithmetic, Effects, Inst};
use ungoto_python::Operator;
use ungoto_wasm::ir::Code;

use super::held::{Held, window};
use super::{Selector, Use};
use crate::low::Action;
use crate::templates;

/// The bounds of what needs no more bits than either of two.
fn bit_hull(left: Held, right: Held) -> (i128, i128) {
    let reach = |held: Held| held.high.max(!held.low) as u128;
    let ones = u128::MAX.checked_shr((reach(left) | reach(right)).leading_zeros()).unwrap_or(0) as i128;
    (if left.low < 0 || right.low < 0 { !ones } else { 0 }, ones)
}

impl Selector<'_> {
    pub(super) fn integer(&mut self, inst: Inst, effects: Effects, args: &[Use]) -> Option<Held> {
        use Arithmetic::*;
        let (code, first, last) = (self.source.op(inst).code, args[0], args[args.len() - 1]);
        let (bits, signed) = (first.range.bits(), code.info().is_signed);
        let Some(arithmetic) = code.info().arithmetic else {
            return self.bit_operation(code.narrow_form().unwrap_or(code), first, last);
        };
        Some(match arithmetic {
            Add | Sub => self.sum(first, last, arithmetic == Sub),
            Mul => {
                let (left, right) = (self.factor(first), self.factor(last));
                self.product(left, right)
            }
            And | Or | Xor => self.bitwise(arithmetic, first, last),
            ShiftLeft => {
                let value = self.factor(first);
                let count = self.count(last);
                let scale = Held { raw: count.raw, low: 1 << count.low, high: 1 << count.high };
                match count.low == count.high && count.low < 30 {
                    // A product of small numbers has a fast path, and a shift has none.
                    true => {
                        let scale = Held { raw: self.number(scale.low), ..scale };
                        self.product(value, scale)
                    }
                    false => {
                        Self::scaled(self.binary(value.raw, Operator::ShiftLeft, count.raw), value, scale)
                    }
                }
            }
            ShiftRightSigned if let Some(extended) = self.shift_pair(first, last) => extended,
            ShiftRightSigned | ShiftRightUnsigned => {
                let value = self.in_form(first, signed);
                let count = self.count(last);
                let raw = self.binary(value.raw, Operator::ShiftRight, count.raw);
                let shifted = |bound: i128| [bound >> count.low, bound >> count.high];
                Held::new(raw, shifted(value.low).into_iter().min()?, shifted(value.high).into_iter().max()?)
            }
            DivUnsigned | DivSigned | RemUnsigned | RemSigned => {
                self.division(matches!(arithmetic, DivUnsigned | DivSigned), signed, effects, first, last)
            }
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
                self.wrap(held, from, true, self.forms.is_mixed(first.value))
            }
            _ => return None,
        })
    }

    fn sum(&mut self, left: Use, right: Use, subtracts: bool) -> Held {
        let (left, right) = (self.get(left), self.get(right));
        let (low, high) = if subtracts { (-right.high, -right.low) } else { (right.low, right.high) };
        let raw = match self.out.func().constant(right.raw) {
            Some(_) => self.with_number(
                left.raw,
                if low < 0 { Operator::Subtract } else { Operator::Add },
                low.abs(),
            ),
            None => {
                self.binary(left.raw, if subtracts { Operator::Subtract } else { Operator::Add }, right.raw)
            }
        };
        Held::new(raw, left.low + low, left.high + high)
    }

    /// An argument of a product, wrapped if it has grown so far that products would keep growing.
    fn factor(&mut self, used: Use) -> Held {
        let held = self.get(used);
        if held.size() >> (used.range.bits() + 24) == 0 {
            held
        } else {
            self.wrap(held, used.range.bits(), false, true)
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
        let inner =
            self.arguments(self.source.defining_inst(shifted.value).filter(|_| other == count.value)?)[0];
        let held = self.get(inner);
        Some(self.wrap(held, bits - amount as u32, true, self.forms.is_mixed(inner.value)))
    }

    fn bitwise(&mut self, arithmetic: Arithmetic, first: Use, last: Use) -> Held {
        let (bits, left) = (first.range.bits(), self.get(first));
        // A negative mask is one digit. But a positive one also wraps, and keeps what is unsigned so.
        let wants_negative = if arithmetic == Arithmetic::And { left.is_wrapped(bits) } else { left.low < 0 };
        let right =
            self.constant_in_form(last, false).filter(|_| !wants_negative).unwrap_or_else(|| self.get(last));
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

    fn division(&mut self, is_quotient: bool, signed: bool, effects: Effects, first: Use, last: Use) -> Held {
        let (left, right) = (self.in_form(first, signed), self.in_form(last, signed));
        let (least, greatest) = window(first.range.bits(), signed);
        let args = [left.raw, right.raw];
        let raw = match is_quotient {
            _ if left.low >= 0 && right.low >= 0 => self.effectful(
                Action::Binary(if is_quotient { Operator::FloorDivide } else { Operator::Modulo }),
                effects,
                &args,
            ),
            true if right.low >= 0 => self.template(&templates::QUOTIENT_BY_POSITIVE, effects, &args),
            false if right.low >= 0 => self.template(&templates::REMAINDER_BY_POSITIVE, effects, &args),
            true => {
                let args = [left.raw, right.raw, self.number(greatest)];
                self.template(&templates::QUOTIENT, effects, &args)
            }
            false => self.template(&templates::REMAINDER, effects, &args),
        };
        Held::new(raw, least, greatest)
    }

    /// `code` is the operation's 32-bit form.
    fn bit_operation(&mut self, code: Code, first: Use, last: Use) -> Option<Held> {
        let (bits, value) = (i128::from(first.range.bits()), self.in_form(first, false));
        let width = self.number(bits);
        let raw = match code {
            Code::I32Clz => self.formula(&templates::LEADING_ZEROS, &[width, value.raw]),
            Code::I32Ctz => self.formula(&templates::TRAILING_ZEROS, &[value.raw, width]),
            Code::I32Popcnt => self.formula(&templates::COUNT_OF_ONES, &[value.raw]),
            Code::I32Rotl | Code::I32Rotr => {
                // A rotation is a window on the value written twice, which its other rotations can share.
                let twice = self.with_number(value.raw, Operator::Multiply, (1 << bits) + 1);
                let count = self.count(last);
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
