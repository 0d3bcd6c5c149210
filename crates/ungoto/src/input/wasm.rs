//! WebAssembly as input.

use ungoto_ir::stored::Document;
use ungoto_ir::{Error, Result, without_mark};
use ungoto_opt::Pipeline;
use ungoto_wasm::{IrOptions, Module, WasmOptions, WasmOutput};
use ungoto_wasm_python::PythonOptions;

use super::offers::not_offered;
use crate::{Options, Target};

pub(crate) fn is_binary(input: &[u8]) -> bool {
    input.starts_with(b"\0asm")
}

/// Text opens with a parenthesis or a comment.
pub(super) fn is_text(input: &[u8]) -> bool {
    matches!(without_mark(input).trim_ascii_start(), [b'(', ..] | [b';', b';', ..])
}

/// From WebAssembly, or from its IR.
pub(crate) fn read(input: &[u8], is_ir: bool) -> Result<Module> {
    if is_ir { Module::from_ir(&Document::read(input)?) } else { Module::decode(input) }
}

pub(super) fn compile(module: &mut Module, options: &Options, pipeline: &Pipeline) -> Result<Vec<u8>> {
    let progress = |done, total| options.report_progress(done, total);
    match options.target {
        Target::Python => to_python(module, options, pipeline).map(String::into_bytes),
        Target::TextIr | Target::BinaryIr => {
            let mut ir = IrOptions::default();
            ir.binary = options.target == Target::BinaryIr;
            ir.positions = options.keep_names;
            module.to_ir(pipeline, &ir, &progress)
        }
        Target::Assembly => Err(not_offered("WebAssembly", options.target)),
        Target::Wasm => Ok(to_wasm(module, options, pipeline)?.bytes),
        Target::Wat => to_text(&to_wasm(module, options, pipeline)?.bytes).map(String::into_bytes),
    }
}

pub(crate) fn to_wasm(module: &Module, options: &Options, pipeline: &Pipeline) -> Result<WasmOutput> {
    with_warnings(options, |wasm| {
        module.to_wasm(pipeline, wasm, &|done, total| options.report_progress(done, total))
    })
}

/// Runs `write`, and reports the warnings of its output.
pub(super) fn with_warnings(
    options: &Options,
    write: impl FnOnce(&WasmOptions) -> Result<WasmOutput>,
) -> Result<WasmOutput> {
    let mut wasm = options.wasm.clone();
    wasm.keep_names |= options.keep_names;
    let output = write(&wasm)?;
    if let Some(report) = &options.on_warning {
        for warning in &output.warnings {
            report(warning);
        }
    }
    Ok(output)
}

pub(crate) fn to_text(module: &[u8]) -> Result<String> {
    wasmprinter::print_bytes(module).map_err(|error| {
        Error::unsupported(format!("the module cannot be written as text: {error}"))
            .with_help("write a `.wasm` instead")
    })
}

pub(crate) fn to_python(module: &mut Module, options: &Options, pipeline: &Pipeline) -> Result<String> {
    ungoto_wasm_python::compile(module, pipeline, &python_options(options), &|done, total| {
        options.report_progress(done, total)
    })
}

pub(crate) fn python_options(options: &Options) -> PythonOptions {
    let mut python = PythonOptions::default();
    python.keep_names = options.keep_names;
    python.lazy = options.lazy;
    python.embed_wasm = options.embed_wasm;
    python.cffi = options.cffi;
    python.fuel = options.fuel;
    python.resumable = options.resumable;
    python
}
