//! `--embed-wasm`: the module itself, for `runtime/native/` to run on wasmtime.
//!
//! The module is changed so that it needs very little of wasmtime's API. A table of *slots* holds every function that
//! the host calls or provides, with small ones that read and write globals, tables and exceptions for it. The code
//! calls the host now and then, so that Ctrl-C and timeouts work without a thread, and wherever the two engines could
//! otherwise differ: to grow memory, and before an indirect call fails.

mod code;
mod obstacles;
mod script;
mod sections;
mod services;

use ungoto_ir::Result;
use ungoto_ir::stored::Document;
use ungoto_opt::{Level, NO_PROGRESS, Pipeline};
use ungoto_wasm::analysis::stack_pointer;
use ungoto_wasm::{IrOptions, Module, WasmOptions};
use wasmparser::{Validator, WasmFeatures};

use crate::script::Script;
use crate::select::Surroundings;

/// The script `_link_native`, and the lines of Python that stand before it.
pub(crate) struct Embedded {
    pub constants: String,
    pub script: Script,
}

pub(crate) fn embed(surroundings: &Surroundings<'_>) -> Result<Embedded> {
    let module = for_wasmtime(surroundings.module)?;
    if let Some(obstacle) = obstacles::find(&module) {
        return Ok(script::refusing(obstacle));
    }
    let services = services::Services::new(&module, &stack_pointer::find(surroundings.module)?);
    let bytes = sections::write(&module, &services)?;
    Ok(script::linking(surroundings, &module, &services, &bytes))
}

/// The same module, with the same indices, with its code as bytes and without legacy exceptions.
fn for_wasmtime(module: &Module) -> Result<Module> {
    let plain = Pipeline::for_level(Level::O0);
    let written = |module: &Module| {
        Module::decode(&module.to_wasm(&plain, &WasmOptions::default(), NO_PROGRESS)?.bytes)
    };
    if module.has_ir() {
        return written(module);
    }

    // The back end has redirected some calls in its own copy.
    let module = Module::decode(&module.bytes)?;
    let has_handlers = module.sources.iter().any(|source| source.usage.has_handler);
    let features = WasmFeatures::all() - WasmFeatures::LEGACY_EXCEPTIONS;
    if !has_handlers || Validator::new_with_features(features).validate_all(&module.bytes).is_ok() {
        return Ok(module);
    }
    let mut binary = IrOptions::default();
    binary.binary = true;
    written(&Module::from_ir(&Document::read(&module.to_ir(&plain, &binary, NO_PROGRESS)?)?)?)
}
