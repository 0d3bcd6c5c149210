//! Compiling one function at a time. It is public for the Python package, and is not part of the API.

use ungoto_ir::Result;

use crate::input::wasm;
use crate::{Options, workers};

/// A WebAssembly module on its way to Python.
pub struct OnDemand(ungoto_wasm::OnDemand);

impl OnDemand {
    /// Validates `input`, which is binary or text WebAssembly.
    pub fn new(input: &[u8], options: &Options) -> Result<Self> {
        let make = || {
            ungoto_wasm::OnDemand::new(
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
