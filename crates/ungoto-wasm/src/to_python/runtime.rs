//! The Python files that generated modules take their runtime from.

use std::sync::LazyLock;

use ungoto_python::Runtime;

macro_rules! files {
    ($($name:literal),*) => {
        [$(include_str!(concat!("runtime/", $name, ".py"))),*]
    };
}

pub(super) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Runtime::new(&files![
        "errors",
        "numbers",
        "references",
        "lanes",
        "vectors",
        "accesses",
        "objects",
        "process",
        "stack",
        "turns",
        "calls",
        "core",
        "tail_calls",
        "views",
        "memory",
        "segments",
        "skips",
        "traps",
        "functions",
        "tables",
        "linker",
        "lazy",
        "exceptions",
        "fuel",
        "resumable",
        "buffers",
        "emscripten",
        "wasi_errno",
        "wasi_memory",
        "wasi_descriptors",
        "wasi",
        "wasi_clocks",
        "wasi_files",
        "wasi_io",
        "wasi_paths",
        "wasi_process",
        "wasi_sandbox",
        "wasi_status",
        "wasi_streams",
        "wasi_unstable",
        "instance"
    ])
});

/// What every generated module offers.
pub(super) const PUBLIC_NAMES: [&str; 17] = [
    "instantiate",
    "with_caller",
    "Instance",
    "Exports",
    "Function",
    "Memory",
    "Table",
    "Global",
    "Tag",
    "Wasi",
    "Trap",
    "OutOfFuel",
    "Timeout",
    "LinkError",
    "Exit",
    "WasmException",
    "_link",
];
