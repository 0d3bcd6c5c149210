//! `ungoto inspect`.

use std::path::{Path, PathBuf};

use ungoto_ir::Result;

use super::files;
use super::manual::examples;
use crate::{Options, inspect};

/// Tell what a module is, what it exports, and who provides its imports
#[derive(clap::Args)]
#[command(after_help = examples(&[
    ("What does it need?", "ungoto inspect lib.wasm"),
    ("Write stubs of the imports that you have to give", "ungoto inspect lib.wasm --skeleton > host.py"),
]))]
pub(super) struct Args {
    /// A .wasm, .wat, .dll, .exe, .uir or .uirb file, or - for standard input
    input: PathBuf,

    /// Print the same as JSON
    #[arg(long)]
    json: bool,

    /// Print typed Python stubs of the imports that nothing provides
    #[arg(long, conflicts_with = "json")]
    skeleton: bool,
}

impl Args {
    pub(super) fn execute(self) -> Result<()> {
        let input = files::read(&self.input)?;
        let options = Options::default().file_name(files::input_name(&self.input));
        let text = if self.skeleton {
            inspect::skeleton(&input, &options)?
        } else if self.json {
            serde_json::to_string_pretty(&inspect::report(&input, &options)?).expect("a report is plain data")
                + "\n"
        } else {
            inspect::report(&input, &options)?.to_string()
        };
        files::write(Path::new("-"), text.as_bytes())
    }
}
