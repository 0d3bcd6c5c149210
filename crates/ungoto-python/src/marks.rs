//! Finds which stretches of a written function stand for which values.
//!
//! The function is written a second time with marks around them. Generated code is ASCII, so any other
//! character can be a mark. Marks may change how a line is written; such a line is listed without values.

use std::collections::VecDeque;
use std::collections::hash_map::HashMap;
use std::ops::Range;

use ungoto_ir::{Listing, Value};

/// An opening mark is this plus the value's index.
const FIRST_OPENING: u32 = 0x1_0000;
pub(crate) const CLOSING: char = '\u{FFFD}';

pub(crate) fn opening(value: Value) -> Option<char> {
    char::from_u32(FIRST_OPENING.checked_add(value.as_u32())?)
}

type Spans = Vec<(Range<usize>, Value)>;

fn without_marks(line: &str) -> (String, Spans) {
    let mut text = String::new();
    let mut spans = Vec::new();
    let mut open = Vec::new();
    for character in line.chars() {
        match u32::from(character).checked_sub(FIRST_OPENING) {
            Some(index) => open.push((text.len(), Value::from_u32(index))),
            None if character == CLOSING => {
                spans.extend(open.pop().map(|(start, value)| (start..text.len(), value)))
            }
            None => text.push(character),
        }
    }
    (text, spans)
}

/// `plain`, with the values of `marked`, which was written with [`marks_values`](crate::FunctionStyle::marks_values).
pub fn listing(plain: &str, marked: &str) -> Listing {
    let mut twins = HashMap::<String, VecDeque<Spans>>::new();
    for (text, spans) in marked.lines().map(|line| without_marks(line.trim_start())) {
        twins.entry(text).or_default().push_back(spans);
    }
    let mut listing = Listing::new("Python");
    let margin = plain.len() - plain.trim_start_matches(' ').len();
    for line in plain.lines().map(|line| line.get(margin..).unwrap_or_default()) {
        let start = listing.text.len() + line.len() - line.trim_start().len();
        let spans = twins.get_mut(line.trim_start()).and_then(VecDeque::pop_front).unwrap_or_default();
        listing
            .values
            .extend(spans.into_iter().map(|(span, value)| (start + span.start..start + span.end, value)));
        listing.push(line, Default::default());
    }
    listing
}
