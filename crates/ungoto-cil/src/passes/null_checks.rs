//! Drops the null checks of what is known not to be null: a new object, or one that was used or tested before.
//!
//! A branch on it becomes a jump, and a `callvirt` that only checks becomes a `call`. A bare check also goes if the
//! next effect fails alike. One walk in dominator preorder, so a fact that doesn't dominate the current block never
//! holds again.

use rustc_hash::FxHashMap;
use ungoto_ir::analysis::Dominators;
use ungoto_ir::{Block, Edge, Flow, Inst, InstructionSet, Value};

use super::edits::remove;
use crate::analysis::receivers::makes_box;
use crate::ir::{Cil, Code, Constant, Function, Op, is_zero, source, uncast};
use crate::metadata::{Kind, Storage};

/// How many instructions without an effect a check may wait behind.
const MAX_DELAY: usize = 16;

pub(crate) fn run<'a>(set: &Cil<'a>, func: &mut Function<'a>) -> bool {
    let cfg = func.cfg();
    let dominators = func.dominators();
    let mut known = NotNull { set, dominators: &dominators, since: FxHashMap::default() };
    let mut changed = false;
    let mut dead = Vec::new();
    for &block in dominators.preorder() {
        if let [Edge { from, index: 0 }] = *cfg.predecessors(block)
            && let Some((tested, ..)) = func.flow(from).as_branch_if()
        {
            known.learn(func, tested, block);
        }

        for index in 0..func.insts(block).len() {
            let inst = func.insts(block)[index];
            let op = func.op(inst);
            if let Some(is_equal) = known.comparison(func, inst, block) {
                let answer = func.add_constant(set, Constant::int(is_equal.into()));
                func.replace(func.result(inst), answer);
                dead.push(inst);
            }
            if !set.checks_first_argument(op) {
                continue;
            }

            let object = func.args(inst)[0];
            let is_known = known.holds(func, object, block);
            if op.code == Code::CheckNull && (is_known || is_checked_next(set, func, block, index)) {
                dead.push(inst);
            } else if !is_known {
                known.learn(func, object, block);
            } else if op.code == Code::CallVirtual && only_checks(set, op) {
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
    remove(func, dead) || changed
}

/// Whether the first effect after the check at `index` is one that fails on the same null.
fn is_checked_next<'a>(set: &Cil<'a>, func: &Function<'a>, block: Block, index: usize) -> bool {
    let insts = &func.insts(block)[index..];
    let object = |inst: Inst| uncast(func, func.args(inst)[0]);
    let next = insts[1..].iter().take(MAX_DELAY).find(|&&inst| !set.effects(func, inst).is_none());
    next.is_some_and(|&next| set.checks_first_argument(func.op(next)) && object(next) == object(insts[0]))
}

struct NotNull<'d, 'a> {
    set: &'d Cil<'a>,
    dominators: &'d Dominators,
    /// The block in which each object was found not to be null.
    since: FxHashMap<Value, Block>,
}

impl NotNull<'_, '_> {
    fn holds(&self, func: &Function<'_>, value: Value, block: Block) -> bool {
        if func.value_type(value).kind != Kind::Object {
            return false;
        }
        let object = uncast(func, value);
        let exists = |(op, _): (Op, _)| match op.code {
            Code::NewObject | Code::NewArray => true,
            Code::LoadStatic => self.set.metadata.fields[&op.token].storage == Storage::LambdaTarget,
            _ => makes_box(self.set, op),
        };
        source(func, object).is_some_and(exists)
            || func.constant(object).is_some_and(|string| string.bits != 0)
            || self.since.get(&object).is_some_and(|&home| self.dominators.dominates(home, block))
    }

    /// Records that `value` is not null from here on. An earlier finding that still holds reaches further.
    fn learn(&mut self, func: &Function<'_>, value: Value, block: Block) {
        if func.value_type(value).kind == Kind::Object && !self.holds(func, value, block) {
            self.since.insert(uncast(func, value), block);
        }
    }

    /// The result of `inst`, if it compares null with what is not.
    fn comparison(&self, func: &Function<'_>, inst: Inst, block: Block) -> Option<bool> {
        let (code @ (Code::Eq | Code::Ne), &[left, right]) = (func.op(inst).code, func.args(inst)) else {
            return None;
        };
        (is_zero(func, right) && self.holds(func, left, block)).then_some(code == Code::Ne)
    }
}

/// Another assembly's virtual method may be final only in this version, and a delegate's is the runtime's.
fn only_checks(set: &Cil<'_>, op: Op) -> bool {
    let metadata = set.metadata;
    let is_plain = |member: &crate::metadata::Member| {
        let owner = metadata.definition(metadata.owner(member.defined));
        let is_virtual = metadata.attributes(member.defined) & crate::metadata::attributes::VIRTUAL != 0;
        let is_delegate =
            || metadata.bases(&member.class).any(|it| metadata.is_system(it.token, "MulticastDelegate"));
        !owner.is_interface
            && !owner.is_value_type
            && (!is_virtual || metadata.is_shipped(&member.class) && !is_delegate())
    };
    metadata.is_final(op.token) && metadata.member(op.token).is_some_and(is_plain)
}
