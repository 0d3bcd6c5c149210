//! What provides an import that the user doesn't give.
//!
//! To add a host, implement [`Host`], list it in `HOSTS`, and list its Python in `runtime.rs`.

mod emscripten;
mod wasi;

use ungoto_python::Expr;
use ungoto_wasm::ir::{Import, Wasm};

pub(crate) use wasi::entry_point;

/// A set of functions that a generated module carries for its own imports.
trait Host {
    /// If this host has the function `import`, with the right type: a Python callable that takes the
    /// instance's `_Linker` (`runtime/linker.py`), and returns what generated code is to call. `_from_wasi` in
    /// `runtime/instance.py` makes one.
    fn provide(&self, set: &Wasm, import: &Import) -> Option<Expr>;
}

const HOSTS: [&dyn Host; 2] = [&wasi::Wasi, &emscripten::Emscripten];

/// What the first host that has `import` gives.
pub(crate) fn provide(set: &Wasm, import: &Import) -> Option<Expr> {
    HOSTS.iter().find_map(|host| host.provide(set, import))
}
