//! What stretches of an expression's text stand for. They move with the text as it is built on.

use std::ops::Range;

use ungoto_ir::{Position, Value};

#[derive(Clone, Debug)]
enum Mark {
    /// The code for a place in the input starts at this offset.
    Position(usize, Position),
    /// These bytes name or compute a value.
    Value(Range<usize>, Value),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Marks(Vec<Mark>);

impl Marks {
    /// Says that the whole text is the code for `position`.
    pub fn add_position(&mut self, position: Position) {
        self.0.insert(0, Mark::Position(0, position));
    }

    pub fn add_value(&mut self, span: Range<usize>, value: Value) {
        self.0.push(Mark::Value(span, value));
    }

    /// Takes over the marks of a text that has been appended at `start`.
    pub fn append(&mut self, start: usize, mut marks: Marks) {
        marks.move_offsets(|offset| start + offset);
        self.0.append(&mut marks.0);
    }

    /// Follows a change of the text, by which `range` has become `length` bytes.
    pub fn splice(&mut self, range: Range<usize>, length: usize) {
        self.move_offsets(|offset| {
            if offset >= range.end { offset - range.len() + length } else { offset.min(range.start) }
        });
    }

    fn move_offsets(&mut self, moved: impl Fn(usize) -> usize) {
        for mark in &mut self.0 {
            match mark {
                Mark::Position(offset, _) => *offset = moved(*offset),
                Mark::Value(span, _) => *span = moved(span.start)..moved(span.end),
            }
        }
    }

    /// In increasing order, for a text that stands at `start`.
    pub fn positions(&self, start: usize) -> impl Iterator<Item = (usize, Position)> {
        self.0.iter().filter_map(move |mark| match *mark {
            Mark::Position(offset, position) => Some((start + offset, position)),
            Mark::Value(..) => None,
        })
    }

    /// Each after those that it holds, for a text that stands at `start`.
    pub fn values(&self, start: usize) -> impl Iterator<Item = (Range<usize>, Value)> {
        self.0.iter().filter_map(move |mark| match mark {
            Mark::Value(span, value) => Some((start + span.start..start + span.end, *value)),
            Mark::Position(..) => None,
        })
    }
}
