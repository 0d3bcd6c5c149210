//! The drivers that take a whole module through a [`Pipeline`](crate::Pipeline).
//!
//! | Name | For |
//! |---|---|
//! | [`for_each_function`] | Any job on many functions, in parallel |
//! | [`parallel_map`] | The same for small jobs, with no progress and no errors |
//! | [`Optimizer`] | Optimizing with inlining. It gets the functions from a [`Bodies`] |
//! | [`optimize_module`] | The same in one call, for bodies that are all in memory |

mod in_memory;
mod inlining;
mod optimizer;
mod parallel;

pub use in_memory::optimize_module;
pub use optimizer::{Bodies, Goal, Optimizer};
pub use parallel::{NO_PROGRESS, Progress, for_each_function, parallel_map};
