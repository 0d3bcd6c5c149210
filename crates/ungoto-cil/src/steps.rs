//! Runs a table of CIL's own passes.

use ungoto_opt::{Context, NamedPass, Pipeline};

use crate::ir::{Cil, Function};
use crate::outcome::{Failure, Kept};
use crate::scope::Scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effort {
    /// No pass runs. It is tried only if nothing else can be written.
    Literal,
    /// Variables stay in memory, but for conditions.
    InPlace,
    /// Variables become values, but no value replaces another that is computed or loaded alike.
    Registers,
    /// All that does not lengthen the code.
    Full,
    /// Also the [`rounds`](crate::rounds).
    Speed,
}

/// Says whether it changed the function. After an error, the function is broken.
pub(crate) type Work = for<'a> fn(&Scope<'_, 'a>, &mut Function<'a>) -> Result<bool, Kept>;

/// How one of CIL's own passes is run.
pub(crate) struct Run {
    pub work: Work,
    /// An attempt with less effort leaves the pass out.
    pub least_effort: Effort,
    /// The generic passes that follow if it changed the function.
    pub then: &'static [&'static str],
}

/// One attempt on one method.
pub(crate) struct Steps<'s, 'a> {
    pub scope: Scope<'s, 'a>,
    pub pipeline: &'s Pipeline,
    pub cx: Context<'s, Cil<'a>>,
    pub effort: Effort,
}

impl<'a> Steps<'_, 'a> {
    /// Says whether one of the passes of `table` changed the function.
    pub fn run(&self, table: &[NamedPass<Run>], func: &mut Function<'a>) -> Result<bool, Failure> {
        let mut any_changed = false;
        for pass in table {
            if !self.pipeline.selects(pass) || self.effort < pass.run.least_effort {
                continue;
            }
            let mut outcome = Ok(false);
            let changed = self.pipeline.step(pass.name, func, &self.cx, |func| {
                outcome = (pass.run.work)(&self.scope, func);
                // A broken function must not be verified or shown.
                outcome == Ok(true)
            })?;
            outcome?;
            if changed {
                self.run_generic(pass.run.then, func)?;
            }
            any_changed |= changed;
        }
        Ok(any_changed)
    }

    /// Runs nothing if the user has chosen the passes by name.
    pub fn run_generic(&self, names: &[&str], func: &mut Function<'a>) -> Result<(), Failure> {
        if !names.is_empty() && !self.pipeline.is_custom() {
            self.pipeline.with_passes(names)?.run(func, &self.cx)?;
        }
        Ok(())
    }
}
