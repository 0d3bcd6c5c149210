//! Dead code: marks what effects and flows need, and removes the rest.
//!
//! An argument of a branch is needed only if its parameter is, so unused cycles go too. Linear time.

use ungoto_ir::{Definition, Function, InstructionSet, Value, edit};

use crate::Context;

pub(super) fn run<S: InstructionSet>(func: &mut Function<S>, cx: &Context<'_, S>) -> bool {
    let cfg = func.cfg();
    let mut keeps_inst = vec![false; func.inst_count()];
    let mut keeps_value = vec![false; func.value_count()];
    let mut param_indices = vec![0; func.value_count()];
    let mut work: Vec<Value> = Vec::new();

    for &block in cfg.blocks() {
        for (param, index) in func.params(block).iter().zip(0u32..) {
            param_indices[param.index()] = index;
        }
        let roots =
            func.insts(block).iter().copied().filter(|&inst| !cx.set.effects(func, inst).is_removable());
        for inst in roots.chain(func.flow(block).inst()) {
            keeps_inst[inst.index()] = true;
            work.extend_from_slice(func.args(inst));
        }
        work.extend_from_slice(func.flow(block).operands());
    }

    while let Some(value) = work.pop() {
        match func.definition(value) {
            _ if std::mem::replace(&mut keeps_value[value.index()], true) => {}
            Definition::Result(inst) if !std::mem::replace(&mut keeps_inst[inst.index()], true) => {
                work.extend_from_slice(func.args(inst))
            }
            Definition::Param(block) => {
                let index = param_indices[value.index()] as usize;
                work.extend(cfg.predecessors(block).iter().map(|&edge| func.branch(edge).args[index]));
            }
            _ => {}
        }
    }

    let mut changed = edit::remove_params(func, |_, param| !keeps_value[param.index()]);
    for &block in cfg.blocks() {
        let count = func.insts(block).len();
        func.retain_insts(block, |_, inst| keeps_inst[inst.index()]);
        changed |= func.insts(block).len() != count;
    }
    changed
}
