//! Register allocation without a limit: values whose lives don't overlap share a variable.
//!
//! First each block parameter joins the arguments that it doesn't interfere with, hottest branch first, so
//! that those copies vanish. Then a linear scan gives each such class the first variable with room for it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::hash::Hash;

use rustc_hash::FxHashMap;
use ungoto_ir::analysis::{Groups, Liveness, Span, UnionFind};
use ungoto_ir::{Block, Flow, Function, InstructionSet, Value};

use crate::{Schedule, Step};

/// How many variables of a kind are searched for a hole. Later ones are reused only once they are done with.
const SEARCHED_SLOTS: usize = 96;

/// A variable of the target. The function's parameters are the first ones, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub u32);

/// The variable of each value that needs one.
#[derive(Debug)]
pub struct Slots {
    of_value: Vec<Option<Slot>>,
    founders: Vec<Value>,
    /// When each variable is in use, and the point at which each block starts.
    busy: Vec<Vec<Span>>,
    block_starts: Vec<u32>,
}

impl Slots {
    /// Allocates variables for `schedule`. Values share one only if `kind` is equal for their types.
    pub fn compute<S: InstructionSet, K: Eq + Hash>(
        func: &Function<S>,
        schedule: &Schedule,
        kind: impl Fn(S::Type) -> K,
    ) -> Self {
        Self::compute_apart(func, schedule, kind, |_| false)
    }

    /// The same, except that a group of parameters and their arguments for which `is_apart` holds gets a
    /// variable to itself.
    pub fn compute_apart<S: InstructionSet, K: Eq + Hash>(
        func: &Function<S>,
        schedule: &Schedule,
        kind: impl Fn(S::Type) -> K,
        is_apart: impl FnMut(&[Value]) -> bool,
    ) -> Self {
        Self::allocate(func, schedule, kind, is_apart, |_| false)
    }

    /// Gives each group of parameters and their arguments a variable to itself, for a target that packs them on
    /// its own. Nothing joins a parameter of the function that `is_read_only`, so its variable is never assigned.
    pub fn compute_unshared<S: InstructionSet>(
        func: &Function<S>,
        schedule: &Schedule,
        is_read_only: impl Fn(Value) -> bool,
    ) -> Self {
        Self::allocate(func, schedule, |ty| ty, |_| true, is_read_only)
    }

    fn allocate<S: InstructionSet, K: Eq + Hash>(
        func: &Function<S>,
        schedule: &Schedule,
        kind: impl Fn(S::Type) -> K,
        mut is_apart: impl FnMut(&[Value]) -> bool,
        is_read_only: impl Fn(Value) -> bool,
    ) -> Self {
        let Lives { liveness, values, block_starts } = lives(func, schedule);
        let kind_of = |value: Value| kind(func.value_type(value));
        let may_join = |param, arg| kind_of(param) == kind_of(arg) && !is_read_only(arg);
        let (mut classes, mut merged) = coalesce(func, &liveness, may_join);
        let members: Vec<_> =
            values.iter().map(|&value| (classes.find(value.index()) as u32, value)).collect();
        let groups = Groups::new(func.value_count(), &members);
        let mut slots = Slots {
            of_value: vec![None; func.value_count()],
            founders: Vec::new(),
            busy: Vec::new(),
            block_starts,
        };

        let mut pools = FxHashMap::<K, Pool>::default();
        // Values come in the order of their definitions, the function's parameters first. They interfere with
        // each other, so each founds a variable.
        for (root, value) in members.into_iter().map(|(root, value)| (root as usize, value)) {
            if slots.of_value[value.index()].is_some() {
                continue;
            }
            let joined: Option<Vec<Span>> = merged
                .remove(&root)
                .map(|spans| spans.into_iter().map(|(start, end)| Span { start, end }).collect());
            let spans = joined.as_deref().unwrap_or(liveness.spans(value));
            let fresh = Slot(slots.founders.len() as u32);
            let slot = if is_apart(groups.get(root)) {
                fresh
            } else {
                pools.entry(kind_of(value)).or_default().place(spans, fresh)
            };
            if slot == fresh {
                slots.founders.push(value);
                slots.busy.push(Vec::new());
            }
            slots.busy[slot.0 as usize].extend_from_slice(spans);
            for member in groups.get(root) {
                slots.of_value[member.index()] = Some(slot);
            }
        }

        for spans in &mut slots.busy {
            spans.sort_unstable();
        }
        slots
    }

    /// Whether `slot` may hold something that is needed when `block` starts, a parameter included.
    pub fn is_busy_at(&self, slot: Slot, block: Block) -> bool {
        let spans = &self.busy[slot.0 as usize];
        let point = self.block_starts[block.index()];
        spans.get(spans.partition_point(|span| span.end <= point)).is_some_and(|span| span.start <= point)
    }

    /// Where `block` starts, on the scale of [`Slots::spans`].
    pub fn start_of(&self, block: Block) -> u32 {
        self.block_starts[block.index()]
    }

    /// When `slot` is in use, in increasing order.
    pub fn spans(&self, slot: Slot) -> &[Span] {
        &self.busy[slot.0 as usize]
    }

    /// The variable of `value`; `None` for a constant, an unused value, or one that stays on the stack.
    pub fn of(&self, value: Value) -> Option<Slot> {
        self.of_value[value.index()]
    }

    /// For each variable in order, a value that lives in it, which tells its kind.
    pub fn founders(&self) -> &[Value] {
        &self.founders
    }
}

struct Lives {
    /// Has one point for each step.
    liveness: Liveness,
    /// The values that need a variable.
    values: Vec<Value>,
    /// The point at which each block starts.
    block_starts: Vec<u32>,
}

