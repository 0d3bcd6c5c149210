//! The Modelverse's action language, compiled to Python.
//!
//! [`parse`] turns source into an instruction [`Graph`]. [`compile`] turns a graph into one Python file,
//! which carries the parts of the kernel that it needs. [`Module`] has the steps in between.

mod analysis;
mod graph;
mod ir;
mod lift;
mod options;
mod passes;
mod pipeline;
mod primitives;
mod stored;
mod syntax;
mod to_python;

pub use graph::Graph;
pub use ir::{Constant, Layout, Modelverse, Module, Op, Pace, Request, Type};
pub use options::{Engine, Options};
pub use pipeline::{compile, compile_function, passes};
pub use primitives::Primitive;
pub use syntax::{included_files, parse};
pub use to_python::kernel_fingerprint;
