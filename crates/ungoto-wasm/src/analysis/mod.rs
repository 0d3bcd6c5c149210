//! Facts about a module or a function, which any back end may use.

mod calls;
pub mod duration;
pub(crate) mod features;
pub(crate) mod frames;
pub mod idioms;
pub(crate) mod needs;
pub mod retention;
mod signs;
pub mod stack_pointer;
pub mod toolchain;
mod usage;
pub(crate) mod visibility;

pub(crate) use calls::{graph_of_edges, recursive_functions};
pub use signs::Signs;
pub use usage::Usage;
