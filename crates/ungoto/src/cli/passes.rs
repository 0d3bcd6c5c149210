//! `ungoto passes`.

use std::path::Path;

use ungoto_ir::Result;

pub(super) fn list() -> Result<()> {
    let width = ungoto_opt::passes().map(|(name, _)| name.len()).max().unwrap_or(0);
    let lines: String =
        ungoto_opt::passes().map(|(name, summary)| format!("{name:width$}  {summary}\n")).collect();
    super::files::write(Path::new("-"), lines.as_bytes())
}
