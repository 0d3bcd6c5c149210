//! The pass manager. Timing, verifying and limiting are its work, not the passes'.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ungoto_ir::{Error, ErrorKind, Function, InstructionSet, Result};

use crate::passes::Pass;
use crate::watch::Watcher;
use crate::{Context, Level, Limit, NamedPass, PassList};

/// A list of passes, and how to run them.
///
/// # Steps
///
/// A front or back end runs its own work through the pipeline. That work is then timed, verified, limited and
/// shown as the generic passes are, and a panic in it becomes an error that names its place.
///
/// | Call | For |
/// |---|---|
/// | [`step`](Self::step), [`module_step`](Self::module_step) | An optimization of one function, or of the module |
/// | [`admits`](Self::admits) | An optimization that is only a choice made elsewhere |
/// | [`phase`](Self::phase) | Work on one function that can't be left out, such as lifting or writing |
/// | [`inspect`](Self::inspect) | A function that something other than a `step` has made or changed |
///
/// A limit on the number of steps finds a miscompile by bisection. So the output must be right if any step is
/// left out together with all that follow it.
#[derive(Clone)]
pub struct Pipeline {
    passes: Vec<Pass>,
    /// Those of them that a target which favors size may leave out.
    repeats: Vec<Range<usize>>,
    /// The passes of an instruction set that were chosen by name.
    own_names: Vec<&'static str>,
    level: Level,
    is_custom: bool,
    verifies_each: bool,
    pub(crate) limit: Option<Arc<Limit>>,
    pub(crate) watcher: Option<Arc<dyn Watcher>>,
    /// Summed over threads, and shared by clones.
    pub(crate) timings: Option<Arc<Mutex<BTreeMap<&'static str, Duration>>>>,
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Pipeline")
            .field("level", &self.level)
            .field("passes", &self.passes)
            .finish_non_exhaustive()
    }
}

impl Pipeline {
    /// The passes of `level`.
    pub fn for_level(level: Level) -> Self {
        Pipeline {
            level,
            repeats: level.repeats(),
            is_custom: false,
            ..Self::from_names(&level.pass_names()).expect("levels name real passes")
        }
    }

    /// The passes that [`passes`](crate::passes) lists under these names, in this order.
    pub fn from_names(names: &[&str]) -> Result<Self> {
        Self::from_names_with(names, &[])
    }

    /// The same, where a name may also be that of a [`NamedPass`] in one of `lists`.
    pub fn from_names_with(names: &[&str], lists: &[PassList]) -> Result<Self> {
        let mut passes = Vec::new();
        let mut own_names = Vec::new();
        for &name in names {
            if let Some(&pass) = Pass::ALL.iter().find(|pass| pass.name() == name) {
                passes.push(pass);
            } else if let Some((own, _)) =
                lists.iter().flat_map(PassList::passes).find(|(own, _)| *own == name)
            {
                own_names.push(own);
            } else {
                let error = Error::new(ErrorKind::Usage, format!("there is no pass {name:?}"));
                return Err(error.with_help("`ungoto passes` lists them"));
            }
        }

        Ok(Pipeline {
            passes,
            repeats: Vec::new(),
            own_names,
            level: Level::O1,
            is_custom: true,
            verifies_each: false,
            limit: None,
            watcher: None,
            timings: None,
        })
    }

    /// Whether to verify the function before the first pass and after each one that changes it.
    pub fn verify_each(self, verifies_each: bool) -> Self {
        Pipeline { verifies_each, ..self }
    }

    /// Whether to keep [`Pipeline::timings`].
    pub fn timed(self, is_timed: bool) -> Self {
        Pipeline { timings: is_timed.then(Arc::default), ..self }
    }

    /// Runs only the steps that `limit` admits. Clones share the count.
    #[doc(hidden)]
    pub fn limited(self, limit: Option<Arc<Limit>>) -> Self {
        Pipeline { limit, ..self }
    }

    /// Shows `watcher` what each step does.
    #[doc(hidden)]
    pub fn watched(self, watcher: Option<Arc<dyn Watcher>>) -> Self {
        Pipeline { watcher, ..self }
    }

    /// The same settings with other generic passes, for a back end's own clean-up. Time and steps count together.
    pub fn with_passes(&self, names: &[&str]) -> Result<Self> {
        Ok(Pipeline { passes: Self::from_names(names)?.passes, repeats: Vec::new(), ..self.clone() })
    }

    /// The same settings with the level and the passes of `level`.
    pub fn at_level(&self, level: Level) -> Self {
        let Pipeline { passes, repeats, own_names, is_custom, .. } = Self::for_level(level);
        Pipeline { passes, repeats, own_names, level, is_custom, ..self.clone() }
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

    /// Whether an instruction set is to run a pass of its own: by name if passes were named, or else by level.
    pub fn selects<R>(&self, pass: &NamedPass<R>) -> bool {
        if self.is_custom { self.own_names.contains(&pass.name) } else { pass.levels.contains(self.level) }
    }

    /// The passes that were chosen by name and are not generic.
    pub fn own_names(&self) -> impl Iterator<Item = &'static str> + '_ {
        self.own_names.iter().copied()
    }

    /// The generic passes' names, in order.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + '_ {
        self.passes.iter().map(|pass| pass.name())
    }

    /// The time spent so far in each pass that has run, over all threads.
    pub fn timings(&self) -> Vec<(&'static str, Duration)> {
        let timings = self.timings.iter().filter_map(|timings| timings.lock().ok());
        timings.flat_map(|timings| timings.clone()).collect()
    }

    /// Optimizes one function. An error is a bug in a pass or in the instruction set.
    // Never inlined, so that a crate uses the copy of the crate that has the instruction set.
    #[inline(never)]
    pub fn run<S: InstructionSet>(&self, func: &mut Function<S>, cx: &Context<'_, S>) -> Result<()> {
        self.inspect(None, func, cx)?;
        // Code that came optimized has nothing left for the repeats, which would be a quarter of the time.
        let optional: &[Range<usize>] = if cx.favors_size { &self.repeats } else { &[] };
        let first_size = if optional.is_empty() { 0 } else { size(func) };
        let mut skipped = 0..0;

        // The passes that have found nothing to do since the last change.
        let mut idle = 0u64;
        for (place, &pass) in self.passes.iter().enumerate() {
            if let Some(repeat) = optional.iter().find(|repeat| repeat.start == place)
                && has_settled(first_size, size(func))
            {
                skipped = repeat.clone();
            }
            if idle >> pass as u32 & 1 == 0 && !skipped.contains(&place) {
                let changed = self.step(pass.name(), func, cx, |func| pass.run(func, cx))?;
                idle = if changed { 0 } else { idle | 1 << pass as u32 };
            }
        }
        Ok(())
    }
}

fn size<S: InstructionSet>(func: &Function<S>) -> usize {
    func.cfg().blocks().iter().map(|&block| func.insts(block).len()).sum()
}

/// Whether the passes so far have hardly changed the number of instructions. A small function is always worth more.
fn has_settled(before: usize, after: usize) -> bool {
    const SMALL: usize = 16;
    const PARTS: usize = 8;
    after > SMALL && before.abs_diff(after) < before / PARTS
}
