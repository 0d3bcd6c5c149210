//! Lifts and optimizes one function at a time, with small callees kept at hand for inlining.

use std::sync::{Arc, OnceLock};

use ungoto_ir::analysis::Summary;
use ungoto_ir::{FuncId, Result, edit};
use ungoto_opt::{Callees, Level, Pipeline, Site, is_worth_inlining};

use crate::module::Wasm;
use crate::ops::Body;
use crate::work::Bodies;

type Costed = (Arc<Body>, u32);

/// Optimized bodies on demand. It may be shared among threads.
pub(crate) struct Optimizer<'a> {
    bodies: &'a dyn Bodies,
    pipeline: &'a Pipeline,
    favors_size: bool,
    /// For each function, its optimized body and its cost, if it is small enough to inline.
    small: Vec<OnceLock<Option<Costed>>>,
}

impl<'a> Optimizer<'a> {
    /// `favors_size` says that the target does, whatever the level. `O3` still inlines for speed.
    pub fn new(bodies: &'a dyn Bodies, pipeline: &'a Pipeline, favors_size: bool) -> Self {
        let small = bodies.set().functions.iter().map(|_| OnceLock::new()).collect();
        Optimizer { bodies, pipeline, favors_size: favors_size || pipeline.level().favors_size(), small }
    }

    pub fn optimized(&self, function: u32) -> Result<Body> {
        self.optimized_with(function, Some(self))
    }

    pub fn optimized_without_inlining(&self, function: u32) -> Result<Body> {
        self.optimized_with(function, Some(&NoCallees))
    }

    fn optimized_with(&self, function: u32, callees: Option<&dyn Callees<Wasm>>) -> Result<Body> {
        let mut cx = self.bodies.set().context(function);
        (cx.callees, cx.favors_size, cx.is_copy) = (callees, self.favors_size, callees.is_none());
        let mut body = self.pipeline.phase("lift", &cx, || self.bodies.body(function))?;
        self.pipeline.run(&mut body, &cx)?;
        Ok(body)
    }
}

struct NoCallees;

impl Callees<Wasm> for NoCallees {
    fn body(&self, _: FuncId, _: Site) -> Option<Arc<Body>> {
        None
    }
}

impl Callees<Wasm> for Optimizer<'_> {
    /// What is inlined has had nothing inlined itself, so no function waits for another.
    fn body(&self, callee: FuncId, site: Site) -> Option<Arc<Body>> {
        // A function with more bytes of code is not even lifted to judge it.
        let is_frugal = self.favors_size && self.pipeline.level() != Level::O3;
        let (level, most_bytes) = if is_frugal { (Level::Os, 40) } else { (self.pipeline.level(), 1000) };
        let prepared = self.small[callee.index()].get_or_init(|| {
            self.bodies.size(callee.as_u32()).filter(|&size| size <= most_bytes)?;
            if !self.bodies.may_inline(callee.as_u32()) {
                return None;
            }
            let body = self.optimized_with(callee.as_u32(), None).ok()?;
            let summary = Summary::of(self.bodies.set(), &body);
            (!summary.callees.contains(&callee))
                .then(|| (Arc::new(edit::compacted(self.bodies.set(), &body)), summary.cost))
        });
        prepared
            .as_ref()
            .filter(|(_, cost)| is_worth_inlining(level, *cost, site))
            .map(|(body, _)| body.clone())
    }
}
