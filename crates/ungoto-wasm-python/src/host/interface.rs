//! What each host implements.

use ungoto_python::Expr;
use ungoto_wasm::ir::{Import, Wasm};

/// A set of functions that a generated module carries for its own imports.
pub(super) trait Host {
    /// If this host has the function `import`, with the right type: a Python callable that takes the
    /// instance's `_Linker` (`runtime/linker.py`), and returns what generated code is to call. `_from_wasi` in
    /// `runtime/instance.py` makes one.
    fn provide(&self, set: &Wasm, import: &Import) -> Option<Expr>;
}
