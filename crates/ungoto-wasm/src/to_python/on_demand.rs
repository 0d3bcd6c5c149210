//! A Python module without its functions, and each function when it is asked for.

use ungoto_ir::{Error, ErrorKind, Result};
use ungoto_opt::Pipeline;

use super::runtime::RUNTIME;
use super::{Compiler, PythonOptions};
use crate::Module;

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
    pub fn new(module: Module, pipeline: Pipeline, options: &PythonOptions) -> Result<Self> {
        Owned::try_new((module, pipeline), |(module, pipeline)| {
            Compiler::new(module, pipeline, options, true)
        })
        .map(OnDemand)
    }

    /// The module. Whoever runs it must replace `_SOURCES` with something that gives each function by its place.
    pub fn skeleton(&self) -> Result<String> {
        // What the functions will need is not known yet. WASI comes with the imports.
        let may_be_used = |name: &&str| !name.starts_with("_wasi_") && *name != "_main";
        let used =
            RUNTIME.names().filter(may_be_used).chain(["AS_F32", "AS_F64"]).map(String::from).collect();
        self.0
            .with_dependent(|(module, _), compiler| module.assemble_python(compiler, Vec::new(), &used, true))
    }

    /// The source of the function at `place` among those that the module defines.
    pub fn function(&self, place: usize) -> Result<String> {
        self.0.with_dependent(|(module, _), compiler| {
            let function = module.defined_functions().nth(place);
            compiler.function(
                function
                    .ok_or_else(|| Error::new(ErrorKind::Usage, format!("there is no function {place}")))?,
            )
        })
    }
}
