//! What is known of one fixed-width integer: an interval that may wrap, and bits that are zero.

use crate::Comparison;

/// A set of integers of one width.
///
/// The interval is an arc on the circle of residues, so one form serves the signed and the unsigned reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    start: u64,
    /// How many members follow `start`.
    span: u64,
    /// The bits that may be one.
    ones: u64,
    bits: u32,
}

/// All ones up to the highest one of `value`.
pub(super) fn smear(value: u64) -> u64 {
    u64::MAX.checked_shr(value.leading_zeros()).unwrap_or(0)
}

impl Range {
    /// Every integer of `bits` bits.
    pub fn full(bits: u32) -> Self {
        let mask = u64::MAX >> (64 - bits);
        Range { start: 0, span: mask, ones: mask, bits }
    }

    /// One integer.
    pub fn constant(bits: u32, value: u64) -> Self {
        let value = value & u64::MAX >> (64 - bits);
        Range { start: value, span: 0, ones: value, bits }
    }

    /// The residues of the integers from `low` to `high`, which is not less.
    pub fn between(bits: u32, low: i128, high: i128) -> Self {
        let full = Self::full(bits);
        match high.checked_sub(low) {
            Some(0) => Self::constant(bits, low as u64),
            Some(span) if span < i128::from(full.span) => {
                let range = Range { start: low as u64 & full.span, span: span as u64, ..full };
                Range { ones: smear(range.bounds(false).1 as u64), ..range }
            }
            _ => full,
        }
    }

    /// The width.
    pub fn bits(self) -> u32 {
        self.bits
    }

    /// All ones, at this width.
    #[doc(hidden)]
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// The bits that may be one.
    pub fn possible_ones(self) -> u64 {
        self.ones
    }

    /// How many low bits are known to be zero.
    #[doc(hidden)]
    pub fn trailing_zeros(self) -> u32 {
        self.ones.trailing_zeros().min(self.bits)
    }

    /// The only member, if there is just one.
    pub fn as_constant(self) -> Option<u64> {
        (self.span == 0).then_some(self.start)
    }

    /// Whether `value` may be a member.
    pub fn contains(self, value: u64) -> bool {
        self.distance_to(value) <= self.span && value & !self.ones == 0
    }

    fn distance_to(self, value: u64) -> u64 {
        value.wrapping_sub(self.start) & self.mask()
    }

    /// The least and the greatest member, read as signed or as unsigned numbers.
    pub fn bounds(self, signed: bool) -> (i128, i128) {
        // Counted from the least integer of that reading, the interval either wraps or is its own bounds.
        let bias = u64::from(signed) << (self.bits - 1);
        let start = self.start ^ bias;
        let wraps = self.span > self.mask() - start;
        let (low, high) = if wraps { (0, self.mask()) } else { (start, start + self.span) };
        (i128::from(low) - i128::from(bias), i128::from(high) - i128::from(bias))
    }

    /// The least and the greatest integer from `low` to `high` whose residue is in the interval.
    ///
    /// If there is none, as in code that never runs, the bounds come back as they are.
    #[doc(hidden)]
    pub fn within(self, low: i128, high: i128) -> (i128, i128) {
        let past_low = self.distance_to(low as u64);
        let past_high = self.distance_to(high as u64);
        let first = if past_low <= self.span { low } else { low + i128::from(self.mask() - past_low) + 1 };
        let last = high - i128::from(past_high.saturating_sub(self.span));
        if first <= last { (first, last) } else { (low, high) }
    }

    /// The interval as unbroken integers, as near to zero as it goes.
    #[doc(hidden)]
    pub fn unwrapped(self) -> (i128, i128) {
        let start = i128::from(self.start);
        let span = i128::from(self.span);
        let modulus = i128::from(self.mask()) + 1;
        let start = if start + span / 2 >= modulus / 2 && start + span >= modulus || start >= modulus / 2 {
            start - modulus
        } else {
            start
        };
        (start, start + span)
    }

    /// The members whose ones are all among `ones`.
    #[doc(hidden)]
    pub fn with_ones(self, ones: u64) -> Self {
        let ones = self.ones & ones;
        if ones == self.ones && self.span <= ones {
            return self;
        }
        let by_bits = Range { start: 0, span: ones, ones, bits: self.bits };
        if self.as_constant().is_some() { self } else { self.meet(by_bits).unwrap_or(by_bits) }
    }

