//! Which calls are worth a copy of their callee.

use ungoto_ir::Value;
use ungoto_ir::analysis::UseCounts;
use ungoto_opt::{Level, Site};

use super::Call;
use crate::analysis::delegates::Delegates;
use crate::inlining::{Callee, cost};
use crate::ir::{Code, Function, Names, source, uncast};
use crate::metadata::{Kind, Type};
use crate::method::implementation;
use crate::scope::Scope;
use crate::to_cil::{constant_size, operation_size};

const CALL_SIZE: usize = 5;
/// An argument that may become values, or a known delegate, is worth as much as so many constants.
const WORTH_OF_AN_OPENING: u32 = 8;
/// The same for `AggressiveInlining`.
const WORTH_OF_A_REQUEST: u32 = 24;
/// What an access adds if it must become the call of an accessor.
const COST_OF_A_LOAN: u32 = 4;
/// A method is worth a copy at each call if all the copies together cost no more.
const COST_OF_FEW_COPIES: u32 = 100;
const RESERVE: u32 = 70;
/// Runtimes stop optimizing a method that has several times this cost.
const MAX_COST: u32 = 1500;

/// Shares of the caller's runs that reach a call.
const LIKELY: f32 = 0.5;
const UNLIKELY: f32 = 0.125;

/// How much more the function may grow: by its own cost, and some more so that a small one can have a loop's body.
pub(super) fn room(scope: &Scope<'_, '_>, func: &Function<'_>) -> u32 {
    let own = scope.method.body.code.rest().len() as u32 / 4;
    let allowed = if scope.level == Level::O3 { 400 + 2 * own } else { 150 + own };
    allowed.saturating_sub(scope.growth.get()).min(MAX_COST.saturating_sub(cost(func)))
}

/// How much of the [`room`] must be left after `call`. The last of it is for loops and for what becomes values.
pub(super) fn reserve<'a>(scope: &Scope<'_, 'a>, func: &Function<'a>, call: &Call<'_, 'a>) -> u32 {
    let is_in_loop = func.loops().depth(func.block_of(call.inst)) > 0;
    if is_in_loop || count_aggregates(scope, func, call) > 0 { 0 } else { RESERVE }
}

/// Whether the one block of `callee` takes no more bytes than a call, and no variable.
pub(super) fn is_short(callee: &Callee<'_>) -> bool {
    let func = &callee.func;
    let Some(insts) = callee.straight_line() else { return false };
    let mut operands =
        insts.iter().flat_map(|&inst| func.args(inst)).chain(func.flow(func.entry()).operands());
    let constants = operands.clone().filter_map(|&value| func.constant(value));
    let size = insts.iter().map(|&inst| operation_size(func.op(inst))).sum::<usize>()
        + constants.map(|&constant| constant_size(constant)).sum::<usize>();

    let uses = UseCounts::compute(func);
    let is_plain = |&inst: &_| {
        let code = func.op(inst).code;
        code.row().names != Names::Method && !matches!(code, Code::Alloca | Code::CheckNull)
    };
    size <= CALL_SIZE && insts.iter().all(is_plain) && operands.all(|&value| uses.of(value) == 1)
}

/// `likelihood` is the share of the caller's runs that reach `call`.
pub(super) fn pays<'a>(
    scope: &Scope<'_, 'a>,
    func: &Function<'a>,
    delegates: &Delegates,
    call: &Call<'_, 'a>,
    likelihood: f32,
) -> bool {
    let aggregates = count_aggregates(scope, func, call);
    if call.loan.is_trial && (aggregates == 0 || !scope.rights.allows(&call.loan, func.position(call.inst))) {
        return false;
    }

    let copies = scope.callees.call_counts.of(scope.set, call.callee.defined);
    let has_few_copies = copies.is_some_and(|copies| call.cost.saturating_mul(copies) <= COST_OF_FEW_COPIES);
    if has_few_copies && call.loan.is_empty() && likelihood >= UNLIKELY {
        return true;
    }

    let args = func.args(call.inst);
    let known_delegates =
        args.iter().filter(|&&arg| delegates.target(scope.set, func, arg).is_some()).count();
    let is_requested = call.callee.method.implementation & implementation::AGGRESSIVE_INLINING != 0;
    let bonus = WORTH_OF_AN_OPENING * (aggregates + known_delegates) as u32
        + if is_requested { WORTH_OF_A_REQUEST } else { 0 };
    // Beside a loop, a call costs little.
    if bonus == 0 && !call.callee.func.loops().is_empty() {
        return false;
    }

    let depth = func.loops().depth(func.block_of(call.inst));
    let cost = call.cost + if aggregates == 0 { COST_OF_A_LOAN * call.loan.len() as u32 } else { 0 };
    let weighed_cost = match likelihood {
        LIKELY.. if depth == 0 => cost * 2 / 3,
        _ if bonus > 0 || likelihood >= LIKELY => cost,
        UNLIKELY.. => cost * 2,
        _ => cost * 5,
    };
    let constants = args.iter().filter(|&&arg| func.constant(arg).is_some()).count() as u32;
    Site::new(depth, args.len() as u32, constants + bonus).is_worth_inlining(scope.level, weighed_cost)
}

/// How many of the arguments and results of `call` might become values once it is inlined.
fn count_aggregates<'a>(scope: &Scope<'_, 'a>, func: &Function<'a>, call: &Call<'_, 'a>) -> usize {
    let has_layout = |ty: Type| scope.set.metadata.layout(ty).is_some();
    let takes_aggregate = |&&arg: &&Value| {
        let arg = uncast(func, arg);
        let ty = func.value_type(arg);
        match source(func, arg) {
            Some((op, _)) if op.code == Code::Alloca => has_layout(op.ty) || op.ty.kind.is_number(),
            Some((op, _)) if op.code == Code::Box => true,
            Some((op, _)) if op.code == Code::NewObject => has_layout(ty),
            _ => ty.kind == Kind::Value && has_layout(ty),
        }
    };

    let callee = call.callee;
    let makes_object = callee
        .straight_line()
        .is_some_and(|insts| insts.iter().any(|&inst| callee.func.op(inst).code == Code::NewObject));
    let gives_aggregate = |&result: &Value| {
        let ty = func.value_type(result);
        has_layout(ty) && (ty.kind == Kind::Value || makes_object)
    };
    func.args(call.inst).iter().filter(takes_aggregate).count()
        + func.results(call.inst).filter(gives_aggregate).count()
}
