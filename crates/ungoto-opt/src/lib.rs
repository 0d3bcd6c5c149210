//! Optimization passes for ungoto's IR, written once for every instruction set.
//!
//! A [`Pipeline`] is a list of passes, chosen by [`Level`] or by name. It runs on one function at a time, or
//! on a whole module with [`optimize_module`] or an [`Optimizer`]. An instruction set adds passes of its own in a
//! table of [`NamedPass`]es, and runs them as [steps](Pipeline#steps).

mod context;
mod level;
mod limit;
mod module;
mod named;
mod passes;
mod pipeline;
mod steps;
pub mod watch;

pub use context::{Callees, Context, Site};
pub use level::Level;
pub use limit::Limit;
pub use module::{
    Bodies, Goal, NO_PROGRESS, Optimizer, Progress, for_each_function, optimize_module, parallel_map,
};
pub use named::{Levels, NamedPass, PassList};
pub use passes::passes;
pub use pipeline::Pipeline;
