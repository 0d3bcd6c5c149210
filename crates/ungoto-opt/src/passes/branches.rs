//! Simplifies each switch by itself, in linear time.
//!
//! A constant selector makes it a jump. Equal branches merge, and cases that go where the default does are
//! dropped. An `if` on a test against zero tests the value itself.

use ungoto_ir::{Flow, Function, InstructionSet};

use super::algebra::tested_value;
use crate::Context;

pub(super) fn run<S: InstructionSet>(func: &mut Function<S>, cx: &Context<'_, S>) -> bool {
    let mut changed = false;
    for &block in func.cfg().blocks() {
        while let Some(simpler) = simplified(cx.set, func, func.flow(block)) {
            func.set_flow(block, simpler);
            changed = true;
        }
    }
    changed
}

fn simplified<S: InstructionSet>(set: &S, func: &Function<S>, flow: &Flow) -> Option<Flow> {
    let Flow::Switch { selector, cases, branches } = flow else { return None };
    if let Some(value) = func.integer(set, *selector) {
        return Some(Flow::Jump(branches[flow.selected(value)].clone()));
    }
    if let Some((_, then, otherwise)) = flow.as_branch_if() {
        if then == otherwise {
            return Some(Flow::Jump(then.clone()));
        }
        let (tested, is_inverted) = tested_value(set, func, *selector)?;
        let (then, otherwise) = if is_inverted { (otherwise, then) } else { (then, otherwise) };
        return Some(Flow::branch_if(tested, then.clone(), otherwise.clone()));
    }
    let listed = cases.iter().map(|case| (case.value, branches[case.branch as usize].clone()));
    let merged = Flow::switch(*selector, listed, branches[0].clone());
    let is_same = matches!(&merged, Flow::Switch { cases: kept, branches: left, .. } if kept.len() == cases.len() && left.len() == branches.len());
    (!is_same).then_some(merged)
}
