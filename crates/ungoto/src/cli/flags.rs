//! The flags that `compile` and `run` share, and the compilation that they steer.

use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ungoto_ir::{Error, ErrorKind, Result};

use super::action_flags::ActionFlags;
use super::files;
use super::progress::Progress;
use crate::input::InputKind;
use crate::{Level, Options, Target};

#[derive(clap::Args)]
#[command(next_help_heading = "Compiler options")]
pub(super) struct CompilerFlags {
    /// The optimization level: 0, 1, 2, 3, s or z; a bare -O is -Os
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2")]
    level: Level,

    /// Run these passes instead of a level's
    #[arg(long, value_name = "A,B,C", conflicts_with = "level")]
    passes: Option<String>,

    /// The number of threads [default: all cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    /// Keep function names; in IR, positions
    #[arg(short = 'g')]
    keep_names: bool,

    /// Write Python that byte-compiles each function at its first call [default: for large modules]
    #[arg(long, overrides_with = "eager")]
    lazy: bool,

    /// Write Python whose functions are all byte-compiled on import, and cached in its .pyc
    #[arg(long)]
    eager: bool,

    /// Write Python that counts fuel, so that calls can be limited by fuel or by a timeout
    #[arg(long)]
    fuel: bool,

    /// Write Python whose calls can pause, and await async imports
    #[arg(long)]
    resumable: bool,

    /// Write Python that also carries the module, and runs it on the wasmtime package where there is one
    #[arg(long)]
    embed_wasm: bool,

    /// Write Python that also has `ffi` and `lib`, as cffi makes them, from the module's DWARF
    #[arg(long)]
    cffi: bool,

    /// Promise that no other module looks into the GC types that the imports and exports don't name
    #[arg(long)]
    closed_world: bool,

    /// An assembly that the input uses, or a folder of them, to read types from; may be repeated
    #[arg(long, value_name = "PATH")]
    reference: Vec<PathBuf>,

    /// The same, for assemblies that always ship with the output, so that their code may be inlined
    #[arg(long, value_name = "PATH")]
    ships_with: Vec<PathBuf>,

    /// Verify the IR after each pass
    #[arg(long)]
    verify_each: bool,

    /// Stop optimizing after N steps and name the last, to bisect a miscompile
    #[arg(long, value_name = "N")]
    opt_limit: Option<u64>,

    /// Print each step's time to standard error
    #[arg(long)]
    timings: bool,

    /// Write counts to standard error: of an assembly's methods, or of running action code's requests
    #[arg(long)]
    stats: bool,

    #[command(flatten)]
    action_code: ActionFlags,
}

impl CompilerFlags {
    /// Reads the file `input`, and compiles it with `work`. Gives its kind too.
    pub(super) fn compile_with<T>(
        &self,
        input: &Path,
        target: Target,
        work: impl FnOnce(&[u8], &Options) -> Result<T>,
    ) -> Result<(T, InputKind)> {
        if self.interprets_ir() {
            return Err(Error::new(ErrorKind::Usage, "`--engine interp` applies only to `run`"));
        }
        self.process(input, target, work)
    }

    /// All that decides what WebAssembly compiles to; `None` if the compiler's work itself is to be watched.
    pub(super) fn python_settings(&self) -> Option<String> {
        let CompilerFlags {
            level, passes, keep_names, lazy, eager, fuel, resumable, embed_wasm, cffi, ..
        } = self;
        let is_watched = self.verify_each || self.timings || self.opt_limit.is_some();
        (!is_watched).then(|| {
            format!("{:?}", (level, passes, keep_names, lazy, eager, fuel, resumable, embed_wasm, cffi))
        })
    }

    pub(super) fn interprets_ir(&self) -> bool {
        self.action_code.interprets_ir()
    }

    /// Gives `work` the content of the file `input`, and the options that the flags make.
    pub(super) fn process<T>(
        &self,
        input: &Path,
        target: Target,
        work: impl FnOnce(&[u8], &Options) -> Result<T>,
    ) -> Result<(T, InputKind)> {
        let bytes = files::read(input)?;
        let name = files::input_name(input);
        let kind = InputKind::detect(&bytes, Some(name)).map_err(|error| error.in_file(name))?;

        let progress = Progress::new();
        let mut options = Options::new(target)
            .file_name(name)
            .action_code(self.action_code.options(kind, self.stats)?)
            .level(self.level)
            .jobs(self.jobs.map_or(0, NonZeroUsize::get))
            .keep_names(self.keep_names)
            .fuel(self.fuel)
            .resumable(self.resumable)
            .embed_wasm(self.embed_wasm)
            .cffi(self.cffi)
            .closed_world(self.closed_world)
            .verify_each(self.verify_each)
            .on_warning(print_warning)
            .on_progress(progress.updater());
        options = self.reference.iter().fold(options, Options::reference);
        options = self.ships_with.iter().fold(options, Options::ships_with);
        if self.stats && (kind.is_wasm() || kind.is_cil()) {
            let clear_progress = progress.clearer();
            options.on_stats = Some(std::sync::Arc::new(move |stats| {
                clear_progress();
                let _ = io::stderr().write_all(stats.as_bytes());
            }));
        }
        kind.check_limits(&options)?;

        if self.lazy || self.eager {
            options = options.lazy(self.lazy);
        }
        if let Some(passes) = &self.passes {
            options = options.passes(passes.split(',').map(str::trim).filter(|name| !name.is_empty()));
        }
        if let Some(steps) = self.opt_limit {
            let clear_progress = progress.clearer();
            options = options.opt_limit(steps, move |outcome| {
                clear_progress();
                let _ = writeln!(io::stderr(), "note: {outcome}");
            });
        }
        if self.timings {
            let clear_progress = progress.clearer();
            options = options.on_timings(move |timings| {
                clear_progress();
                let _ = print_timings(timings);
            });
        }

        Ok((work(&bytes, &options)?, kind))
    }
}

pub(super) fn print_warning(warning: &str) {
    let _ = writeln!(io::stderr(), "warning: {warning}");
}

fn print_timings(timings: &[(&str, Duration)]) -> io::Result<()> {
    let total = ("total", timings.iter().map(|&(_, time)| time).sum());
    let mut stderr = io::stderr().lock();
    timings
        .iter()
        .chain([&total])
        .try_for_each(|(name, time)| writeln!(stderr, "{:>10.3} ms  {name}", time.as_secs_f64() * 1e3))
}

/// Turns `-O` into `-Os`, since the parser would take the next word for its value.
pub(super) fn spell_out_bare_level(
    args: impl IntoIterator<Item = OsString>,
) -> impl Iterator<Item = OsString> {
    let mut past_flags = false;
    args.into_iter().map(move |arg| {
        past_flags |= arg == "--";
        if arg == "-O" && !past_flags { "-Os".into() } else { arg }
    })
}
