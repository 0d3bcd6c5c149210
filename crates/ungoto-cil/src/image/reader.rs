//! Reads numbers from one part of the file, and says where that part is cut short.

use std::ops::Range;

use ungoto_ir::{Error, Location, Result};

/// The error for a file that breaks the format at `offset`.
pub(crate) fn damaged(offset: usize, cause: impl Into<String>) -> Error {
    Error::invalid(cause)
        .at(Location::Offset(offset as u64))
        .with_help("the assembly is truncated or damaged; build or download it again")
}

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    /// The file up to the part's end.
    bytes: &'a [u8],
    offset: usize,
    /// The part's name in errors.
    what: &'static str,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], what: &'static str) -> Self {
        Reader { bytes, offset: 0, what }
    }

    pub fn offset(&self) -> usize {
        self.offset
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.offset..]
    }

    /// Where the rest is in the file.
    pub fn span(&self) -> Range<usize> {
        self.offset..self.bytes.len()
    }

    pub fn named(self, what: &'static str) -> Self {
        Reader { what, ..self }
    }

    pub fn error(&self, cause: impl Into<String>) -> Error {
        damaged(self.offset, cause)
    }

    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        let rest = self.rest();
        let taken = rest.get(..length).ok_or_else(|| {
            self.error(format!(
                "{} is cut short: it needs {length} more bytes, and {} remain",
                self.what,
                rest.len()
            ))
        })?;
        self.offset += length;
        Ok(taken)
    }

    /// The same part, `distance` bytes further on.
    pub fn skipped(mut self, distance: usize) -> Result<Self> {
        self.take(distance).map(|_| self)
    }

    /// Takes the next `length` bytes as a part of their own.
    pub fn part(&mut self, length: usize, what: &'static str) -> Result<Self> {
        let start = self.offset;
        self.offset = self.named(what).skipped(length)?.offset;
        Ok(Reader { bytes: &self.bytes[..self.offset], offset: start, what })
    }

    /// A little-endian number of `width` bytes.
    pub fn number(&mut self, width: usize) -> Result<u64> {
        Ok(self.take(width)?.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
    }

    pub fn u8(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    pub fn u16(&mut self) -> Result<u16> {
        Ok(self.number(2)? as u16)
    }

    pub fn u32(&mut self) -> Result<u32> {
        Ok(self.number(4)? as u32)
    }

    /// An unsigned number in the one, two or four bytes of ECMA-335, II.23.2.
    pub fn compressed(&mut self) -> Result<u32> {
        let (high, more) = match self.u8()? {
            first @ 0..0x80 => (first, 0),
            first @ 0x80..0xC0 => (first & 0x3F, 1),
            first @ 0xC0..0xE0 => (first & 0x1F, 3),
            _ => return Err(damaged(self.offset - 1, format!("{} has an ill-formed number", self.what))),
        };
        Ok(self.take(more)?.iter().fold(high.into(), |sum, &byte| sum << 8 | u32::from(byte)))
    }
}

/// The inverse of [`Reader::compressed`].
pub(crate) fn write_compressed(number: u32, out: &mut Vec<u8>) {
    match number {
        0..0x80 => out.push(number as u8),
        0x80..0x4000 => out.extend((number as u16 | 0x8000).to_be_bytes()),
        _ => out.extend((number | 0xC000_0000).to_be_bytes()),
    }
}
