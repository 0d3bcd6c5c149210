//! Lowers switches to what a target has: two-way branches, and perhaps tables that count from zero.
//!
//! The cases are cut into clusters, each a range with one destination, a table, or a set of bit tests. A few
//! clusters are tested in a chain, and more in a search tree.

use ungoto_ir::analysis::operation;
use ungoto_ir::{
    Arithmetic, Block, Branch, Builder, Case, Comparison, Flow, Function, InstructionSet, SharedSort, Value,
};

/// When each form of a switch pays.
#[derive(Clone, Copy, Debug)]
pub struct SwitchCosts {
    /// The fewest ranges for which a table is made.
    pub min_table_ranges: usize,
    /// The most entries of a table; 0 if the target has none.
    pub max_table_size: u64,
    /// The most entries that a table may spend for each of its ranges.
    pub table_entries_per_range: u64,
    /// The most leading entries that a table or a mask wastes to save a subtraction.
    pub max_table_padding: u64,
    /// The most destinations that bit tests may have; 0 for no bit tests.
    pub max_bit_test_branches: usize,
    /// The most clusters that are tested one after another.
    pub max_chain: usize,
}

impl Default for SwitchCosts {
    fn default() -> Self {
        SwitchCosts {
            min_table_ranges: 3,
            max_table_size: 65_000,
            table_entries_per_range: 8,
            max_table_padding: 3,
            max_bit_test_branches: 2,
            max_chain: 3,
        }
    }
}

/// Consecutive selector values with one destination.
#[derive(Clone, Copy)]
struct Run {
    low: u64,
    high: u64,
    branch: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// One run, tested by a comparison.
    Range,
    /// A switch that counts from zero.
    Table,
    /// A mask for each destination, with a bit for each value.
    Bits,
}

/// Neighbouring runs that are tested together.
#[derive(Clone, Copy)]
struct Cluster<'a> {
    form: Form,
    runs: &'a [Run],
}

/// Rewrites each switch on a fixed-width integer that is neither an `if` nor already a good table.
///
/// The instruction set must have operations for `Sub`, `And`, `ShiftLeft`, `Equal` and unsigned `Less`.
pub fn lower_switches<S: InstructionSet>(set: &S, func: &mut Function<S>, costs: SwitchCosts) -> bool {
    let mut changed = false;
    for &block in func.cfg().blocks() {
        let flow = func.flow(block);
        let Flow::Switch { selector, cases, branches } = flow else { continue };
        let Some(bits) = set.integer_bits(func.value_type(*selector)) else { continue };
        let is_native = func.value_type(*selector) == set.constant_type(&set.selector(0));
        if is_native && flow.as_branch_if().is_some() {
            continue;
        }

        let runs = runs(cases);
        let costs = SwitchCosts { max_table_size: if is_native { costs.max_table_size } else { 0 }, ..costs };
        let clusters = clusters(&runs, bits, costs);
        if matches!(clusters[..], [Cluster { form: Form::Table, runs }] if table_base(runs, costs) == 0) {
            continue;
        }

        let selector = *selector;
        let branches = branches.to_vec();
        let mut lowering = Lowering { builder: Builder::new(set, func), selector, branches, costs };
        lowering.builder.switch_to(block);
        lowering.search(&clusters);
        changed = true;
    }
    changed
}

fn runs(cases: &[Case]) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for case in cases.iter().filter(|case| case.branch != 0) {
        match runs.last_mut() {
            Some(run) if run.branch == case.branch && run.high + 1 == case.value => run.high = case.value,
            _ => runs.push(Run { low: case.value, high: case.value, branch: case.branch }),
        }
    }
    runs
}

fn table_base(runs: &[Run], costs: SwitchCosts) -> u64 {
    if runs[0].low <= costs.max_table_padding && runs[runs.len() - 1].high < costs.max_table_size {
        0
    } else {
        runs[0].low
    }
}

fn destinations(runs: &[Run]) -> Vec<u32> {
    let mut branches: Vec<u32> = runs.iter().map(|run| run.branch).collect();
    branches.shared_sort();
    branches.dedup();
    branches
}

fn clusters(mut runs: &[Run], bits: u32, costs: SwitchCosts) -> Vec<Cluster<'_>> {
    /// How far past the last good end of a table a better one is sought.
    const LOOKAHEAD: usize = 16;

    let mut clusters = Vec::new();
    while let Some(first) = runs.first() {
        let mut in_table = 0;
        for (run, count) in runs.iter().zip(1..) {
            if run.high - first.low >= costs.max_table_size || count > in_table + LOOKAHEAD {
                break;
            } else if run.high - first.low < costs.table_entries_per_range * count as u64 {
                in_table = count;
            }
        }

        let mut in_bits = runs.iter().take_while(|run| run.high - first.low < bits.into()).count();
        while destinations(&runs[..in_bits]).len() > costs.max_bit_test_branches {
            in_bits -= 1;
        }

        let (form, count) = if in_bits >= in_table && in_bits > 1 + destinations(&runs[..in_bits]).len() {
            (Form::Bits, in_bits)
        } else if in_table >= costs.min_table_ranges.max(1) {
            (Form::Table, in_table)
        } else {
            (Form::Range, 1)
        };
        clusters.push(Cluster { form, runs: runs.split_off(..count).expect("the cluster is a prefix") });
    }
    clusters
}

