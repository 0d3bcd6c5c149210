//! What each host implements.

use ungoto_python::Expr;
use ungoto_wasm::Module;
use ungoto_wasm::analysis::toolchain::{Obstacle, Toolchain};
use ungoto_wasm::ir::{Import, Wasm};
use wasmparser::{ExternalKind, FuncType, ValType};

/// A set of functions that a generated module carries for its own imports.
pub(super) trait Host {
    /// What `ungoto inspect` calls it.
    fn name(&self) -> &'static str;

    /// If this host has `import`, with the right type: a Python callable that takes the instance's `_Linker`
    /// (`runtime/linker.py`), and returns what generated code is to call. `_from_wasi` in
    /// `runtime/wasi/state.py` makes one. For an import that is no function, it takes nothing.
    fn provide(&self, guest: &Guest<'_>, import: &Import) -> Option<Expr>;
}

/// A module as the hosts see it.
pub(crate) struct Guest<'a> {
    pub set: &'a Wasm,
    pub toolchain: Toolchain,
    pub obstacles: Vec<Obstacle>,
    /// Then no host provides its imports or runs its initializer.
    pub is_in_component: bool,
}

impl<'a> Guest<'a> {
    pub fn new(module: &'a Module) -> Self {
        Guest {
            set: &module.set,
            toolchain: module.toolchain(),
            obstacles: module.obstacles(),
            is_in_component: false,
        }
    }

    /// The type of `import`, if it is a function.
    pub(super) fn signature_of(&self, import: &Import) -> Option<&'a FuncType> {
        (import.kind == ExternalKind::Func).then(|| self.set.signature_of(import.index))
    }

    /// The index of the function that is exported as `name`, if it has this type.
    pub(super) fn exported(&self, name: &str, params: &[ValType], results: &[ValType]) -> Option<u32> {
        let function = self.set.export(name, ExternalKind::Func)?;
        let ty = self.set.signature_of(function);
        (ty.params() == params && ty.results() == results).then_some(function)
    }
}
