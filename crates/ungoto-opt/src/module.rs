//! Optimizes a module whose bodies are all in memory, callees first, so that what is inlined is already small.

use std::sync::Arc;

use rayon::prelude::*;
use ungoto_ir::analysis::{CallGraph, Summary};
use ungoto_ir::{FuncId, Function, InstructionSet, Result};

use crate::{Callees, Context, Level, Pipeline, Site};

/// Whether a callee of the given [`Summary::cost`] is worth a copy at `site`.
pub fn is_worth_inlining(level: Level, cost: u32, site: Site) -> bool {
    let call = 1 + site.arguments / 2;
    let (base, in_loop) = match level {
        Level::O0 | Level::Os | Level::Oz => return cost <= call,
        Level::O1 | Level::O2 => (10, 30),
        Level::O3 => (24, 96),
    };
    cost <= call + base + 2 * site.constant_arguments + if site.loop_depth > 0 { in_loop } else { 0 }
}

type Costed<S> = (Arc<Function<S>>, u32);

struct Finished<'a, S: InstructionSet> {
    level: Level,
    bodies: &'a [Option<Costed<S>>],
    graph: &'a CallGraph,
}

impl<S: InstructionSet> Callees<S> for Finished<'_, S> {
    fn body(&self, callee: FuncId, site: Site) -> Option<Arc<Function<S>>> {
        let (body, cost) = self.bodies[callee.index()].as_ref()?;
        (!self.graph.is_recursive(callee) && is_worth_inlining(self.level, *cost, site)).then(|| body.clone())
    }
}

/// Runs `pipeline` on each body, in parallel. A function's [`FuncId`] is its index; an import has no body.
pub fn optimize_module<S: InstructionSet>(
    set: &S,
    functions: &mut [Option<Function<S>>],
    pipeline: &Pipeline,
) -> Result<()> {
    let summaries: Vec<_> =
        functions.par_iter().map(|func| func.as_ref().map(|func| Summary::of(set, func))).collect();
    let graph = CallGraph::new(&summaries);
    let mut order = graph.bottom_up().to_vec();
    order.sort_by_key(|&id| (graph.height(id), id));
    let mut bodies = vec![None; functions.len()];
    for layer in order.chunk_by(|&one, &other| graph.height(one) == graph.height(other)) {
        let taken: Vec<_> =
            layer.iter().filter_map(|&id| Some((id, functions[id.index()].take()?))).collect();
        let callees = Finished { level: pipeline.level(), bodies: &bodies, graph: &graph };
        let optimize = |(id, mut func): (FuncId, Function<S>)| {
            let cx = Context {
                callees: Some(&callees),
                favors_size: pipeline.level().favors_size(),
                ..Context::new(set, id)
            };
            pipeline.run(&mut func, &cx).map(|()| (id, Summary::of(set, &func).cost, func))
        };
        for outcome in taken.into_par_iter().map(optimize).collect::<Vec<_>>() {
            let (id, cost, func) = outcome?;
            bodies[id.index()] = Some((Arc::new(func), cost));
        }
    }
    for (function, body) in functions.iter_mut().zip(bodies) {
        *function = body.map(|(body, _)| Arc::unwrap_or_clone(body));
    }
    Ok(())
}
