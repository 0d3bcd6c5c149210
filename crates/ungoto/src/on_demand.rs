//! Compiling one function at a time. It is public for the Python package, and is not part of the API.

use ungoto_ir::{ErrorKind, Result};
use ungoto_modelverse::Graph;
pub use ungoto_modelverse::kernel_fingerprint;

use crate::input::wasm;
use crate::{Options, workers};

/// A WebAssembly module on its way to Python.
pub struct OnDemand(ungoto_wasm_python::OnDemand);

impl OnDemand {
    /// Validates `input`, which is binary or text WebAssembly.
    pub fn new(input: &[u8], options: &Options) -> Result<Self> {
        let make = || {
            crate::input::check_size(input)?;
            ungoto_wasm_python::OnDemand::new(
                wasm::read(input, false)?,
                options.pipeline()?,
                &wasm::python_options(options),
            )
        };
        crate::on_workers(options, make).map(OnDemand)
    }

    /// The module without its functions.
    pub fn skeleton(&self) -> Result<String> {
        workers::catch_panic(|| self.0.skeleton())
    }

    /// The source of one function. It is compiled on the caller's thread.
    pub fn function(&self, place: usize) -> Result<String> {
        workers::catch_panic(|| self.0.function(place))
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