struct Lowering<'a, S: InstructionSet> {
    builder: Builder<'a, S>,
    selector: Value,
    branches: Vec<Branch>,
    costs: SwitchCosts,
}

impl<S: InstructionSet> Lowering<'_, S> {
    fn constant(&mut self, bits: u64) -> Value {
        let ty = self.builder.func().value_type(self.selector);
        self.builder.integer(ty, bits).expect("an integer type has constants")
    }

    fn apply(&mut self, arithmetic: Arithmetic, left: Value, right: u64) -> Value {
        let right = self.constant(right);
        self.builder.arithmetic(arithmetic, &[left, right]).expect("the instruction set has basic arithmetic")
    }

    fn offset(&mut self, base: u64) -> Value {
        if base == 0 { self.selector } else { self.apply(Arithmetic::Sub, self.selector, base) }
    }

    fn at_most(&mut self, value: Value, limit: u64) -> Value {
        self.apply(Arithmetic::Compare(Comparison::Less { signed: false }), value, limit + 1)
    }

    fn fork(&mut self, condition: Value, then: Branch, otherwise: Branch) {
        self.builder.end(Flow::branch_if(condition, then, otherwise));
    }

    /// Recurses on halves, so at most 64 deep.
    fn search(&mut self, clusters: &[Cluster<'_>]) {
        if clusters.len() > self.costs.max_chain.max(1) {
            let (low, high) = clusters.split_at(clusters.len() / 2);
            let blocks: [Block; 2] = [self.builder.add_block(&[]), self.builder.add_block(&[])];
            let is_low = self.at_most(self.selector, high[0].runs[0].low - 1);
            self.fork(is_low, blocks[0].into(), blocks[1].into());
            for (block, half) in blocks.into_iter().zip([low, high]) {
                self.builder.switch_to(block);
                self.search(half);
            }
            return;
        }

        self.builder.end(Flow::Jump(self.branches[0].clone()));
        for (index, &Cluster { form, runs }) in clusters.iter().enumerate() {
            let is_last = index + 1 == clusters.len();
            let miss = if is_last { self.branches[0].clone() } else { self.builder.add_block(&[]).into() };
            match form {
                Form::Range => self.test_range(runs[0], miss.clone()),
                Form::Table => self.table(runs, miss.clone()),
                Form::Bits => self.test_bits(runs, miss.clone()),
            }
            self.builder.switch_to(miss.target);
        }
    }

    fn test_range(&mut self, run: Run, miss: Branch) {
        let hits = if run.low == run.high {
            self.apply(Arithmetic::Compare(Comparison::Equal), self.selector, run.low)
        } else {
            let offset = self.offset(run.low);
            self.at_most(offset, run.high - run.low)
        };
        self.fork(hits, self.branches[run.branch as usize].clone(), miss);
    }

    fn table(&mut self, runs: &[Run], miss: Branch) {
        let base = table_base(runs, self.costs);
        let index = self.offset(base);
        let entries =
            runs.iter().flat_map(|run| (run.low..=run.high).map(|value| (value - base, run.branch)));
        let cases = entries.map(|(value, branch)| (value, self.branches[branch as usize].clone()));
        let flow = Flow::switch(index, cases, miss);
        self.builder.end(flow);
    }

    fn test_bits(&mut self, runs: &[Run], miss: Branch) {
        let (set, func) = (self.builder.set(), self.builder.func());
        let width = set.integer_bits(func.value_type(self.selector)).map_or(0, u64::from);
        let is_masked = matches!(operation(set, func, self.selector), Some((Arithmetic::And, &[_, mask]))
            if func.integer(set, mask).is_some_and(|mask| mask < width));

        let high = runs[runs.len() - 1].high;
        let is_padded = high < width && (is_masked || runs[0].low <= self.costs.max_table_padding);
        let low = if is_padded { 0 } else { runs[0].low };
        let offset = self.offset(low);
        // Without a test of the range, all that misses goes to the default.
        if !(is_padded && is_masked && miss == self.branches[0]) {
            let inside = self.builder.add_block(&[]);
            let is_inside = self.at_most(offset, high - low);
            self.fork(is_inside, inside.into(), miss);
            self.builder.switch_to(inside);
        }

        let one = self.constant(1);
        let bit = self
            .builder
            .arithmetic(Arithmetic::ShiftLeft, &[one, offset])
            .expect("the instruction set has shifts");

        for branch in destinations(runs) {
            let values = runs.iter().filter(|run| run.branch == branch).flat_map(|run| run.low..=run.high);
            let mask = values.fold(0, |mask, value| mask | 1 << (value - low));
            let masked = self.apply(Arithmetic::And, bit, mask);
            let misses = self.apply(Arithmetic::Compare(Comparison::Equal), masked, 0);
            let next = self.builder.add_block(&[]);
            self.fork(misses, next.into(), self.branches[branch as usize].clone());
            self.builder.switch_to(next);
        }
        self.builder.end(Flow::Jump(self.branches[0].clone()));
    }
}
