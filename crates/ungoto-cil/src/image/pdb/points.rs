//! Sequence points, which say where in the source each stretch of a method's code comes from.

use ungoto_ir::Result;

use crate::image::tables::{DOCUMENT, Tables, Token};
use crate::image::{Reader, write_compressed};

/// The format allows twice as many lines, but could not write the distance between them.
const MAX_LINE: i64 = (1 << 28) - 1;
const MAX_COLUMN: i64 = 0xFFFF;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    /// A row of the table of documents.
    pub document: u32,
    pub line: u32,
    column: u16,
    end_line: u32,
    end_column: u16,
}

/// It holds from `offset` up to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Point {
    pub offset: u32,
    /// `None` hides code that stands for nothing in the source.
    pub span: Option<Span>,
}

/// `document` is the method's only one, or else 0.
pub(super) fn decode(
    tables: &Tables<'_>,
    blob: Reader<'_>,
    mut document: u32,
    code_size: usize,
) -> Result<Vec<Point>> {
    let mut reader = blob.named("a method's list of lines");
    let _locals = reader.compressed()?;
    if document == 0 {
        document = reader.compressed()?;
    }

    let mut points: Vec<Point> = Vec::new();
    let mut previous = None;
    while !reader.rest().is_empty() {
        let mut distance = reader.compressed()?;
        if distance == 0 && !points.is_empty() {
            document = reader.compressed()?;
            distance = reader.compressed()?;
        }
        if distance == 0 && !points.is_empty() || !(1..=tables.count(DOCUMENT)).contains(&document) {
            return Err(reader.error("a line has no code or no document"));
        }

        let offset = points.last().map_or(0, |last| last.offset) + distance;
        if offset as usize >= code_size {
            break;
        }
        let span = read_span(&mut reader, document, previous)?;
        previous = span.or(previous);
        points.push(Point { offset, span });
    }
    Ok(points)
}

/// A span counts from the `previous` one that is not hidden.
fn read_span(reader: &mut Reader<'_>, document: u32, previous: Option<Span>) -> Result<Option<Span>> {
    let height = i64::from(reader.compressed()?);
    let width = if height == 0 { reader.compressed()?.into() } else { read_signed(reader)? };
    if height == 0 && width == 0 {
        return Ok(None);
    }

    let mut counted_from = |start: Option<u32>| match start {
        Some(start) => Ok(i64::from(start) + read_signed(reader)?),
        None => reader.compressed().map(i64::from),
    };
    let line = counted_from(previous.map(|span| span.line))?;
    let column = counted_from(previous.map(|span| span.column.into()))?;
    let is_column = |column| (0..=MAX_COLUMN).contains(&column);
    if line < 0 || line + height > MAX_LINE || !is_column(column) || !is_column(column + width) {
        return Err(reader.error("a line or a column is out of range"));
    }

    Ok(Some(Span {
        document,
        line: line as u32,
        column: column as u16,
        end_line: (line + height) as u32,
        end_column: (column + width) as u16,
    }))
}

/// The cells of a method's row: its only document, or else no row, and the blob. Hidden points alone give none.
pub(super) fn encode(points: &[Point], locals: Token) -> (Token, Vec<u8>) {
    let mut documents = points.iter().filter_map(|point| Some(point.span?.document));
    let Some(mut document) = documents.next() else { return (Token(0), Vec::new()) };
    let only_document = documents.all(|other| other == document).then(|| Token::new(DOCUMENT, document));

    let mut out = Vec::new();
    write_compressed(locals.row(), &mut out);
    if only_document.is_none() {
        write_compressed(document, &mut out);
    }

    let mut offset = 0;
    let mut previous = None;
    for point in points {
        if let Some(span) = point.span.filter(|span| span.document != document) {
            document = span.document;
            out.push(0);
            write_compressed(document, &mut out);
        }
        write_compressed(point.offset - offset, &mut out);
        match point.span {
            Some(span) => write_span(span, previous, &mut out),
            None => out.extend([0, 0]),
        }
        offset = point.offset;
        previous = point.span.or(previous);
    }
    (only_document.unwrap_or_default(), out)
}

fn write_span(span: Span, previous: Option<Span>, out: &mut Vec<u8>) {
    let height = span.end_line - span.line;
    let width = i32::from(span.end_column) - i32::from(span.column);
    write_compressed(height, out);
    if height == 0 {
        write_compressed(width as u32, out);
    } else {
        write_signed(width, out);
    }

    if let Some(previous) = previous {
        write_signed(span.line as i32 - previous.line as i32, out);
        write_signed(i32::from(span.column) - i32::from(previous.column), out);
    } else {
        write_compressed(span.line, out);
        write_compressed(span.column.into(), out);
    }
}

/// ECMA-335, II.23.2: the sign is in the lowest of 7, 14 or 29 bits.
fn read_signed(reader: &mut Reader<'_>) -> Result<i64> {
    let start = reader.offset();
    let rotated = i64::from(reader.compressed()?);
    let bits = match reader.offset() - start {
        1 => 6,
        2 => 13,
        _ => 28,
    };
    Ok((rotated >> 1) - ((rotated & 1) << bits))
}

fn write_signed(number: i32, out: &mut Vec<u8>) {
    let rotated = (number as u32).rotate_left(1);
    match number {
        -0x40..0x40 => out.push(rotated as u8 & 0x7F),
        -0x2000..0x2000 => out.extend((rotated as u16 & 0x3FFF | 0x8000).to_be_bytes()),
        _ => out.extend((rotated & 0x1FFF_FFFF | 0xC000_0000).to_be_bytes()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signed_numbers_are_as_in_the_standard() -> Result<()> {
        let examples: [(i32, &[u8]); 8] = [
            (3, &[0x06]),
            (-3, &[0x7B]),
            (64, &[0x80, 0x80]),
            (-64, &[0x01]),
            (8192, &[0xC0, 0x00, 0x40, 0x00]),
            (-8192, &[0x80, 0x01]),
            (268_435_455, &[0xDF, 0xFF, 0xFF, 0xFE]),
            (-268_435_456, &[0xC0, 0x00, 0x00, 0x01]),
        ];
        for (number, bytes) in examples {
            let mut out = Vec::new();
            write_signed(number, &mut out);
            assert_eq!(out, bytes);
            assert_eq!(read_signed(&mut Reader::new(bytes, "a number"))?, number.into());
        }
        Ok(())
    }
}
