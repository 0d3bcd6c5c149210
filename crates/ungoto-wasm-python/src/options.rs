//! The choices that shape a generated module.

/// How to write Python.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PythonOptions {
    /// Indents large modules as widely as small ones. Functions always carry their names.
    pub keep_names: bool,
    /// Whether each function is byte-compiled at its first call. By default, those of large modules are.
    pub lazy: Option<bool>,
    /// Counts fuel, which also makes timeouts possible.
    pub fuel: bool,
    /// Adds a generator for each function that may run for long, so that calls can pause and await.
    pub resumable: bool,
    /// Also carries the module itself, to run on the `wasmtime` package where that can be imported.
    pub embed_wasm: bool,
    /// Adds `ffi` and `lib`, as the cffi package has them, from the module's DWARF.
    pub cffi: bool,
    /// The component gives the module all its imports, and calls its initializer.
    pub(crate) is_in_component: bool,
}

/// When Python byte-compiles the functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Loading {
    /// With the module.
    Eager,
    /// Each at its first call.
    Lazy,
}
