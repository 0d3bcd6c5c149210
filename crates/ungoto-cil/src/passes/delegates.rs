//! Calls the method of a known delegate directly, and drops the delegates and caches that nothing uses any more.

use rustc_hash::FxHashMap;
use ungoto_ir::analysis::{User, Uses};
use ungoto_ir::{Flow, Inst};

use super::edits::{Fate, remove, sweep};
use crate::analysis::delegates::{Delegates, Receiver, Target, made_with};
use crate::ir::build::convert;
use crate::ir::{Builder, Code, Function, Op, all_insts, source, uncast};
use crate::metadata::Kind;
use crate::outcome::Kept;
use crate::scope::Scope;

pub(crate) fn run<'a>(scope: &Scope<'_, 'a>, func: &mut Function<'a>) -> Result<bool, Kept> {
    let set = scope.set;
    let makes_delegate =
        |&inst: &Inst| matches!(func.op(inst).code, Code::FunctionPointer | Code::VirtualPointer);
    if !all_insts(func).iter().any(makes_delegate) {
        return Ok(false);
    }

    let delegates = Delegates::find(set, func);
    let has_called = sweep(set, func, |builder, inst| {
        let op = builder.func().op(inst);
        let is_invocation = op.code == Code::CallVirtual
            && op.constraint.0 == 0
            && set.metadata.member_name(op.token).is_some_and(|member| member.name == "Invoke");
        match builder.func().args(inst).first().filter(|_| is_invocation) {
            Some(&delegate) if let Some(target) = delegates.target(set, builder.func(), delegate) => {
                call_directly(builder, inst, target)
            }
            _ => Ok(Fate::Same),
        }
    })?;
    Ok(has_called | drop_caches(&delegates, func) | drop_delegates(scope, func))
}

fn call_directly(builder: &mut Builder<'_, '_>, invocation: Inst, target: Target) -> Result<Fate, Kept> {
    let metadata = builder.set().metadata;
    let method = &metadata.callables[&target.pointer.token];
    let invoke = &metadata.callables[&builder.func().op(invocation).token];
    let is_on_object = metadata.named.get(&method.owner).is_some_and(|owner| owner.ty.kind == Kind::Object);
    let takes_receiver =
        match (method.params.len() + usize::from(method.has_this)).checked_sub(invoke.params.len()) {
            _ if method.has_this && !is_on_object => return Ok(Fate::Same),
            _ if (method.result.kind == Kind::Void) != (invoke.result.kind == Kind::Void) => {
                return Ok(Fate::Same);
            }
            Some(0) if !method.has_this && target.receiver == Receiver::Null => false,
            Some(1) => true,
            _ => return Ok(Fate::Same),
        };

    let mut args = builder.func().args(invocation)[1..].to_vec();
    if takes_receiver {
        args.insert(0, target.load_receiver(builder));
    }
    let code = if target.pointer.code == Code::VirtualPointer { Code::CallVirtual } else { Code::Call };
    let call = builder.inst(Op::naming(code, target.pointer.token), &args);
    match builder.func().results(call).next() {
        Some(result) => Ok(Fate::ReplacedBy(convert(builder, result, invoke.result)?)),
        None => Ok(Fate::Removed),
    }
}

/// A cache that is only tested need not be filled: each other reader fills it for itself.
fn drop_caches(delegates: &Delegates, func: &mut Function<'_>) -> bool {
    let uses = Uses::compute(func);
    let loads: Vec<Inst> =
        all_insts(func).into_iter().filter(|&inst| delegates.loads_cache(func.op(inst))).collect();
    let is_test =
        |user: &User| matches!(*user, User::Flow(block) if func.flow(block).as_branch_if().is_some());
    let mut is_needed = FxHashMap::default();
    for &load in &loads {
        *is_needed.entry(func.op(load).token).or_insert(false) |=
            !uses.of(func.result(load)).iter().all(is_test);
    }

    let dead: Vec<Inst> = loads.into_iter().filter(|&load| !is_needed[&func.op(load).token]).collect();
    for &load in &dead {
        for user in uses.of(func.result(load)) {
            let block = user.block(func);
            if let Some((_, filled, _)) = func.flow(block).as_branch_if() {
                func.set_flow(block, Flow::Jump(filled.clone()));
            }
        }
    }
    remove(func, dead)
}

/// To make a delegate fails if its object is null, so one goes only if that can't be, or fails alike.
fn drop_delegates<'a>(scope: &Scope<'_, 'a>, func: &mut Function<'a>) -> bool {
    let set = scope.set;
    let uses = Uses::compute(func);
    let mut dead = Vec::new();
    for inst in all_insts(func) {
        let Some(delegate) = func.results(inst).next().filter(|&it| uses.of(it).is_empty()) else { continue };
        let Some(target) = made_with(set, func, delegate) else { continue };
        let &[object, pointer] = func.args(inst) else { continue };
        let Some(pointer) = func.defining_inst(pointer).filter(|_| uses.of(pointer).len() == 1) else {
            continue;
        };

        let object = uncast(func, object);
        let is_this = scope.method.has_this && object == func.params(func.entry())[0];
        let is_new = source(func, object).is_some_and(|(op, _)| op.code == Code::NewObject);
        let is_static =
            !set.metadata.callables[&target.pointer.token].has_this && target.receiver == Receiver::Null;
        if is_this || is_new || is_static || matches!(target.receiver, Receiver::Shared(_)) {
            dead.extend([inst, pointer]);
        }
    }
    remove(func, dead)
}
