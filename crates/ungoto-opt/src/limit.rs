//! Stops optimizing after a number of steps, so that a bisection can find the one that miscompiles.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

/// Counts steps in the order in which they start. That order is repeatable only on one thread.
#[derive(Debug)]
pub struct Limit {
    allowed: u64,
    asked: AtomicU64,
    last: OnceLock<String>,
}

impl Limit {
    /// Lets `allowed` steps run.
    pub fn new(allowed: u64) -> Self {
        Limit { allowed, asked: AtomicU64::new(0), last: OnceLock::new() }
    }

    pub(crate) fn admits(&self, describe: impl FnOnce() -> String) -> bool {
        let number = self.asked.fetch_add(1, Ordering::Relaxed) + 1;
        if number == self.allowed {
            self.last.get_or_init(describe);
        }
        number <= self.allowed
    }

    pub(crate) fn has_refused(&self) -> bool {
        self.asked.load(Ordering::Relaxed) > self.allowed
    }

    /// One line that names the last step that was allowed, or says how many there were.
    pub fn outcome(&self) -> String {
        match (self.last.get(), self.has_refused()) {
            (Some(last), true) => format!("stopped after step {}: {last}", self.allowed),
            (Some(last), false) => format!("all {} steps ran, and the last was {last}", self.allowed),
            (None, true) => "stopped before the first step".into(),
            (None, false) => format!("all {} steps ran", self.asked.load(Ordering::Relaxed)),
        }
    }
}
