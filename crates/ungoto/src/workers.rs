//! The threads that a compilation runs on.

use std::num::NonZeroUsize;
use std::panic::{self, AssertUnwindSafe};

use ungoto_ir::{Error, ErrorKind, Result};

const STACK_BYTES: usize = 16 << 20;

/// More threads than this only cost memory, whatever was asked for.
const MOST_THREADS: usize = 256;

/// Runs `work` in a pool of its own, and turns a panic into an internal error.
pub(crate) fn run<T: Send>(jobs: Option<NonZeroUsize>, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(jobs.map_or(0, |jobs| jobs.get().min(MOST_THREADS)))
        .stack_size(STACK_BYTES)
        .build()
        .map_err(|error| {
            Error::new(ErrorKind::Io, format!("cannot start threads: {error}"))
                .with_help("ask for fewer jobs")
        })?;
    catch_panic(|| pool.install(work))
}

pub(crate) fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|payload| Err(Error::from_panic("compiling", &*payload)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_on_a_worker_becomes_an_internal_error() {
        let error = run(NonZeroUsize::new(2), || Ok(rayon::join(|| (), || panic!("block {} is lost", 3))));
        let error = error.map(drop).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Internal);
        assert_eq!(error.message(), "internal error: compiling failed: block 3 is lost");
    }
}
