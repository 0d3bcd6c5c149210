//! Lifts and optimizes one function at a time, with small callees kept at hand for inlining.

use std::sync::{Arc, OnceLock};

use ungoto_ir::analysis::Summary;
use ungoto_ir::{FuncId, Result, edit};
use ungoto_opt::{Callees, Context, Pipeline, Site, is_worth_inlining};

use crate::Module;
use crate::module::Wasm;
use crate::ops::Body;

/// A function with more bytes of code than this is not even lifted to judge it.
const MAX_INLINED_BYTES: usize = 400;

/// Optimized bodies on demand. It may be shared among threads.
pub(crate) struct Optimizer<'a> {
    module: &'a Module,
    pipeline: &'a Pipeline,
    /// For each function, its optimized body and its cost, if it is small enough to inline.
    small: Vec<OnceLock<Option<(Arc<Body>, u32)>>>,
}

impl<'a> Optimizer<'a> {
    pub fn new(module: &'a Module, pipeline: &'a Pipeline) -> Self {
        Optimizer { module, pipeline, small: module.set.functions.iter().map(|_| OnceLock::new()).collect() }
    }

    pub fn optimized(&self, function: u32) -> Result<Body> {
        self.optimized_with(function, Some(self))
    }

    fn optimized_with(&self, function: u32, callees: Option<&dyn Callees<Wasm>>) -> Result<Body> {
        let mut body = self.module.body(function)?;
        let mut cx = Context::new(&self.module.set, FuncId::from_u32(function));
        (cx.callees, cx.favors_size) = (callees, self.pipeline.level().favors_size());
        self.pipeline.run(&mut body, &cx)?;
        Ok(body)
    }
}

impl Callees<Wasm> for Optimizer<'_> {
    /// What is inlined has had nothing inlined itself, so no function waits for another.
    fn body(&self, callee: FuncId, site: Site) -> Option<Arc<Body>> {
        let (module, function) = (self.module, callee.as_u32());
        let prepared = self.small[callee.index()].get_or_init(|| {
            let source = module.defined_functions().contains(&function).then(|| module.source(function))?;
            let is_candidate =
                source.range.len() <= MAX_INLINED_BYTES && !source.usage.callees.contains(&function);
            let body = is_candidate.then(|| self.optimized_with(function, None).ok())??;
            Some((Arc::new(edit::compacted(&module.set, &body)), Summary::of(&module.set, &body).cost))
        });
        prepared
            .as_ref()
            .filter(|(_, cost)| is_worth_inlining(self.pipeline.level(), *cost, site))
            .map(|(body, _)| body.clone())
    }
}
