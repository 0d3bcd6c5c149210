//! Comparisons of integers, and `select`.

use ungoto_ir::{Comparison, Value};
use ungoto_python::Operator;

use super::held::{Held, window};
use super::{Selector, Use};
use crate::low::Action;

fn operator(relation: Comparison) -> Operator {
    match relation {
        Comparison::Equal => Operator::Equal,
        Comparison::NotEqual => Operator::NotEqual,
        Comparison::Less { .. } => Operator::Less,
        Comparison::LessOrEqual { .. } => Operator::LessOrEqual,
        Comparison::Greater { .. } => Operator::Greater,
        Comparison::GreaterOrEqual { .. } => Operator::GreaterOrEqual,
    }
}

impl Selector<'_> {
    pub(super) fn comparison(&mut self, relation: Comparison, first: Use, last: Use) -> Held {
        let bits = first.range.bits();
        if let Some(constant) = self.constant_of(last, relation.is_signed() == Some(true)) {
            return Held::boolean(self.against_constant(relation, first, constant));
        }
        let mut left = self.get(first);
        let mut right = self.get(last);
        let hull = Held { low: left.low.min(right.low), high: left.high.max(right.high), ..left };
        if relation.is_signed().is_some() || !hull.is_distinct(bits) {
            let settled = if left.is_wrapped(bits) { left } else { right };
            let signed = relation
                .is_signed()
                .unwrap_or(settled.fits(bits, true) && (settled.low < 0 || self.is_held_signed(first.value)));
            (left, right) = (self.in_form(first, signed), self.in_form(last, signed));
        }
        Held::boolean(self.binary(left.raw, operator(relation), right.raw))
    }

    /// The residues that pass make one arc, which is one stretch of the held values, or all but one stretch.
    fn against_constant(&mut self, relation: Comparison, used: Use, constant: i128) -> Value {
        let bits = used.range.bits();
        let (held, shift) = self.distinct_base(used);
        let (least, greatest) = window(bits, relation.is_signed() == Some(true));
        let (low, high) = match relation {
            Comparison::Equal | Comparison::NotEqual => {
                return self.with_number(
                    held.raw,
                    operator(relation),
                    held.congruent(constant - shift, bits),
                );
            }
            Comparison::Less { .. } => (least, constant - 1),
            Comparison::LessOrEqual { .. } => (least, constant),
            Comparison::Greater { .. } => (constant + 1, greatest),
            Comparison::GreaterOrEqual { .. } => (constant, greatest),
        };
        let start = held.congruent(low - shift, bits);
        let end = start + high - low;
        let modulus = 1 << bits;
        if end < held.low + modulus {
            return self.is_between(held, start, end);
        }
        let fails = self.is_between(held, end + 1 - modulus, start - 1);
        self.pure(Action::Not, &[fails])
    }

    fn is_between(&mut self, held: Held, low: i128, high: i128) -> Value {
        if low <= held.low {
            self.with_number(held.raw, Operator::LessOrEqual, high)
        } else if high >= held.high {
            self.with_number(held.raw, Operator::GreaterOrEqual, low)
        } else {
            let args = [held.raw, self.number(low), self.number(high)];
            self.pure(Action::Within, &args)
        }
    }

    pub(super) fn select(&mut self, result: Value, args: &[Use]) -> Held {
        let signed = self.is_held_signed(result);
        let is_wanted_wrapped = self.forms.demand(result) > 0;
        let [then, otherwise] = [args[0], args[1]]
            .map(|arm| if is_wanted_wrapped { self.in_form(arm, signed) } else { self.get(arm) });
        let condition = self.truth(args[2]);
        Held::new(
            self.pure(Action::Select, &[then.raw, otherwise.raw, condition]),
            then.low.min(otherwise.low),
            then.high.max(otherwise.high),
        )
    }
}
