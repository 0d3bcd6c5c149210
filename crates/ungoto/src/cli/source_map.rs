//! The files of a source map, and how a module names its own.

use std::path::Path;

use ungoto_ir::{Error, ErrorKind, Result};

use super::{files, overwrite};
use crate::SourceMap;

pub(super) fn read(path: &Path) -> Result<SourceMap> {
    SourceMap::read(&files::read(path)?).map_err(|error| error.in_file(path))
}

/// Refuses a `map` that would take the place of the input, which holds `module`, or of the `output`.
pub(super) fn check_destination(input: &Path, module: &[u8], output: &Path, map: &Path) -> Result<()> {
    if map == output || overwrite::is_same_file(map, output) {
        return Err(Error::new(ErrorKind::Usage, "the output and its source map are one file")
            .with_help("add `.map` to the map's name"));
    }
    overwrite::check(input, module, map, None)
}

/// How the module at `output` is to name the file `map`. A server that the input's `old` link names is kept.
pub(super) fn url(old: Option<&str>, output: &Path, map: &Path) -> String {
    let server =
        old.filter(|old| old.contains("://") || old.starts_with('/')).and_then(|old| old.rsplit_once('/'));
    if let Some((folder, _)) = server {
        return format!("{folder}/{}", map.file_name().unwrap_or_default().to_string_lossy());
    }

    let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.into());
    let relative = absolute(output).parent().and_then(|folder| pathdiff::diff_paths(absolute(map), folder));
    let parts: Vec<_> =
        relative.as_deref().unwrap_or(map).iter().map(|part| part.to_string_lossy()).collect();
    parts.join("/")
}
