//! The range of an arithmetic result, from those of its arguments.

use super::Range;
use super::range::smear;
use crate::{Arithmetic, Comparison, Function, InstructionSet, Value};

/// The arithmetic of which `value` is the result, and its arguments.
#[inline]
pub fn operation<'f, S: InstructionSet>(
    set: &S,
    func: &'f Function<S>,
    value: Value,
) -> Option<(Arithmetic, &'f [Value])> {
    let inst = func.defining_inst(value)?;
    Some((set.arithmetic(func.op(inst))?, func.args(inst)))
}

/// If `value` is another plus a constant: that value, and the constant modulo 2^64.
pub fn as_offset<S: InstructionSet>(set: &S, func: &Function<S>, value: Value) -> Option<(Value, u64)> {
    match operation(set, func, value)? {
        (Arithmetic::Add, &[base, amount]) => Some((base, func.integer(set, amount)?)),
        (Arithmetic::Sub, &[base, amount]) => Some((base, func.integer(set, amount)?.wrapping_neg())),
        _ => None,
    }
}

impl Range {
    /// The range of a result of `bits` bits.
    #[doc(hidden)]
    pub fn apply(arithmetic: Arithmetic, bits: u32, args: &[Range]) -> Range {
        let truth = |known: Option<bool>| {
            known.map_or(Range::between(bits, 0, 1), |holds| Range::constant(bits, holds.into()))
        };
        match (arithmetic, args) {
            (Arithmetic::Compare(relation), &[left, right]) => truth(left.compare(relation, right)),
            (Arithmetic::IsZero, &[arg]) => {
                truth(arg.compare(Comparison::Equal, Range::constant(arg.bits(), 0)))
            }
            (Arithmetic::Resize, &[arg]) => {
                let (low, high) = if bits > arg.bits() { arg.bounds(false) } else { arg.unwrapped() };
                Range::between(bits, low, high).with_ones(arg.possible_ones())
            }
            (Arithmetic::SignExtend(from), &[arg]) => {
                let (low, high) = arg.unwrapped();
                let (low, high) = Range::between(from, low, high).bounds(true);
                Range::between(bits, low, high).with_ones(aligned(arg.trailing_zeros()))
            }
            (Arithmetic::Select, &[left, right, _]) => left.join(right),
            (_, &[left, right]) if left.bits() == bits => {
                binary(arithmetic, left, right).unwrap_or(Range::full(bits))
            }
            _ => Range::full(bits),
        }
    }
}

fn aligned(zeros: u32) -> u64 {
    u64::MAX.checked_shl(zeros).unwrap_or(0)
}

fn product(left: Range, right: Range) -> Option<Range> {
    let bits = left.bits();
    let (low, high) = left.unwrapped();
    let (other_low, other_high) = right.unwrapped();

    let corners = [(low, other_low), (low, other_high), (high, other_low), (high, other_high)];
    let products = corners.map(|(one, other)| one.saturating_mul(other));
    let least = *products.iter().min()?;
    let most = *products.iter().max()?;

    let is_exact = least > i128::MIN && most < i128::MAX;
    let range = if is_exact { Range::between(bits, least, most) } else { Range::full(bits) };
    Some(range.with_ones(aligned(left.trailing_zeros() + right.trailing_zeros())))
}

