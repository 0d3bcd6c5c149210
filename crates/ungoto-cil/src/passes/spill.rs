//! Puts a value in a variable of its own, as soon as it exists.

use ungoto_ir::{Block, Branch, Flow, Value};

use crate::ir::build::{add_variable, variable_type};
use crate::ir::{Builder, Code, Function, Op};

/// Gives the variable. It takes time linear in the block that defines `value`.
pub(crate) fn spill(builder: &mut Builder<'_, '_>, value: Value) -> Value {
    let variable = add_variable(builder, builder.func().value_type(value));
    let op = Op::typed(Code::Store, variable_type(builder.func(), variable));
    let func = builder.func_mut();
    let mut block = func.defining_block(value).unwrap_or(func.entry());
    if func.defining_inst(value).is_none()
        && matches!(func.flow(block), Flow::Try { .. })
        && block != func.entry()
    {
        block = move_params_out(func, block);
    }

    // It follows the variable's `alloca`, which is the function's first instruction.
    let maker = func.defining_inst(value);
    let place = func.insts(block).iter().position(|&inst| Some(inst) == maker);
    let index = place.map_or(usize::from(block == func.entry()), |place| place + 1);
    let position = maker.map(|maker| func.position(maker)).unwrap_or_default();
    let store = func.add_inst(op, &[variable, value], &[], position);
    func.insert(block, index, store);
    variable
}

/// A guard's block holds no instruction. So its parameters go to a new block before its region.
fn move_params_out(func: &mut Function<'_>, guard: Block) -> Block {
    let cfg = func.cfg();
    let before = func.add_block();
    func.set_region(before, func.region(guard).and_then(|region| func.region_data(region).parent));
    let params = func.take_params(guard);
    func.set_params(before, params);
    for edge in cfg.predecessors(guard) {
        func.branches_mut(edge.from)[edge.index as usize].target = before;
    }
    func.set_flow(before, Flow::Jump(Branch::from(guard)));
    before
}
