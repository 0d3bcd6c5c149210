//! Marks a method's calls of itself that are the last thing it does, for `tail-recursion` to turn into jumps.

use ungoto_ir::{Flow, Inst};

use crate::inlining::hazards::calls_base;
use crate::ir::build::convert;
use crate::ir::{Builder, Cil, Code, Function, Op, all_insts};
use crate::metadata::attributes::CONSTRUCTOR;
use crate::method::{Method, implementation};
use crate::outcome::Kept;

pub(crate) fn run<'a>(set: &Cil<'a>, func: &mut Function<'a>, method: &Method<'a>) -> Result<bool, Kept> {
    let calls: Vec<Inst> =
        func.cfg().blocks().iter().filter_map(|&block| last_self_call(set, func, method, block)).collect();
    if calls.is_empty() || needs_each_frame(set, func, method) {
        return Ok(false);
    }

    let mut builder = Builder::new(set, func);
    for &call in &calls {
        let func = builder.func_mut();
        let block = func.block_of(call);
        let old = func.op(call);
        let mut args = func.args(call).to_vec();
        func.retain_insts(block, |_, inst| inst != call);

        builder.switch_to(block);
        builder.set_position(builder.func().position(call));
        if old.code == Code::CallVirtual {
            builder.inst(Op::new(Code::CheckNull), &args[..1]);
        }
        for (arg, &ty) in args.iter_mut().zip(&method.arguments) {
            *arg = convert(&mut builder, *arg, ty)?;
        }
        builder.func_mut().rewrite(call, Op::naming(Code::CallSelf, old.token), &args);
        builder.func_mut().append(block, call);
    }
    Ok(true)
}

fn last_self_call(
    set: &Cil<'_>,
    func: &Function<'_>,
    method: &Method<'_>,
    block: ungoto_ir::Block,
) -> Option<Inst> {
    let metadata = set.metadata;
    let Flow::Return(values) = func.flow(block) else { return None };
    let &call = func.insts(block).last()?;
    let op = func.op(call);
    let is_direct = op.constraint.0 == 0
        && (op.code == Code::Call || op.code == Code::CallVirtual && metadata.is_final(op.token));
    let is_last = is_direct && func.results(call).eq(values.iter().copied());
    let is_self = || op.token == method.token || metadata.is_own_instance(op.token, method.token);
    let is_local =
        || !method.has_this || metadata.member(op.token).is_some_and(|it| metadata.is_never_proxy(&it.class));
    (is_last && is_self() && is_local()).then_some(call)
}

/// The next turn could reach a variable through its address. And only the real `this` may call its base.
fn needs_each_frame(set: &Cil<'_>, func: &Function<'_>, method: &Method<'_>) -> bool {
    let is_tied = |inst: Inst| {
        matches!(func.op(inst).code, Code::Alloca | Code::Argument | Code::AllocaArray | Code::ArgumentList)
            || calls_base(set, method, func, inst)
    };
    method.implementation & implementation::SYNCHRONIZED != 0
        || method.attributes & CONSTRUCTOR != 0
        || set.arity(Op::naming(Code::Call, method.token)) != method.arguments.len()
        || all_insts(func).into_iter().any(is_tied)
}
