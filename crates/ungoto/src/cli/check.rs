//! `ungoto check`.

use std::path::PathBuf;

use ungoto_ir::Result;

use super::files;
use super::manual::examples;
use crate::Options;

/// Decode, lift and verify a module; write nothing
#[derive(clap::Args)]
#[command(after_help = examples(&[
    ("Is it valid?", "ungoto check lib.wasm && echo yes"),
]))]
pub(super) struct Args {
    /// A .wasm, .wat, .alc, .dll, .exe, .uir or .uirb file, or - for standard input
    input: PathBuf,
}

impl Args {
    pub(super) fn execute(self) -> Result<()> {
        crate::check(
            &files::read(&self.input)?,
            &Options::default().file_name(files::input_name(&self.input)),
        )
    }
}
