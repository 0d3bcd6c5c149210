//! Carries what describes the code through optimizing: DWARF, source maps and branch hints.
//!
//! Each operator of the input gets an [`Origin`], which lifting makes its instruction's position, and writing gives
//! back. [`Moves`] then says where each one has ended up.

pub mod dwarf;
pub(crate) mod hints;
mod moves;
mod source_map;

use std::ops::Range;

pub(crate) use moves::{Moves, PlacedCode};
use rustc_hash::FxHashMap;
pub use source_map::SourceMap;
use wasmparser::{BinaryReader, Parser, Payload};

use crate::encoded::code::{self, Origin};
use crate::ir::Tracing;
use crate::{Module, WasmOptions};

pub(crate) const SOURCE_MAP_URL: &str = "sourceMappingURL";

/// Where a binary module says that its source map is.
pub fn source_map_url(module: &[u8]) -> Option<&str> {
    Parser::new(0).parse_all(module).map_while(Result::ok).find_map(|payload| match payload {
        Payload::CustomSection(section) if section.name() == SOURCE_MAP_URL => {
            BinaryReader::new(section.data(), 0).read_string().ok()
        }
        _ => None,
    })
}

/// IR has lost the offsets that DWARF names.
pub(crate) fn carries_dwarf(module: &Module, options: &WasmOptions) -> bool {
    options.keeps_dwarf() && !module.has_ir() && module.custom_section(".debug_info").is_some()
}

pub(crate) fn tracing(module: &Module, options: &WasmOptions) -> Tracing {
    if carries_dwarf(module, options) || options.source_map.is_some() {
        Tracing::Lines
    } else if module.custom_section(hints::SECTION).is_some() && !options.strips(hints::SECTION) {
        Tracing::Positions
    } else {
        Tracing::Off
    }
}

/// For each operator of the function at `range` of `module`. `hints` are by offsets in the module.
pub(crate) fn origins(module: &[u8], range: Range<usize>, hints: &FxHashMap<u32, bool>) -> Vec<Origin> {
    let offsets = code::offsets(&module[range.clone()]).map(|offset| (range.start + offset) as u32);
    offsets.map(|offset| Origin { offset, is_likely: hints.get(&offset).copied() }).collect()
}
