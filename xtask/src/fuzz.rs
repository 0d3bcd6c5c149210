//! Seeds a fuzz target's corpus from the checkout, and hands over to `cargo fuzz`.

use std::ffi::{OsStr, OsString};

use anyhow::{Context, Result};

use crate::tools;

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

/// Runs one of `fuzz/examples`. They are not linked in, as a crate that is not published can't be a
/// dependency of one that `cargo package --workspace` takes.
pub(crate) fn run_tool(name: &str, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<()> {
    tools::python()?;
    tools::run(tools::cargo().args(["run", "--example", name, "--"]).args(args))
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        let probe = tools::cargo().args(["fuzz", "--version"]).output()?;
        anyhow::ensure!(probe.status.success(), "there is no `cargo fuzz`; run `cargo install cargo-fuzz`");
        let corpus = format!("target/fuzz/corpus/{}", self.target);
        run_tool("seed", [&self.target, &corpus])?;
        // With no sanitizer it works on a stable toolchain. The `dev` profile has the assertions.
        let mut command = tools::cargo();
        command.args(["fuzz", "run", "--dev", "--sanitizer=none", "--features=libfuzzer", &self.target]);
        command.arg(corpus).args(["--", "-max_len=16384", "-timeout=60", "-print_final_stats=1"]);
        command.arg(format!("-max_total_time={}", self.minutes.saturating_mul(60))).args(self.libfuzzer);
        tools::run(&mut command).context("`fuzz/artifacts` has the input of a finding")
    }
}
