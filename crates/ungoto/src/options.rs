//! What to write, and how hard to try.

use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ungoto_cil::{Reference, StrongNameKey};
use ungoto_ir::Result;
use ungoto_modelverse::Options as ActionOptions;
use ungoto_opt::{Level, Pipeline};
use ungoto_wasm::WasmOptions;

use crate::pass_lists;

/// The kind of output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// One Python module, in UTF-8, that needs only the standard library.
    #[default]
    Python,
    /// A WebAssembly module in the binary format, from WebAssembly.
    Wasm,
    /// The IR as text (`.uir`), which is also read as input.
    TextIr,
    /// The IR in its binary form (`.uirb`), which is also read as input.
    BinaryIr,
    /// A .NET assembly, from an assembly. Its tokens keep their meaning.
    Assembly,
    /// The same module as [`Target::Wasm`], in the text format.
    Wat,
}

type ProgressFn = dyn Fn(u64, u64) + Send + Sync;
type WarningFn = dyn Fn(&str) + Send + Sync;
type TimingsFn = dyn Fn(&[(&'static str, Duration)]) + Send + Sync;

/// The settings of [`compile`](crate::compile). The default is Python at [`Level::O2`], on all cores.
#[derive(Clone)]
#[must_use]
pub struct Options {
    pub(crate) target: Target,
    level: Level,
    passes: Option<Vec<String>>,
    verify_each: bool,
    pub(crate) limit: Option<(u64, Arc<WarningFn>)>,
    pub(crate) keep_names: bool,
    pub(crate) lazy: Option<bool>,
    pub(crate) fuel: bool,
    pub(crate) resumable: bool,
    pub(crate) embed_wasm: bool,
    pub(crate) cffi: bool,
    pub(crate) wasm: WasmOptions,
    pub(crate) on_warning: Option<Arc<WarningFn>>,
    jobs: Option<NonZeroUsize>,
    pub(crate) on_stats: Option<Arc<WarningFn>>,
    pub(crate) file_name: Option<PathBuf>,
    pub(crate) action_code: ActionOptions,
    pub(crate) key: Option<StrongNameKey>,
    pub(crate) references: Vec<Reference>,
    on_progress: Option<Arc<ProgressFn>>,
    pub(crate) on_timings: Option<Arc<TimingsFn>>,
}

impl Options {
    /// The default settings for `target`.
    pub fn new(target: Target) -> Self {
        Options {
            target,
            level: Level::O2,
            passes: None,
            verify_each: false,
            limit: None,
            keep_names: false,
            lazy: None,
            fuel: false,
            resumable: false,
            embed_wasm: false,
            cffi: false,
            wasm: WasmOptions::default(),
            on_warning: None,
            on_stats: None,
            jobs: None,
            file_name: None,
            action_code: ActionOptions::default(),
            key: None,
            references: Vec::new(),
            on_progress: None,
            on_timings: None,
        }
    }

    /// Sets the kind of output.
    pub fn target(self, target: Target) -> Self {
        Options { target, ..self }
    }

    /// Sets the optimization level.
    pub fn level(self, level: Level) -> Self {
        Options { level, ..self }
    }

    /// Runs these passes instead of the level's: the generic ones in this order, and the input's own in theirs.
    pub fn passes(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Options { passes: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Verifies the IR after each pass, to find the one that breaks it.
    pub fn verify_each(self, verify_each: bool) -> Self {
        Options { verify_each, ..self }
    }

    /// Stops optimizing after `steps` steps, to find by bisection the one that miscompiles.
    ///
    /// The work is then done on one thread. At its end, `report` gets a line that names the last step.
    pub fn opt_limit(self, steps: u64, report: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Options { limit: Some((steps, Arc::new(report))), ..self }
    }

    /// Keeps the input's function names in the output, and its DWARF in WebAssembly.
    ///
    /// IR always has the names, and gets each instruction's position.
    pub fn keep_names(self, keep_names: bool) -> Self {
        Options { keep_names, ..self }
    }

    /// Whether generated Python byte-compiles each function at its first call. By default large modules do.
    pub fn lazy(self, lazy: bool) -> Self {
        Options { lazy: Some(lazy), ..self }
    }

    /// Makes Python from WebAssembly count fuel, so that a call can be limited by fuel or by a timeout.
    pub fn fuel(self, fuel: bool) -> Self {
        Options { fuel, ..self }
    }

    /// Lets calls of Python from WebAssembly pause, and await imports that are `async`.
    pub fn resumable(self, resumable: bool) -> Self {
        Options { resumable, ..self }
    }

    /// Makes Python from WebAssembly carry the module too, and run it on the `wasmtime` package where there is one.
    pub fn embed_wasm(self, embed_wasm: bool) -> Self {
        Options { embed_wasm, ..self }
    }

    /// Gives Python from WebAssembly an `ffi` and a `lib`, as the cffi package has them, from the input's DWARF.
    pub fn cffi(self, cffi: bool) -> Self {
        Options { cffi, ..self }
    }

    /// Promises that no other module looks into the GC types that the imports and exports don't name.
    ///
    /// A WebAssembly output may then lack their unread fields. Other outputs make no use of the promise.
    pub fn closed_world(mut self, closed_world: bool) -> Self {
        self.wasm.closed_world = closed_world;
        self
    }

    /// Leaves the custom sections of this name out of a WebAssembly output.
    pub fn strip_section(mut self, name: impl Into<String>) -> Self {
        self.wasm.stripped_sections.push(name.into());
        self
    }

    /// Calls `report` for each thing that had to be left out of the output.
    pub fn on_warning(self, report: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Options { on_warning: Some(Arc::new(report)), ..self }
    }

    /// Sets the number of threads. 0 means one for each core.
    pub fn jobs(self, jobs: usize) -> Self {
        Options { jobs: NonZeroUsize::new(jobs), ..self }
    }

    /// Names the input in errors. The extension gives the input's kind where its content does not.
    pub fn file_name(self, path: impl Into<PathBuf>) -> Self {
        Options { file_name: Some(path.into()), ..self }
    }

    /// Sets what only action code has. Its includes are read from beside the [file](Options::file_name).
    pub fn action_code(self, action_code: ActionOptions) -> Self {
        Options { action_code, ..self }
    }

    /// Signs an assembly's strong name again. It must be the key that the assembly was built with.
    pub fn key(self, key: StrongNameKey) -> Self {
        Options { key: Some(key), ..self }
    }

    /// Reads the types of an assembly that the input uses, or of those in a folder. The first of a name counts.
    pub fn reference(mut self, path: impl Into<PathBuf>) -> Self {
        self.references.push(Reference { path: path.into(), is_shipped: false });
        self
    }

    /// The same, with the promise that the output always runs with just these files, so their code may be inlined.
    pub fn ships_with(mut self, path: impl Into<PathBuf>) -> Self {
        self.references.push(Reference { path: path.into(), is_shipped: true });
        self
    }

    /// Calls `report(done, total)` as the work goes on, from any thread. The unit is arbitrary.
    pub fn on_progress(self, report: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Options { on_progress: Some(Arc::new(report)), ..self }
    }

    /// Calls `report` at the end with each step's name and time, summed over all threads.
    pub fn on_timings(self, report: impl Fn(&[(&'static str, Duration)]) + Send + Sync + 'static) -> Self {
        Options { on_timings: Some(Arc::new(report)), ..self }
    }

    pub(crate) fn report_progress(&self, done: u64, total: u64) {
        if let Some(report) = &self.on_progress {
            report(done, total);
        }
    }

    /// Steps are counted in the order in which they start, so a limit allows one thread.
    pub(crate) fn threads(&self) -> Option<NonZeroUsize> {
        if self.limit.is_some() { Some(NonZeroUsize::MIN) } else { self.jobs }
    }

    pub(crate) fn pipeline(&self) -> Result<Pipeline> {
        let pipeline = match &self.passes {
            Some(names) => {
                let names: Vec<&str> = names.iter().map(String::as_str).collect();
                Pipeline::from_names_with(&names, &pass_lists())?
            }
            None => Pipeline::for_level(self.level),
        };
        Ok(pipeline.verify_each(self.verify_each).timed(self.on_timings.is_some()))
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new(Target::default())
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Options")
            .field("target", &self.target)
            .field("level", &self.level)
            .field("passes", &self.passes)
            .field("verify_each", &self.verify_each)
            .field("keep_names", &self.keep_names)
            .field("closed_world", &self.wasm.closed_world)
            .field("jobs", &self.jobs)
            .field("file_name", &self.file_name)
            .field("action_code", &self.action_code)
            .finish_non_exhaustive()
    }
}
