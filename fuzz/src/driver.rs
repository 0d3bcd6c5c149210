//! A Python process that runs what was compiled. It answers each line of JSON with one.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// Whether compiled code did what the oracle does.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Passed,
    Failed(String),
    Skipped(String),
}

impl Verdict {
    pub fn insist(self) {
        if let Verdict::Failed(why) = self {
            panic!("{why}");
        }
    }
}

pub struct Driver {
    child: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Driver {
    /// Starts `script`, a path in the checkout, on the Python of the tools' environment.
    pub fn start(script: &str) -> Result<Self> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let python = if cfg!(windows) { ".venv/Scripts/python.exe" } else { ".venv/bin/python" };
        let mut child = Command::new(root.join(python))
            .arg(root.join(script))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start the Python of `.venv`, which `cargo xtask lint` makes")?;
        let answers = BufReader::new(child.stdout.take().context("the pipe was asked for")?).lines();
        Ok(Driver { child, answers })
    }

    pub fn ask<T: DeserializeOwned>(&mut self, request: &serde_json::Value) -> Result<T> {
        let requests = self.child.stdin.as_mut().context("the pipe was asked for")?;
        requests.write_all(format!("{request}\n").as_bytes())?;
        Ok(serde_json::from_str(&self.answers.next().context("the driver died")??)?)
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // This closes its input first, which ends it.
        let _ = self.child.wait();
    }
}
