//! Enters a loop that only moves or scans bytes, after the runtime has done most of its turns.
//!
//! The call that does those turns is the loop's *skip*.

use ungoto_ir::{Branch, Edge, Effects, Flow, Value, Values};
use ungoto_python::Operator;
use ungoto_wasm::analysis::idioms::{Count, Idiom, Moving, Work};

use super::held::Held;
use super::{Selector, Use};
use crate::forms::Spread;
use crate::templates;

/// Fewer turns than this are quicker than a call.
const MIN_TURNS: i128 = 6;

/// The turns that a skip is allowed when its loop has no count.
const UNCOUNTED_TURNS: i128 = 1 << 31;

impl Selector<'_> {
    /// `edge` enters the loop, and `direct` is what it would be without the skip.
    pub(super) fn skipping(&mut self, edge: Edge, idiom: &Idiom, direct: Branch) -> Branch {
        let here = self.out.block();
        let test = self.out.add_block(&[]);
        let skip = self.out.add_block(&[]);
        let params = self.source.params(self.source.branch(edge).target);
        let starts: Vec<Held> = direct
            .args
            .iter()
            .zip(params)
            .map(|(&raw, &param)| Held::within(raw, self.ranges.of(param), self.is_held_signed(param)))
            .collect();

        self.out.switch_to(test);
        let mut turns = self.number(UNCOUNTED_TURNS);
        if let Some(count) = idiom.count {
            let distance = self.distance(count, idiom, &starts);
            let size = idiom.steps[count.counter.param].abs();
            let is_long = self.with_number(distance, Operator::GreaterOrEqual, MIN_TURNS * size);
            self.out.end(Flow::branch_if(is_long, skip, direct.clone()));
            self.out.switch_to(skip);
            turns = self.with_number(distance, Operator::FloorDivide, size);
        }

        let done = self.call_skip(idiom, &starts, turns);
        self.charge(done);

        let mut args = Values::new();
        for ((&start, &param), &step) in starts.iter().zip(params).zip(&idiom.steps) {
            args.push(self.advanced(param, start, step, done));
        }
        self.out.end(Flow::Jump(Branch { target: direct.target, args }));

        self.out.switch_to(here);
        test.into()
    }

    /// Has the runtime do at most `turns` turns. Gives how many it did.
    fn call_skip(&mut self, idiom: &Idiom, starts: &[Held], turns: Value) -> Value {
        let mut args = Values::new();
        let name = match idiom.work {
            Work::Copy { to, from } => {
                args.push(self.position(to, starts).raw);
                args.push(self.position(from, starts).raw);
                "_skip_copying"
            }
            Work::Compare(one, other) => {
                args.push(self.position(one, starts).raw);
                args.push(self.position(other, starts).raw);
                "_skip_comparing"
            }
            Work::Fill { to, value, width } => {
                args.push(self.position(to, starts).raw);
                args.push(self.outside(Some(value)).raw);
                args.push(self.number(width.into()));
                "_skip_filling"
            }
            Work::Search(place, byte) => {
                args.push(self.position(place, starts).raw);
                args.push(self.outside(byte).raw);
                "_skip_searching"
            }
        };

        args.insert(0, self.name("U8"));
        args.push(turns);
        if matches!(idiom.work, Work::Copy { .. } | Work::Fill { .. }) {
            args.push(self.number(idiom.stride));
        }
        self.helper(name, Effects::ANY, &args)
    }

    /// What `param` is after `done` turns, each of which adds `step`.
    fn advanced(&mut self, param: Value, start: Held, step: i128, done: Value) -> Value {
        let change =
            if step.abs() == 1 { done } else { self.with_number(done, Operator::Multiply, step.abs()) };
        let operator = if step < 0 { Operator::Subtract } else { Operator::Add };
        let raw = self.binary(start.raw, operator, change);

        let reach = step << 31;
        let held = Held::new(raw, start.low + reach.min(0), start.high + reach.max(0));
        self.wrap(held, 32, self.is_held_signed(param), Spread::Small).raw
    }

    /// A value from outside the loop, unsigned. `None` stands for zero.
    fn outside(&mut self, value: Option<Value>) -> Held {
        match value {
            Some(value) => self.in_form(Use { value, range: self.ranges.of(value) }, false),
            None => Held::new(self.number(0), 0, 0),
        }
    }

    /// What `moving` is on the first turn, unsigned.
    fn position(&mut self, moving: Moving, starts: &[Held]) -> Held {
        let mut sum = starts[moving.param];
        let constant =
            (moving.added != 0).then(|| Held::new(self.number(moving.added), moving.added, moving.added));
        let outside = moving.outside.map(|value| self.outside(Some(value)));
        for term in outside.into_iter().chain(constant) {
            let raw = self.binary(sum.raw, Operator::Add, term.raw);
            sum = Held::new(raw, sum.low + term.low, sum.high + term.high);
        }
        self.wrap(sum, 32, false, Spread::Small)
    }

    /// How far the counter is from its limit; negative if an ordered one is beyond it.
    fn distance(&mut self, count: Count, idiom: &Idiom, starts: &[Held]) -> Value {
        let counter = self.position(count.counter, starts);
        let limit = self.outside(count.limit);
        let (high, low) =
            if idiom.steps[count.counter.param] > 0 { (limit, counter) } else { (counter, limit) };

        let raw =
            if low.high == 0 { high.raw } else { self.formula(&templates::DIFFERENCE, &[high.raw, low.raw]) };
        if count.is_ordered {
            raw
        } else {
            self.wrap(Held::new(raw, high.low - low.high, high.high - low.low), 32, false, Spread::Small).raw
        }
    }
}
