//! The range of each integer, where it is defined and at each use.
//!
//! A walk of the dominator tree narrows values by the branches taken to reach a block, and undoes that on the
//! way back. The first walk knows nothing of what comes round a loop. Its results hold all the same, so a
//! second walk can use them for the back edges. There is no fixed point to wait for.

use smallvec::SmallVec;

use super::induction::Counter;
use super::{Range, UnionFind, as_offset, operation};
use crate::{Arithmetic, Block, Comparison, Definition, Edge, Flow, Function, Inst, InstructionSet, Value};

/// How many operations deep a branch's condition is taken apart.
const CONDITION_DEPTH: u32 = 3;

/// Ranges throughout a function. What is no fixed-width integer has the full range of 64 bits.
#[derive(Debug)]
pub struct Ranges {
    defined: Vec<Range>,
    arguments: Vec<Range>,
    /// For each block, where its operands start in `flows`, and its branches in `branches`.
    starts: Vec<(u32, u32)>,
    /// For each branch, where its arguments start in `flows`.
    branches: Vec<u32>,
    flows: Vec<Range>,
}

impl Ranges {
    /// Finds the ranges in `func`.
    pub fn compute<S: InstructionSet>(set: &S, func: &Function<S>) -> Self {
        Self::assuming(set, func, |_| None)
    }

    /// The same, where `implied` gives the range that a value must have had for an instruction to complete.
    #[doc(hidden)]
    pub fn assuming<S: InstructionSet>(
        set: &S,
        func: &Function<S>,
        implied: impl Fn(Inst) -> Option<(Value, Range)>,
    ) -> Self {
        let ranges = Self::unknown(set, func);
        let mut walk = Walk {
            set,
            func,
            current: ranges.defined.clone(),
            ranges,
            trail: Vec::new(),
            carried: Vec::new(),
        };
        walk.run(&implied, false);
        if !func.loops().is_empty() {
            walk.carried = walk.ranges.carried(func);
            walk.run(&implied, true);
        }
        walk.ranges
    }

    /// Ranges that know the constants and nothing else.
    #[doc(hidden)]
    pub fn unknown<S: InstructionSet>(set: &S, func: &Function<S>) -> Self {
        let defined: Vec<Range> = (0..func.value_count() as u32)
            .map(Value::from_u32)
            .map(|value| match (set.integer_bits(func.value_type(value)), func.integer(set, value)) {
                (Some(bits), Some(constant)) => Range::constant(bits, constant),
                (bits, _) => Range::full(bits.unwrap_or(64)),
            })
            .collect();
        let mut starts = vec![(0, 0); func.block_count()];
        let mut branches = Vec::new();
        let mut flows = Vec::new();
        let mut arguments = vec![Range::full(64); func.argument_count()];
        let range_of = |value: &Value| defined[value.index()];
        for &block in func.cfg().blocks() {
            for inst in func.all_insts(block) {
                for (slot, arg) in func.argument_span(inst).zip(func.args(inst)) {
                    arguments[slot] = range_of(arg);
                }
            }
            starts[block.index()] = (flows.len() as u32, branches.len() as u32);
            flows.extend(func.flow(block).operands().iter().map(range_of));
            for branch in func.flow(block).branches() {
                branches.push(flows.len() as u32);
                flows.extend(branch.args.iter().map(range_of));
            }
        }
        Ranges { defined, arguments, starts, branches, flows }
    }

    /// The range of `value` wherever it exists.
    pub fn of(&self, value: Value) -> Range {
        self.defined[value.index()]
    }

    /// The ranges of the arguments of `inst`, as it starts.
    pub fn arguments<S: InstructionSet>(&self, func: &Function<S>, inst: Inst) -> &[Range] {
        &self.arguments[func.argument_span(inst)]
    }

    /// The range of one of the [`Flow::operands`] of `block`.
    #[doc(hidden)]
    pub fn operand(&self, block: Block, index: usize) -> Range {
        self.flows[self.starts[block.index()].0 as usize + index]
    }

    /// The range of one argument of a branch, given that the branch is taken.
    #[doc(hidden)]
    pub fn branch_argument(&self, edge: Edge, index: usize) -> Range {
        self.flows[self.branch_start(edge) + index]
    }

