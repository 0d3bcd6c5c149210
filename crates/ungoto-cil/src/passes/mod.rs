//! The passes that are particular to CIL. Each says whether it changed the function.

mod boxes;
mod inline;
mod nulls;
mod registers;

pub(crate) use boxes::run as cancel_boxes;
pub(crate) use inline::Inliner;
pub(crate) use nulls::run as drop_null_checks;
pub(crate) use registers::{Variables, run as promote_variables};
use ungoto_ir::analysis::UseCounts;
use ungoto_ir::{Flow, Inst};

use crate::ir::{Cil, Code, Function, Widths, is_zero, narrowing, source};
use crate::metadata::Type;

/// Drops each cut to a small integer that changes nothing. `arguments` are the method's declared types.
pub(crate) fn drop_narrowings(set: &Cil<'_>, func: &mut Function<'_>, arguments: &[Type]) -> bool {
    let cfg = func.cfg();
    let insts = cfg.blocks().iter().flat_map(|&block| func.insts(block));
    let mut cuts: Vec<_> = insts.filter_map(|&inst| Some((inst, narrowing(func, inst)?))).collect();
    if !cuts.is_empty() {
        let widths = Widths::compute(set, func, arguments);
        cuts.retain(|&(_, (kind, value))| widths.of(value).has(kind));
    }
    cuts.iter().for_each(|&(inst, (_, value))| func.replace(func.result(inst), value));
    remove(func, cuts.iter().map(|cut| cut.0))
}

/// Makes a branch on a comparison with zero or null test the value itself, as `brtrue` does.
pub(crate) fn test_directly(func: &mut Function<'_>) -> bool {
    let (uses, mut dead) = (UseCounts::compute(func), Vec::new());
    for &block in func.cfg().blocks() {
        while let Some((condition, then, otherwise)) = func.flow(block).as_branch_if()
            && let Some((op, args)) = source(func, condition).filter(|_| uses.of(condition) == 1)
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

/// Takes instructions whose results are unused or replaced out of their blocks. Says whether there was one.
fn remove(func: &mut Function<'_>, dead: impl IntoIterator<Item = Inst>) -> bool {
    let dead = rustc_hash::FxHashSet::from_iter(dead);
    for &block in func.cfg().blocks().iter().filter(|_| !dead.is_empty()) {
        func.retain_insts(block, |_, inst| !dead.contains(&inst));
    }
    func.resolve_aliases();
    !dead.is_empty()
}
