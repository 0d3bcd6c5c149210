//! Which tools made a module, and what in it ties it to their JavaScript.

use std::fmt;

use wasmparser::{BinaryReader, ExternalKind, ProducersSectionReader};

use crate::Module;
use crate::ir::Wasm;

/// What made a module. Optimizers strip the `producers` section, so imports and exports count first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Toolchain {
    Emscripten,
    WasmBindgen,
    Rust,
    Go,
    TinyGo,
    AssemblyScript,
    Dart,
    Kotlin,
    Clang,
    Unknown,
}

/// What no built-in host can stand in for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    MinifiedNames,
    Embind,
    DynamicLinking,
    Threads,
    InlineJavaScript,
    JavaScriptGlue,
}

/// An entry of the `producers` section.
#[derive(Clone, Debug)]
pub struct Producer {
    pub name: String,
    pub version: String,
}

const EMSCRIPTEN_PREFIXES: [&str; 9] = [
    "emscripten_",
    "_emscripten_",
    "__syscall_",
    "invoke_",
    "_embind_",
    "_abort_js",
    "_tzset_js",
    "stackSave",
    "setThrew",
];
/// Emscripten's minifier counts `a`, `b`, ... and needs a third letter only after some thousand names.
const LONGEST_MINIFIED: usize = 2;

impl fmt::Display for Toolchain {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Toolchain::WasmBindgen => out.write_str("Rust with wasm-bindgen"),
            Toolchain::Clang => out.write_str("clang"),
            Toolchain::Unknown => out.write_str("unknown"),
            named => write!(out, "{named:?}"),
        }
    }
}

impl Obstacle {
    /// What it is, and what the user can do about it.
    pub fn advice(self) -> &'static str {
        match self {
            Obstacle::MinifiedNames => {
                "Its import and export names are minified, so only its own JavaScript knows what they mean. \
                 Link it again with -g2 or -O1, or with -sSTANDALONE_WASM."
            }
            Obstacle::Embind => {
                "It uses Embind, which ungoto does not support. Export plain C functions instead, with \
                 extern \"C\" and -sEXPORTED_FUNCTIONS."
            }
            Obstacle::DynamicLinking => {
                "It is a main or side module for dynamic linking, which ungoto does not support. Link it \
                 statically, without -sMAIN_MODULE, -sSIDE_MODULE or -shared."
            }
            Obstacle::Threads => {
                "It starts threads, which ungoto does not support. Build it without -pthread."
            }
            Obstacle::InlineJavaScript => {
                "It calls JavaScript of its own through EM_ASM, which has to be written again in Python."
            }
            Obstacle::JavaScriptGlue => {
                "Its imports are JavaScript that was generated with it. Build it for WASI instead, or as a \
                 component."
            }
        }
    }
}

impl Module {
    /// The entries of the `producers` section, up to any damage.
    pub fn producers(&self) -> Vec<Producer> {
        let section = self.custom_section("producers").unwrap_or_default();
        let fields = ProducersSectionReader::new(BinaryReader::new(section, 0)).into_iter().flatten();
        let values =
            fields.map_while(Result::ok).flat_map(|field| field.values.into_iter().map_while(Result::ok));
        values.map(|value| Producer { name: value.name.into(), version: value.version.into() }).collect()
    }

    pub fn toolchain(&self) -> Toolchain {
        let set = &self.set;
        let producers = self.producers();
        let names =
            |part: &str| producers.iter().any(|each| each.name.contains(part) || each.version.contains(part));
        let imports_from = |prefix: &str| set.imports.iter().any(|import| import.module.starts_with(prefix));
        let has_symbol = |prefix: &str| symbols(set).any(|name| name.starts_with(prefix));
        let is_assembly_script_abort = |import: &crate::ir::Import| {
            (import.name == "abort" && import.kind == ExternalKind::Func)
                && set.signature_of(import.index).params().len() == 4
        };

        if has_symbol("__wbindgen") || has_symbol("__wbg_") || names("wasm-bindgen") {
            Toolchain::WasmBindgen
        } else if imports_from("dart2wasm") || has_symbol("$invokeMain") {
            Toolchain::Dart
        } else if imports_from("js_code") || has_symbol("kotlin.") {
            Toolchain::Kotlin
        } else if names("TinyGo") || has_symbol("go_scheduler") || has_symbol("runtime.ticks") {
            Toolchain::TinyGo
        } else if imports_from("gojs") || names("Go") {
            Toolchain::Go
        } else if EMSCRIPTEN_PREFIXES.into_iter().any(has_symbol) || has_minified_names(set) {
            Toolchain::Emscripten
        } else if set.imports.iter().any(is_assembly_script_abort) || has_symbol("__rtti_base") {
            Toolchain::AssemblyScript
        } else if names("Rust") {
            Toolchain::Rust
        } else if names("clang") {
            Toolchain::Clang
        } else {
            Toolchain::Unknown
        }
    }

    pub fn obstacles(&self) -> Vec<Obstacle> {
        let set = &self.set;
        let imports = |part: &str| set.imports.iter().any(|import| import.name.contains(part));
        let has_glue = match self.toolchain() {
            Toolchain::WasmBindgen
            | Toolchain::Dart
            | Toolchain::Kotlin
            | Toolchain::Go
            | Toolchain::TinyGo => {
                set.imports.iter().any(|import| !import.module.starts_with("wasi") && import.module != "env")
            }
            _ => false,
        };
        let found = [
            (Obstacle::MinifiedNames, has_minified_names(set)),
            (Obstacle::Embind, imports("_embind_") || imports("_emval_")),
            (
                Obstacle::DynamicLinking,
                self.custom_section("dylink.0").or(self.custom_section("dylink")).is_some(),
            ),
            (Obstacle::Threads, imports("pthread_create") || imports("thread-spawn")),
            (Obstacle::InlineJavaScript, imports("emscripten_asm_const")),
            (Obstacle::JavaScriptGlue, has_glue),
        ];
        found.into_iter().filter(|(_, is_found)| *is_found).map(|(obstacle, _)| obstacle).collect()
    }
}

fn symbols(set: &Wasm) -> impl Iterator<Item = &str> {
    set.imports.iter().map(|import| &*import.name).chain(set.exports.iter().map(|export| &*export.name))
}

/// Even its memory has lost its name. A few others, such as those of Asyncify, may be added afterwards.
fn has_minified_names(set: &Wasm) -> bool {
    let imports = set.imports.iter().map(|import| (import.kind, &import.name));
    let mut all = imports.chain(set.exports.iter().map(|export| (export.kind, &export.name)));
    let short = symbols(set).filter(|name| name.len() <= LONGEST_MINIFIED).count();
    all.any(|(kind, name)| kind == ExternalKind::Memory && name.len() <= LONGEST_MINIFIED)
        && set.imports.iter().all(|import| matches!(&*import.module, "a" | "env" | "wasi_snapshot_preview1"))
        && short >= 3
        && short * 2 > symbols(set).count()
        && symbols(set).any(|name| name == "a")
}
