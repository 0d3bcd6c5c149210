//! Hands a module whose bodies are all in memory to the [`Optimizer`].

use std::sync::Mutex;

use ungoto_ir::analysis::{CallGraph, Summary};
use ungoto_ir::{Error, FuncId, Function, InstructionSet, Result};

use super::optimizer::{Bodies, Goal, Optimizer};
use super::parallel::{NO_PROGRESS, for_each_function};
use crate::{Context, Pipeline};

/// Runs `pipeline` on each body, in parallel. A function's [`FuncId`] is its index; an import has no body.
pub fn optimize_module<S: InstructionSet>(
    set: &S,
    functions: &mut [Option<Function<S>>],
    pipeline: &Pipeline,
) -> Result<()> {
    let summaries = for_each_function(
        &*functions,
        |func| func.as_ref().map_or(0, Function::value_count),
        NO_PROGRESS,
        |func| Ok(func.as_ref().map(|func| Summary::of(set, func))),
    )?;
    let bodies = InMemory {
        set,
        sizes: functions.iter().map(|func| func.as_ref().map(Function::value_count)).collect(),
        functions: Mutex::new(functions),
    };

    let optimized =
        Optimizer::new(&bodies, pipeline, Goal::Speed).all_optimized(&CallGraph::new(&summaries))?;
    for (function, body) in functions.iter_mut().zip(optimized) {
        *function = body;
    }
    Ok(())
}

/// Gives each body away, which spares a copy of the module.
struct InMemory<'a, S: InstructionSet> {
    set: &'a S,
    sizes: Vec<Option<usize>>,
    functions: Mutex<&'a mut [Option<Function<S>>]>,
}

impl<S: InstructionSet> Bodies<S> for InMemory<'_, S> {
    fn function_count(&self) -> usize {
        self.sizes.len()
    }

    fn context(&self, function: FuncId) -> Context<'_, S> {
        Context::new(self.set, function)
    }

    fn body(&self, function: FuncId) -> Result<Function<S>> {
        let body = self.functions.lock().expect("taking can't panic")[function.index()].take();
        body.ok_or_else(|| Error::internal(format!("function {} was asked for twice", function.index())))
    }

    fn size(&self, function: FuncId) -> Option<usize> {
        self.sizes[function.index()]
    }
}
