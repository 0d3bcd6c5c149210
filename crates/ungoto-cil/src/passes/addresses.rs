//! Makes a load or a store through the address of a local a use of the local itself. Linear time.
//!
//! Inlining leaves such code behind, for each `ref` argument and each method of a struct.

use ungoto_ir::Inst;

use super::edits::{Fate, sweep};
use crate::analysis::containment::touches_whole;
use crate::ir::build::{clear, convert, load, store, variable_type};
use crate::ir::{Builder, Cil, Code, Constant, Function, is_alloca, source, uncast};
use crate::outcome::Kept;

pub(crate) fn run<'a>(set: &Cil<'a>, func: &mut Function<'a>) -> Result<bool, Kept> {
    sweep(set, func, |builder, inst| {
        let fate = if drop_casts(builder.func_mut(), inst) { Fate::Changed } else { Fate::Same };
        Ok(use_variable(builder, inst)?.unwrap_or(fate))
    })
}

/// An address is taken anew at each use, where a cast of it would need a variable.
fn drop_casts(func: &mut Function<'_>, inst: Inst) -> bool {
    // The types of these must stay, or follow from those of their arguments.
    if matches!(func.op(inst).code, Code::Store | Code::As | Code::Through | Code::CallSelf | Code::LoadRef) {
        return false;
    }
    let mut changed = false;
    for index in 0..func.args(inst).len() {
        let arg = func.args(inst)[index];
        let inner = uncast(func, arg);
        if inner != arg && is_alloca(func, inner) {
            func.args_mut(inst)[index] = inner;
            changed = true;
        }
    }
    changed
}

fn use_variable(builder: &mut Builder<'_, '_>, inst: Inst) -> Result<Option<Fate>, Kept> {
    let set = builder.set();
    let func = builder.func();
    let op = func.op(inst);
    let Some(variable) = func.args(inst).first().map(|&address| uncast(func, address)) else {
        return Ok(None);
    };
    let is_plain =
        source(func, variable).is_some_and(|(maker, _)| maker.code.is_alloca() && maker.flags == 0);
    if !is_plain || op.flags != 0 || matches!(op.code, Code::Load | Code::Store) {
        return Ok(None);
    }
    let ty = variable_type(func, variable);
    if !touches_whole(set, op, ty) {
        return Ok(None);
    }

    match *func.args(inst) {
        [_] if op.code == Code::InitObject && Constant::zero(ty).is_none() => Ok(None),
        [_] if op.code == Code::InitObject => clear(builder, variable).map(|()| Some(Fate::Removed)),
        [_] => {
            let result = set.stored_result(op).unwrap_or(func.value_type(func.result(inst)));
            let value = load(builder, variable);
            Ok(Some(Fate::ReplacedBy(convert(builder, value, result)?)))
        }
        [_, value] => store(builder, variable, value).map(|()| Some(Fate::Removed)),
        _ => Ok(None),
    }
}
