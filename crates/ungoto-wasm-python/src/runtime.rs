//! The Python files that generated modules take their runtime from.
//!
//! They follow the rules of [`Runtime`]: top-level names are unique among all of them, and a file is listed
//! after those whose names it uses while it is being imported.

use std::sync::LazyLock;

use ungoto_python::Runtime;

macro_rules! files {
    ($($name:literal),*) => {
        [$(include_str!(concat!("runtime/", $name, ".py"))),*]
    };
}

pub(crate) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new(&[BASE, AROUND].concat()));

/// All that a generated function may use.
pub(crate) static FOR_FUNCTIONS: LazyLock<Runtime> = LazyLock::new(|| Runtime::new(BASE));

const BASE: &[&str] = &files![
    "errors",
    "numbers",
    "references",
    "vectors/lanes",
    "vectors/operations",
    "vectors/accesses",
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
    "phases",
    "code_cache",
    "outlines",
    "cold",
    "lazy",
    "exceptions",
    "fuel",
    "resumable"
];

/// What comes with imports or options, and the public interface.
const AROUND: &[&str] = &files![
    "buffers",
    "pointers",
    "wasi/errno",
    "wasi/memory",
    "wasi/tree",
    "wasi/memory_system",
    "wasi/descriptors",
    "wasi/state",
    "wasi/clocks",
    "wasi/files",
    "wasi/io",
    "wasi/entries",
    "wasi/paths",
    "wasi/process",
    "wasi/sandbox",
    "wasi/status",
    "wasi/streams",
    "wasi/unstable",
    "emscripten/state",
    "emscripten/jumps",
    "emscripten/throwing",
    "emscripten/core",
    "emscripten/clocks",
    "emscripten/mounts",
    "emscripten/descriptors",
    "emscripten/paths",
    "native/library",
    "native/hosts",
    "native/traps",
    "native/machine",
    "native/values",
    "native/things",
    "native/meter",
    "native/bridge",
    "native/module",
    "instance",
    "cffi/mirrors",
    "cffi/heap",
    "cffi/owners",
    "cffi/data",
    "cffi/ctype",
    "cffi/numbers",
    "cffi/records",
    "cffi/buffers",
    "cffi/calls",
    "cffi/callbacks",
    "cffi/names",
    "cffi/library",
    "cffi/ffi",
    "component/values",
    "component/checks",
    "component/handles",
    "component/sides",
    "component/state",
    "component/imports",
    "component/interface",
    "preview2/streams",
    "preview2/cli",
    "preview2/filesystem",
    "preview2/network"
];

/// What every generated module offers.
pub(crate) const PUBLIC_NAMES: [&str; 17] = [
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
