//! The routes from a script's module to something that runs.

use ungoto::{Error, Options, Target};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Engine {
    /// Generated Python
    Python,
    /// Lazy Python, where `ctypes` can't be imported
    NoCtypes,
    /// Python with `--embed-wasm`, which uses wasmtime wherever it can
    Embedded,
    /// Optimized WebAssembly, on wasmtime
    Wasmtime,
    /// Optimized WebAssembly, on node
    Node,
    /// The IR interpreter
    Interp,
}

impl Engine {
    pub(super) fn target(self) -> Target {
        match self {
            Engine::Python | Engine::NoCtypes | Engine::Embedded => Target::Python,
            Engine::Wasmtime | Engine::Node => Target::Wasm,
            Engine::Interp => Target::TextIr,
        }
    }

    /// The extension and the content of the file that the runner loads.
    pub(super) fn translate(
        self,
        module: &[u8],
        options: &Options,
    ) -> Result<(&'static str, Vec<u8>), Error> {
        match self {
            Engine::Python => Ok(("py", ungoto::compile(module, options)?)),
            Engine::NoCtypes => Ok(("py", ungoto::compile(module, &options.clone().lazy(true))?)),
            Engine::Embedded => Ok(("py", ungoto::compile(module, &options.clone().embed_wasm(true))?)),
            Engine::Interp => unreachable!("the interpreter loads no file"),
            Engine::Wasmtime | Engine::Node => Ok(("wasm", ungoto::compile(module, options)?)),
        }
    }

    /// The key of `RUNNERS` in `spec.py`. Routes that end in the same kind of file share one.
    pub(super) fn runner(self) -> &'static str {
        match self {
            Engine::Python | Engine::Embedded => "python",
            Engine::NoCtypes => "no-ctypes",
            Engine::Wasmtime => "wasmtime",
            Engine::Node => "node",
            Engine::Interp => unreachable!("the interpreter needs no driver"),
        }
    }
}
