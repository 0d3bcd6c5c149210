//! Merges a chain of tests of one value into one switch.
//!
//! A link is a switch on the value, or an `if` on its comparison with a constant. The chain goes on through
//! the default branch, into a block that nothing else enters and that holds only the next link. Linear time.

use rustc_hash::FxHashSet;
use ungoto_ir::analysis::{UseCounts, operation};
use ungoto_ir::{Arithmetic, Block, Branch, Comparison, Flow, Function, InstructionSet, Value};

use crate::Context;

/// Fewer comparisons than this cost no more than a switch, and keep the order that their author chose.
const MIN_COMPARISONS: usize = 5;

struct Link {
    value: Value,
    cases: Vec<(u64, Branch)>,
    default: Branch,
    /// Whether this is more than an `if`.
    is_switch: bool,
}

pub(super) fn run<S: InstructionSet>(func: &mut Function<S>, cx: &Context<'_, S>) -> bool {
    let cfg = func.cfg();
    let uses = UseCounts::without_blocks(func);
    let mut is_taken = vec![false; func.block_count()];
    let mut changed = false;
    for &head in cfg.blocks() {
        if is_taken[head.index()] {
            continue;
        }
        let Some(mut chain) = link(cx.set, func, head) else { continue };

        let mut length = 1;
        while let next = chain.default.target
            && cfg.predecessors(next).len() == 1
            && func.region(next) == func.region(head)
            && only_tests(func, &uses, next)
            && let Some(link) = link(cx.set, func, next)
            && link.value == chain.value
        {
            is_taken[next.index()] = true;
            chain.cases.extend(link.cases);
            chain.default = link.default;
            chain.is_switch &= link.is_switch;
            length += 1;
        }

        if length >= if chain.is_switch { 2 } else { MIN_COMPARISONS } {
            let mut seen = FxHashSet::default();
            chain.cases.retain(|case| seen.insert(case.0));
            func.set_flow(head, Flow::switch(chain.value, chain.cases, chain.default));
            changed = true;
        }
    }
    changed
}

/// Whether `block` defines nothing but its own selector.
fn only_tests<S: InstructionSet>(func: &Function<S>, uses: &UseCounts, block: Block) -> bool {
    func.params(block).is_empty()
        && func.insts(block).iter().all(|&inst| {
            func.results(inst).len() == 1
                && [func.result(inst)] == func.flow(block).operands()
                && uses.of(func.result(inst)) == 1
        })
}

fn link<S: InstructionSet>(set: &S, func: &Function<S>, block: Block) -> Option<Link> {
    let flow = func.flow(block);
    let Flow::Switch { selector, cases, branches } = flow else { return None };
    if let Some((_, then, otherwise)) = flow.as_branch_if()
        && let Some((
            Arithmetic::Compare(relation @ (Comparison::Equal | Comparison::NotEqual)),
            &[value, constant],
        )) = operation(set, func, *selector)
        && set.is_selectable(func.value_type(value))
        && let Some(constant) = func.integer(set, constant)
    {
        let (hit, miss) = if relation == Comparison::Equal { (then, otherwise) } else { (otherwise, then) };
        return Some(Link {
            value,
            cases: vec![(constant, hit.clone())],
            default: miss.clone(),
            is_switch: false,
        });
    }

    let cases = cases.iter().map(|case| (case.value, branches[case.branch as usize].clone())).collect();
    Some(Link {
        value: *selector,
        cases,
        default: branches[0].clone(),
        is_switch: flow.as_branch_if().is_none(),
    })
}
