//! Writes WebAssembly as one Python module, with the parts of the runtime that it uses.
//!
//! `pipeline.rs` shows the whole way, and `host/mod.rs` how to provide imports. `runtime/linker.py` lists the
//! names, such as `M0` and `R`, by which generated code knows its instance.

mod assemble;
mod cffi;
pub mod component;
mod constants;
mod demangle;
mod embed;
mod forms;
mod host;
mod link;
mod low;
mod names;
mod on_demand;
mod options;
mod passes;
mod pipeline;
mod runtime;
mod script;
mod segments;
mod select;
mod skeleton;
mod spell;
mod stubs;
mod tallies;
mod templates;
mod types;
mod write;

pub use host::providers;
pub use on_demand::OnDemand;
pub use options::PythonOptions;
pub use pipeline::{compile, passes};
pub use skeleton::import_skeleton;
pub use stubs::stubs;
