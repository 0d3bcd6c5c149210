//! The WebAssembly front end and back ends of ungoto.
//!
//! [`Module::decode`] validates a module and reads its declarations. Bodies are lifted to the IR one at a
//! time, as a back end asks for them.

mod eval;
mod lift;
mod listing;
mod module;
mod ops;
mod optimize;
mod to_python;
mod to_wasm;
mod wasi_calls;
mod work;

pub use eval::{Extern, Instance, Prepared, Reference, Stop, Store, Val, Wasi};
pub use module::{IrOptions, Module, lexer};
pub use to_python::{OnDemand, PythonOptions};
pub use to_wasm::{WasmOptions, WasmOutput};
pub use work::Progress;
