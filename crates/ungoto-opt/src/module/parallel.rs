//! Runs a job on many functions in parallel, with the same outcome for any number of threads.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use ungoto_ir::{Result, SharedSort};

/// Is told how much of the work is done, and how much there is. It is called from any thread.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// For work that nobody waits for.
pub const NO_PROGRESS: Progress<'static> = &|_, _| {};

struct Task<F> {
    /// Where its result goes.
    place: usize,
    size: u64,
    function: F,
}

/// Runs `job` on each of `functions`, which may be indices, bodies or whatever else stands for one.
///
/// Gives the results in the order of `functions`, or the error of the first in that order that fails.
/// The largest by `size` start first, so that no thread is left alone with one at the end. `progress` counts
/// in the same unit.
pub fn for_each_function<F: Send, T: Send>(
    functions: impl IntoIterator<Item = F>,
    size: impl Fn(&F) -> usize,
    progress: Progress<'_>,
    job: impl Fn(F) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let task = |(place, function)| Task { place, size: size(&function) as u64, function };
    let mut queue: Vec<Task<F>> = functions.into_iter().enumerate().map(task).collect();
    queue.shared_sort_by_key(|task| Reverse(task.size));

    let total = queue.iter().map(|task| task.size).sum();
    let done = AtomicU64::new(0);
    let run = |task: Task<F>| {
        let outcome = job(task.function);
        progress(done.fetch_add(task.size, Ordering::Relaxed) + task.size, total);
        (task.place, outcome)
    };
    let mut outcomes: Vec<(usize, Result<T>)> = queue.into_iter().par_bridge().map(run).collect();

    outcomes.shared_sort_by_key(|(place, _)| *place);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}
