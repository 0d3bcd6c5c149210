//! Writes data and element segments as the text that `runtime/segments.py` reads.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use rustc_hash::FxHashMap;
use ungoto_ir::Result;
use ungoto_wasm::Module;
use ungoto_wasm::ir::{Code, Initializer, Mode, Term};

use crate::constants::Evaluator;
use crate::script::{Script, list};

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
    fn place_of(&mut self, evaluator: Evaluator<'_>, script: &mut Script, terms: &[Term]) -> Result<usize> {
        if let Some(&place) = self.places.get(terms) {
            return Ok(place);
        }
        self.expressions.push(evaluator.evaluate(terms, script)?);
        self.places.insert(Initializer::from_slice(terms), self.expressions.len() - 1);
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

    fn begin(&mut self, evaluator: Evaluator<'_>, script: &mut Script, mode: &Mode) -> Result<()> {
        let Mode::Active(target, offset) = mode else {
            self.text.push_str("- - -");
            return Ok(());
        };
        let (base, addend) = match &offset[..] {
            [Term::Constant(addend)] => (0, addend.bits()),
            [base @ .., Term::Constant(addend), Term::Op(op)]
                if matches!(op.code, Code::I32Add | Code::I64Add) =>
            {
                (self.bases.place_of(evaluator, script, base)?, addend.bits())
            }
            whole => (self.bases.place_of(evaluator, script, whole)?, None),
        };
        let _ = write!(self.text, "{target} {base} {}", addend.unwrap_or(0));
        Ok(())
    }
}

/// Defines `E` and `D`. Returns the statements that copy the active segments in.
pub(crate) fn define(module: &Module, evaluator: Evaluator<'_>, script: &mut Script) -> Result<Vec<String>> {
    let set = evaluator.set;
    let mut copies = Vec::new();
    if !set.elements.is_empty() {
        copies.push(define_elements(evaluator, script)?);
    }
    if !set.data.is_empty() {
        copies.push(define_data(module, evaluator, script)?);
    }
    Ok(copies)
}

fn define_elements(evaluator: Evaluator<'_>, script: &mut Script) -> Result<String> {
    let set = evaluator.set;
    let mut lines = Lines::new();
    let mut others = Computed::default();
    for segment in &set.elements {
        lines.begin(evaluator, script, &segment.mode)?;
        let items = if matches!(segment.mode, Mode::Declared) { &[][..] } else { &segment.items };
        for item in items {
            let _ = match item[..] {
                [term] if let Some(function) = term.function() => write!(lines.text, " {function}"),
                [Term::Constant(_)] => write!(lines.text, " e{}", others.place_of(evaluator, script, item)?),
                // Each of these may make an object of its own.
                _ => {
                    others.expressions.push(evaluator.evaluate(item, script)?);
                    write!(lines.text, " e{}", others.expressions.len() - 1)
                }
            };
        }
        lines.text.push('\n');
    }

    script.line(format!("element_lines = \"\"\"{}\"\"\"", lines.text));
    let read = script.runtime("_element_segments");
    script.assign("E", format!("{read}(element_lines, R, {})", list(others.expressions)));

    let copy = script.runtime("_copy_active_elements");
    let tables = list((0..set.tables.len()).map(|index| format!("T{index}")));
    Ok(format!("{copy}(element_lines, E, {tables}, {})", list(lines.bases.expressions)))
}

fn define_data(module: &Module, evaluator: Evaluator<'_>, script: &mut Script) -> Result<String> {
    let mut lines = Lines::new();
    let mut content = Vec::new();
    for segment in &module.set.data {
        lines.begin(evaluator, script, &segment.mode)?;
        let _ = writeln!(lines.text, " {}", segment.range.len());
        content.extend_from_slice(&module.bytes[segment.range.clone()]);
    }

    let class = script.runtime("_DataSegments");
    let content = bytes_expression(&content, script);
    script.line(format!("data = {class}(\"\"\"{}\"\"\", {content})", lines.text));
    script.assign("D", "data.passive()");

    let memories = list((0..module.set.memories.len()).map(|index| format!("M{index}")));
    Ok(format!("data.copy_active({memories}, {}); del data", list(lines.bases.expressions)))
}

fn bytes_expression(content: &[u8], script: &mut Script) -> String {
    if content.len() >= COMPRESS_FROM {
        let compressed = miniz_oxide::deflate::compress_to_vec_zlib(content, COMPRESSION_LEVEL);
        if compressed.len() < content.len() / 8 * 7 {
            return format!(
                "{}({}, {})",
                script.runtime("_inflate"),
                base64_literal(&compressed),
                content.len()
            );
        }
    }
    format!("{}({})", script.runtime("a2b_base64"), base64_literal(content))
}

pub(crate) fn base64_literal(bytes: &[u8]) -> String {
    let mut text = String::from("b\"\"\"\n");
    for line in bytes.chunks(BYTES_IN_A_LINE) {
        BASE64.encode_string(line, &mut text);
        text.push('\n');
    }
    text + "\"\"\""
}
