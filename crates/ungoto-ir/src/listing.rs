//! Code for people to read, tied to the IR that it stands for.

use std::ops::Range;

use crate::{Position, Value};

/// A function in any language.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Listing {
    /// What the text is written in, such as `Python`.
    pub language: &'static str,
    /// Whole lines.
    pub text: String,
    /// The bytes of the text that name or compute a value. They nest, and stay within a line.
    pub values: Vec<(Range<usize>, Value)>,
    /// A byte of each line that stands for a position.
    pub positions: Vec<(usize, Position)>,
}

impl Listing {
    /// With no lines.
    pub fn new(language: &'static str) -> Self {
        Listing { language, ..Listing::default() }
    }

    /// Adds a line, which stands for the instructions that have `position`, unless that is the default.
    pub fn push(&mut self, line: &str, position: Position) {
        self.positions.extend((position != Position::default()).then_some((self.text.len(), position)));
        self.text.extend([line, "\n"]);
    }
}
