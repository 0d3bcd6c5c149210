//! Drops the null checks of what is known not to be null: a new object, or one that was used or tested before.
//!
//! A branch on it becomes a jump, and a `callvirt` that only checks becomes a `call`. One walk in dominator
//! preorder, so a fact that doesn't dominate the current block never holds again.

use rustc_hash::FxHashMap;
use ungoto_ir::analysis::Dominators;
use ungoto_ir::{Block, Edge, Flow, Value};

use crate::image::tables::METHOD;
use crate::ir::{Cil, Code, Function, Op, source, uncast};
use crate::metadata::Kind;
use crate::method::attributes;

pub(crate) fn run<'a>(set: &Cil<'a>, func: &mut Function<'a>) -> bool {
    let cfg = func.cfg();
    let dominators = func.dominators();
    let mut known = NotNull { dominators: &dominators, since: FxHashMap::default() };
    let mut changed = false;
    for &block in dominators.preorder() {
        if let [Edge { from, index: 0 }] = *cfg.predecessors(block)
            && let Some((tested, ..)) = func.flow(from).as_branch_if()
        {
            known.learn(func, tested, block);
        }

        for index in 0..func.insts(block).len() {
            let inst = func.insts(block)[index];
            let op = func.op(inst);
            if !set.checks_first_argument(op) {
                continue;
            }
            let object = func.args(inst)[0];
            if !known.holds(func, object, block) {
                known.learn(func, object, block);
            } else if only_checks(set, op) {
                let args = func.args(inst).to_vec();
                func.rewrite(inst, Op { code: Code::Call, ..op }, &args);
                changed = true;
            }
        }

        if let Some((tested, then, _)) = func.flow(block).as_branch_if()
            && known.holds(func, tested, block)
        {
            func.set_flow(block, Flow::Jump(then.clone()));
            changed = true;
        }
    }
    changed
}

struct NotNull<'d> {
    dominators: &'d Dominators,
    /// The block in which each object was found not to be null.
    since: FxHashMap<Value, Block>,
}

impl NotNull<'_> {
    fn holds(&self, func: &Function<'_>, value: Value, block: Block) -> bool {
        if func.value_type(value).kind != Kind::Object {
            return false;
        }
        let object = uncast(func, value);
        source(func, object).is_some_and(|(op, _)| matches!(op.code, Code::NewObject | Code::NewArray))
            || self.since.get(&object).is_some_and(|&home| self.dominators.dominates(home, block))
    }

    /// Records that `value` is not null from here on. An earlier finding that still holds reaches further.
    fn learn(&mut self, func: &Function<'_>, value: Value, block: Block) {
        if func.value_type(value).kind == Kind::Object && !self.holds(func, value, block) {
            self.since.insert(uncast(func, value), block);
        }
    }
}

fn only_checks(set: &Cil<'_>, op: Op) -> bool {
    op.code == Code::CallVirtual
        && op.token.table() == METHOD
        && set.metadata.image.tables.row(op.token)[2] & attributes::VIRTUAL == 0
}
