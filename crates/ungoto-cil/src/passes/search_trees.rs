//! Makes one switch of a tree of tests of one `int32`, where its cases are close enough for a table.
//!
//! C# compilers split a `switch` with a few gaps into comparisons and small tables. Linear time.

use rustc_hash::FxHashMap;
use ungoto_ir::analysis::{Range, UseCounts, operation};
use ungoto_ir::{Arithmetic, Block, Branch, Comparison, Flow, SecondaryMap, Value};

use crate::ir::{Cil, Function};
use crate::metadata::Type;

/// Fewer tests than this take no longer than a table.
const MIN_TESTS: usize = 4;
const MAX_TESTS: usize = 256;
/// A tree's first tests may be no part of the switch, such as that of a loop. It is tried again without them.
const MAX_TRIES: u8 = 3;
const MAX_ENTRIES: i64 = 256;
const MAX_ENTRIES_PER_CASE: i64 = 8;

/// A block's test of `value - offset`.
struct Test {
    value: Value,
    offset: i32,
    /// `None` if the block switches on it.
    comparison: Option<(Comparison, i32)>,
}

pub(crate) fn run<'a>(set: &Cil<'a>, func: &mut Function<'a>) -> bool {
    let cfg = func.cfg();
    let uses = UseCounts::compute(func);
    let mut tries = SecondaryMap::<Block, u8>::new();
    let mut switches = Vec::new();
    for &root in cfg.blocks() {
        if tries[root] >= MAX_TRIES {
            continue;
        }
        let Some(test) = test_of(set, func, root) else { continue };
        let value = test.value;
        let mut tree = FxHashMap::from_iter([(root, test)]);
        let mut work = vec![root];
        while let Some(block) = work.pop() {
            for branch in func.flow(block).branches() {
                let next = branch.target;
                if tree.len() < MAX_TESTS
                    && cfg.predecessors(next).len() == 1
                    && func.region(next) == func.region(root)
                    && let Some(test) = test_of(set, func, next).filter(|test| test.value == value)
                    && only_tests(func, &uses, next, &test)
                {
                    tree.insert(next, test);
                    work.push(next);
                }
            }
        }

        let flow = if tree.len() >= MIN_TESTS { as_switch(func, &tree, root) } else { None };
        for &block in tree.keys() {
            tries[block] = if flow.is_some() { MAX_TRIES } else { tries[block].saturating_add(1) };
        }
        switches.extend(flow.map(|flow| (root, flow)));
    }

    let changed = !switches.is_empty();
    for (root, flow) in switches {
        func.set_flow(root, flow);
    }
    changed
}

fn test_of<'a>(set: &Cil<'a>, func: &Function<'a>, block: Block) -> Option<Test> {
    let flow = func.flow(block);
    let &Flow::Switch { selector, .. } = flow else { return None };
    let int = |value| func.constant(value).filter(|it| it.ty == Type::I32).map(|it| it.bits as i32);

    let (tested, comparison) = match operation(set, func, selector) {
        Some((Arithmetic::Compare(relation), &[left, right])) if flow.as_branch_if().is_some() => {
            (left, Some((relation, int(right)?)))
        }
        _ => (selector, None),
    };
    let (value, offset) = match operation(set, func, tested) {
        Some((Arithmetic::Add, &[left, right])) if let Some(added) = int(right) => {
            (left, added.wrapping_neg())
        }
        Some((Arithmetic::Sub, &[left, right])) if let Some(taken) = int(right) => (left, taken),
        _ => (tested, 0),
    };
    (func.value_type(value) == Type::I32).then_some(Test { value, offset, comparison })
}

/// Whether `block` defines nothing but the steps from the tested value to its selector.
fn only_tests(func: &Function<'_>, uses: &UseCounts, block: Block, test: &Test) -> bool {
    let mut step = func.flow(block).operands()[0];
    let is_next_step = |&inst: &_| {
        let is_step = step != test.value && func.defining_inst(step) == Some(inst) && uses.of(step) == 1;
        step = func.args(inst).first().copied().unwrap_or(step);
        is_step
    };
    func.params(block).is_empty() && func.insts(block).iter().rev().all(is_next_step)
}

/// The numbers around which the outcome of a test changes: it is the same for all between two of them.
fn turning_points(flow: &Flow, test: &Test) -> Vec<i32> {
    use Comparison::*;
    let mut points = match (test.comparison, flow) {
        (Some((Equal | NotEqual, bound)), _) => vec![bound],
        // Where the difference wraps round, the outcome changes too.
        (
            Some((
                Less { signed } | LessOrEqual { signed } | Greater { signed } | GreaterOrEqual { signed },
                bound,
            )),
            _,
        ) => match signed {
            true if test.offset == 0 => vec![bound],
            true => vec![bound, i32::MIN],
            false => vec![bound, 0],
        },
        (None, Flow::Switch { cases, .. }) => cases.iter().map(|case| case.value as i32).collect(),
        (None, _) => Vec::new(),
    };
    for point in &mut points {
        *point = point.wrapping_add(test.offset);
    }
    points
}

fn as_switch(func: &Function<'_>, tree: &FxHashMap<Block, Test>, root: Block) -> Option<Flow> {
    let points: Vec<i32> =
        tree.iter().flat_map(|(&block, test)| turning_points(func.flow(block), test)).collect();
    let below = points.iter().min()?.checked_sub(1)?;
    let above = points.iter().max()?.checked_add(1)?;
    if i64::from(above) - i64::from(below) > MAX_ENTRIES {
        return None;
    }

    let default = outcome(func, tree, root, below)?;
    let mut cases = Vec::new();
    for number in below..=above {
        let branch = outcome(func, tree, root, number)?;
        if !leads_alike(func, branch, default) {
            cases.push((number, branch.clone()));
        }
    }
    let entries = i64::from(cases.last()?.0) - i64::from(cases.first()?.0) + 1;
    let is_table = cases.last()?.0 != above && entries <= MAX_ENTRIES_PER_CASE * cases.len() as i64;
    let cases = cases.into_iter().map(|(number, branch)| (u64::from(number as u32), branch));
    is_table.then(|| Flow::switch(tree[&root].value, cases, default.clone()))
}

/// Threading gives each path a `return` of its own.
fn leads_alike(func: &Function<'_>, one: &Branch, other: &Branch) -> bool {
    let returned = |branch: &Branch| match func.flow(branch.target) {
        Flow::Return(values) if branch.args.is_empty() && func.insts(branch.target).is_empty() => {
            Some(values)
        }
        _ => None,
    };
    one == other || returned(one).is_some_and(|values| Some(values) == returned(other))
}

/// The branch by which `number` leaves the tree.
fn outcome<'f>(
    func: &'f Function<'_>,
    tree: &FxHashMap<Block, Test>,
    root: Block,
    number: i32,
) -> Option<&'f Branch> {
    let exactly = |number: i32| Range::constant(32, u64::from(number as u32));
    let mut block = root;
    loop {
        let test = &tree[&block];
        let mut selector = number.wrapping_sub(test.offset);
        if let Some((relation, bound)) = test.comparison {
            selector = exactly(selector).compare(relation, exactly(bound))?.into();
        }
        let flow = func.flow(block);
        let branch = &flow.branches()[flow.selected(u64::from(selector as u32))];
        if branch.target == root || !tree.contains_key(&branch.target) {
            return Some(branch);
        }
        block = branch.target;
    }
}
