//! Adds up and prints what the driver found.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::Deserialize;

const FAILURES_SHOWN: usize = 5;

/// What became of one command.
#[derive(Deserialize)]
pub(super) struct Outcome {
    pub(super) line: u32,
    verdict: Verdict,
    reason: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Passed,
    Failed,
    Skipped,
}

impl Outcome {
    pub(super) fn of_command(line: u32, result: anyhow::Result<()>) -> Self {
        match result {
            Ok(()) => Outcome { line, verdict: Verdict::Passed, reason: String::new() },
            Err(error) => {
                let verdict =
                    if error.is::<super::interp::Skip>() { Verdict::Skipped } else { Verdict::Failed };
                Outcome { line, verdict, reason: format!("{error:#}") }
            }
        }
    }

    /// The outcome of a script that could not be run to its end.
    pub(super) fn of_script(error: &anyhow::Error) -> Self {
        Outcome { line: 0, verdict: Verdict::Failed, reason: format!("{error:#}") }
    }
}

#[derive(Default)]
pub(super) struct Counts {
    passed: usize,
    pub(super) failed: usize,
    pub(super) skipped: usize,
}

impl Counts {
    fn add(&mut self, verdict: Verdict) {
        match verdict {
            Verdict::Passed => self.passed += 1,
            Verdict::Failed => self.failed += 1,
            Verdict::Skipped => self.skipped += 1,
        }
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} passed, {} failed, {} skipped", self.passed, self.failed, self.skipped)
    }
}

#[derive(Default)]
pub(super) struct Report {
    counts: Counts,
    skips: BTreeMap<String, usize>,
}

impl Report {
    pub(super) fn add(&mut self, script: &Path, outcomes: &[Outcome], verbose: bool) {
        let script = script.display();
        let mut counts = Counts::default();
        for Outcome { line, verdict, reason } in outcomes {
            counts.add(*verdict);
            self.counts.add(*verdict);
            match verdict {
                Verdict::Failed if verbose || *line == 0 || counts.failed <= FAILURES_SHOWN => {
                    println!("FAIL {script}:{line}: {reason}");
                }
                Verdict::Skipped => {
                    *self.skips.entry(reason.clone()).or_default() += 1;
                    if verbose {
                        println!("skip {script}:{line}: {reason}");
                    }
                }
                _ => {}
            }
        }
        if verbose || counts.failed > 0 {
            println!("in {script}, {counts}");
        }
    }

    /// Prints the totals, and returns them.
    pub(super) fn finish(self, label: &str) -> Counts {
        for (reason, count) in &self.skips {
            println!("{count:>7} skipped: {reason}");
        }
        println!("{label}: {}", self.counts);
        self.counts
    }
}
