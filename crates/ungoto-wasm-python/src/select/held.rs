//! How an integer is held, and how it is brought into the range that a use needs.

use ungoto_ir::Value;
use ungoto_ir::analysis::{Range, as_offset};
use ungoto_python::Operator;

use super::{Selector, Use};
use crate::forms::Spread;
use crate::low::{Action, Literal, Wrap};
use crate::templates;

/// Bounds stop growing here. What reaches it is taken to be unbounded.
const HUGE: i128 = 1 << 120;

/// A Python value from `low` to `high`, which for an integer has the residue of the WebAssembly one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Held {
    /// The output's value. For an integer, it has the right residue.
    pub raw: Value,
    /// The least that `raw` can be.
    pub low: i128,
    /// The most that `raw` can be.
    pub high: i128,
}

/// The signed or the unsigned range of a width.
pub(super) fn window(bits: u32, signed: bool) -> (i128, i128) {
    if signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) }
}

impl Held {
    pub fn new(raw: Value, low: i128, high: i128) -> Self {
        if low <= -HUGE || high >= HUGE {
            Held { raw, low: -HUGE, high: HUGE }
        } else {
            Held { raw, low, high }
        }
    }

    /// What is no integer.
    pub fn opaque(raw: Value) -> Self {
        Held { raw, low: 0, high: u64::MAX.into() }
    }

    pub fn boolean(raw: Value) -> Self {
        Held { raw, low: 0, high: 1 }
    }

    /// A member of `range`, held as signed or as unsigned.
    pub fn within(raw: Value, range: Range, signed: bool) -> Self {
        let (low, high) = range.bounds(signed);
        Held { raw, low, high }
    }

    pub fn fits(self, bits: u32, signed: bool) -> bool {
        let (least, greatest) = window(bits, signed);
        least <= self.low && self.high <= greatest
    }

    pub fn is_wrapped(self, bits: u32) -> bool {
        self.fits(bits, false) || self.fits(bits, true)
    }

    /// Whether no two of its possible values have the same residue.
    pub fn is_distinct(self, bits: u32) -> bool {
        (self.high - self.low) >> bits == 0
    }

    /// The first integer from `low` up with the residue of `value`.
    pub fn congruent(self, value: i128, bits: u32) -> i128 {
        self.low + ((value - self.low) & ((1 << bits) - 1))
    }

    /// The greatest distance from zero.
    pub fn size(self) -> i128 {
        self.high.max(-self.low)
    }
}

