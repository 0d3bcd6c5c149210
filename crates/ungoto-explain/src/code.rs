//! A function's input or output, with the stretches of it that belong to each value.

use rustc_hash::FxHashMap;
use serde::Serialize;
use ungoto_ir::{Listing, Position, Value};

#[derive(Serialize)]
pub(crate) struct Code {
    language: &'static str,
    text: String,
    /// The line, the start and the end in UTF-16 units, and the value's index.
    ties: Vec<[usize; 4]>,
}

/// Where a text's lines start.
struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    fn new(text: &'a str) -> Self {
        Lines { text, starts: [0].into_iter().chain(text.match_indices('\n').map(|end| end.0 + 1)).collect() }
    }

    fn number(&self, byte: usize) -> usize {
        self.starts.partition_point(|&start| start <= byte) - 1
    }

    fn line(&self, number: usize) -> &'a str {
        self.text[self.starts[number]..].lines().next().unwrap_or_default()
    }
}

fn units(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.encode_utf16().count() }
}

/// The results and arguments of the instructions of `ir` at each position, the last one's result first.
fn values_by_position(ir: &Listing) -> FxHashMap<Position, Vec<Value>> {
    let lines = Lines::new(&ir.text);
    let mut found = FxHashMap::<_, Vec<_>>::default();
    let positions: FxHashMap<_, _> =
        ir.positions.iter().map(|&(byte, at)| (lines.number(byte), at)).collect();
    for on_line in
        ir.values.chunk_by(|one, next| lines.number(one.0.start) == lines.number(next.0.start)).rev()
    {
        if let Some(&position) = positions.get(&lines.number(on_line[0].0.start)) {
            found.entry(position).or_default().extend(on_line.iter().map(|pair| pair.1));
        }
    }
    found
}

impl Code {
    /// `ir` is the snapshot that is next to `listing`, whose positions it shares.
    pub fn new(listing: Listing, ir: &Listing) -> Self {
        let lines = Lines::new(&listing.text);
        let mut ties = Vec::new();
        for (span, value) in &listing.values {
            let number = lines.number(span.start);
            let [start, end] =
                [span.start, span.end].map(|byte| units(&listing.text[lines.starts[number]..byte]));
            ties.push([number, start, end, value.index()]);
        }
        let values = if listing.positions.is_empty() { FxHashMap::default() } else { values_by_position(ir) };
        for (byte, position) in &listing.positions {
            let number = lines.number(*byte);
            let line = lines.line(number);
            let start = units(line) - units(line.trim_start());
            let end = units(line);
            ties.extend(
                values.get(position).into_iter().flatten().map(|value| [number, start, end, value.index()]),
            );
        }
        Code { language: listing.language, text: listing.text, ties }
    }
}
