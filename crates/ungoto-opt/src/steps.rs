//! How a front or back end runs its own work, so that it is limited, timed, watched and blamed as passes are.
//!
//! A *step* is an optimization, which a [`Limit`](crate::Limit) may leave out. Once one is left out, so are all
//! that follow. A *phase*, such as lifting, always runs.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use ungoto_ir::{Error, Function, InstructionSet, Result, verify};

use crate::watch::{Sight, Snapshot};
use crate::{Context, Pipeline};

impl Pipeline {
    /// Runs a pass on one function, unless the limit has been reached.
    ///
    /// `pass` says whether it may have changed the function, which is then [inspected](Self::inspect). It must
    /// leave no aliases. The result is its answer, or false if it was left out.
    pub fn step<S: InstructionSet>(
        &self,
        name: &'static str,
        func: &mut Function<S>,
        cx: &Context<'_, S>,
        pass: impl FnOnce(&mut Function<S>) -> bool,
    ) -> Result<bool> {
        let changed = self.admits(name, cx) && self.phase(name, cx, || Ok(pass(func)))?;
        if changed {
            self.inspect(Some(name), func, cx)?;
        }
        Ok(changed)
    }

    /// Runs an optimization of the whole module. Gives `None` if the limit has been reached.
    ///
    /// The pipeline can't see the module, so [inspect](Self::inspect) each function that `work` changes.
    pub fn module_step<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> Result<Option<T>> {
        let describe = || format!("`{name}` on the whole module");
        if self.limit.as_ref().is_some_and(|limit| !limit.admits(describe)) {
            return Ok(None);
        }
        let (outcome, time) = self.guard(name, describe, work)?;
        if let Some(watcher) = &self.watcher {
            watcher.see_module_step(name, time);
        }
        Ok(Some(outcome))
    }

    /// Counts a step that is only a choice, such as whether to select instructions with care.
    ///
    /// Says whether the optimization may be made.
    pub fn admits<S: InstructionSet>(&self, name: &'static str, cx: &Context<'_, S>) -> bool {
        self.limit.as_ref().is_none_or(|limit| limit.admits(|| cx.describe(name)))
    }

    /// Whether the limit has left out a step.
    ///
    /// A back end that drops a result which is no better than its input should then keep it all the same, or a
    /// bisection would blame a later step.
    pub fn is_cut_short(&self) -> bool {
        self.limit.as_ref().is_some_and(|limit| limit.has_refused())
    }

    /// Runs work on one function that can't be left out. A panic becomes an error that names both.
    pub fn phase<S: InstructionSet, T>(
        &self,
        name: &'static str,
        cx: &Context<'_, S>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let (outcome, time) = self.guard(name, || cx.describe(name), work)?;
        self.show(cx, || Sight::Ran(name, time));
        outcome
    }

    /// Verifies `func` and shows it, as far as either was asked for. `after` is what has just changed it.
    // Never inlined, as `run` is not.
    #[inline(never)]
    pub fn inspect<S: InstructionSet>(
        &self,
        after: Option<&'static str>,
        func: &Function<S>,
        cx: &Context<'_, S>,
    ) -> Result<()> {
        if self.verifies_each()
            && let Err(violation) = verify(cx.set, func)
        {
            return Err(Error::internal(match after {
                Some(name) => format!("{} left invalid IR: {violation}", cx.describe(name)),
                None => format!("{} is invalid before its passes: {violation}", cx.label()),
            }));
        }
        self.show(cx, || Sight::Snapshot(after, Snapshot::take(func, cx)));
        Ok(())
    }

    /// Whether anyone looks at what is [shown](Pipeline::show) of this function.
    #[doc(hidden)]
    pub fn is_watched<S: InstructionSet>(&self, cx: &Context<'_, S>) -> bool {
        self.watcher
            .as_ref()
            .is_some_and(|watcher| !cx.is_copy && watcher.watches(cx.id, cx.name().as_deref()))
    }

    /// Tells the watcher, if there is one. An instruction set shows a function's input and its output.
    ///
    /// `sight` is called only if the function [is watched](Self::is_watched).
    #[doc(hidden)]
    pub fn show<S: InstructionSet>(&self, cx: &Context<'_, S>, sight: impl FnOnce() -> Sight) {
        if let Some(watcher) = &self.watcher
            && self.is_watched(cx)
        {
            watcher.see(cx.id, cx.name().as_deref(), sight());
        }
    }

    fn guard<T>(
        &self,
        name: &'static str,
        describe: impl FnOnce() -> String,
        work: impl FnOnce() -> T,
    ) -> Result<(T, Duration)> {
        let started = (self.timings.is_some() || self.watcher.is_some()).then(Instant::now);
        let outcome =
            catch_unwind(AssertUnwindSafe(work)).map_err(|panic| Error::from_panic(&describe(), &*panic))?;
        let time = started.map_or(Duration::ZERO, |started| started.elapsed());
        if let Some(Ok(mut timings)) = self.timings.as_ref().map(|timings| timings.lock()) {
            *timings.entry(name).or_default() += time;
        }
        Ok((outcome, time))
    }
}