    /// For each parameter, a range that holds however often its value is passed round a loop.
    ///
    /// Parameters that are passed to each other form a group, which can hold only what is passed into it.
    fn carried<S: InstructionSet>(&self, func: &Function<S>) -> Vec<Option<Range>> {
        let cfg = func.cfg();
        let mut groups = UnionFind::new(func.value_count());
        let mut inflow = Vec::new();
        for &block in cfg.blocks() {
            for &edge in cfg.predecessors(block) {
                for (index, (param, &arg)) in
                    func.params(block).iter().zip(&func.branch(edge).args).enumerate()
                {
                    match func.definition(arg) {
                        Definition::Param(home) if home != func.entry() => {
                            let (one, other) = (groups.find(param.index()), groups.find(arg.index()));
                            groups.merge(one, other);
                        }
                        _ => inflow.push((param.index(), self.branch_argument(edge, index))),
                    }
                }
            }
        }

        let mut by_group: Vec<Option<Range>> = vec![None; func.value_count()];
        for (param, range) in inflow {
            let bits = self.defined[param].bits();
            let range = if range.bits() == bits { range } else { Range::full(bits) };
            let known = &mut by_group[groups.find(param)];
            *known =
                Some(known.filter(|known| known.bits() == bits).map_or(range, |known| known.join(range)));
        }
        (0..func.value_count()).map(|value| by_group[groups.find(value)]).collect()
    }

    fn branch_start(&self, edge: Edge) -> usize {
        self.branches[(self.starts[edge.from.index()].1 + edge.index) as usize] as usize
    }
}

struct Walk<'a, S: InstructionSet> {
    set: &'a S,
    func: &'a Function<S>,
    ranges: Ranges,
    current: Vec<Range>,
    /// What narrowing has overwritten in `current`.
    trail: Vec<(Value, Range)>,
    /// See [`Ranges::carried`]. Empty in the first walk.
    carried: Vec<Option<Range>>,
}

