//! `ungoto explain`.

use std::path::PathBuf;

use ungoto_ir::Result;

use super::compile::OutputKind;
use super::flags::CompilerFlags;
use super::manual::examples;
use super::{files, overwrite};
use crate::Target;
use crate::input::InputKind;

/// Write a page that shows what each pass does to each function
#[derive(clap::Args)]
#[command(after_help = examples(&[
    ("Every function, on its way to Python", "ungoto explain lib.wasm -o lib.html"),
    ("One function, on its way to smaller WebAssembly", "ungoto explain lib.wasm -o add.html --function add --emit wasm -Oz"),
]))]
pub(super) struct Args {
    /// A .wasm, .wat, .alc, .dll, .exe, .uir or .uirb file, or - for standard input
    input: PathBuf,

    /// The HTML file to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// Show only the function of this name or index
    #[arg(long, value_name = "NAME")]
    function: Option<String>,

    /// The kind of output whose compilation is shown [default: py, or dll for an assembly]
    #[arg(long, value_name = "KIND")]
    emit: Option<OutputKind>,

    #[command(flatten)]
    compiler: CompilerFlags,
}

impl Args {
    pub(super) fn execute(self) -> Result<()> {
        let target = self.emit.map_or(Target::Python, OutputKind::target);
        let (page, _) = self.compiler.compile_with(&self.input, target, |input, options| {
            overwrite::check(&self.input, input, &self.output, None)?;
            let is_cil = InputKind::detect(input, Some(&self.input)).is_ok_and(InputKind::is_cil);
            let usual = if is_cil { Target::Assembly } else { Target::Python };
            let options = options.clone().target(self.emit.map_or(usual, OutputKind::target));
            crate::explain(input, &options, self.function.as_deref())
        })?;
        files::write(&self.output, page.as_bytes())
    }
}