impl Selector<'_> {
    /// Tightens the bounds by `range`. This is the one way in for facts that may hold only here.
    fn narrowed(&mut self, held: Held, range: Range) -> Held {
        if held.high >= HUGE {
            return held;
        }
        let (low, high) = range.within(held.low, held.high);
        if (low, high) != (held.low, held.high) && self.out.func().constant(held.raw).is_none() {
            self.assumed.insert(held.raw);
        }
        Held { low, high, ..held }
    }

    /// Records how `value` is held, after wrapping it if its uses would otherwise do that at least as often.
    pub(super) fn define(&mut self, value: Value, mut held: Held) {
        if let Some(bits) = self.bits(value) {
            let range = self.ranges.of(value);
            held = self.narrowed(held, range);
            let signed = self.is_held_signed(value) && !self.forms.is_used_unsigned(value);
            let is_early = match held.is_wrapped(bits) {
                _ if !self.is_tuned => true,
                _ if self.tallies.contains_key(&value) => false,
                true => signed && self.forms.signed_demand(value) > self.weight,
                false => self.forms.demand(value) >= self.weight,
            };
            if is_early {
                held = self.wrap(held, bits, signed, self.forms.spread(value));
                held = self.narrowed(held, range);
            }
        }
        self.held[value.index()] = Some(held);
    }

    /// Widens the bounds of a counter that is not wrapped, by more turns than any loop can take.
    pub(super) fn tally(&self, param: Value, first: Held) -> Held {
        let range = self.ranges.of(param);
        // Within a range that it is known to keep, it never comes to wrap.
        let may_wrap = |step: &&i128| {
            let (least, greatest) = window(range.bits(), self.is_held_signed(param));
            first.low + **step < least || first.high + **step > greatest
        };
        let reach = self.tallies.get(&param).filter(may_wrap).map_or(0, |step| step << 64);
        Held::new(first.raw, first.low + reach.min(0), first.high + reach.max(0))
    }

    /// The value as it is held. A constant is the residue nearest to zero, unless that is large anyway.
    pub(super) fn get(&mut self, used: Use) -> Held {
        match (self.held[used.value.index()], self.source.constant(used.value)) {
            (Some(held), _) if self.bits(used.value).is_some() => self.narrowed(held, used.range),
            (Some(held), _) => held,
            (_, Some(_)) if let Some(signed) = self.constant_of(used, true) => {
                self.constant_in_form(used, signed > -1 << 29).expect("it is an integer constant")
            }
            (_, Some(&constant)) => Held::opaque(self.out.constant(Literal::of(constant))),
            (None, None) => Held::boolean(self.number(0)),
        }
    }

    pub(super) fn constant_of(&self, used: Use, signed: bool) -> Option<i128> {
        Some(
            Range::constant(self.bits(used.value)?, self.source.integer(self.set, used.value)?)
                .bounds(signed)
                .0,
        )
    }

    pub(super) fn constant_in_form(&mut self, used: Use, signed: bool) -> Option<Held> {
        self.constant_of(used, signed).map(|value| Held { raw: self.number(value), low: value, high: value })
    }

    /// The value as a signed or as an unsigned number, if it is an integer.
    pub(super) fn in_form(&mut self, used: Use, signed: bool) -> Held {
        if let Some(constant) = self.constant_in_form(used, signed) {
            return constant;
        }
        let held = self.get(used);
        let Some(bits) = self.bits(used.value) else {
            // Python's operations have no types, so even a null or another class might be given to them.
            if self.source.value_type(used.value).is_reference_type() {
                self.assumed.insert(held.raw);
            }
            return held;
        };
        let wrapped = self.wrap(held, bits, signed, self.forms.spread(used.value));
        self.narrowed(wrapped, used.range)
    }

    /// The value as addresses and the runtime take it.
    pub(super) fn plain(&mut self, used: Use) -> Value {
        self.in_form(used, false).raw
    }

    /// The value, held so that its residue tells it from every other that it could be.
    pub(super) fn distinct(&mut self, used: Use) -> Held {
        let held = self.get(used);
        if held.is_distinct(used.range.bits()) {
            held
        } else {
            self.in_form(used, self.is_held_signed(used.value))
        }
    }

    /// If the value is another plus a constant: that one, as it is held, and the constant.
    pub(super) fn split_offset(&mut self, used: Use) -> Option<(Held, i128)> {
        if !self.is_tuned {
            return None;
        }
        let (base, amount) = as_offset(self.set, self.source, used.value)?;
        let inst = self.source.defining_inst(used.value)?;
        let range = self.ranges.arguments(self.source, inst)[0];
        let range = range.meet(used.range.shifted_by(amount.wrapping_neg())).unwrap_or(range);
        Some((self.get(Use { value: base, range }), Range::constant(range.bits(), amount).bounds(true).0))
    }

    /// A distinct value, and what to add to it to get `used`. That spares a sum that nothing else needs.
    pub(super) fn distinct_base(&mut self, used: Use) -> (Held, i128) {
        if self.uses.of(used.value) == 1
            && let Some((base, amount)) = self.split_offset(used)
            && base.is_distinct(used.range.bits())
        {
            return (base, amount);
        }
        (self.distinct(used), 0)
    }

    /// Something that is true exactly when the value is not zero.
    pub(super) fn truth(&mut self, used: Use) -> Value {
        let held = self.get(used);
        if held.size() >> used.range.bits() == 0 {
            held.raw
        } else {
            self.in_form(used, self.is_held_signed(used.value)).raw
        }
    }

    pub(super) fn wrap(&mut self, held: Held, bits: u32, signed: bool, spread: Spread) -> Held {
        let (low, high) = window(bits, signed);
        let shift = Held { low, ..held }.congruent(held.low, bits) - held.low;
        if held.fits(bits, signed) {
            return held;
        } else if held.high + shift <= high {
            return Held {
                raw: self.with_number(held.raw, Operator::Add, shift),
                low: held.low + shift,
                high: held.high + shift,
            };
        }

        // One comparison settles it, which pays where the value is seldom small.
        if self.is_tuned && signed && held.fits(bits, false) && (spread == Spread::Mixed || bits != 32) {
            let args = [held.raw, self.number(high), self.number(1 << bits)];
            let raw = self.formula(&templates::LOWERED_IF_ABOVE, &args);
            return Held { raw, low, high };
        }

        let tests = self.is_tuned && spread == Spread::Small && bits >= 32;
        let wrap =
            Wrap { bits, signed, tests_low: tests && held.low < low, tests_high: tests && held.high > high };
        Held { raw: self.pure(Action::Wrap(wrap), &[held.raw]), low, high }
    }
}
