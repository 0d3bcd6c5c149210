//! A report as text.

use std::fmt::{self, Display, Formatter};

use super::{Part, Report};

/// A longer cell doesn't widen its column.
const WIDEST_COLUMN: usize = 48;

impl Display for Report {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let mut facts = vec![
            vec!["Kind".into(), self.kind.into()],
            vec!["Size".into(), format!("{} bytes", self.size)],
            vec!["Toolchain".into(), self.toolchain.clone()],
        ];
        for (name, list) in [("Producers", self.producers.join(", ")), ("Features", self.features.join(", "))]
        {
            if !list.is_empty() {
                facts.push(vec![name.into(), list]);
            }
        }
        write_rows(out, "", &facts)?;

        let sizes = |parts: &[Part]| {
            Vec::from_iter(parts.iter().map(|part| vec![format!("{:>9}", part.size), part.name.clone()]))
        };
        write_table(out, "Sections, in bytes", &sizes(&self.sections))?;
        write_table(out, "Largest functions, in bytes", &sizes(&self.largest_functions))?;

        let exports =
            self.exports.iter().map(|each| vec![each.name.clone(), each.kind.into(), each.ty.clone()]);
        write_table(out, "Exports", &Vec::from_iter(exports))?;
        let imports = self.imports.iter().map(|each| {
            let provider = each.provider.as_ref().map_or("MISSING".into(), |name| format!("from {name}"));
            vec![each.module.clone(), each.name.clone(), each.kind.into(), each.ty.clone(), provider]
        });
        write_table(out, "Imports", &Vec::from_iter(imports))?;

        let missing = self.imports.iter().filter(|import| import.provider.is_none()).count();
        if missing > 0 {
            let total = self.imports.len();
            writeln!(
                out,
                "\nYou have to give {missing} of the {total} imports. `--skeleton` prints stubs for them."
            )?;
        }
        self.notes.iter().try_for_each(|note| writeln!(out, "\n{note}"))
    }
}

fn write_table(out: &mut Formatter<'_>, title: &str, rows: &[Vec<String>]) -> fmt::Result {
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n{title}")?;
    write_rows(out, "  ", rows)
}

fn write_rows(out: &mut Formatter<'_>, indent: &str, rows: &[Vec<String>]) -> fmt::Result {
    let rows: Vec<Vec<String>> =
        rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let width = |column: usize| {
        let widths = rows.iter().map(|row| row[column].chars().count());
        widths.filter(|&width| width <= WIDEST_COLUMN).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
    for row in &rows {
        let line: String = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  ")).collect();
        writeln!(out, "{indent}{}", line.trim_end())?;
    }
    Ok(())
}

/// A name from the input must not steer the terminal, or pass for a line of the report.
fn printable(text: &str) -> String {
    text.escape_debug().to_string().replace("\\\"", "\"").replace("\\'", "'")
}
