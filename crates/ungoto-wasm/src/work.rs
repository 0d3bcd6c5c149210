//! Runs a job on many functions in parallel, with the same outcome for any number of threads.

use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use ungoto_ir::Result;

use crate::module::Wasm;
use crate::ops::Body;

/// Where functions' IR comes from.
pub(crate) trait Bodies: Sync {
    fn set(&self) -> &Wasm;

    /// A fresh copy of a defined function's IR.
    fn body(&self, function: u32) -> Result<Body>;

    /// About how many bytes of code a function has; `None` for an import.
    fn size(&self, function: u32) -> Option<usize>;

    /// Whether the target can write a defined function's code as part of another.
    fn may_inline(&self, _function: u32) -> bool {
        true
    }
}

/// Is told how much of the work is done, and how much there is. It is called from any thread.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// The results in the order of `functions`, or the error of the first that fails. The largest start first.
pub(crate) fn for_each_function<T: Send>(
    bodies: &impl Bodies,
    functions: Vec<u32>,
    progress: Progress<'_>,
    job: impl Fn(u32) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let size = |function| bodies.size(function).unwrap_or(0) as u64;
    let (total, done) = (functions.iter().map(|&function| size(function)).sum(), AtomicU64::new(0));
    let mut queue: Vec<(usize, u32)> = functions.into_iter().enumerate().collect();
    queue.sort_by_key(|&(_, function)| std::cmp::Reverse(size(function)));
    let run = |(place, function)| {
        let outcome = job(function);
        progress(done.fetch_add(size(function), Ordering::Relaxed) + size(function), total);
        (place, outcome)
    };
    let mut outcomes: Vec<(usize, Result<T>)> = queue.into_iter().par_bridge().map(run).collect();
    outcomes.sort_unstable_by_key(|outcome| outcome.0);
    outcomes.into_iter().map(|outcome| outcome.1).collect()
}
