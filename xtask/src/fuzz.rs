//! Seeds a fuzz target's corpus from the checkout, and hands over to `cargo fuzz`.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ungoto::{Level, Options, Target};

use crate::{smith, tools};

/// Run a target of `fuzz/fuzz_targets`. This needs `cargo install cargo-fuzz` and a C++ compiler
#[derive(clap::Args)]
pub(crate) struct Args {
    target: String,

    #[arg(long, default_value = "15")]
    minutes: u32,

    /// Flags for libFuzzer
    #[arg(last = true)]
    libfuzzer: Vec<OsString>,
}

/// The contents of the checkout's files that end in one of `extensions`.
fn samples(extensions: &[&str]) -> Result<Vec<Vec<u8>>> {
    let mut work = ["benches", "crates", "examples", "tests"].map(|name| tools::root().join(name)).to_vec();
    let mut found = Vec::new();
    while let Some(path) = work.pop() {
        if path.is_dir() {
            work.extend(
                fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<PathBuf>>>()?,
            );
        } else if path.extension().is_some_and(|extension| extensions.iter().any(|it| *it == extension)) {
            found.push(fs::read(path)?);
        }
    }
    Ok(found)
}

/// The samples and some random modules as IR, before and after optimizing.
fn stored(form: Target) -> Result<Vec<Vec<u8>>> {
    let mut sources = samples(&["uir", "wat", "alc"])?;
    let module = |seed| ungoto_fuzz::smith::generate(seed, &smith::entropy(seed)[..1000]);
    sources.extend((0..60).filter_map(module));
    let store = |source: &[u8], level| ungoto::compile(source, &Options::new(form).level(level)).ok();
    Ok(sources.iter().flat_map(|it| [Level::O0, Level::O2].map(|level| store(it, level))).flatten().collect())
}

fn seeds(target: &str) -> Result<Vec<Vec<u8>>> {
    match target {
        "text_ir" => stored(Target::TextIr),
        "binary_ir" => stored(Target::BinaryIr),
        "action_source" => samples(&["alc"]),
        _ => Ok((0..100).map(smith::entropy).collect()),
    }
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        tools::python()?;
        let corpus = Path::new("target/fuzz/corpus").join(&self.target);
        fs::create_dir_all(tools::root().join(&corpus))?;
        for (index, seed) in seeds(&self.target)?.into_iter().enumerate() {
            fs::write(tools::root().join(&corpus).join(format!("seed{index}")), seed)?;
        }
        // With no sanitizer it works on a stable toolchain. The `dev` profile has the assertions.
        let mut command = tools::cargo();
        command.args(["fuzz", "run", "--dev", "--sanitizer=none", "--features=libfuzzer", &self.target]);
        command.arg(corpus).args(["--", "-max_len=8192", "-timeout=60", "-print_final_stats=1"]);
        command.arg(format!("-max_total_time={}", self.minutes.saturating_mul(60))).args(self.libfuzzer);
        tools::run(&mut command).context("`fuzz/artifacts` has the input of a finding")
    }
}
