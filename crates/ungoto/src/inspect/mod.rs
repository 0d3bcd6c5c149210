//! What `ungoto inspect` tells of an input. The fields are those of its JSON.

mod assembly;
mod component;
mod module;
mod text;

use serde::Serialize;
use ungoto_ir::stored::Document;
use ungoto_ir::{Error, ErrorKind, Result, SharedSort};

use crate::Options;
use crate::input::{InputKind, wasm};

const MOST_FUNCTIONS: usize = 10;

#[derive(Debug, Default, Serialize)]
pub(crate) struct Report {
    /// `module`, `component` or `assembly`.
    kind: &'static str,
    size: usize,
    toolchain: String,
    producers: Vec<String>,
    features: Vec<&'static str>,
    minified: bool,
    sections: Vec<Part>,
    largest_functions: Vec<Part>,
    exports: Vec<Export>,
    imports: Vec<Import>,
    /// What stands in the way of running it, and what to do.
    notes: Vec<String>,
}

#[derive(Debug, Serialize)]
struct Part {
    name: String,
    size: usize,
}

#[derive(Debug, Serialize)]
struct Export {
    name: String,
    kind: &'static str,
    #[serde(rename = "type")]
    ty: String,
}

#[derive(Debug, Serialize)]
struct Import {
    module: String,
    name: String,
    kind: &'static str,
    #[serde(rename = "type")]
    ty: String,
    /// `None` if the user has to give it.
    provider: Option<String>,
}

pub(crate) fn report(input: &[u8], options: &Options) -> Result<Report> {
    crate::with_input(input, options, |kind| {
        let report = match kind {
            InputKind::Wasm | InputKind::WasmIr => {
                module::report(&wasm::read(input, kind == InputKind::WasmIr)?)
            }
            InputKind::Component => component::report(&ungoto_component::Component::decode(input)?)?,
            InputKind::Assembly => assembly::report(ungoto_cil::Module::new(input).contents()?),
            InputKind::CilIr => {
                assembly::report(ungoto_cil::Module::read(&Document::read(input)?)?.contents()?)
            }
            InputKind::ActionCode | InputKind::ActionIr => {
                return Err(Error::new(ErrorKind::Usage, "`inspect` takes WebAssembly or a .NET assembly"));
            }
        };
        Ok(Report { size: input.len(), ..report })
    })
}

/// Python stubs of the imports that nothing provides.
pub(crate) fn skeleton(input: &[u8], options: &Options) -> Result<String> {
    crate::with_input(input, options, |kind| {
        if !kind.is_wasm() {
            return Err(Error::new(ErrorKind::Usage, "`--skeleton` applies only to WebAssembly"));
        }
        if kind == InputKind::Component {
            return ungoto_wasm_python::component::import_skeleton(&ungoto_component::Component::decode(
                input,
            )?);
        }
        Ok(ungoto_wasm_python::import_skeleton(&wasm::read(input, kind == InputKind::WasmIr)?))
    })
}

fn largest(mut functions: Vec<Part>) -> Vec<Part> {
    functions.shared_sort_by_key(|function| std::cmp::Reverse(function.size));
    functions.truncate(MOST_FUNCTIONS);
    functions
}
