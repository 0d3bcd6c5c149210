//! The stored forms of a module: text (`.uir`) and binary (`.uirb`).
//!
//! Both hold a version, the name of an instruction set, that set's declarations, and functions. Reading has
//! two steps. [`Document::read`] needs no instruction set, and leaves operations, types and constants as
//! words. Once the caller has made its set from the declarations, [`Document::build`] gives each function.

mod binary;
mod build;
mod cursor;
mod draft;
mod parse;
mod print;

use std::fmt::Write;
use std::ops::Range;

#[doc(hidden)]
pub use binary::checksum;
pub use draft::Draft;
pub use print::{Names, Style, function_name, list_function, print_function, print_function_with};

use crate::{Error, Function, InstructionSet, Location, Result, without_mark};

/// The newest version of both forms, which is the one that is written.
pub const VERSION: u64 = 1;

/// Reads back what an instruction set's `write_op`, `write_type` and `write_constant` write.
///
/// A type or a constant is one word: it has none of `,():;{}` and no space, except within `[]` or `""`.
/// An operation is a word, and then any number of words like `key=value` and `@name`.
pub trait Notation: InstructionSet {
    /// The operation, or why there is none.
    fn parse_op(&self, text: &str) -> Result<Self::Op, String>;

    /// The type, or why there is none.
    fn parse_type(&self, text: &str) -> Result<Self::Type, String>;

    /// The constant, or why there is none.
    fn parse_constant(&self, text: &str) -> Result<Self::Constant, String>;

    /// Why `inst` can't stand where it does, by rules that the verifier doesn't know.
    #[allow(unused_variables)]
    fn check_inst(&self, func: &Function<Self>, inst: crate::Inst) -> Result<(), String> {
        Ok(())
    }
}

/// The words of an operation's text.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut cursor = cursor::Cursor::new(text);
    std::iter::from_fn(move || cursor.next_word().map(|word| word.text))
}

/// The name that the word `@name` or `@"name"` stands for.
pub fn parse_function_name(word: &str) -> Option<String> {
    let name = word.strip_prefix('@').filter(|name| !name.is_empty())?;
    let Some(quoted) = name.strip_prefix('"') else { return Some(name.to_owned()) };
    let mut rest = quoted.strip_suffix('"')?;
    let mut name = String::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        let (code, after) = escape.strip_prefix("u{")?.split_once('}')?;
        name.push_str(plain);
        name.push(char::from_u32(u32::from_str_radix(code, 16).ok()?)?);
        rest = after;
    }
    Some(name + rest)
}

/// A file whose syntax has been read.
#[derive(Debug)]
pub struct Document<'a> {
    /// `None` for the binary form.
    text: Option<&'a str>,
    set_name: Option<draft::Word<'a>>,
    declarations: &'a [u8],
    declarations_start: usize,
    functions: Vec<Draft<'a>>,
}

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

    /// Whether this is the text form.
    pub fn is_text(&self) -> bool {
        self.text.is_some()
    }

    /// The name of the instruction set, which text may leave out.
    pub fn set_name(&self) -> Option<&'a str> {
        self.set_name.map(|word| word.text)
    }

    /// An error at the name of the instruction set.
    pub fn unknown_set(&self) -> Error {
        let message = format!("there is no instruction set {:?} here", self.set_name().unwrap_or_default());
        self.error(self.set_name.map_or(0..0, |word| word.span()), message)
    }

    /// What the instruction set keeps besides functions: in text, the lines of the `module` block.
    pub fn declarations(&self) -> &'a [u8] {
        self.declarations
    }

    /// The place of some bytes of [`Document::declarations`].
    pub fn locate_declaration(&self, span: Range<usize>) -> Location {
        self.locate(self.declarations_start + span.start..self.declarations_start + span.end)
    }

    /// The functions, in the order of the file.
    pub fn functions(&self) -> &[Draft<'a>] {
        &self.functions
    }

    /// An error at the name of a function.
    pub fn error_in(&self, function: &Draft<'_>, message: impl Into<String>) -> Error {
        self.error(function.name.span(), message)
    }

    /// Makes and verifies one of the functions. Blocks that nothing reaches are left out.
    pub fn build<S: Notation>(&self, set: &S, function: &Draft<'_>) -> Result<(Function<S>, Names)> {
        build::function(self, set, function)
    }

    fn locate(&self, span: Range<usize>) -> Location {
        self.text.map_or(Location::Offset(span.start as u64), |text| Location::in_text(text, span))
    }

    fn error(&self, span: Range<usize>, message: impl Into<String>) -> Error {
        Error::invalid(message).at(self.locate(span))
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

fn check_version(version: u64, place: impl FnOnce() -> Location) -> Result<()> {
    match version {
        1..=VERSION => Ok(()),
        0 => Err(Error::invalid("there is no version 0 of the IR").at(place())),
        _ => {
            let message =
                format!("the file has version {version} of the IR, and this ungoto reads up to {VERSION}");
            Err(Error::unsupported(message).at(place()).with_help("use a newer ungoto"))
        }
    }
}
