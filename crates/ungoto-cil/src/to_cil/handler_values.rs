//! Gives each value that a handler needs from before it a variable to itself.
//!
//! A handler may start at any point of its region, which its one edge does not say. So the allocator must not
//! think the value dead in between. An argument that is never stored has such a variable already.

use ungoto_ir::analysis::{User, Uses};
use ungoto_ir::{Flow, Value, edit};

use crate::analysis::paths::live_blocks;
use crate::ir::build::load;
use crate::ir::{Builder, Cil, Function, is_alloca, is_handler_entry};
use crate::outcome::{Kept, unsupported};
use crate::passes::spill::spill;

const STEPS_PER_INSTRUCTION: usize = 256;

pub(super) fn keep_values_for_handlers<'a>(set: &Cil<'a>, func: &mut Function<'a>) -> Result<(), Kept> {
    if func.regions().len() == 0 {
        return Ok(());
    }
    let values = live_into_handlers(func)?;
    if values.is_empty() {
        return Ok(());
    } else if values.iter().any(|&value| set.metadata.variable_type(func.value_type(value)).is_none()) {
        return Err(Kept::NoLocal);
    }

    // A guard's block can hold no load.
    for &block in func.cfg().blocks() {
        if matches!(func.flow(block), Flow::Try { branches: [body, _], .. } if !body.args.is_empty()) {
            edit::split_edge(func, ungoto_ir::Edge { from: block, index: 0 });
        }
    }

    let mut builder = Builder::new(set, func);
    let variables: rustc_hash::FxHashMap<Value, Value> =
        values.into_iter().map(|value| (value, spill(&mut builder, value))).collect();
    for &block in builder.func().cfg().blocks() {
        builder.switch_to(block);
        let flow = builder.func().flow(block).clone();
        for inst in builder.func_mut().take_insts(block).into_iter().chain(flow.inst()) {
            builder.set_position(builder.func().position(inst));
            for index in 0..builder.func().args(inst).len() {
                let args = builder.func().args(inst);
                if let Some(&variable) = variables.get(&args[index]).filter(|&&variable| args[0] != variable)
                {
                    let value = load(&mut builder, variable);
                    builder.func_mut().args_mut(inst)[index] = value;
                }
            }
            if flow.inst() != Some(inst) {
                builder.func_mut().append(block, inst);
            }
        }

        let mut flow = flow;
        flow.map_values(|value| {
            variables.get(&value).map_or(value, |&variable| load(&mut builder, variable))
        });
        builder.end(flow);
    }
    Ok(())
}

fn live_into_handlers(func: &Function<'_>) -> Result<Vec<Value>, Kept> {
    let uses = Uses::compute(func);
    let mut budget = STEPS_PER_INSTRUCTION * (func.inst_count() + func.block_count());
    let mut values = Vec::new();
    for &block in func.cfg().blocks() {
        let params = if block == func.entry() { &[] } else { func.params(block) };
        let results = func.insts(block).iter().flat_map(|&inst| func.results(inst));
        for value in params.iter().copied().chain(results).filter(|&value| !is_alloca(func, value)) {
            let users =
                uses.of(value).iter().map(|user: &User| user.block(func)).filter(|&user| user != block);
            let Some(live) = live_blocks(func, block, users, &mut budget) else {
                return unsupported("too many values that live across handlers");
            };
            if live.iter().any(|&block| is_handler_entry(func, block)) {
                values.push(value);
            }
        }
    }
    Ok(values)
}
