//! Optimizes a module whose bodies are all in memory, callees first, so that what is inlined is already small.

use std::sync::Arc;

use ungoto_ir::analysis::{CallGraph, Summary};
use ungoto_ir::{FuncId, Function, InstructionSet, Result};

use super::inlining::Candidate;
use super::parallel::{NO_PROGRESS, for_each_function};
use crate::{Callees, Context, Level, Pipeline, Site};

/// The functions of the layers below the one that is being optimized.
struct Finished<'a, S: InstructionSet> {
    level: Level,
    bodies: &'a [Option<Candidate<S>>],
    graph: &'a CallGraph,
}

impl<S: InstructionSet> Callees<S> for Finished<'_, S> {
    fn body(&self, callee: FuncId, site: Site) -> Option<Arc<Function<S>>> {
        if self.graph.is_recursive(callee) {
            return None;
        }
        self.bodies[callee.index()].as_ref()?.offer(self.level, site)
    }
}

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
    let graph = CallGraph::new(&summaries);
    let mut order = graph.bottom_up().to_vec();
    order.sort_by_key(|&id| (graph.height(id), id));

    // Functions of one height call each other only on cycles, where nothing is inlined.
    let level = pipeline.level();
    let mut bodies: Vec<Option<Candidate<S>>> = functions.iter().map(|_| None).collect();
    for layer in order.chunk_by(|&one, &other| graph.height(one) == graph.height(other)) {
        let callees = Finished { level, bodies: &bodies, graph: &graph };
        let optimize = |(id, mut func): (FuncId, Function<S>)| {
            let cx = Context {
                callees: Some(&callees),
                favors_size: level.favors_size(),
                ..Context::new(set, id)
            };
            pipeline.run(&mut func, &cx)?;
            Ok((id, Candidate { cost: Summary::of(set, &func).cost, body: Arc::new(func) }))
        };
        let taken = layer.iter().filter_map(|&id| Some((id, functions[id.index()].take()?)));
        for (id, finished) in for_each_function(taken, |(_, func)| func.value_count(), NO_PROGRESS, optimize)?
        {
            bodies[id.index()] = Some(finished);
        }
    }

    for (function, finished) in functions.iter_mut().zip(bodies) {
        *function = finished.map(|finished| Arc::unwrap_or_clone(finished.body));
    }
    Ok(())
}
