//! Writes data and element segments as the text that `runtime/segments.py` reads.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use rustc_hash::FxHashMap;
use ungoto_ir::Result;

use super::link::{Link, list};
use crate::module::{Initializer, Mode, Term};
use crate::ops::Code;

/// Less data than this is not compressed, so that most modules also run on a Python without `zlib`.
const COMPRESS_FROM: usize = 256 << 10;
/// The fastest. Higher ones take several times as long, for about a tenth less.
const COMPRESSION_LEVEL: u8 = 1;
const BYTES_IN_A_LINE: usize = 3 << 10;

/// Distinct constant expressions, each with its place in a Python list.
#[derive(Default)]
struct Computed {
    places: FxHashMap<Initializer, usize>,
    expressions: Vec<String>,
}

impl Computed {
    fn place_of(&mut self, link: &mut Link<'_>, terms: &[Term]) -> Result<usize> {
        if let Some(&place) = self.places.get(terms) {
            return Ok(place);
        }
        let terms = Initializer::from_slice(terms);
        self.expressions.push(link.evaluate(&terms)?.into_text());
        self.places.insert(terms, self.expressions.len() - 1);
        Ok(self.expressions.len() - 1)
    }
}

/// What the lines of one kind of segment have in common: where the active ones go.
struct Lines {
    text: String,
    bases: Computed,
}

impl Lines {
    fn new() -> Self {
        Lines {
            text: String::new(),
            bases: Computed { expressions: vec!["0".into()], ..Computed::default() },
        }
    }

    fn begin(&mut self, link: &mut Link<'_>, mode: &Mode) -> Result<()> {
        let Mode::Active(target, offset) = mode else {
            self.text.push_str("- - -");
            return Ok(());
        };
        let (base, addend) = match &offset[..] {
            [Term::Constant(addend)] => (0, addend.bits()),
            [base @ .., Term::Constant(addend), Term::Op(op)]
                if matches!(op.code, Code::I32Add | Code::I64Add) =>
            {
                (self.bases.place_of(link, base)?, addend.bits())
            }
            whole => (self.bases.place_of(link, whole)?, None),
        };
        let _ = write!(self.text, "{target} {base} {}", addend.unwrap_or(0));
        Ok(())
    }
}

/// Defines `E` and `D`. Returns the statements that copy the active segments in.
pub(super) fn define(link: &mut Link<'_>) -> Result<Vec<String>> {
    let set = &link.module.set;
    let mut copies = Vec::new();
    if !set.elements.is_empty() {
        copies.push(define_elements(link)?);
    }
    if !set.data.is_empty() {
        copies.push(define_data(link)?);
    }
    Ok(copies)
}

fn define_elements(link: &mut Link<'_>) -> Result<String> {
    let set = &link.module.set;
    let mut lines = Lines::new();
    let mut others = Computed::default();
    for segment in &set.elements {
        lines.begin(link, &segment.mode)?;
        let items = if matches!(segment.mode, Mode::Declared) { &[][..] } else { &segment.items };
        for item in items {
            let _ = match item[..] {
                [term] if let Some(function) = term.function() => write!(lines.text, " {function}"),
                [Term::Constant(_)] => write!(lines.text, " e{}", others.place_of(link, item)?),
                // Each of these may make an object of its own.
                _ => {
                    others.expressions.push(link.evaluate(item)?.into_text());
                    write!(lines.text, " e{}", others.expressions.len() - 1)
                }
            };
        }
        lines.text.push('\n');
    }

    link.lines.push(format!("element_lines = \"\"\"{}\"\"\"", lines.text));
    link.assign("E".into(), format!("_element_segments(element_lines, R, {})", list(others.expressions)));
    let tables = list((0..set.tables.len()).map(|index| format!("T{index}")));
    Ok(format!("_copy_active_elements(element_lines, E, {tables}, {})", list(lines.bases.expressions)))
}

fn define_data(link: &mut Link<'_>) -> Result<String> {
    let module = link.module;
    let mut lines = Lines::new();
    let mut content = Vec::new();
    for segment in &module.set.data {
        lines.begin(link, &segment.mode)?;
        let _ = writeln!(lines.text, " {}", segment.range.len());
        content.extend_from_slice(&module.bytes[segment.range.clone()]);
    }

    link.lines.push(format!(
        "data = _DataSegments(\"\"\"{}\"\"\", {})",
        lines.text,
        bytes_expression(&content)
    ));
    link.assign("D".into(), "data.passive()");
    let memories = list((0..module.set.memories.len()).map(|index| format!("M{index}")));
    Ok(format!("data.copy_active({memories}, {}); del data", list(lines.bases.expressions)))
}

fn bytes_expression(content: &[u8]) -> String {
    if content.len() >= COMPRESS_FROM {
        let compressed = miniz_oxide::deflate::compress_to_vec_zlib(content, COMPRESSION_LEVEL);
        if compressed.len() < content.len() / 8 * 7 {
            return format!("_inflate({}, {})", base64_literal(&compressed), content.len());
        }
    }
    format!("a2b_base64({})", base64_literal(content))
}

fn base64_literal(bytes: &[u8]) -> String {
    let mut text = String::from("b\"\"\"\n");
    for line in bytes.chunks(BYTES_IN_A_LINE) {
        BASE64.encode_string(line, &mut text);
        text.push('\n');
    }
    text + "\"\"\""
}
