//! Source maps, as WebAssembly uses them: one generated line, whose columns are offsets in the module.

use serde_json::{Map, Value};
use ungoto_ir::{Error, Result, SharedSort, without_mark};

use super::Moves;

/// A source map of a WebAssembly module.
#[derive(Clone, Debug)]
pub struct SourceMap {
    /// All that the file has beside the mappings.
    fields: Map<String, Value>,
    /// In the order of their offsets. Each holds until the next.
    mappings: Vec<Mapping>,
}

#[derive(Clone, Copy, Debug)]
struct Mapping {
    offset: u32,
    /// `None` for code that has no source.
    place: Option<Place>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Place {
    source: u32,
    line: u32,
    column: u32,
    name: Option<u32>,
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("the source map is damaged: {cause}"))
        .with_help("give the map that was written with this very module, or build both again")
}

impl SourceMap {
    /// Reads the JSON of a map of version 3.
    pub fn read(json: &[u8]) -> Result<Self> {
        let mut fields: Map<String, Value> = serde_json::from_slice(without_mark(json)).map_err(damaged)?;
        if fields.get("version") != Some(&3.into()) {
            return Err(damaged("its `version` is not 3"));
        }

        let count = |key: &str| fields.get(key).and_then(Value::as_array).map(Vec::len);
        let sources = count("sources").ok_or_else(|| damaged("it has no list of `sources`"))?;
        let names = count("names").unwrap_or(0);
        let Some(Value::String(text)) = fields.remove("mappings") else {
            return Err(damaged("it has no string of `mappings`"));
        };
        let mut mappings = decode(&text, sources, names)?;
        mappings.shared_sort_by_key(|mapping| mapping.offset);
        Ok(SourceMap { fields, mappings })
    }

    /// The contents of its file.
    pub fn to_json(&self) -> String {
        let mut fields = self.fields.clone();
        fields.insert("mappings".into(), encode(&self.mappings).into());
        Value::Object(fields).to_string()
    }

    /// Refuses a map that can't be that of a module of this length.
    pub(crate) fn check_length(&self, length: usize) -> Result<()> {
        match self.mappings.last() {
            Some(last) if last.offset as usize > length => {
                Err(damaged(format!("it maps offset {:#x}, which is past the module's end", last.offset)))
            }
            _ => Ok(()),
        }
    }

    fn place_at(&self, offset: u32) -> Option<Place> {
        let count = self.mappings.partition_point(|mapping| mapping.offset <= offset);
        self.mappings[..count].last()?.place
    }

    pub(crate) fn moved(&self, moves: &Moves) -> Self {
        let mut mappings: Vec<Mapping> = Vec::new();
        for span in &moves.spans {
            let place = if span.old == 0 { None } else { self.place_at(span.old) };
            if mappings.last().and_then(|last| last.place) != place {
                mappings.push(Mapping { offset: span.new.start, place });
            }
        }
        SourceMap { fields: self.fields.clone(), mappings }
    }

    /// For the same code, `distance` bytes further on.
    pub(crate) fn shifted(&self, distance: i64) -> Self {
        let shift = |mapping: &Mapping| {
            Some(Mapping { offset: u32::try_from(i64::from(mapping.offset) + distance).ok()?, ..*mapping })
        };
        SourceMap { fields: self.fields.clone(), mappings: self.mappings.iter().filter_map(shift).collect() }
    }
}

/// A segment has an offset; then perhaps a source, a line and a column; then perhaps a name.
const FIELDS: usize = 5;

fn decode(text: &str, sources: usize, names: usize) -> Result<Vec<Mapping>> {
    let text = text.trim_end_matches(';');
    if text.contains(';') {
        return Err(damaged("its `mappings` have several lines, as those of JavaScript do"));
    }

    let mut mappings = Vec::new();
    let mut last = [0u32; FIELDS];
    for (index, segment) in text.split_terminator(',').enumerate() {
        let bad = |cause: &str| damaged(format!("segment {} of its `mappings` {cause}", index + 1));
        let mut bytes = segment.bytes().peekable();
        let mut count = 0;
        while bytes.peek().is_some() && count < FIELDS {
            let step = vlq::decode(&mut bytes).map_err(|_| bad("is not base-64 VLQ"))?;
            let sum = step.checked_add(last[count].into()).and_then(|sum| u32::try_from(sum).ok());
            last[count] = sum.ok_or_else(|| bad("has a number that is out of range"))?;
            count += 1;
        }
        if !matches!(count, 1 | 4 | 5) || bytes.peek().is_some() {
            return Err(bad("has not 1, 4 or 5 numbers"));
        }

        let [offset, source, line, column, name] = last;
        if count > 1 && source as usize >= sources || count == FIELDS && name as usize >= names {
            return Err(bad("names a source or a name that the map lacks"));
        }
        let place = Place { source, line, column, name: (count == FIELDS).then_some(name) };
        mappings.push(Mapping { offset, place: (count > 1).then_some(place) });
    }
    Ok(mappings)
}

fn encode(mappings: &[Mapping]) -> String {
    let mut text = Vec::new();
    let mut last = [0u32; FIELDS];
    for Mapping { offset, place } in mappings {
        let located = place
            .iter()
            .flat_map(|place| [place.source, place.line, place.column].into_iter().chain(place.name));
        for (last, number) in last.iter_mut().zip(std::iter::once(*offset).chain(located)) {
            vlq::encode(i64::from(number) - i64::from(*last), &mut text)
                .expect("a vector takes all that is written");
            *last = number;
        }
        text.push(b',');
    }
    text.pop();
    String::from_utf8(text).expect("base 64 is ASCII")
}
