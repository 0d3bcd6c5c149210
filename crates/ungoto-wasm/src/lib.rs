//! WebAssembly for ungoto: its front end, its passes, its interpreter, and the back end that writes it again.
//!
//! [`Module::decode`] validates a module and reads its declarations. Bodies are lifted to the IR one at a
//! time, as a back end asks for them. `pipeline.rs` shows the whole way.

pub mod analysis;
pub mod dwarf;
mod encoded;
mod interpret;
pub mod ir;
mod lift;
mod listing;
mod module;
mod passes;
mod pipeline;
mod stored;
mod to_wasm;
pub mod wasi_calls;

pub use interpret::{Extern, Instance, Prepared, Reference, Stop, Store, Val, Wasi};
pub use lift::decode::lexer;
pub use module::{Module, Source};
pub use pipeline::passes;
pub use stored::IrOptions;
pub use to_wasm::{WasmOptions, WasmOutput};
