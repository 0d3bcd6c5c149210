//! Restores SSA form after an edit that gave a use a way around its definition.

use rustc_hash::FxHashMap;

use crate::{Block, Function, InstructionSet, Value, Variables};

/// Passes values as block parameters to the uses that their definitions no longer dominate.
///
/// Each of `copies` is a value, a block, and what stands for the value from the end of that block on, as
/// when the block has got a copy of the value's instruction. Elsewhere the value is undefined.
pub fn repair_dominance<S: InstructionSet>(func: &mut Function<S>, copies: &[(Value, Block, Value)]) {
    let cfg = func.cfg();
    let dominators = func.dominators();
    let mut variables = Variables::default();
    let mut known = FxHashMap::default();
    let mut variable_of = |variables: &mut Variables<S>, func: &Function<S>, value: Value| {
        *known.entry(value).or_insert_with(|| variables.declare(func.value_type(value)))
    };

    let mut is_copied = vec![false; func.value_count()];
    for &(value, _, _) in copies {
        is_copied[value.index()] = true;
    }

    let mut broken = Vec::new();
    // All reads come before all assignments: a block that uses a value from elsewhere uses it first.
    let mut repaired = |variables: &mut Variables<S>, func: &mut Function<S>, block: Block, value: Value| {
        let Some(home) = func.defining_block(value).filter(|&home| home != block) else { return value };
        if dominators.dominates(home, block) && !is_copied.get(value.index()).is_some_and(|&copied| copied) {
            return value;
        }
        let variable = variable_of(variables, func, value);
        broken.push((variable, home, value));
        variables.read(func, variable, block)
    };

    for &block in cfg.blocks() {
        for inst in func.all_insts(block).collect::<Vec<_>>() {
            for index in 0..func.args(inst).len() {
                let arg = func.args(inst)[index];
                func.args_mut(inst)[index] = repaired(&mut variables, func, block, arg);
            }
        }
        func.map_flow_values(block, |func, value| repaired(&mut variables, func, block, value));
    }
    let stand_ins: Vec<Value> =
        copies.iter().map(|&(_, block, copy)| repaired(&mut variables, func, block, copy)).collect();

    for (variable, home, value) in broken {
        variables.assign(variable, home, value);
    }
    for (&(value, block, _), copy) in copies.iter().zip(stand_ins) {
        let variable = variable_of(&mut variables, func, value);
        variables.assign(variable, block, copy);
    }
    variables.resolve(func);
}
