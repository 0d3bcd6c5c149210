//! What a caller may ask of the WebAssembly back end, and what it gets.

use super::features::FeatureLimit;
use crate::asyncify::Asyncify;
use crate::debug::SourceMap;

/// How to write WebAssembly.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WasmOptions {
    /// Keeps the `name` section and DWARF.
    pub keep_names: bool,
    /// The names of other custom sections to leave out. One of DWARF's stands for all of them.
    pub stripped_sections: Vec<String>,
    /// The input's, to be carried through.
    pub source_map: Option<SourceMap>,
    /// What the output's `sourceMappingURL` is to say.
    pub source_map_url: Option<String>,

    /// Runs no pass and sends no function through SSA. Unless something is required, the code stays byte for byte.
    pub skips_optimizing: bool,
    /// Optimizes the output again for as long as it shrinks.
    pub converges: bool,
    /// Patterns, with `*`, for the names of functions that are never inlined.
    pub never_inlined: Vec<String>,
    /// Promises that nothing outside looks into the types that the imports and exports don't name.
    pub closed_world: bool,
    pub promises: Promises,
    pub required: Required,
    pub features: FeatureLimit,
    /// Writes a `target_features` section even if the input has none.
    pub lists_features: bool,
}

/// What the user vouches for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Promises {
    /// An imported memory starts as zeros.
    pub zero_filled_memory: bool,
    /// No access has an address below 1024.
    pub low_memory_unused: bool,
    pub traps_never_happen: bool,
}

/// Changes that are made at any level, since the host depends on them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Required {
    pub asyncify: Option<Asyncify>,
    pub post_emscripten: Option<EmscriptenModule>,
    pub minify: Option<Minify>,
    /// Replaces calls of `binaryen-intrinsics` with plain ones.
    pub lowers_intrinsics: bool,
    /// Replaces the legacy `try` with `try_table`.
    pub emits_exnref: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EmscriptenModule {
    Main,
    /// It is loaded by a main module, which reads its JavaScript from its memory.
    Side,
}

/// Which names become short. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Minify {
    Imports,
    Exports,
    Modules,
}

impl WasmOptions {
    pub fn strips(&self, section: &str) -> bool {
        let is_dwarf = |name: &str| name.starts_with(".debug_");
        self.stripped_sections.iter().any(|name| name == section || is_dwarf(name) && is_dwarf(section))
    }

    pub fn keeps_name_section(&self) -> bool {
        self.keep_names && !self.strips("name")
    }

    pub(crate) fn keeps_dwarf(&self) -> bool {
        self.keep_names && !self.strips(".debug_info")
    }

    pub(crate) fn requires_nothing(&self) -> bool {
        self.required == Required::default()
    }
}

/// A module in the binary format.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WasmOutput {
    /// The module.
    pub bytes: Vec<u8>,
    /// If the input had one.
    pub source_map: Option<SourceMap>,
    /// The name that each function had in the input, whether or not the output has names.
    pub function_names: Vec<Option<String>>,
    /// Lines for standard output: each name that was minified, and what asyncify decided if it was to tell.
    pub report: String,
    /// What was left out because it would now be wrong, and what had no effect.
    pub warnings: Vec<String>,
}
