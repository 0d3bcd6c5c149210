//! Replaces calls by copies of their callees.
//!
//! One run goes one level deep. The passes between two runs find what the new calls' receivers and delegates are.

mod costs;

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use ungoto_ir::{Inst, SharedSort, Value, edit};

use self::costs::{is_short, pays, reserve, room};
use super::edits::{Fate, sweep};
use crate::analysis::delegates::Delegates;
use crate::analysis::paths::{cold_blocks, likelihoods};
use crate::analysis::receivers::{Direct, direct_target};
use crate::inlining::{Callee, Loan, splice};
use crate::ir::build::{add_variable, clear, load, store, variable_type};
use crate::ir::{Builder, Code, Function, Op, all_insts, is_alloca, names_added_rows, uncast};
use crate::metadata::attributes::{CONSTRUCTOR, STATIC};
use crate::metadata::{Kind, Type};
use crate::outcome::Kept;
use crate::scope::Scope;

/// No longer code is looked at for a leaf. A debug build needs this much for an accessor.
const MAX_LEAF_SIZE: usize = 24;

struct Call<'c, 'a> {
    inst: Inst,
    callee: &'c Callee<'a>,
    /// It stands for the first argument.
    receiver: Option<Value>,
    loan: Loan,
    /// Of what its constant arguments leave of the callee.
    cost: u32,
}

/// Inlines what is no longer than its call, calls nothing, and needs nothing that the caller does not have.
pub(crate) fn run_on_leaves<'a>(scope: &Scope<'_, 'a>, func: &mut Function<'a>) -> Result<bool, Kept> {
    let set = scope.set;
    let is_leaf = |call: &Call<'_, 'a>| {
        let op = func.op(call.inst);
        let callee = call.callee;
        op.code != Code::NewObject
            && callee.method.attributes & CONSTRUCTOR == 0
            && call.loan.is_empty()
            && (!checks_null(op) || callee.checks_this(set))
            && is_short(callee)
            && !names_added_rows(set.metadata, &callee.func)
            && !set.metadata.is_added(callee.method.token)
    };
    let calls = all_insts(func).into_iter().filter_map(|inst| find(scope, func, inst, MAX_LEAF_SIZE));
    let calls: Vec<_> = calls.filter(is_leaf).collect();
    apply(scope, func, calls, NullChecks::InCallee)
}

/// Inlines what pays, the calls in the deepest loops first, until the function has grown enough.
pub(crate) fn run<'a>(scope: &Scope<'_, 'a>, func: &mut Function<'a>) -> Result<bool, Kept> {
    let loops = func.loops();
    let is_cold = cold_blocks(func);
    let likelihoods = likelihoods(func);
    let delegates = Delegates::find(scope.set, func);
    let runs_once = scope.method.attributes & (CONSTRUCTOR | STATIC) == CONSTRUCTOR | STATIC;

    let mut calls = Vec::new();
    let mut constructions = Vec::new();
    for inst in all_insts(func) {
        let block = func.block_of(inst);
        if is_cold[block] || runs_once && loops.depth(block) == 0 {
            continue;
        }
        let Some(call) = find(scope, func, inst, usize::MAX) else { continue };
        if !call.loan.is_empty() && is_plain_constructor(scope, call.callee) {
            constructions.push(inst);
        } else if pays(scope, func, &delegates, &call, likelihoods[block]) {
            calls.push(call);
        }
    }

    calls.shared_sort_by_key(|call| {
        let block = func.block_of(call.inst);
        (Reverse(loops.depth(block)), (call.cost as f32 / likelihoods[block]) as u32)
    });
    let mut room = room(scope, func);
    calls.retain(|call| {
        let growth = call.cost.saturating_sub(1);
        let fits = growth == 0 || growth + reserve(scope, func, call) <= room;
        if fits {
            room -= growth;
            scope.growth.set(scope.growth.get() + growth);
        }
        fits
    });
    Ok(construct_as_values(scope, func, &constructions)? | apply(scope, func, calls, NullChecks::Explicit)?)
}

fn checks_null(op: Op) -> bool {
    op.code == Code::CallVirtual && op.constraint.0 == 0
}

