//! `ungoto passes`.

use std::fmt::Write;
use std::path::Path;

use ungoto_ir::Result;

use crate::pass_lists;

pub(super) fn list() -> Result<()> {
    let mut sections = vec![("For any input, in the order given".to_owned(), ungoto_opt::passes().collect())];
    for list in pass_lists() {
        sections.push((format!("For {}, in this order", list.input()), Vec::from_iter(list.passes())));
    }

    let names = sections.iter().flat_map(|(_, passes)| passes).map(|(name, _)| name.len());
    let width = names.max().unwrap_or(0);
    let mut text = String::new();
    for (heading, passes) in sections {
        let _ = writeln!(text, "\n{heading}:");
        for (name, summary) in passes {
            let _ = writeln!(text, "  {name:width$}  {summary}");
        }
    }
    super::files::write(Path::new("-"), text.trim_start().as_bytes())
}
