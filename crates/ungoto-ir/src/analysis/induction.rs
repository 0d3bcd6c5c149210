//! Bounds for a loop's counter: a header parameter that each turn moves by a constant.

use super::{Range, as_offset, operation};
use crate::{Arithmetic, Block, Comparison, Edge, Function, InstructionSet, Value};

/// How many blocks before the back edge are searched for the loop's test.
const TEST_REACH: usize = 4;

/// One parameter of a loop's header.
pub(super) struct Counter<'a> {
    pub param: Value,
    pub index: usize,
    pub back_edges: &'a [Edge],
    /// What it is on entry.
    pub initial: Range,
    /// What it is known to be on every turn.
    pub overall: Range,
}

impl Counter<'_> {
    /// A range no wider than `overall`. `range_of` answers for values from outside the loop.
    pub fn narrowed<S: InstructionSet>(
        &self,
        set: &S,
        func: &Function<S>,
        range_of: impl Fn(Value) -> Option<Range>,
    ) -> Range {
        let bits = self.initial.bits();
        let step_on = |&edge: &Edge| {
            let next = func.branch(edge).args[self.index];
            if next == self.param {
                return Some(0);
            }
            let (base, offset) = as_offset(set, func, next)?;
            (base == self.param).then(|| Range::constant(bits, offset).bounds(true).0)
        };
        let Some(steps) = self.back_edges.iter().map(step_on).collect::<Option<Vec<i128>>>() else {
            return self.overall;
        };

        // The longest step each way, or 0 if there is none.
        let (down, up) = steps.iter().fold((0, 0), |(down, up), &step| (step.min(down), step.max(up)));
        let zeros =
            steps.iter().map(|step| step.trailing_zeros()).fold(self.initial.trailing_zeros(), u32::min);
        let mut range = self.overall.with_ones(u64::MAX.checked_shl(zeros).unwrap_or(0));
        let limit = match *self.back_edges {
            [edge] if steps[0] != 0 => self.limit(set, func, edge, steps[0], range_of),
            _ => None,
        };

        for signed in [false, true] {
            let (least, greatest) = Range::full(bits).bounds(signed);
            let (first_low, first_high) = self.initial.bounds(signed);
            let (mut low, mut high) = range.bounds(signed);
            if let Some((limit_low, limit_high)) = limit.map(|limit| limit.bounds(signed)) {
                if up > 0 && first_high <= limit_low {
                    (low, high) = (first_low, limit_high);
                } else if down < 0 && first_low >= limit_high {
                    (low, high) = (limit_low, first_high);
                }
            }
            // A counter that can't wrap never goes back past where it began.
            if down == 0 && high + up <= greatest {
                low = low.max(first_low);
            } else if up == 0 && low + down >= least {
                high = high.min(first_high);
            }
            range = range.meet(Range::between(bits, low, high.max(low))).unwrap_or(range);
        }
        range
    }

    /// A value that the counter can't step over, and with which it doesn't go round again.
    fn limit<S: InstructionSet>(
        &self,
        set: &S,
        func: &Function<S>,
        mut edge: Edge,
        step: i128,
        range_of: impl Fn(Value) -> Option<Range>,
    ) -> Option<Range> {
        let cfg = func.cfg();
        let bits = self.initial.bits();
        let header: Block = func.branch(edge).target;
        // The constant by which a value is ahead of the parameter.
        let lead_of = |counter: Value| {
            if counter == self.param {
                return Some(0);
            }
            let (base, offset) = as_offset(set, func, counter)?;
            (base == self.param).then_some(offset)
        };

        for _ in 0..TEST_REACH {
            if let Some((left, right)) = unequal_on(set, func, edge) {
                for (counter, bound) in [(Some(left), right), (right, Some(left))] {
                    let ahead = counter.and_then(lead_of);
                    let bound = bound.map_or(Some(Range::constant(bits, 0)), &range_of);
                    if let (Some(ahead), Some(bound)) = (ahead, bound) {
                        let limit = bound.shifted_by(ahead.wrapping_neg());
                        return self.lands_on(limit, step).then_some(limit);
                    }
                }
            }

            match *cfg.predecessors(edge.from) {
                [only] if edge.from != header => edge = only,
                _ => break,
            }
        }
        None
    }

    fn lands_on(&self, limit: Range, step: i128) -> bool {
        let size = step.unsigned_abs() as u64;
        match (self.initial.as_constant(), limit.as_constant()) {
            (Some(first), Some(last)) => {
                let distance = if step > 0 { last.wrapping_sub(first) } else { first.wrapping_sub(last) };
                (distance & limit.mask()).is_multiple_of(size)
            }
            _ => {
                size.is_power_of_two()
                    && self.initial.trailing_zeros().min(limit.trailing_zeros()) >= size.ilog2()
            }
        }
    }
}

/// Two values that differ whenever `edge` is taken; `None` for the second stands for zero.
fn unequal_on<S: InstructionSet>(set: &S, func: &Function<S>, edge: Edge) -> Option<(Value, Option<Value>)> {
    let (condition, ..) = func.flow(edge.from).as_branch_if()?;
    match (operation(set, func, condition), edge.index == 0) {
        (Some((Arithmetic::Compare(Comparison::NotEqual), args)), true)
        | (Some((Arithmetic::Compare(Comparison::Equal), args)), false) => Some((args[0], Some(args[1]))),
        (Some((Arithmetic::IsZero, args)), false) => Some((args[0], None)),
        (_, holds) => holds.then_some((condition, None)),
    }
}
