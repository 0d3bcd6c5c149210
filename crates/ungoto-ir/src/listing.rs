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
        if position != Position::default() {
            self.positions.push((self.text.len(), position));
        }
        self.text.extend([line, "\n"]);
    }

    /// Adds the lines of `other`, with what they stand for.
    pub fn append(&mut self, other: Listing) {
        let start = self.text.len();
        self.text += &other.text;
        self.values.extend(
            other.values.into_iter().map(|(span, value)| (start + span.start..start + span.end, value)),
        );
        self.positions.extend(other.positions.into_iter().map(|(byte, position)| (start + byte, position)));
    }

    /// Ties the line that begins at the byte `start`, without its margin, to `values`.
    pub fn tie_line(&mut self, start: usize, values: &[Value]) {
        let line = self.text[start..].lines().next().unwrap_or_default();
        let span = start + line.len() - line.trim_start().len()..start + line.len();
        self.values.extend(values.iter().map(|&value| (span.clone(), value)));
    }
}
