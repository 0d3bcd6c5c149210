//! Makes a virtual call name the one method that it can run, if the caller may name that. Linear time.

use crate::analysis::receivers::direct_target;
use crate::ir::{Code, Function, Op, all_insts};
use crate::scope::Scope;

pub(crate) fn run<'a>(scope: &Scope<'_, 'a>, func: &mut Function<'a>) -> bool {
    let metadata = scope.set.metadata;
    let mut changed = false;
    for inst in all_insts(func) {
        let old = func.op(inst);
        let Some(direct) = direct_target(scope.set, func, inst) else { continue };
        // `callvirt` still checks for null, until that is known to be needless.
        let code = if old.constraint.0 == 0 { Code::CallVirtual } else { Code::Call };
        let op = Op::naming(code, direct.method);
        let has_same_result = metadata.callables[&op.token].result == metadata.callables[&old.token].result;
        let is_interface = |op: Op| {
            metadata
                .member(op.token)
                .is_none_or(|it| metadata.definition(metadata.owner(it.defined)).is_interface)
        };
        let is_better = metadata.is_final(op.token) || is_interface(old);
        if op != old && has_same_result && is_better && scope.rights.has(op) {
            let mut args = func.args(inst).to_vec();
            args[0] = direct.receiver;
            func.rewrite(inst, op, &args);
            changed = true;
        }
    }
    changed
}
