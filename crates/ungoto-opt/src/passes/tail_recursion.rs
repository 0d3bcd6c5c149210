//! Tail recursion: a function's tail call of itself becomes a jump to its start. Linear time.
//!
//! First, where the instruction set allows it, a call whose results are only returned becomes a tail call.

use ungoto_ir::{Branch, Flow, Function, InstructionSet, Values, edit};

use crate::Context;

pub(super) fn run<S: InstructionSet>(func: &mut Function<S>, cx: &Context<'_, S>) -> bool {
    let mut changed = false;
    let mut recursions = Vec::new();
    for &block in func.cfg().blocks() {
        if let (Flow::Return(values), Some(&call), None) =
            (func.flow(block), func.insts(block).last(), func.region(block))
            && cx.set.may_become_tail_call(func.op(call))
            && func.results(call).eq(values.iter().copied())
        {
            func.retain_insts(block, |_, inst| inst != call);
            func.set_flow(block, Flow::TailCall(call));
            changed = true;
        }
        match *func.flow(block) {
            Flow::TailCall(call)
                if cx.set.callee(func.op(call)) == Some(cx.id) && func.region(block).is_none() =>
            {
                recursions.push(call)
            }
            _ => {}
        }
    }
    if recursions.is_empty() {
        return changed;
    }
    let entry = func.entry();
    let start = edit::split_block(func, entry, 0);
    let params = func.take_params(entry);
    let args: Values = params.iter().map(|&param| func.add_param(entry, func.value_type(param))).collect();
    func.set_params(start, params);
    func.set_flow(entry, Flow::Jump(Branch { target: start, args }));
    for call in recursions {
        func.set_flow(func.block_of(call), Flow::Jump(Branch::new(start, func.args(call))));
    }
    true
}