fn lives<S: InstructionSet>(func: &Function<S>, schedule: &Schedule) -> Lives {
    let mut block_starts = vec![0; func.block_count()];
    let mut extents = Vec::new();
    let mut definitions = Vec::new();
    let mut uses = Vec::new();
    let is_used = |value: &Value| schedule.uses().of(*value) > 0;

    let mut point = 0;
    for &block in func.loops().order() {
        let start = point;
        block_starts[block.index()] = start;
        let params = func.params(block).iter().filter(|param| block == func.entry() || is_used(param));
        definitions.extend(params.map(|&param| (param, block, start)));

        for step in schedule.steps(block) {
            point += 1;
            match *step {
                Step::Get(value) => uses.push((value.as_u32(), (block, point))),
                Step::Set(value) | Step::Tee(value) => definitions.push((value, block, point)),
                Step::Run(_) | Step::Drop => {}
            }
        }

        if let Flow::Try { inst, exception, .. } = *func.flow(block) {
            point += 1;
            let made = func.results(inst).chain([exception]).filter(is_used);
            definitions.extend(made.map(|value| (value, block, point)));
        }

        point += 1;
        let passed = func.flow(block).branches().iter().flat_map(|branch| &branch.args);
        uses.extend(passed.map(|arg| (arg.as_u32(), (block, point))));
        extents.push(Span { start, end: point });
    }

    let liveness =
        Liveness::from_points(func, &extents, &definitions, &Groups::new(func.value_count(), &uses));
    let values = definitions.into_iter().map(|(value, _, _)| value).collect();
    Lives { liveness, values, block_starts }
}

/// Disjoint spans: each start with its end.
type SpanSet = BTreeMap<u32, u32>;

/// Gives the classes, and the spans of those with more than one value.
fn coalesce<S: InstructionSet>(
    func: &Function<S>,
    liveness: &Liveness,
    may_join: impl Fn(Value, Value) -> bool,
) -> (UnionFind, FxHashMap<usize, SpanSet>) {
    let cfg = func.cfg();
    let loops = func.loops();
    let mut wishes = Vec::new();
    for &block in cfg.blocks() {
        for branch in func.flow(block).branches() {
            let heat =
                (loops.depth(block).min(loops.depth(branch.target)), cfg.is_retreating(block, branch.target));
            let pairs = func.params(branch.target).iter().zip(&branch.args);
            wishes.extend(pairs.map(|(&param, &arg)| (Reverse(heat), param, arg)));
        }
    }
    wishes.retain(|&(_, param, arg)| {
        !liveness.spans(param).is_empty() && !liveness.spans(arg).is_empty() && may_join(param, arg)
    });
    wishes.sort_by_key(|wish| wish.0);

    let mut classes = UnionFind::new(func.value_count());
    let mut merged = FxHashMap::<usize, SpanSet>::default();
    let mut refused = rustc_hash::FxHashSet::default();
    for (_, param, arg) in wishes {
        let roots = [classes.find(param.index()), classes.find(arg.index())];
        if roots[0] == roots[1] || refused.contains(&roots) {
            continue;
        }
        let mut sets = roots.map(|root| {
            let own = || {
                liveness
                    .spans(Value::from_u32(root as u32))
                    .iter()
                    .map(|span| (span.start, span.end))
                    .collect()
            };
            (root, merged.remove(&root).unwrap_or_else(own))
        });
        sets.sort_by_key(|(_, spans)| spans.len());
        let [(small_root, small), (large_root, mut large)] = sets;
        if small
            .iter()
            .any(|(&start, &end)| large.range(..end).next_back().is_some_and(|(_, &other)| other > start))
        {
            refused.insert(roots);
            merged.insert(small_root, small);
        } else {
            large.extend(small);
            classes.merge(small_root, large_root);
        }
        merged.insert(large_root, large);
    }
    (classes, merged)
}

/// The variables of one kind.
#[derive(Default)]
struct Pool {
    /// Each with its spans that are not over yet, the earliest last.
    searched: Vec<(Slot, Vec<Span>)>,
    /// The others, by when they are done with.
    others: BinaryHeap<Reverse<(u32, Slot)>>,
}

impl Pool {
    /// Finds room for `spans`, which start no earlier than any before them.
    fn place(&mut self, spans: &[Span], fresh: Slot) -> Slot {
        let start = spans[0].start;
        let end = spans[spans.len() - 1].end;
        for (slot, taken) in &mut self.searched {
            while taken.pop_if(|span| span.end <= start).is_some() {}
            let Some(next) = taken.last().filter(|next| next.start < end) else {
                taken.extend(spans.iter().rev());
                return *slot;
            };
            let overlaps = |span: &Span| {
                let later = taken.partition_point(|other| other.end > span.start);
                later > 0 && taken[later - 1].start < span.end
            };
            if next.start >= spans[0].end && !spans.iter().any(overlaps) {
                let untouched = taken.partition_point(|other| other.start >= end);
                taken.extend(spans.iter().rev());
                taken[untouched..].sort_by_key(|span| Reverse(span.start));
                return *slot;
            }
        }

        if self.searched.len() < SEARCHED_SLOTS {
            self.searched.push((fresh, spans.iter().rev().copied().collect()));
            return fresh;
        }

        let slot = match self.others.peek() {
            Some(&Reverse((free_from, slot))) if free_from <= start => {
                self.others.pop();
                slot
            }
            _ => fresh,
        };
        self.others.push(Reverse((end, slot)));
        slot
    }
}
