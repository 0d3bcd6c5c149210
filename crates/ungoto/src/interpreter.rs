//! The interpreter of WebAssembly's IR. It is public for the command and the tests, and is not part of the API.

pub use ungoto_wasm::{Extern, Instance, Prepared, Reference, Stop, Store, Val, Wasi};

use crate::input::{InputKind, wasm};
use crate::{Error, ErrorKind, Options};

/// Lifts and optimizes `input`, which is WebAssembly or its IR.
pub fn prepare(input: &[u8], options: &Options) -> Result<Prepared, Error> {
    crate::with_pipeline(input, options, |kind, pipeline| match kind.is_wasm() {
        true => wasm::read(input, kind == InputKind::WasmIr)?.prepare(pipeline),
        false => Err(Error::new(ErrorKind::Usage, "the IR interpreter runs only WebAssembly")
            .with_help("action code has `--engine graph`")),
    })
}
