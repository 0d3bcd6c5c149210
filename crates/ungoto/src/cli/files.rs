//! Reading the input and writing the output. `-` is standard input or output.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use ungoto_ir::limits::{MAX_INPUT_BYTES, read_at_most, too_large};
use ungoto_ir::{Error, ErrorKind, Result};

use super::interrupt;

/// As on Linux. A longer chain is taken for a loop.
const MOST_LINKS: usize = 40;

pub(super) fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What errors call the input.
pub(super) fn input_name(path: &Path) -> &Path {
    if is_standard_stream(path) { Path::new("<stdin>") } else { path }
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    let outcome = if is_standard_stream(path) {
        read_at_most(io::stdin(), 0, MAX_INPUT_BYTES)
    } else {
        fs::File::open(path).and_then(|file| read_at_most(&file, file.metadata()?.len(), MAX_INPUT_BYTES))
    };
    let bytes = outcome.map_err(|error| io_error("read", input_name(path), &error))?;
    bytes.ok_or_else(|| too_large("the input", MAX_INPUT_BYTES).in_file(input_name(path)))
}

/// A file appears whole or not at all. A device or a pipe is written in place.
pub(super) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_together(&[(path, bytes)])
}

/// Replaces no file until all have been written.
pub(super) fn write_together(files: &[(&Path, &[u8])]) -> Result<()> {
    let mut drafts = Vec::new();
    for &(path, bytes) in files {
        if is_standard_stream(path) {
            let mut stdout = io::stdout().lock();
            let outcome = stdout.write_all(bytes).and_then(|()| stdout.flush());
            outcome.map_err(|error| io_error("write", Path::new("<stdout>"), &error))?;
            continue;
        }
        let draft = draft_for(path, bytes).map_err(|error| io_error("write", path, &error))?;
        drafts.extend(draft.map(|draft| (path, draft)));
    }
    for (path, draft) in drafts {
        draft.persist(follow_links(path)).map_err(|failure| io_error("write", path, &failure.error))?;
    }
    Ok(())
}

/// A file with `bytes` that can take the place of `path`. A device or a pipe needs none, and gets them at once.
fn draft_for(path: &Path, bytes: &[u8]) -> io::Result<Option<NamedTempFile>> {
    let permissions = match fs::metadata(path) {
        Ok(old) if !old.is_file() => return fs::write(path, bytes).map(|()| None),
        // The folder would let it be replaced, but its owner has asked that it stay as it is.
        Ok(old) if old.permissions().readonly() => {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
        }
        Ok(old) => Some(old.permissions()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    draft_beside(&follow_links(path), bytes, permissions).map(Some)
}

/// The file to replace, so that a link to it stays a link. It need not exist.
fn follow_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path.pop();
        path.push(target);
    }
    path
}

fn draft_beside(
    path: &Path,
    bytes: &[u8],
    permissions: Option<fs::Permissions>,
) -> io::Result<NamedTempFile> {
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Opened here to get a new file's usual permissions, and errors that don't name the draft.
    let make =
        || tempfile::Builder::new().prefix(".ungoto-").make_in(folder, |path| fs::File::create_new(path));
    let mut draft = interrupt::make_draft(make, |draft| draft.path())?;
    if let Some(permissions) = permissions {
        draft.as_file().set_permissions(permissions)?;
    }
    draft.as_file_mut().write_all(bytes)?;
    Ok(draft)
}

pub(super) fn io_error(verb: &str, path: &Path, error: &io::Error) -> Error {
    let text = error.to_string();
    let cause = text.split(" (os error").next().unwrap_or(&text);
    let failure = Error::new(ErrorKind::Io, format!("cannot {verb} `{}`: {cause}", path.display()));
    match error.kind() {
        io::ErrorKind::NotFound if verb == "write" => failure.with_help("create the folder first"),
        io::ErrorKind::BrokenPipe => failure.with_help("the reader closed the pipe before the output ended"),
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            failure.with_help("make room, or write elsewhere")
        }
        io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem if verb == "write" => {
            failure.with_help("the file and its folder must both be writable")
        }
        io::ErrorKind::IsADirectory => failure.with_help("name a file, not a folder"),
        _ => failure,
    }
}
