//! Runs `.wast` scripts through ungoto.
//!
//! `script` compiles a script's modules and writes its commands as JSON. The driver, `spec.py`, runs
//! them on an engine and prints an outcome for each, which `report` adds up.

mod engine;
mod interp;
mod report;
mod script;
mod trip;
mod unfold;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use ungoto::{Level, Options};

use crate::tools;
use engine::Engine;
use report::{Outcome, Report};
use trip::Trip;

/// Run .wast scripts
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Scripts, or folders to search for them
    #[arg(required = true)]
    paths: Vec<PathBuf>,

    /// The optimization level; repeat it for several
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2")]
    levels: Vec<Level>,

    /// What runs the modules
    #[arg(long, default_value = "python")]
    engine: Engine,

    /// Compile each module to these forms first, in turn
    #[arg(long, value_name = "FORM,...", value_delimiter = ',')]
    through: Vec<Trip>,

    /// The Python to run on
    #[arg(long, value_name = "EXE", default_value = tools::SYSTEM_PYTHON)]
    python: PathBuf,

    /// Verify the IR after each pass
    #[arg(long)]
    verify_each: bool,

    /// Keep function names
    #[arg(short = 'g')]
    keep_names: bool,

    /// Fail if more commands than this are skipped at any one level
    #[arg(long, value_name = "COUNT", default_value = "0")]
    max_skipped: usize,

    /// Leave each script's modules and output under this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,

    /// Print every failure and skip, not only each script's first failures
    #[arg(short, long)]
    verbose: bool,
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        let scripts = find_scripts(&self.paths)?;
        ensure!(!scripts.is_empty(), "there are no .wast files there");
        let mut failures = 0;
        let mut most_skipped = 0;
        for &level in &self.levels {
            let queue = Mutex::new(scripts.iter());
            let report = Mutex::new(Report::default());
            let next = || queue.lock().unwrap().next();
            let work = || {
                while let Some(path) = next() {
                    let outcomes =
                        self.run_script(path, level).unwrap_or_else(|error| vec![Outcome::of_script(&error)]);
                    report.lock().unwrap().add(path, &outcomes, self.verbose);
                }
            };
            let workers = thread::available_parallelism()?.get();
            thread::scope(|scope| (0..workers).for_each(|_| drop(scope.spawn(work))));
            let counts = report.into_inner().unwrap().finish(&format!("{level:?}"));
            failures += counts.failed;
            most_skipped = most_skipped.max(counts.skipped);
        }

        ensure!(failures == 0, "{failures} commands failed");
        ensure!(
            most_skipped <= self.max_skipped,
            "{most_skipped} commands were skipped, and --max-skipped allows {}",
            self.max_skipped
        );
        Ok(())
    }

    fn run_script(&self, path: &Path, level: Level) -> Result<Vec<Outcome>> {
        let mut builder = tempfile::Builder::new();
        let prefix = format!("{}-{level:?}-", path.file_stem().unwrap_or_default().display());
        builder.prefix(&prefix).disable_cleanup(self.keep.is_some());
        let folder = match &self.keep {
            Some(parent) => fs::create_dir_all(parent).and_then(|()| builder.tempdir_in(parent))?,
            None => builder.tempdir()?,
        };
        let options = Options::new(self.engine.target())
            .level(level)
            .verify_each(self.verify_each)
            .keep_names(self.keep_names)
            .jobs(1);
        if matches!(self.engine, Engine::Interp) {
            let options = options.file_name("module.wat");
            let prepare = |module: &[u8]| {
                ungoto::interpreter::prepare(&trip::travel(module, &self.through, &options)?, &options)
            };
            let spectest = fs::read_to_string(tools::script("spectest.wast"))?;
            let source = fs::read_to_string(path)?;
            let drops_imports = self.through.iter().any(|trip| matches!(trip, Trip::Wasm));
            return interp::run(&spectest, &unfold::unfold_tries(&source), &prepare, drops_imports);
        }
        let prepare =
            |path: &Path| script::prepare(path, folder.path(), self.engine, &self.through, &options);
        let driver = Command::new(&self.python)
            .arg(tools::script("spec.py"))
            .arg(self.engine.runner())
            .args([prepare(&tools::script("spectest.wast"))?, prepare(path)?])
            .output()
            .with_context(|| format!("cannot start {}", self.python.display()))?;
        let mut outcomes: Vec<Outcome> =
            serde_json::Deserializer::from_slice(&driver.stdout).into_iter().map_while(Result::ok).collect();
        if !driver.status.success() {
            let line = outcomes.last().map_or(0, |last| last.line);
            let stderr = String::from_utf8_lossy(&driver.stderr);
            let error =
                anyhow::anyhow!("after line {line}, the driver ended with {}\n{stderr}", driver.status);
            outcomes.push(Outcome::of_script(&error));
        }
        Ok(outcomes)
    }
}

fn find_scripts(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut scripts = Vec::new();
    let mut pending = paths.to_vec();
    while let Some(path) = pending.pop() {
        if !fs::metadata(&path).with_context(|| format!("cannot read {}", path.display()))?.is_dir() {
            scripts.push(path);
            continue;
        }
        for entry in fs::read_dir(&path)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() || entry.path().extension().is_some_and(|end| end == "wast") {
                pending.push(entry.path());
            }
        }
    }
    scripts.sort();
    Ok(scripts)
}
