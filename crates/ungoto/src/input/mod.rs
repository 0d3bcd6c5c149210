//! The kinds of input. Each has a file that joins its front end to the targets that it can reach.

mod action_code;
pub(crate) mod wasm;

use std::path::Path;

use ungoto_ir::stored::Document;
use ungoto_ir::{Error, Location, Result};
use ungoto_opt::Pipeline;

use crate::Options;

pub(crate) const OFFERED_PAIRS: &str = "WebAssembly (.wasm, .wat) compiles to Python (.py) or WebAssembly (.wasm), and action code (.alc) to Python";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InputKind {
    Wasm,
    Ir,
    ActionCode,
}

impl InputKind {
    /// By content, then by extension.
    pub(crate) fn detect(input: &[u8], file: Option<&Path>) -> Result<Self> {
        if Document::is_recognized(input) {
            return Ok(InputKind::Ir);
        }
        if wasm::is_binary(input) || wasm::is_text(input) {
            return Ok(InputKind::Wasm);
        }
        if action_code::is_source(wasm::without_mark(input)) {
            return Ok(InputKind::ActionCode);
        }
        let extension = file.and_then(Path::extension).map(|extension| extension.to_ascii_lowercase());
        match extension.as_ref().and_then(|extension| extension.to_str()) {
            Some("wat") if !input.is_empty() => Ok(InputKind::Wasm),
            Some("uir" | "uirb") if !input.is_empty() => Ok(InputKind::Ir),
            Some("alc") => Ok(InputKind::ActionCode),
            _ => {
                let cause =
                    if input.is_empty() { "the input is empty" } else { "the input is not WebAssembly" };
                Err(Error::invalid(cause).at(Location::Offset(0)).with_help(
                    "a binary module starts with the bytes `\\0asm`, and a text module with `(module`; action code goes in a `.alc` file",
                ))
            }
        }
    }

    pub(crate) fn check(self, input: &[u8], options: &Options) -> Result<()> {
        match self {
            InputKind::Wasm | InputKind::Ir => wasm::read(input, self == InputKind::Ir)?.check(),
            InputKind::ActionCode => action_code::check(input, options),
        }
    }

    pub(crate) fn compile(self, input: &[u8], options: &Options, pipeline: &Pipeline) -> Result<Vec<u8>> {
        match self {
            InputKind::Wasm | InputKind::Ir => wasm::compile(&wasm::read(input, self == InputKind::Ir)?, options, pipeline),
            InputKind::ActionCode => action_code::compile(input, options, pipeline),
        }
    }
}
