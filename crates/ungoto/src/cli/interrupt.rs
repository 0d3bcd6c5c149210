//! Ctrl-C: says so, and removes what is half written.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Files and folders that are ours, and that nobody should find later.
static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn drafts() -> MutexGuard<'static, Vec<PathBuf>> {
    DRAFTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes something temporary, which an interruption will remove if it is still at `path`.
pub(super) fn make_draft<T>(make: impl FnOnce() -> io::Result<T>, path: fn(&T) -> &Path) -> io::Result<T> {
    let mut drafts = drafts();
    make().inspect(|draft| drafts.push(path(draft).to_owned()))
}

/// From now on, an interruption is reported. The process still dies of the signal, as its parent expects.
#[cfg(unix)]
pub(super) fn watch() -> io::Result<()> {
    use std::fs;
    use std::io::Write;

    use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};

    // A shell starts a background job with Ctrl-C ignored, and it must stay so.
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0);
    let wanted = [SIGINT, SIGTERM, SIGXFSZ].into_iter().filter(|signal| ignored >> (signal - 1) & 1 == 0);
    let mut signals = signal_hook::iterator::Signals::new(wanted)?;
    std::thread::Builder::new().spawn(move || {
        // Once it is caught, a limit on the size of files is a write that fails.
        let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) else { return };
        // The lock is kept, so that no new draft is made.
        let drafts = drafts();
        for draft in drafts.iter() {
            let _ = fs::remove_file(draft).or_else(|_| fs::remove_dir_all(draft));
        }
        let _ = io::stderr().write_all(b"error: interrupted\n");
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    })?;
    Ok(())
}

#[cfg(not(unix))]
pub(super) fn watch() -> io::Result<()> {
    Ok(())
}
