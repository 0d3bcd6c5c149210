//! The driver that inlines: it optimizes a module's functions, and keeps callees at hand for their callers.
//!
//! A callee is optimized before a caller copies it, and no result depends on which thread came first.
//!
//! | Asked for | What a caller copies |
//! |---|---|
//! | One function | A small callee, made on demand. It has had nothing inlined, so no function waits for a chain of others |
//! | All functions | The callee's own result, since callees go first. All bodies are then in memory at once |

use std::sync::{Arc, OnceLock};

use ungoto_ir::analysis::{CallGraph, Summary};
use ungoto_ir::{FuncId, Function, InstructionSet, Result, SharedSort, edit};

use super::inlining::{Candidate, Policy};
use super::parallel::{NO_PROGRESS, for_each_function};
use crate::{Callees, Context, Level, Pipeline, Site};

/// A callee with more bytes of code is not even lifted to judge it.
const MAX_CALLEE_BYTES: usize = 1000;
/// The same, where inlining must not grow the code.
const MAX_FRUGAL_CALLEE_BYTES: usize = 40;
/// And where only short leaves may.
const MAX_LEAF_BYTES: usize = 160;

/// Where an [`Optimizer`] gets the functions of a module.
pub trait Bodies<S: InstructionSet>: Sync {
    /// How many functions there are, with imports. Each [`FuncId`] is below this.
    fn function_count(&self) -> usize;

    /// The instruction set, and what messages call `function`.
    fn context(&self, function: FuncId) -> Context<'_, S>;

    /// A fresh copy of a defined function's IR.
    fn body(&self, function: FuncId) -> Result<Function<S>>;

    /// About how many bytes of code a function has; `None` for an import.
    fn size(&self, function: FuncId) -> Option<usize>;

    /// Whether the target can write a defined function's code as part of another.
    fn may_inline(&self, _function: FuncId) -> bool {
        true
    }
}

/// What a target is better off with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// Fewer steps run, unless the level favors size.
    Speed,
    /// Less code, whatever the level. [`Level::O3`] still inlines short leaves into loops.
    Size,
}

/// Optimized bodies on demand. It may be shared among threads, as by [`for_each_function`].
pub struct Optimizer<'a, S: InstructionSet> {
    bodies: &'a dyn Bodies<S>,
    pipeline: &'a Pipeline,
    favors_size: bool,
    /// For each function that has been called, its body if it may be inlined.
    candidates: Vec<OnceLock<Option<Candidate<S>>>>,
}

impl<'a, S: InstructionSet> Optimizer<'a, S> {
    /// Lifts nothing yet.
    pub fn new(bodies: &'a dyn Bodies<S>, pipeline: &'a Pipeline, goal: Goal) -> Self {
        Optimizer {
            bodies,
            pipeline,
            favors_size: goal == Goal::Size || pipeline.level().favors_size(),
            candidates: (0..bodies.function_count()).map(|_| OnceLock::new()).collect(),
        }
    }

    /// Lifts a defined function, and runs the pipeline on it.
    pub fn optimized(&self, function: FuncId) -> Result<Function<S>> {
        self.lift_and_run(&self.inlining_context(function))
    }

    /// The same, with every call left a call.
    pub fn optimized_without_inlining(&self, function: FuncId) -> Result<Function<S>> {
        self.lift_and_run(&self.context(function))
    }

    /// Runs the pipeline on a body of `function` that the caller has lifted.
    pub fn optimize(&self, function: FuncId, body: &mut Function<S>) -> Result<()> {
        self.pipeline.run(body, &self.inlining_context(function))
    }

    /// Every defined function, each after those that `graph` says it calls. Each body is asked for once.
    pub(super) fn all_optimized(mut self, graph: &CallGraph) -> Result<Vec<Option<Function<S>>>> {
        let mut order = graph.bottom_up().to_vec();
        order.retain(|&function| self.bodies.size(function).is_some());
        order.shared_sort_by_key(|&function| (graph.height(function), function));

        // Nothing is made on demand: a callee is on offer once its layer is done.
        self.candidates.fill_with(|| OnceLock::from(None));
        let mut finished = vec![None; self.candidates.len()];

        // Functions of one height call each other only on cycles, where nothing is inlined.
        for layer in order.chunk_by(|&one, &other| graph.height(one) == graph.height(other)) {
            let size = |&function: &FuncId| self.bodies.size(function).unwrap_or(0);
            let optimize = |function| {
                let mut body = self.bodies.body(function)?;
                self.optimize(function, &mut body)?;
                let summary = Summary::of(self.context(function).set, &body);
                Ok(Candidate::new(Arc::new(body), &summary))
            };
            let results = for_each_function(layer.iter().copied(), size, NO_PROGRESS, optimize)?;

            for (&function, result) in layer.iter().zip(results) {
                finished[function.index()] = Some(result.body());
                if !graph.is_recursive(function) && self.bodies.may_inline(function) {
                    self.candidates[function.index()] = OnceLock::from(Some(result));
                }
            }
        }

        // The candidates share the bodies, which would have to be copied.
        drop(self);
        Ok(finished.into_iter().map(|body| body.map(Arc::unwrap_or_clone)).collect())
    }

    fn inlining_context(&self, function: FuncId) -> Context<'_, S> {
        Context { callees: Some(self), ..self.context(function) }
    }

    fn context(&self, function: FuncId) -> Context<'a, S> {
        Context { callees: None, favors_size: self.favors_size, ..self.bodies.context(function) }
    }

    fn lift_and_run(&self, cx: &Context<'_, S>) -> Result<Function<S>> {
        let mut body = self.pipeline.phase("lift", cx, || self.bodies.body(cx.id))?;
        self.pipeline.run(&mut body, cx)?;
        Ok(body)
    }

    fn policy(&self) -> Policy {
        match self.pipeline.level() {
            Level::O3 if self.favors_size => Policy::HotLeaves,
            _ if self.favors_size => Policy::Frugal,
            level => Policy::ByLevel(level),
        }
    }

    fn candidate(&self, function: FuncId) -> Option<Candidate<S>> {
        let max_bytes = match self.policy() {
            Policy::ByLevel(_) => MAX_CALLEE_BYTES,
            Policy::Frugal => MAX_FRUGAL_CALLEE_BYTES,
            Policy::HotLeaves => MAX_LEAF_BYTES,
        };
        if self.bodies.size(function)? > max_bytes || !self.bodies.may_inline(function) {
            return None;
        }

        // An error is reported when the function itself is compiled.
        let cx = Context { is_copy: true, ..self.context(function) };
        let body = self.lift_and_run(&cx).ok()?;
        let summary = Summary::of(cx.set, &body);
        if summary.callees.contains(&function) {
            return None;
        }
        Some(Candidate::new(Arc::new(edit::compacted(cx.set, &body)), &summary))
    }
}

impl<S: InstructionSet> Callees<S> for Optimizer<'_, S> {
    fn body(&self, callee: FuncId, site: Site) -> Option<Arc<Function<S>>> {
        self.candidates[callee.index()]
            .get_or_init(|| self.candidate(callee))
            .as_ref()?
            .offer(self.policy(), site)
    }
}
