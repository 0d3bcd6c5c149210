//! A progress bar that shows only on a terminal, and only once the work has proved long.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

const PATIENCE: Duration = Duration::from_millis(400);

/// Dropping it clears the bar.
pub(super) struct Progress(ProgressBar);

impl Progress {
    pub(super) fn new() -> Self {
        let style = ProgressStyle::with_template("compiling [{bar:40}] {percent:>3}%, {eta} left")
            .expect("the template is well formed")
            .progress_chars("=> ");
        Progress(ProgressBar::no_length().with_style(style))
    }

    pub(super) fn updater(&self) -> impl Fn(u64, u64) + Send + Sync + 'static {
        let (bar, start) = (self.0.clone(), Instant::now());
        move |done, total| {
            if start.elapsed() >= PATIENCE {
                bar.update(|state| {
                    state.set_len(total);
                    // Threads report out of order.
                    state.set_pos(done.max(state.pos()));
                });
            }
        }
    }

    pub(super) fn clearer(&self) -> impl Fn() + Send + Sync + 'static {
        let bar = self.0.clone();
        move || bar.finish_and_clear()
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
