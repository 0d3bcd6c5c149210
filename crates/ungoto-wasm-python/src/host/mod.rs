//! What provides an import that the user doesn't give.
//!
//! To add a host, implement [`Host`], list it in `HOSTS`, and list its Python in `runtime.rs`.
//! `emscripten.rs` with `runtime/emscripten.py` is the smaller example.

mod emscripten;
mod interface;
mod wasi;

use ungoto_python::Expr;
use ungoto_wasm::ir::{Import, Wasm};

use self::interface::Host;
pub(crate) use self::wasi::entry_point;

const HOSTS: [&dyn Host; 2] = [&wasi::Wasi, &emscripten::Emscripten];

/// What the first host that has `import` gives.
pub(crate) fn provide(set: &Wasm, import: &Import) -> Option<Expr> {
    HOSTS.iter().find_map(|host| host.provide(set, import))
}
