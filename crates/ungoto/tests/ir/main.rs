//! Tests of the generic crates: stored forms, analyses, passes and the way down.

mod analyses;
mod blame;
mod files;
mod graphs;
mod lowering;
mod random;
mod stored;
mod toy;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ungoto::{Level, Options, Target};

fn test_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ir").join(name)
}

/// Whether expectations are to be written instead of checked.
fn is_updating() -> bool {
    std::env::var_os("UPDATE_EXPECT").is_some()
}

/// No passes, and one thread.
fn plain(target: Target) -> Options {
    Options::new(target).level(Level::O0).verify_each(true).jobs(1)
}

/// What a Python program prints.
fn run_python(program: &str) -> String {
    let mut python =
        Command::new("python3").arg("-").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    python.stdin.take().unwrap().write_all(program.as_bytes()).unwrap();
    let output = python.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}
