//! Unboxes within one function: a block parameter whose node is only ever read takes the plain form instead.
//!
//! The read moves to the branches, where it often meets the node's making, and both fold away. Linear time.

use ungoto_ir::analysis::{User, Uses};
use ungoto_ir::{Definition, SecondaryMap, Value};

use super::merges::{Merge, is_read, merges, receiver};
use crate::ir::{Function, Modelverse, Op, Type};

pub(crate) fn run(_: &Modelverse, func: &mut Function) {
    let uses = Uses::compute(func);
    let merges = merges(func, |ty| ty == Type::Element);
    let mut only_read = SecondaryMap::<Value, Option<&Merge>>::new();
    for merge in &merges {
        only_read[merge.param] = Some(merge);
    }

    let is_harmless =
        |&user: &User| is_read(func, user) || receiver(func, user).is_some_and(|to| only_read[to].is_some());
    let mut needed: Vec<Value> = merges
        .iter()
        .map(|merge| merge.param)
        .filter(|&param| !uses.of(param).iter().all(is_harmless))
        .collect();
    while let Some(param) = needed.pop() {
        if let Some(merge) = only_read[param].take() {
            needed.extend(merge.arguments(func));
        }
    }

    for merge in merges.iter().filter(|merge| only_read[merge.param].is_some()) {
        func.set_value_type(merge.param, Type::Any);
        for &edge in &merge.edges {
            let arg = func.branch(edge).args[merge.index];
            if only_read[arg].is_none() {
                let read = func.add_inst(Op::Read(Type::Any), &[arg], &[Type::Any], Default::default());
                func.append(edge.from, read);
                func.branch_args_mut(edge)[merge.index] = func.result(read);
            }
        }
        for &user in uses.of(merge.param) {
            let User::Inst(read) = user else { continue };
            match func.value_type(func.result(read)) {
                Type::Any => func.replace(func.result(read), merge.param),
                // It can't fail, and goes if `narrow-reads` can tell.
                ty => func.rewrite(read, Op::Check(ty), &[merge.param]),
            }
        }
    }

    for &block in func.cfg().blocks() {
        func.retain_insts(block, |func, inst| {
            !func.results(inst).any(|result| matches!(func.definition(result), Definition::Alias(_)))
        });
    }
    func.resolve_aliases();
}
