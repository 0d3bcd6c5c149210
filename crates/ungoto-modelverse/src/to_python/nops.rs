//! Places nops where a task could otherwise run for ever: at the head of each cycle, and in prologues.

use crate::ir::{Function, Op, Pace, instructions};

/// With `is_counted`, only one in many is taken, and a function that calls none needs none in its prologue.
pub(super) fn place(func: &mut Function, is_counted: bool) {
    let cfg = func.cfg();
    let calls =
        instructions(func).into_iter().any(|inst| matches!(func.op(inst), Op::Call(_) | Op::CallValue(_)));
    for &block in cfg.blocks() {
        let pace = if block == func.entry() && (calls || !is_counted) {
            Pace::Call
        } else if cfg.predecessors(block).iter().any(|edge| cfg.is_retreating(edge.from, block)) {
            Pace::Loop
        } else {
            continue;
        };
        let nop = func.add_inst(
            Op::Nop(if is_counted { pace } else { Pace::Always }),
            &[],
            &[],
            Default::default(),
        );
        func.insert(block, 0, nop);
    }
}
