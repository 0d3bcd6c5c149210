//! A Python module without its functions, and each function when it is asked for.

use ungoto_ir::{Error, ErrorKind, Result};
use ungoto_opt::Pipeline;
use ungoto_wasm::Module;

use crate::assemble;
use crate::options::{Loading, PythonOptions};
use crate::pipeline::Compiler;

self_cell::self_cell!(
    struct Owned {
        owner: (Module, Pipeline),
        #[not_covariant]
        dependent: Compiler,
    }
);

/// Compiles a module's functions one at a time. It may be shared among threads.
pub struct OnDemand(Owned);

impl OnDemand {
    /// Compiles nothing yet.
    pub fn new(mut module: Module, pipeline: Pipeline, options: &PythonOptions) -> Result<Self> {
        if options.cffi {
            crate::cffi::open_table(&mut module);
        }
        Owned::try_new((module, pipeline), |(module, pipeline)| {
            Compiler::new(module, pipeline, options, Loading::Lazy)
        })
        .map(OnDemand)
    }

    /// The module. Whoever runs it must replace `_SOURCES` with something that gives each function by its place.
    pub fn skeleton(&self) -> Result<String> {
        self.0.with_dependent(|_, compiler| assemble::skeleton(&compiler.surroundings))
    }

    /// The source of the function at `place` among those that the module defines.
    pub fn function(&self, place: usize) -> Result<String> {
        self.0.with_dependent(|(module, _), compiler| {
            let Some(function) = module.defined_functions().nth(place) else {
                return Err(Error::new(ErrorKind::Usage, format!("there is no function {place}")));
            };
            Ok(compiler.function(function)?.python.text)
        })
    }
}