impl<S: InstructionSet> Walk<'_, S> {
    fn run(&mut self, implied: &impl Fn(Inst) -> Option<(Value, Range)>, knows_back_edges: bool) {
        let func = self.func;
        let cfg = func.cfg();
        let dominators = func.dominators();
        // The blocks that dominate the current one, each with the length of the trail at its start.
        let mut open: Vec<(Block, usize)> = Vec::new();
        for &block in dominators.preorder() {
            while let Some((_, mark)) = open.pop_if(|(above, _)| !dominators.dominates(*above, block)) {
                self.undo(mark);
            }
            open.push((block, self.trail.len()));

            // Back edges come from below, so what the one way in establishes still holds on them.
            let edges = cfg.predecessors(block);
            let (entries, back_edges) =
                edges.split_at(edges.partition_point(|edge| !cfg.is_retreating(edge.from, block)));
            let is_natural = back_edges.iter().all(|edge| dominators.dominates(block, edge.from));
            if is_natural && let [only] = entries {
                self.take(*only);
            }
            if !entries.is_empty() && is_natural && (back_edges.is_empty() || knows_back_edges) {
                self.params(block, entries, back_edges);
            }

            for inst in func.all_insts(block) {
                self.inst(inst);
                if let Some((value, range)) = implied(inst)
                    && func.flow(block).inst() != Some(inst)
                {
                    self.narrow(value, range);
                }
            }
            self.flow(block);
        }
        self.undo(0);
    }

    fn undo(&mut self, mark: usize) {
        for (value, range) in self.trail.drain(mark..).rev() {
            self.current[value.index()] = range;
        }
    }

    fn is_integer(&self, value: Value) -> bool {
        self.set.integer_bits(self.func.value_type(value)).is_some()
    }

    /// A sum with a constant follows its base, which may have been narrowed since.
    fn get(&self, value: Value) -> Range {
        let range = self.current[value.index()];
        if range.as_constant().is_some() {
            return range;
        }
        match as_offset(self.set, self.func, value) {
            Some((base, amount))
                if self.current[base.index()] != self.ranges.of(base) && self.is_integer(base) =>
            {
                range.meet(self.current[base.index()].shifted_by(amount)).unwrap_or(range)
            }
            _ => range,
        }
    }

    fn define(&mut self, value: Value, range: Range) {
        self.current[value.index()] = range;
        self.ranges.defined[value.index()] = range;
    }

    fn narrow(&mut self, value: Value, range: Range) {
        let base = as_offset(self.set, self.func, value)
            .map(|(base, amount)| (base, range.shifted_by(amount.wrapping_neg())));
        for (value, range) in [(value, range)].into_iter().chain(base) {
            let old = self.current[value.index()];
            if self.is_integer(value)
                && let Some(new) = old.meet(range).filter(|&new| new != old)
            {
                self.trail.push((value, old));
                self.current[value.index()] = new;
            }
        }
    }

    fn params(&mut self, block: Block, entries: &[Edge], back_edges: &[Edge]) {
        let set = self.set;
        let func = self.func;
        for (index, &param) in func.params(block).iter().enumerate() {
            if !self.is_integer(param) {
                continue;
            }
            let bits = self.ranges.of(param).bits();
            let incoming = |edge: &Edge| {
                Some(self.ranges.branch_argument(*edge, index))
                    .filter(|range| range.bits() == bits)
                    .unwrap_or(Range::full(bits))
            };
            let initial = entries.iter().map(incoming).reduce(Range::join).expect("the block has a way in");
            let mut range = back_edges.iter().map(incoming).fold(initial, Range::join);
            if !back_edges.is_empty() {
                let dominators = func.dominators();
                let is_outside = |value| {
                    func.defining_block(value).is_none_or(|home| dominators.strictly_dominates(home, block))
                };
                let counter = Counter { param, index, back_edges, initial, overall: range };
                range = counter.narrowed(set, func, |value| is_outside(value).then(|| self.get(value)));
                let carried = self.carried[param.index()].filter(|carried| carried.bits() == bits);
                range = carried.and_then(|carried| range.meet(carried)).unwrap_or(range);
            }
            self.define(param, range);
        }
    }

    fn inst(&mut self, inst: Inst) {
        let set = self.set;
        let func = self.func;
        for (slot, &arg) in func.argument_span(inst).zip(func.args(inst)) {
            self.ranges.arguments[slot] = self.get(arg);
        }
        let Some(result) = func.results(inst).next().filter(|&result| self.is_integer(result)) else {
            return;
        };
        let bits = self.ranges.of(result).bits();
        let range = match set.arithmetic(func.op(inst)) {
            Some(Arithmetic::Select) => Some(self.select(func.args(inst))),
            Some(arithmetic) if func.args(inst).iter().all(|&arg| self.is_integer(arg)) => {
                Some(Range::apply(arithmetic, bits, self.ranges.arguments(func, inst)))
            }
            _ => set.result_range(func.op(inst)),
        };
        self.define(result, range.filter(|range| range.bits() == bits).unwrap_or(Range::full(bits)));
    }

    fn select(&mut self, args: &[Value]) -> Range {
        let [chosen, other] = [(args[0], true), (args[1], false)].map(|(value, holds)| {
            let mark = self.trail.len();
            self.assume(args[2], holds, CONDITION_DEPTH);
            let range = self.get(value);
            self.undo(mark);
            range
        });
        chosen.join(other)
    }

    fn flow(&mut self, block: Block) {
        let flow = self.func.flow(block);
        for (index, &operand) in flow.operands().iter().enumerate() {
            self.ranges.flows[self.ranges.starts[block.index()].0 as usize + index] = self.get(operand);
        }
        for (branch, index) in flow.branches().iter().zip(0..).filter(|(branch, _)| !branch.args.is_empty()) {
            let edge = Edge { from: block, index };
            let mark = self.trail.len();
            self.take(edge);
            for (slot, &arg) in (self.ranges.branch_start(edge)..).zip(&branch.args) {
                self.ranges.flows[slot] = self.get(arg);
            }
            self.undo(mark);
        }
    }

    /// Narrows what is known from `edge` being taken.
    fn take(&mut self, edge: Edge) {
        /// A larger switch would be scanned once for each of its branches.
        const MOST_CASES: usize = 256;
        let flow = self.func.flow(edge.from);
        if let Some((condition, ..)) = flow.as_branch_if() {
            self.assume(condition, edge.index == 0, CONDITION_DEPTH);
        } else if let Flow::Switch { selector, cases, .. } = flow
            && edge.index != 0
            && cases.len() <= MOST_CASES
        {
            let values: SmallVec<[u64; 4]> =
                cases.iter().filter(|case| case.branch == edge.index).map(|case| case.value).collect();
            if let (Some(&low), Some(&high)) = (values.first(), values.last()) {
                self.narrow(
                    *selector,
                    Range::between(self.ranges.of(*selector).bits(), low.into(), high.into()),
                );
            }
        }
    }

    fn assume(&mut self, condition: Value, holds: bool, depth: u32) {
        if self.is_integer(condition) {
            let range = self.current[condition.index()];
            let relation = if holds { Comparison::NotEqual } else { Comparison::Equal };
            if let Some(range) = range.satisfying(relation, Range::constant(range.bits(), 0)) {
                self.narrow(condition, range);
            }
        }
        if depth == 0 {
            return;
        }

        match operation(self.set, self.func, condition) {
            Some((Arithmetic::Compare(relation), &[left, right]))
                if self.is_integer(left) && self.is_integer(right) =>
            {
                let relation = if holds { relation } else { relation.negated() };
                for (value, relation, other) in [(left, relation, right), (right, relation.swapped(), left)] {
                    if self.func.constant(value).is_none()
                        && let Some(range) = self.get(value).satisfying(relation, self.get(other))
                    {
                        self.narrow(value, range);
                    }
                }
            }
            Some((Arithmetic::IsZero, &[arg])) => self.assume(arg, !holds, depth - 1),
            Some((both @ (Arithmetic::And | Arithmetic::Or), args)) if holds == (both == Arithmetic::And) => {
                for &arg in args {
                    self.assume(arg, holds, depth - 1);
                }
            }
            _ => {}
        }
    }
}
