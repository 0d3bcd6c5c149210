//! Where each value is live, as spans of points along the blocks' loop order.
//!
//! Each value is followed backwards from its uses, which costs the number of blocks that it crosses. To stay
//! linear when many values cross many blocks, that work has a budget. Past it, a far-reaching value gets one
//! span over every block that it could cross, which only ever adds interference.

use super::Groups;
use crate::{Block, Function, InstructionSet, Value};

/// The points from `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    /// Where the value is defined, or its block starts.
    pub start: u32,
    /// Where the value is last used, or its block ends.
    pub end: u32,
}

/// Steps of exact search allowed for each point of the function.
const BUDGET_PER_POINT: usize = 48;
/// Steps that each value gets even when the budget is spent.
const FREE_STEPS: usize = 24;

/// The lives of values.
#[derive(Debug)]
pub struct Liveness {
    spans: Groups<Span>,
}

impl Liveness {
    /// Liveness with one point for each instruction, in the order that the blocks have them.
    pub fn compute<S: InstructionSet>(func: &Function<S>) -> Self {
        let mut extents = Vec::with_capacity(func.block_count());
        let mut definitions = Vec::with_capacity(func.value_count());
        let mut uses = Vec::with_capacity(func.argument_count());
        let mut point = 0;
        for &block in func.loops().order() {
            let start = point;
            definitions.extend(func.params(block).iter().map(|&param| (param, block, start)));
            for inst in func.all_insts(block) {
                point += 1;
                uses.extend(func.args(inst).iter().map(|arg| (arg.as_u32(), (block, point))));
                definitions.extend(func.results(inst).map(|result| (result, block, point)));
            }
            point += 1;
            uses.extend(func.flow(block).values().map(|value| (value.as_u32(), (block, point))));
            extents.push(Span { start, end: point });
        }
        Self::from_points(func, &extents, &definitions, &Groups::new(func.value_count(), &uses))
    }

    /// Liveness over the caller's own points, which increase along the loop order.
    ///
    /// `extents` has each block's points in that order. Only the values of `definitions` are followed. A
    /// value that is used at a point doesn't interfere with one that is defined there.
    #[doc(hidden)]
    pub fn from_points<S: InstructionSet>(
        func: &Function<S>,
        extents: &[Span],
        definitions: &[(Value, Block, u32)],
        uses: &Groups<(Block, u32)>,
    ) -> Self {
        let cfg = func.cfg();
        let loops = func.loops();
        let extent = |block| extents[loops.place(block) as usize];
        let last_point = extents.last().map_or(0, |extent| extent.end);

        let mut budget = BUDGET_PER_POINT * last_point as usize;
        // Computed only once a value has run out of steps.
        let mut outermost = Vec::new();
        // The latest value that was found live at the start of each block, and the index of its span there.
        let mut live_in: Vec<Option<(Value, usize)>> = vec![None; func.block_count()];
        let mut all = Vec::with_capacity(definitions.len());
        // One for each block, the home first. Sorting them is most of the cost.
        let mut spans = Vec::new();
        // Blocks in which the value is live, each with the point up to which it is.
        let mut work = Vec::new();

        for &(value, home, defined) in definitions {
            spans.push(Span { start: defined, end: defined + 1 });
            work.extend_from_slice(uses.get(value.index()));

            let mut steps = 0;
            let allowed = budget + FREE_STEPS + work.len();
            while steps < allowed
                && let Some((block, end)) = work.pop()
            {
                steps += 1;
                if block == home {
                    spans[0].end = end.max(spans[0].end);
                } else if let Some((latest, index)) = live_in[block.index()]
                    && latest == value
                {
                    spans[index].end = end.max(spans[index].end);
                } else {
                    live_in[block.index()] = Some((value, spans.len()));
                    spans.push(Span { start: extent(block).start, end });

                    let predecessors = cfg.predecessors(block);
                    if steps + predecessors.len() > allowed {
                        work.push((block, end));
                        break;
                    }
                    work.extend(predecessors.iter().map(|edge| (edge.from, extent(edge.from).end)));
                }
            }
            budget = budget.saturating_sub(steps + work.len());

            // If the search was cut short, one span covers all that it could have reached.
            if !work.is_empty() {
                if outermost.is_empty() {
                    outermost = outermost_ends(func, extents);
                }
                let ends =
                    uses.get(value.index()).iter().map(|&(block, _)| outermost[loops.place(block) as usize]);
                let start = if loops.is_reducible() { defined } else { 0 };
                spans.push(Span { start, end: ends.max().unwrap_or(last_point) });
                work.clear();
            }

            if spans.len() > 1 {
                merge_touching(&mut spans);
            }
            all.extend(spans.iter().map(|&span| (value.as_u32(), span)));
            spans.clear();
        }
        Liveness { spans: Groups::new(func.value_count(), &all) }
    }

    /// Where `value` is live: disjoint spans in increasing order.
    #[doc(hidden)]
    pub fn spans(&self, value: Value) -> &[Span] {
        self.spans.get(value.index())
    }

    /// Whether there may be a point where both values are needed, so that they can't share a variable.
    pub fn interfere(&self, first: Value, second: Value) -> bool {
        let others = self.spans(second);
        self.spans(first).iter().any(|span| {
            others
                .get(others.partition_point(|other| other.end <= span.start))
                .is_some_and(|other| other.start < span.end)
        })
    }
}

/// Sorts `spans`, and joins those that overlap or touch.
fn merge_touching(spans: &mut Vec<Span>) {
    spans.sort_unstable_by_key(|span| span.start);
    spans.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
}

/// For each place in the loop order, the last point from which its block can be reached.
fn outermost_ends<S: InstructionSet>(func: &Function<S>, extents: &[Span]) -> Vec<u32> {
    let loops = func.loops();
    let mut last = if loops.is_reducible() { 0 } else { extents.len() as u32 - 1 };
    let ends = loops.order().iter().map(|&block| {
        last = last.max(loops.last_place(block));
        extents[last as usize].end
    });
    ends.collect()
}
