//! Drops the null checks of what is known not to be null: a new object, or one that was used or tested before.
//!
//! A branch on it becomes a jump, and a `callvirt` that only checks becomes a `call`. One walk in dominator
//! preorder, so a fact that doesn't dominate the current block never holds again.

use rustc_hash::FxHashMap;
use ungoto_ir::{Block, Flow, Value};

use crate::image::tables::METHOD;
use crate::ir::{Cil, Code, Function, Op, source, uncast};
use crate::metadata::Kind;
use crate::method::attributes;

pub(crate) fn run<'a>(set: &Cil<'a>, func: &mut Function<'a>) -> bool {
    let (cfg, dominators) = (func.cfg(), func.dominators());
    let (mut known, mut changed) = (FxHashMap::<Value, Block>::default(), false);
    for &block in dominators.preorder() {
        // Records that `value` is not null from here on, and says whether that was known already.
        let mut learn = |func: &Function<'a>, value: Value, is_news: bool| {
            let object = Some(uncast(func, value)).filter(|_| func.value_type(value).kind == Kind::Object);
            object.is_some_and(|object| {
                let was_known = source(func, object)
                    .is_some_and(|it| matches!(it.0.code, Code::NewObject | Code::NewArray))
                    || known.get(&object).is_some_and(|&home| dominators.dominates(home, block));
                known.extend((is_news && !was_known).then_some((object, block)));
                was_known
            })
        };
        if let [edge] = cfg.predecessors(block)
            && let Some((tested, ..)) = func.flow(edge.from).as_branch_if().filter(|_| edge.index == 0)
        {
            learn(func, tested, true);
        }
        for index in 0..func.insts(block).len() {
            let inst = func.insts(block)[index];
            let op = func.op(inst);
            if set.checks_first_argument(op) && learn(func, func.args(inst)[0], true) && only_checks(set, op)
            {
                let args = func.args(inst).to_vec();
                func.rewrite(inst, Op { code: Code::Call, ..op }, &args);
                changed = true;
            }
        }
        if let Some((tested, then, _)) = func.flow(block).as_branch_if()
            && learn(func, tested, false)
        {
            func.set_flow(block, Flow::Jump(then.clone()));
            changed = true;
        }
    }
    changed
}

fn only_checks(set: &Cil<'_>, op: Op) -> bool {
    op.code == Code::CallVirtual
        && op.token.table() == METHOD
        && set.metadata.image.tables.row(op.token)[2] & attributes::VIRTUAL == 0
}
