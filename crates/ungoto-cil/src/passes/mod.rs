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
use ungoto_ir::{Flow, Inst, InstructionSet};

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

/// Drops a store to a field that the next effect overwrites. On null, that one fails in its place.
pub(crate) fn drop_overwritten_fields<'a>(set: &Cil<'a>, func: &mut Function<'a>) -> bool {
    let mut dead = Vec::new();
    for &block in func.cfg().blocks() {
        let effects: Vec<Inst> =
            func.insts(block).iter().copied().filter(|&it| !set.effects(func, it).is_none()).collect();
        let place = |inst| {
            let op = func.op(inst);
            (op.code == Code::StoreField && set.has_separate_field(op)).then(|| (op, func.args(inst)[0]))
        };
        let is_overwritten =
            |pair: &&[Inst]| place(pair[0]).is_some_and(|first| place(pair[1]) == Some(first));
        dead.extend(effects.windows(2).filter(is_overwritten).map(|pair| pair[0]));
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
