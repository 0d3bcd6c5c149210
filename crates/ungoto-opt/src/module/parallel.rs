//! Runs a job on many items in parallel, with the same outcome for any number of threads.
//!
//! rayon gets only indices and a function pointer. Its iterators would be compiled again for each job.

use std::cmp::Reverse;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use ungoto_ir::{Result, SharedSort};

/// Is told how much of the work is done, and how much there is. It is called from any thread.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// For work that nobody waits for.
pub const NO_PROGRESS: Progress<'static> = &|_, _| {};

/// An item that waits, and then its result.
enum Slot<I, T> {
    Waiting(I),
    Taken,
    Done(T),
}

struct Slots<I, T>(Vec<Mutex<Slot<I, T>>>);

impl<I, T> Slots<I, T> {
    fn new(items: impl IntoIterator<Item = I>) -> Self {
        Slots(items.into_iter().map(|item| Mutex::new(Slot::Waiting(item))).collect())
    }

    fn run(&self, index: usize, job: impl Fn(I) -> T) {
        let mut slot = self.0[index].lock().expect("one thread uses a slot");
        if let Slot::Waiting(item) = std::mem::replace(&mut *slot, Slot::Taken) {
            *slot = Slot::Done(job(item));
        }
    }

    fn results(self) -> impl Iterator<Item = T> {
        self.0.into_iter().map(|slot| match slot.into_inner() {
            Ok(Slot::Done(result)) => result,
            _ => unreachable!("every job has ended, and none has panicked"),
        })
    }
}

type Job<'a> = &'a (dyn Fn(usize) + Sync);

fn run_in_any_order(count: usize, job: Job<'_>) {
    (0..count).into_par_iter().for_each(job);
}

fn run_largest_first(sizes: &[u64], progress: Progress<'_>, job: Job<'_>) {
    let mut queue: Vec<usize> = (0..sizes.len()).collect();
    queue.shared_sort_by_key(|&index| Reverse(sizes[index]));

    let total = sizes.iter().sum();
    let done = AtomicU64::new(0);
    queue.into_iter().par_bridge().for_each(|index| {
        job(index);
        progress(done.fetch_add(sizes[index], Ordering::Relaxed) + sizes[index], total);
    });
}

/// The result of `job` for each of `items`, in their order.
pub fn parallel_map<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    job: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    let slots = Slots::new(items);
    run_in_any_order(slots.0.len(), &|index| slots.run(index, &job));
    slots.results().collect()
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
    let mut sizes = Vec::new();
    let slots = Slots::new(functions.into_iter().inspect(|function| sizes.push(size(function) as u64)));
    run_largest_first(&sizes, progress, &|index| slots.run(index, &job));
    slots.results().collect()
}
