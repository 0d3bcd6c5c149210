//! Try simplification, in linear time.
//!
//! A try that can't throw, or whose handler only rethrows, becomes a plain instruction. A try of a throw
//! becomes a jump to the handler, with the exception made only if the handler gets it.

use ungoto_ir::{Branch, Builder, Flow, Function, InstructionSet, Thrown, Value, Values};

use crate::Context;

pub(super) fn run<S: InstructionSet>(func: &mut Function<S>, cx: &Context<'_, S>) -> bool {
    let set = cx.set;
    let mut changed = false;
    // In postorder, so that a handler is seen after its own try has become a plain rethrow.
    for &block in func.cfg().blocks().iter().rev() {
        let Flow::Try { inst, exception, branches: [success, failure] } = func.flow(block) else { continue };
        let inst = *inst;
        let exception = *exception;
        let success = success.clone();
        let mut failure = failure.clone();

        // A handler in another region has a lexical meaning, which a jump would lose.
        let is_local = func.region(failure.target) == func.region(block);
        let thrown = set.thrown(func, inst);
        if !set.effects(func, inst).may_throw() || is_local && only_rethrows(set, func, &failure, exception) {
            if thrown.is_some() {
                func.set_flow(block, Flow::Throw(inst));
            } else {
                func.append(block, inst);
                func.set_flow(block, Flow::Jump(success));
            }
        } else if is_local && let Some(thrown) = thrown {
            if failure.args.contains(&exception) {
                let args = Values::from_slice(func.args(inst));
                let position = func.position(inst);
                let mut builder = Builder::new(set, func);
                builder.switch_to(block);
                builder.set_position(position);
                let caught =
                    if let Thrown::Captured(op) = thrown { builder.value(op, &args) } else { args[0] };
                for arg in failure.args.iter_mut().filter(|arg| **arg == exception) {
                    *arg = caught;
                }
            }
            func.set_flow(block, Flow::Jump(failure));
        } else {
            continue;
        }
        changed = true;
    }
    changed
}

fn only_rethrows<S: InstructionSet>(set: &S, func: &Function<S>, failure: &Branch, exception: Value) -> bool {
    let handler = failure.target;
    let Flow::Throw(throw) = *func.flow(handler) else { return false };
    func.insts(handler).is_empty()
        && matches!(set.thrown(func, throw), Some(Thrown::Rethrown))
        && func
            .params(handler)
            .iter()
            .zip(&failure.args)
            .any(|(param, &arg)| arg == exception && func.args(throw)[0] == *param)
}
