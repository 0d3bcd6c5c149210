//! `cargo xtask smith`: seeded `wasm-smith` modules must behave the same before and after ungoto.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use ungoto::Target;
use ungoto_fuzz::Verdict;
use ungoto_fuzz::smith::{Judge, entropy, generate, has_gc};

/// Compare random modules before and after ungoto, with wasmtime as the oracle
#[derive(Parser)]
#[command(bin_name = "cargo xtask smith")]
struct Args {
    /// How many modules
    #[arg(default_value = "300")]
    count: usize,

    /// The first module's seed
    #[arg(long, default_value = "0")]
    seed: u64,

    /// Compile to Python instead of WebAssembly
    #[arg(long)]
    to_python: bool,

    /// Add calls that unwind the stack, and asyncify
    #[arg(long, conflicts_with = "to_python")]
    asyncify: bool,

    /// Take only the seeds whose modules may have both GC and exceptions
    #[arg(long)]
    gc: bool,

    /// Save the modules that fail in this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

impl Args {
    fn run(self) -> Result<()> {
        let mut judge = Judge::start(if self.to_python { Target::Python } else { Target::Wasm })?;
        judge.unwinds = self.asyncify;
        let (mut passed, mut failed, mut skipped) = (0, 0, BTreeMap::<String, u32>::new());
        for seed in (self.seed..).filter(|&seed| !self.gc || has_gc(seed)).take(self.count) {
            let Some(module) = generate(seed, &entropy(seed)) else {
                *skipped.entry("wasm-smith made no module".into()).or_default() += 1;
                continue;
            };
            match judge.compare_at_every_level(seed, &module).with_context(|| format!("on seed {seed}"))? {
                Verdict::Passed => passed += 1,
                Verdict::Skipped(why) => {
                    *skipped.entry(why.lines().next().unwrap_or("").into()).or_default() += 1
                }
                Verdict::Failed(why) => {
                    println!("FAIL seed {seed}: {why}");
                    failed += 1;
                    if let Some(keep) = &self.keep {
                        fs::create_dir_all(keep)
                            .and_then(|()| fs::write(keep.join(format!("{seed}.wasm")), &module))?;
                    }
                }
            }
        }
        skipped.iter().for_each(|(why, count)| println!("skipped {count}: {why}"));
        let skipped: u32 = skipped.values().sum();
        println!("smith: {passed} passed, {failed} failed, {skipped} skipped");
        ensure!(failed == 0, "{failed} modules changed their behaviour");
        ensure!(skipped <= passed, "most modules were skipped");
        Ok(())
    }
}

fn main() -> Result<()> {
    Args::parse().run()
}