    /// A range that holds the members of both.
    pub fn join(self, other: Self) -> Self {
        let span_from = |from: Self, to: Self| {
            (i128::from(from.distance_to(to.start)) + i128::from(to.span)).max(from.span.into())
        };
        let (start, span) = [(self.start, span_from(self, other)), (other.start, span_from(other, self))]
            .into_iter()
            .min_by_key(|&(start, span)| (span, start))
            .expect("there are two");
        Self::between(self.bits, start.into(), i128::from(start) + span).with_ones(self.ones | other.ones)
    }

    /// Whether all of `other`'s interval and possible ones are among these.
    fn includes(self, other: Self) -> bool {
        let is_within = other.span <= self.span && self.distance_to(other.start) <= self.span - other.span;
        (is_within || self.span == self.mask()) && other.ones & !self.ones == 0
    }

    /// A range that holds the members common to both; `None` if there are certainly none.
    pub fn meet(self, other: Self) -> Option<Self> {
        if self.distance_to(other.start) > self.span && other.distance_to(self.start) > other.span {
            return None;
        }
        // Most meets are of this kind.
        if other.includes(self) {
            return Some(self);
        } else if self.includes(other) {
            return Some(other);
        }

        let clipped =
            |arc: Self, by: Self| by.within(arc.start.into(), i128::from(arc.start) + i128::from(arc.span));
        let one = clipped(self, other);
        let two = clipped(other, self);
        let (low, high) = if one.1 - one.0 <= two.1 - two.0 { one } else { two };
        let range = Self::between(self.bits, low, high);
        let ones = range.ones & self.ones & other.ones;
        // Round both ends inwards to the alignment that the bits demand.
        let slack = (1i128 << ones.trailing_zeros().min(self.bits)) - 1;
        let (low, high) = ((low + slack) & !slack, high & !slack);
        if low == high {
            return (low as u64 & self.mask() & !ones == 0).then(|| Self::constant(self.bits, low as u64));
        }
        (low < high).then(|| Range { ones, ..Self::between(self.bits, low, high) })
    }

    /// The members that stand in `relation` to some member of `other`; `None` if there are certainly none.
    #[doc(hidden)]
    pub fn satisfying(self, relation: Comparison, other: Self) -> Option<Self> {
        let signed = relation.is_signed().unwrap_or(false);
        let (least, greatest) = Self::full(self.bits).bounds(signed);
        let (low, high) = other.bounds(signed);
        let (low, high) = match relation {
            Comparison::Equal => return self.meet(other),
            Comparison::NotEqual if low != high => return Some(self),
            Comparison::NotEqual => (low + 1, low + greatest),
            Comparison::Less { .. } => (least, high - 1),
            Comparison::LessOrEqual { .. } => (least, high),
            Comparison::Greater { .. } => (low + 1, greatest),
            Comparison::GreaterOrEqual { .. } => (low, greatest),
        };
        if low > high { None } else { self.meet(Self::between(self.bits, low, high)) }
    }

    /// Whether `relation` holds for all pairs of members or for none; `None` if that isn't known.
    #[doc(hidden)]
    pub fn compare(self, relation: Comparison, other: Self) -> Option<bool> {
        match self.satisfying(relation, other) {
            None => Some(false),
            Some(_) => self.satisfying(relation.negated(), other).is_none().then_some(true),
        }
    }

    /// Each member plus `amount`.
    #[doc(hidden)]
    pub fn shifted_by(self, amount: u64) -> Self {
        let start = i128::from(self.start) + i128::from(amount);
        let aligned = u64::MAX.checked_shl(self.trailing_zeros().min(amount.trailing_zeros())).unwrap_or(0);
        let range = Self::between(self.bits, start, start + i128::from(self.span));
        if aligned == u64::MAX { range } else { range.with_ones(aligned) }
    }
}

#[cfg(test)]
mod tests {
    use super::Range;

    #[test]
    fn bounds_are_the_least_and_the_greatest_member() {
        for bits in [1, 5, 32, 64] {
            let modulus = 1i128 << bits;
            // Short intervals around both places where a reading wraps.
            for low in [0, modulus / 2].into_iter().flat_map(|edge| edge - 6..edge + 3) {
                for high in low..low + 6 {
                    for (signed, least) in [(false, 0), (true, -modulus / 2)] {
                        let read = |member: i128| (member - least).rem_euclid(modulus) + least;
                        let members = (low..=high).map(read);
                        let expected = (members.clone().min().unwrap(), members.max().unwrap());
                        assert_eq!(Range::between(bits, low, high).bounds(signed), expected);
                    }
                }
            }
        }
    }
}
