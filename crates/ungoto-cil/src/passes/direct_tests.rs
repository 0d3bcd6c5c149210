//! Makes a branch on a comparison with zero or null test the value itself, as `brtrue` does.

use ungoto_ir::Flow;
use ungoto_ir::analysis::UseCounts;

use super::edits::remove;
use crate::ir::{Code, Function, is_zero, source};

pub(crate) fn run(func: &mut Function<'_>) -> bool {
    let uses = UseCounts::compute(func);
    let mut dead = Vec::new();
    for &block in func.cfg().blocks() {
        while let Some((condition, then, otherwise)) = func.flow(block).as_branch_if()
            && let Some((op, args)) = source(func, condition)
            && uses.of(condition) == 1
            && let (Code::IsZero, &[tested]) | (Code::Eq | Code::Ne, &[tested, _]) = (op.code, args)
            && args[1..].iter().all(|&other| is_zero(func, other))
            && !func.value_type(tested).kind.is_float()
        {
            let (then, otherwise) = if op.code == Code::Ne { (then, otherwise) } else { (otherwise, then) };
            dead.extend(func.defining_inst(condition));
            func.set_flow(block, Flow::branch_if(tested, then.clone(), otherwise.clone()));
        }
    }
    remove(func, dead)
}
