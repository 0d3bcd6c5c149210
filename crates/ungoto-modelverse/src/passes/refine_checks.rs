//! Makes one check of a value's type serve for all its later uses. Linear time.
//!
//! After an element's scalar has passed a check, the uses that this dominates see an [`Op::Refine`] of it.
//! So inference knows the type also where the element is passed on, returned or stored.

use ungoto_ir::{Block, Builder, SecondaryMap, Value};

use crate::ir::{Function, Modelverse, Op};

pub(crate) fn run(set: &Modelverse, func: &mut Function) {
    let dominators = func.dominators();
    // An entry that doesn't dominate the current block never will again, so it may be overwritten.
    let mut refined = SecondaryMap::<Value, Option<(Value, Block)>>::new();
    let mut builder = Builder::new(set, func);
    for &block in dominators.preorder() {
        let current = |refined: &SecondaryMap<Value, Option<(Value, Block)>>, value: Value| {
            refined[value].filter(|entry| dominators.dominates(entry.1, block)).map_or(value, |entry| entry.0)
        };

        builder.switch_to(block);
        for inst in builder.func_mut().take_insts(block) {
            let func = builder.func_mut();
            for arg in func.args_mut(inst).iter_mut() {
                *arg = current(&refined, *arg);
            }
            func.append(block, inst);

            if matches!(func.op(inst), Op::Check(ty) if ty.is_exact_scalar())
                && let Some(read) = func.defining_inst(func.args(inst)[0])
                && let (Op::Read(_), &[element]) = (func.op(read), func.args(read))
                && func.constant(element).is_none()
                && current(&refined, element) == element
            {
                let checked = func.result(inst);
                refined[element] = Some((builder.value(Op::Refine, &[element, checked]), block));
            }
        }

        let func = builder.func_mut();
        if let Some(inst) = func.flow(block).inst() {
            for arg in func.args_mut(inst).iter_mut() {
                *arg = current(&refined, *arg);
            }
        }
        func.map_flow_values(block, |_, value| current(&refined, value));
    }
}
