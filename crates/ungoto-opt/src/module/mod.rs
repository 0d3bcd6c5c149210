//! The drivers that take a whole module through a [`Pipeline`](crate::Pipeline).
//!
//! | Driver | For |
//! |---|---|
//! | [`for_each_function`] | Any job on many functions. |
//! | [`Optimizer`] | A module too large to keep in SSA: each body is lifted when it is asked for |
//! | [`optimize_module`] | A module whose bodies are all in memory, and are optimized in place |

mod in_memory;
mod inlining;
mod on_demand;
mod parallel;

pub use in_memory::optimize_module;
pub use on_demand::{Bodies, Goal, Optimizer};
pub use parallel::{NO_PROGRESS, Progress, for_each_function};
