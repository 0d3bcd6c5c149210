//! The pass manager. Timing, verifying and limiting are its work, not the passes'.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use ungoto_ir::{Error, ErrorKind, Function, InstructionSet, Result, verify};

use crate::passes::Pass;
use crate::{Context, Level};

/// A list of passes, and how to run them.
#[derive(Clone, Debug)]
pub struct Pipeline {
    passes: Vec<Pass>,
    level: Level,
    is_custom: bool,
    verifies_each: bool,
    limit: Option<u64>,
    /// Nanoseconds for each pass, summed over threads and shared by clones.
    timings: Option<Arc<[AtomicU64]>>,
}

impl Pipeline {
    /// The passes of `level`.
    pub fn for_level(level: Level) -> Self {
        Pipeline {
            level,
            is_custom: false,
            ..Self::from_names(&level.pass_names()).expect("levels name real passes")
        }
    }

    /// The passes that [`passes`](crate::passes) lists under these names, in this order.
    pub fn from_names(names: &[&str]) -> Result<Self> {
        let find = |name: &&str| {
            Pass::ALL.iter().copied().find(|pass| pass.name() == *name).ok_or_else(|| {
                Error::new(ErrorKind::Usage, format!("there is no pass {name:?}"))
                    .with_help("`ungoto passes` lists them")
            })
        };
        let passes = names.iter().map(find).collect::<Result<_>>()?;
        Ok(Pipeline {
            passes,
            level: Level::O1,
            is_custom: true,
            verifies_each: false,
            limit: None,
            timings: None,
        })
    }

    /// Whether to verify the function before the first pass and after each one that changes it.
    pub fn verify_each(self, verifies_each: bool) -> Self {
        Pipeline { verifies_each, ..self }
    }

    /// Whether to keep [`Pipeline::timings`].
    pub fn timed(self, is_timed: bool) -> Self {
        Pipeline { timings: is_timed.then(|| Pass::ALL.iter().map(|_| AtomicU64::new(0)).collect()), ..self }
    }

    /// Runs only the first `steps` steps. A step is one pass on one function, counted in the module's order.
    pub fn limited(self, steps: Option<u64>) -> Self {
        Pipeline { limit: steps, ..self }
    }

    /// The same settings with other passes, for a back end's own clean-up.
    pub fn with_passes(&self, names: &[&str]) -> Result<Self> {
        Ok(Pipeline { passes: Self::from_names(names)?.passes, limit: None, ..self.clone() })
    }

    /// The level, by which back ends choose their own effort. A list of names counts as `O1`.
    pub fn level(&self) -> Level {
        self.level
    }

    /// Whether the passes were chosen by name, so that no other should run.
    pub fn is_custom(&self) -> bool {
        self.is_custom
    }

    /// Whether functions are verified between passes.
    pub fn verifies_each(&self) -> bool {
        self.verifies_each
    }

    /// The passes' names, in order.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + '_ {
        self.passes.iter().map(|pass| pass.name())
    }

    /// The time spent so far in each pass that has run, over all threads.
    pub fn timings(&self) -> Vec<(&'static str, Duration)> {
        let spent =
            self.timings.iter().flat_map(|timings| timings.iter()).map(|spent| spent.load(Ordering::Relaxed));
        Pass::ALL
            .iter()
            .zip(spent)
            .filter(|pair| pair.1 > 0)
            .map(|(pass, spent)| (pass.name(), Duration::from_nanos(spent)))
            .collect()
    }

    /// Optimizes one function. An error is a bug in a pass or in the instruction set.
    pub fn run<S: InstructionSet>(&self, func: &mut Function<S>, cx: &Context<'_, S>) -> Result<()> {
        self.run_observed(func, cx, &mut |_, _, _| {})
    }

    /// The same, telling `observe` each pass's name, whether it changed anything, and what it left.
    pub fn run_observed<S: InstructionSet>(
        &self,
        func: &mut Function<S>,
        cx: &Context<'_, S>,
        observe: &mut dyn FnMut(&'static str, bool, &Function<S>),
    ) -> Result<()> {
        self.check(func, cx, "lifting")?;
        let first_step = (cx.id.index() * self.passes.len()) as u64;
        let allowed = self.limit.map_or(u64::MAX, |limit| limit.saturating_sub(first_step));
        // The passes that have found nothing to do since the last change.
        let mut idle = 0u64;
        for (&pass, _) in self.passes.iter().zip(0..allowed) {
            if idle >> pass as u32 & 1 == 1 {
                continue;
            }
            let started = self.timings.as_ref().map(|timings| (&timings[pass as usize], Instant::now()));
            let changed = catch_unwind(AssertUnwindSafe(|| pass.run(func, cx))).map_err(|panic| {
                let cause = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref::<&str>().copied());
                Error::internal(format!(
                    "the pass `{}` failed on function {}: {}",
                    pass.name(),
                    cx.id.index(),
                    cause.unwrap_or("?")
                ))
            })?;
            if let Some((total, started)) = started {
                total.fetch_add(started.elapsed().as_nanos().max(1) as u64, Ordering::Relaxed);
            }
            idle = if changed { 0 } else { idle | 1 << pass as u32 };
            if changed {
                self.check(func, cx, pass.name())?;
            }
            observe(pass.name(), changed, func);
        }
        Ok(())
    }

    fn check<S: InstructionSet>(&self, func: &Function<S>, cx: &Context<'_, S>, after: &str) -> Result<()> {
        let outcome = if self.verifies_each { verify(cx.set, func) } else { Ok(()) };
        outcome.map_err(|violation| {
            Error::internal(format!("function {} is broken after `{after}`: {violation}", cx.id.index()))
        })
    }
}
