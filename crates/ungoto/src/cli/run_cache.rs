//! What `ungoto run` keeps between runs: a folder for each input and settings.
//!
//! It holds the generated Python, which is written here, and the compiled code that Python adds. A damaged entry
//! is a miss, and a cache that can't be written is no error.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs, io};

use sha2::{Digest, Sha256};
use ungoto_ir::{Error, ErrorKind, Result, SharedSort};

use super::files;

const DEFAULT_MEBIBYTES: u64 = 512;
const KEY_BYTES: usize = 16;
const SOURCE: &str = "source";

pub(super) struct Entry {
    folder: PathBuf,
    limit: u64,
}

impl Entry {
    /// `build` is the file that holds this compiler. `None` if there is to be no cache.
    pub fn of(input: &[u8], settings: &str, build: &Path) -> Result<Option<Entry>> {
        // Two builds of one version may write different code.
        let (Some(root), Ok(build)) = (root(), fs::metadata(build)) else { return Ok(None) };
        let compiler = (env!("CARGO_PKG_VERSION"), build.len(), build.modified().ok());
        let key =
            Sha256::new().chain_update(format!("{compiler:?} {settings}\n")).chain_update(input).finalize();
        let name: String = key[..KEY_BYTES].iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(Some(Entry { folder: root.join("run").join(name), limit: limit()? }))
    }

    /// How the names of Python's own files are to start.
    pub fn prefix(&self) -> PathBuf {
        self.folder.join("code")
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        let path = self.folder.join(SOURCE);
        let stored = fs::read(&path).ok()?;
        let (digest, source) = stored.split_at_checked(Sha256::output_size())?;
        if *digest != self.digest(source) {
            return None;
        }
        // That keeps it from being evicted.
        let _ =
            fs::File::options().append(true).open(path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(source.into())
    }

    pub fn write(&self, source: &[u8]) {
        let mut folders = fs::DirBuilder::new();
        // What is in it gets run, so only its owner may write there.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        if folders.recursive(true).create(&self.folder).is_ok() {
            let _ = files::write(&self.folder.join(SOURCE), &[&self.digest(source), source].concat());
            let _ = self.folder.parent().map(|root| trim(root, self.limit));
        }
    }

    fn digest(&self, source: &[u8]) -> Vec<u8> {
        let name = self.folder.file_name().unwrap_or_default().as_encoded_bytes();
        Sha256::new().chain_update(name).chain_update(source).finalize().to_vec()
    }
}

/// The same folder as the Python package's.
fn root() -> Option<PathBuf> {
    if let Some(folder) = env::var_os("UNGOTO_CACHE_DIR") {
        return (!folder.is_empty()).then(|| folder.into());
    }
    let base = env::var_os(if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" })
        .filter(|base| !base.is_empty());
    Some(base.map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")))?.join("ungoto"))
}

/// In bytes.
fn limit() -> Result<u64> {
    let text = env::var("UNGOTO_CACHE_MIB").unwrap_or_default();
    let mebibytes = if text.is_empty() { Ok(DEFAULT_MEBIBYTES) } else { text.parse() };
    let message = || format!("UNGOTO_CACHE_MIB must be a whole number of mebibytes, not {text:?}");
    Ok(mebibytes.map_err(|_| Error::new(ErrorKind::Usage, message()))?.saturating_mul(1 << 20))
}

/// Removes the entries that were used longest ago, until the rest fit in `limit` bytes.
fn trim(root: &Path, limit: u64) -> io::Result<()> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(root)?.flatten() {
        let name = entry.file_name();
        let is_ours =
            name.len() == 2 * KEY_BYTES && name.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit);
        // Another process may be removing it.
        if is_ours
            && let Ok(used) = fs::metadata(entry.path().join(SOURCE)).and_then(|source| source.modified())
            && let Ok(files) = fs::read_dir(entry.path())
        {
            let size: u64 = files.flatten().filter_map(|file| Some(file.metadata().ok()?.len())).sum();
            entries.push((used, size, entry.path()));
        }
    }

    entries.shared_sort();
    let mut total: u64 = entries.iter().map(|&(_, size, _)| size).sum();
    for (_, size, folder) in entries {
        if total > limit {
            fs::remove_dir_all(folder)?;
            total -= size;
        }
    }
    Ok(())
}
