//! WebAssembly for ungoto: its front end, its passes, its interpreter, and the back end that writes it again.
//!
//! [`Module::decode`] validates a module and reads its declarations. Bodies are lifted to the IR one at a
//! time, as a back end asks for them. `pipeline.rs` shows the whole way.

pub mod analysis;
mod asyncify;
mod debug;
mod encoded;
mod interpret;
pub mod ir;
mod lift;
mod listing;
mod module;
mod passes;
mod patterns;
mod pipeline;
mod required;
mod stored;
mod to_wasm;
pub mod wasi_calls;

pub use asyncify::Asyncify;
pub use debug::{SourceMap, dwarf, source_map_url};
pub use interpret::{Extern, Instance, Prepared, Reference, Stop, Store, Val, Wasi};
pub use lift::decode::lexer;
pub use module::{Module, Source};
pub use pipeline::passes;
pub use stored::IrOptions;
pub use to_wasm::{
    EmscriptenModule, FeatureLimit, Minify, Promises, Required, WasmOptions, WasmOutput, feature_flags,
};

/// What other readers of the binary format share with that of a module.
pub mod reading {
    pub use crate::lift::decode::{FEATURES, binary_form};
    pub use crate::lift::errors::{SECTIONS, from_binary};
}

/// A name from the input, such that it can't end the line of a report.
pub fn on_one_line(name: &str) -> String {
    let escaped = |letter: char| {
        if letter.is_control() { letter.escape_default().collect() } else { letter.to_string() }
    };
    name.chars().map(escaped).collect()
}
