//! A WebAssembly component as input.

use ungoto_component::Component;
use ungoto_ir::Result;
use ungoto_opt::Pipeline;
use ungoto_wasm::WasmOutput;

use super::offers::not_offered;
use super::wasm;
use crate::{Options, Target};

pub(super) fn compile(component: &Component, options: &Options, pipeline: &Pipeline) -> Result<Vec<u8>> {
    match options.target {
        Target::Python => to_python(component, options, pipeline).map(String::into_bytes),
        Target::Wasm => Ok(to_wasm(component, options, pipeline)?.bytes),
        Target::Wat => wasm::to_text(&to_wasm(component, options, pipeline)?.bytes).map(String::into_bytes),
        other => Err(not_offered("a component", other)),
    }
}

pub(crate) fn to_python(component: &Component, options: &Options, pipeline: &Pipeline) -> Result<String> {
    let progress = |done, total| options.report_progress(done, total);
    ungoto_wasm_python::component::compile(component, pipeline, &wasm::python_options(options), &progress)
}

pub(crate) fn to_wasm(component: &Component, options: &Options, pipeline: &Pipeline) -> Result<WasmOutput> {
    wasm::with_warnings(options, |wasm| {
        component.to_wasm(pipeline, wasm, &|done, total| options.report_progress(done, total))
    })
}