/// The call that `inst` is, if it can be inlined.
fn find<'c, 'a>(
    scope: &Scope<'c, 'a>,
    func: &Function<'a>,
    inst: Inst,
    code_size: usize,
) -> Option<Call<'c, 'a>> {
    let set = scope.set;
    let metadata = set.metadata;
    let op = func.op(inst);
    let (method, receiver) = match op.code {
        _ if func.flow(func.block_of(inst)).inst() == Some(inst) => return None,
        Code::Call if op.constraint.0 == 0 => (op.token, None),
        Code::CallVirtual => {
            direct_target(set, func, inst).map(|Direct { method, receiver }| (method, Some(receiver)))?
        }
        Code::NewObject if func.value_type(func.result(inst)).kind == Kind::Value => (op.token, None),
        _ => return None,
    };

    let callee = scope.callees.get_within(set, method, code_size)?;
    let called = &callee.method;
    let is_recursive = metadata.member(scope.method.token).is_some_and(|own| own.defined == callee.defined);
    let is_base_constructor =
        called.attributes & CONSTRUCTOR != 0 && called.arguments.first()?.kind != Kind::Address;
    // A pointer that is only for reading must not reach code that takes it for any other.
    let is_restricted = |&arg: &Value| func.value_type(arg) == Type::ADDRESS && !is_alloca(func, arg);
    if is_recursive
        || is_base_constructor
        || !callee.may_return()
        || called.result != metadata.callables[&op.token].result
        || func.args(inst).iter().any(is_restricted)
    {
        return None;
    }

    let is_on_this = scope.method.has_this
        && called.has_this
        && op.code != Code::NewObject
        && uncast(func, func.args(inst)[0]) == func.params(func.entry())[0];
    let loan = scope.rights.loan_for(callee, is_on_this)?;
    let made = (op.code == Code::NewObject).then_some(None);
    let constants = made.into_iter().chain(func.args(inst).iter().map(|&arg| func.constant(arg).copied()));
    Some(Call { inst, callee, receiver, loan, cost: callee.cost_with(set, constants) })
}

/// A struct that such a constructor makes can be taken apart as it is, and needs no loan.
fn is_plain_constructor<'a>(scope: &Scope<'_, 'a>, callee: &Callee<'a>) -> bool {
    callee.method.attributes & CONSTRUCTOR != 0 && callee.parameter_of_each_field(scope.set).is_some()
}

/// Where one of `constructions` fills a local in place, it makes a value and stores that.
fn construct_as_values<'a>(
    scope: &Scope<'_, 'a>,
    func: &mut Function<'a>,
    constructions: &[Inst],
) -> Result<bool, Kept> {
    let wanted = FxHashSet::from_iter(constructions);
    sweep(scope.set, func, |builder, inst| {
        let func = builder.func();
        let op = func.op(inst);
        if op.code != Code::Call || !wanted.contains(&inst) || !is_alloca(func, func.args(inst)[0]) {
            return Ok(Fate::Same);
        }
        let args = func.args(inst).to_vec();
        let made = Op::naming(Code::NewObject, op.token);
        if scope.set.stored_result(made) != Some(variable_type(func, args[0])) {
            return Ok(Fate::Same);
        }
        let value = builder.value(made, &args[1..]);
        store(builder, args[0], value).map(|()| Fate::Removed)
    })
}

#[derive(Clone, Copy, PartialEq)]
enum NullChecks {
    Explicit,
    /// The callee's first effect fails alike.
    InCallee,
}

fn apply<'a>(
    scope: &Scope<'_, 'a>,
    func: &mut Function<'a>,
    calls: Vec<Call<'_, 'a>>,
    null_checks: NullChecks,
) -> Result<bool, Kept> {
    if calls.is_empty() {
        return Ok(false);
    }
    let calls: FxHashMap<Inst, Call<'_, 'a>> = calls.into_iter().map(|call| (call.inst, call)).collect();
    let mut ready = Vec::new();
    sweep(scope.set, func, |builder, inst| {
        let Some(call) = calls.get(&inst) else { return Ok(Fate::Same) };
        scope.rights.take(&call.loan);
        let (direct, fate) = make_direct(builder, call, null_checks)?;
        ready.push((direct, call.callee));
        Ok(fate)
    })?;

    // The last first, so that each split moves little.
    for &(inst, callee) in ready.iter().rev() {
        splice(scope.set, func, inst, callee);
    }
    edit::remove_trivial_params(func);
    Ok(true)
}

/// Builds a plain call of the callee, with just the arguments that its code expects.
fn make_direct(
    builder: &mut Builder<'_, '_>,
    call: &Call<'_, '_>,
    null_checks: NullChecks,
) -> Result<(Inst, Fate), Kept> {
    let func = builder.func();
    let op = func.op(call.inst);
    let mut args = func.args(call.inst).to_vec();
    let mut made = None;
    if op.code == Code::NewObject {
        let variable = add_variable(builder, func.value_type(func.result(call.inst)));
        clear(builder, variable)?;
        args.insert(0, variable);
        made = Some(variable);
    } else if let Some(receiver) = call.receiver {
        args[0] = builder.func_mut().resolve(receiver);
    }

    let args = call.callee.pass(builder, &args)?;
    if checks_null(op) && null_checks == NullChecks::Explicit {
        builder.inst(Op::new(Code::CheckNull), &args[..1]);
    }
    let direct = builder.inst(Op::naming(Code::Call, call.callee.method.token), &args);
    let fate = match (made, builder.func().results(direct).next()) {
        (Some(variable), _) => Fate::ReplacedBy(load(builder, variable)),
        (None, Some(result)) => Fate::ReplacedBy(result),
        (None, None) => Fate::Removed,
    };
    Ok((direct, fate))
}
