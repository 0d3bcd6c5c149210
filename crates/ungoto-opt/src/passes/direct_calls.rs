//! Direct calls: asks the instruction set for the target of each indirect call. Linear time.

use ungoto_ir::{Function, InstructionSet};

use crate::Context;

pub(super) fn run<S: InstructionSet>(func: &mut Function<S>, cx: &Context<'_, S>) -> bool {
    let cfg = func.cfg();
    let insts = cfg.blocks().iter().flat_map(|&block| func.all_insts(block));
    let found: Vec<_> = insts.filter_map(|inst| Some((inst, cx.set.direct_call(func, inst)?))).collect();
    for (inst, (op, args)) in &found {
        func.rewrite(*inst, *op, args);
    }
    !found.is_empty()
}
