//! A file of either form, between its reading and the building of its functions.

use std::ops::Range;

use super::draft::{Draft, Word};
use crate::{Error, Location, Result};

/// The newest version of both forms, which is the one that is written.
pub const VERSION: u64 = 1;

/// A file whose syntax has been read.
#[derive(Debug)]
pub struct Document<'a> {
    /// `None` for the binary form.
    pub(super) text: Option<&'a str>,
    pub(super) set_name: Option<Word<'a>>,
    pub(super) declarations: &'a [u8],
    pub(super) declarations_start: usize,
    pub(super) functions: Vec<Draft<'a>>,
}

impl<'a> Document<'a> {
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

    pub(super) fn locate(&self, span: Range<usize>) -> Location {
        self.text.map_or(Location::Offset(span.start as u64), |text| Location::in_text(text, span))
    }

    pub(super) fn error(&self, span: Range<usize>, message: impl Into<String>) -> Error {
        Error::invalid(message).at(self.locate(span))
    }
}

pub(super) fn check_version(version: u64, place: impl FnOnce() -> Location) -> Result<()> {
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
