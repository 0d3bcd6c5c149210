//! Compiling one function at a time. It is public for the Python package, and is not part of the API.

use ungoto_component::Component;
use ungoto_ir::{Error, ErrorKind, Result};
use ungoto_modelverse::Graph;
pub use ungoto_modelverse::kernel_fingerprint;

use crate::input::{component, wasm};
use crate::{Options, workers};

/// WebAssembly on its way to Python.
pub struct OnDemand(Input);

enum Input {
    Module(ungoto_wasm_python::OnDemand),
    /// It is compiled whole, so that its skeleton lacks nothing.
    Component(Component, Box<Options>),
}

impl OnDemand {
    /// Validates `input`, which is binary or text WebAssembly.
    pub fn new(input: &[u8], options: &Options) -> Result<Self> {
        let make = || {
            crate::input::check_size(input)?;
            if ungoto_component::is_component(input) {
                return Ok(Input::Component(Component::decode(input)?, Box::new(options.clone())));
            }
            let module = wasm::read(input, false)?;
            ungoto_wasm_python::OnDemand::new(module, options.pipeline()?, &wasm::python_options(options))
                .map(Input::Module)
        };
        crate::on_workers(options, make).map(OnDemand)
    }

    /// The module without its functions.
    pub fn skeleton(&self) -> Result<String> {
        match &self.0 {
            Input::Module(module) => workers::catch_panic(|| module.skeleton()),
            Input::Component(input, options) => {
                crate::on_workers(options, || component::to_python(input, options, &options.pipeline()?))
            }
        }
    }

    /// The source of one function. It is compiled on the caller's thread.
    pub fn function(&self, place: usize) -> Result<String> {
        match &self.0 {
            Input::Module(module) => workers::catch_panic(|| module.function(place)),
            Input::Component(..) => Err(Error::internal("a component's skeleton has all its functions")),
        }
    }
}

/// Python for one function of a running Modelverse program, unless `graph` is best left to its interpreter.
pub fn action_function(graph: &str, is_traced: bool) -> Result<Option<String>> {
    let options = Options::default().jobs(1).verify_each(cfg!(debug_assertions));
    let compile =
        || ungoto_modelverse::compile_function(&Graph::from_json(graph)?, &options.pipeline()?, is_traced);
    match crate::on_workers(&options, compile) {
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(None),
        outcome => outcome.map(Some),
    }
}
