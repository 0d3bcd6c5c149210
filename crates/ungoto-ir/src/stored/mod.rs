//! The stored forms of a module: text (`.uir`) and binary (`.uirb`).
//!
//! Both hold a version, the name of an instruction set, that set's declarations, and functions. Reading has
//! two steps. [`Document::read`] needs no instruction set, and leaves operations, types and constants as
//! words. Once the caller has made its set from the declarations, [`Document::build`] gives each function.

mod binary;
mod build;
mod cursor;
mod document;
mod draft;
mod notation;
mod parse;
mod print;

use std::fmt::Write;

#[doc(hidden)]
pub use binary::checksum;
pub use document::{Document, VERSION};
pub use draft::Draft;
pub use notation::{Notation, parse_function_name, words};
pub use print::{Names, Style, function_name, list_function, print_function, print_function_with};

use crate::{Error, Location, Result, without_mark};

impl<'a> Document<'a> {
    /// Whether `input` starts as one of the two forms does.
    pub fn is_recognized(input: &[u8]) -> bool {
        let mut lines = without_mark(input).split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        let first = lines.find(|line| !line.is_empty() && !line.starts_with(b";")).unwrap_or_default();
        let word = first.split(u8::is_ascii_whitespace).next().unwrap_or_default();
        input.starts_with(binary::MAGIC) || matches!(word, b"uir" | b"func" | b"module")
    }

    /// The name of the instruction set, from the first bytes alone.
    pub fn read_set_name(input: &[u8]) -> Option<&str> {
        if input.starts_with(binary::MAGIC) {
            return binary::read_set_name(input);
        }
        let mut cursor = cursor::Cursor::new(without_mark(input).utf8_chunks().next()?.valid());
        cursor.skip_blank_lines();
        cursor.eat("uir").then(|| cursor.next_word())??;
        Some(cursor.peek())
    }

    /// Reads either form.
    pub fn read(input: &'a [u8]) -> Result<Self> {
        if input.starts_with(&binary::MAGIC[..1]) {
            return binary::read(input);
        }
        let text = without_mark(input);
        parse::document(std::str::from_utf8(text).map_err(|error| {
            let offset = input.len() - text.len() + error.valid_up_to();
            Error::invalid("the input is neither binary IR nor text in UTF-8")
                .at(Location::Offset(offset as u64))
        })?)
    }
}

/// A `.uir` file, from the texts of its functions. No line of `declarations` may be a lone `}`.
pub fn write_text(set_name: &str, declarations: &str, functions: &[String]) -> String {
    let mut out = format!("uir {VERSION} {set_name}\n\nmodule {{\n");
    for line in declarations.lines() {
        let _ = writeln!(out, "    {line}");
    }
    out.push_str("}\n");
    for function in functions {
        out.push('\n');
        out.push_str(function);
    }
    out
}

/// A `.uirb` file, from the texts of its functions.
pub fn write_binary(set_name: &str, declarations: &[u8], functions: &[String]) -> Result<Vec<u8>> {
    let mut writer = binary::Writer::default();
    for text in functions {
        let unreadable =
            |error: Error| Error::internal(format!("printed IR is unreadable: {}", error.message()));
        let document = parse::document(text).map_err(unreadable)?;
        for draft in &document.functions {
            writer.function(draft);
        }
    }
    Ok(writer.finish(set_name, declarations))
}