fn binary(arithmetic: Arithmetic, left: Range, right: Range) -> Option<Range> {
    let bits = left.bits();
    let between = |low, high| Range::between(bits, low, high);
    let (low, high) = left.unwrapped();
    let (other_low, other_high) = right.unwrapped();
    // The same ranges, read as unsigned.
    let (least, most) = left.bounds(false);
    let (other_least, other_most) = right.bounds(false);
    let shared_zeros = aligned(left.trailing_zeros().min(right.trailing_zeros()));
    let is_count = other_most < bits.into();

    Some(match arithmetic {
        Arithmetic::Add => between(low + other_low, high + other_high).with_ones(shared_zeros),
        Arithmetic::Sub => between(low - other_high, high - other_low).with_ones(shared_zeros),
        Arithmetic::Mul => product(left, right)?,
        Arithmetic::ShiftLeft if is_count => match right.as_constant() {
            Some(count) => between(low << count, high << count).with_ones(left.possible_ones() << count),
            None => {
                between(least << other_least, most << other_most).with_ones(aligned(left.trailing_zeros()))
            }
        },
        Arithmetic::ShiftRightUnsigned if is_count => {
            let ones = right.as_constant().map_or(u64::MAX, |count| left.possible_ones() >> count);
            between(least >> other_most, most >> other_least).with_ones(ones)
        }
        Arithmetic::ShiftRightSigned if is_count => {
            let (low, high) = left.bounds(true);
            between(
                (low >> other_least).min(low >> other_most),
                (high >> other_least).max(high >> other_most),
            )
        }
        Arithmetic::And => {
            // Clearing low bits keeps a signed interval, which the unsigned reading would lose.
            let slack =
                right.as_constant().map(|mask| !mask & left.mask()).filter(|&slack| slack == smear(slack));
            let range = match slack.map(i128::from) {
                Some(slack) => between(low & !slack, high & !slack),
                None => between(0, most.min(other_most)),
            };
            range.with_ones(left.possible_ones() & right.possible_ones())
        }
        Arithmetic::Or | Arithmetic::Xor => {
            let ones = left.possible_ones() | right.possible_ones();
            if left.possible_ones() & right.possible_ones() == 0 {
                between(low + other_low, high + other_high).with_ones(ones)
            } else if arithmetic == Arithmetic::Or {
                between(least.max(other_least), (most + other_most).min(left.mask().into())).with_ones(ones)
            } else if right.as_constant() == Some(left.mask()) {
                between(!high, !low)
            } else {
                Range::full(bits).with_ones(ones)
            }
        }
        Arithmetic::DivUnsigned => between(least / other_most.max(1), most / other_least.max(1)),
        Arithmetic::RemUnsigned => between(0, most.min(other_most - 1).max(0)),
        Arithmetic::DivSigned | Arithmetic::RemSigned => {
            let (low, high) = left.bounds(true);
            let (other_low, other_high) = right.bounds(true);
            if arithmetic == Arithmetic::RemSigned {
                let reach = (other_low.abs().max(other_high.abs()) - 1).max(0);
                between(low.clamp(-reach, 0), high.clamp(0, reach))
            } else if other_low >= 0 {
                between(low.min(0) / other_low.max(1), high.max(0) / other_low.max(1))
            } else {
                return None;
            }
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const BITS: u32 = 4;

    fn all_ranges() -> Vec<Range> {
        let arcs =
            (0..16).flat_map(|low| [0, 1, 2, 5, 8, 14, 15].map(|span| Range::between(BITS, low, low + span)));
        arcs.flat_map(|arc| [arc, arc.with_ones(0b1100), arc.with_ones(0b0101)]).collect()
    }

    fn members(range: Range) -> impl Iterator<Item = u64> {
        (0..16).filter(move |&value| range.contains(value))
    }

    fn evaluate(arithmetic: Arithmetic, left: u64, right: u64) -> Option<u64> {
        let signed = |value: u64| (value as i64) << 60 >> 60;
        let result = match arithmetic {
            Arithmetic::Add => left + right,
            Arithmetic::Sub => left.wrapping_sub(right),
            Arithmetic::Mul => left * right,
            Arithmetic::DivUnsigned => left.checked_div(right)?,
            Arithmetic::RemUnsigned => left.checked_rem(right)?,
            Arithmetic::DivSigned => signed(left).checked_div(signed(right))? as u64,
            Arithmetic::RemSigned => signed(left).checked_rem(signed(right))? as u64,
            Arithmetic::And => left & right,
            Arithmetic::Or => left | right,
            Arithmetic::Xor => left ^ right,
            Arithmetic::ShiftLeft => left << (right % 4),
            Arithmetic::ShiftRightUnsigned => left >> (right % 4),
            Arithmetic::ShiftRightSigned => (signed(left) >> (right % 4)) as u64,
            Arithmetic::Compare(Comparison::NotEqual) => (left != right).into(),
            Arithmetic::Compare(Comparison::Less { signed: true }) => (signed(left) < signed(right)).into(),
            Arithmetic::Compare(Comparison::Greater { signed: false }) => (left > right).into(),
            _ => unreachable!(),
        };
        Some(result & 15)
    }

    #[test]
    fn every_result_is_in_its_range() {
        use Arithmetic::*;
        let comparisons =
            [Comparison::NotEqual, Comparison::Less { signed: true }, Comparison::Greater { signed: false }];
        let plain = [Add, Sub, Mul, DivUnsigned, RemUnsigned, DivSigned, RemSigned, And, Or, Xor];
        let shifts = [ShiftLeft, ShiftRightUnsigned, ShiftRightSigned];
        let ranges = all_ranges();
        for arithmetic in plain.into_iter().chain(shifts).chain(comparisons.map(Compare)) {
            for (&left, &right) in
                ranges.iter().flat_map(|left| ranges.iter().map(move |right| (left, right)))
            {
                let range = Range::apply(arithmetic, BITS, &[left, right]);
                for (one, other) in
                    members(left).flat_map(|one| members(right).map(move |other| (one, other)))
                {
                    let result = evaluate(arithmetic, one, other);
                    assert!(
                        result.is_none_or(|result| range.contains(result)),
                        "{arithmetic:?} {left:?} {right:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn joins_meets_and_resizes_lose_no_member() {
        let ranges = all_ranges();
        for &left in &ranges {
            for value in members(left) {
                assert!(Range::apply(Arithmetic::Resize, 8, &[left]).contains(value));
                assert!(Range::apply(Arithmetic::Resize, 2, &[left]).contains(value & 3));
                let extended = ((value as i64) << 61 >> 61) as u64 & 255;
                assert!(Range::apply(Arithmetic::SignExtend(3), 8, &[left]).contains(extended));
                assert!(left.shifted_by(6).contains((value + 6) & 15));
                for &right in &ranges {
                    assert!(left.join(right).contains(value) && right.join(left).contains(value));
                    assert!(
                        !right.contains(value) || left.meet(right).is_some_and(|both| both.contains(value))
                    );
                }
            }
        }
    }
}
