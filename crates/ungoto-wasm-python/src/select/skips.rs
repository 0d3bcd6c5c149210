//! Enters a loop that only moves or scans bytes, after the runtime has done most of its turns.

use ungoto_ir::{Branch, Edge, Effects, Flow, Value, Values};
use ungoto_python::Operator;
use ungoto_wasm::analysis::idioms::{Count, Idiom, Moving, Work};

use super::held::Held;
use super::{Selector, Use};
use crate::templates;

/// Fewer turns than this are quicker than a call.
const MIN_TURNS: i128 = 6;

impl Selector<'_> {
    /// `edge` enters the loop, and `direct` is what it would be without the skip.
    pub(super) fn skipping(&mut self, edge: Edge, idiom: &Idiom, direct: Branch) -> Branch {
        let (here, test, skip) = (self.out.block(), self.out.add_block(&[]), self.out.add_block(&[]));
        let params = self.source.params(self.source.branch(edge).target);
        let starts: Vec<Held> = direct
            .args
            .iter()
            .zip(params)
            .map(|(&raw, &param)| Held::within(raw, self.ranges.of(param), self.is_held_signed(param)))
            .collect();
        self.out.switch_to(test);
        let mut turns = self.number(1 << 31);
        if let Some(count) = idiom.count {
            let (distance, size) =
                (self.distance(count, idiom, &starts), idiom.steps[count.counter.param].abs());
            let is_long = self.with_number(distance, Operator::GreaterOrEqual, MIN_TURNS * size);
            self.out.end(Flow::branch_if(is_long, skip, direct.clone()));
            self.out.switch_to(skip);
            turns = self.with_number(distance, Operator::FloorDivide, size);
        }
        let (name, mut args): (_, Values) = match idiom.work {
            Work::Copy { to, from } => (
                "_skip_copying",
                [to, from].map(|place| self.position(place, &starts).raw).into_iter().collect(),
            ),
            Work::Compare(one, other) => (
                "_skip_comparing",
                [one, other].map(|place| self.position(place, &starts).raw).into_iter().collect(),
            ),
            Work::Fill { to, value, width } => (
                "_skip_filling",
                Values::from_slice(&[
                    self.position(to, &starts).raw,
                    self.outside(Some(value)).raw,
                    self.number(width.into()),
                ]),
            ),
            Work::Search(place, byte) => (
                "_skip_searching",
                Values::from_slice(&[self.position(place, &starts).raw, self.outside(byte).raw]),
            ),
        };
        args.insert(0, self.name("U8"));
        args.extend([turns].into_iter().chain(
            matches!(idiom.work, Work::Copy { .. } | Work::Fill { .. }).then(|| self.number(idiom.stride)),
        ));
        let done = self.helper(name, Effects::ANY, &args);
        self.charge(done);
        let moved = starts.iter().zip(params).zip(&idiom.steps).map(|((start, &param), &step)| {
            let change =
                if step.abs() == 1 { done } else { self.with_number(done, Operator::Multiply, step.abs()) };
            let raw =
                self.binary(start.raw, if step < 0 { Operator::Subtract } else { Operator::Add }, change);
            let held = Held::new(raw, start.low + (step << 31).min(0), start.high + (step << 31).max(0));
            self.wrap(held, 32, self.is_held_signed(param), false).raw
        });
        let onward = Branch { target: direct.target, args: moved.collect() };
        self.out.end(Flow::Jump(onward));
        self.out.switch_to(here);
        test.into()
    }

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
        for term in moving.outside.map(|value| self.outside(Some(value))).into_iter().chain(constant) {
            sum = Held::new(
                self.binary(sum.raw, Operator::Add, term.raw),
                sum.low + term.low,
                sum.high + term.high,
            );
        }
        self.wrap(sum, 32, false, false)
    }

    /// How far the counter is from its limit; negative if an ordered one is beyond it.
    fn distance(&mut self, count: Count, idiom: &Idiom, starts: &[Held]) -> Value {
        let (counter, limit) = (self.position(count.counter, starts), self.outside(count.limit));
        let (high, low) =
            if idiom.steps[count.counter.param] > 0 { (limit, counter) } else { (counter, limit) };
        let raw =
            if low.high == 0 { high.raw } else { self.formula(&templates::DIFFERENCE, &[high.raw, low.raw]) };
        if count.is_ordered {
            raw
        } else {
            self.wrap(Held::new(raw, high.low - low.high, high.high - low.low), 32, false, false).raw
        }
    }
}
