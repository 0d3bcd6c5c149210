//! A method body's header and exception clauses (ECMA-335, II.25.4).

use std::ops::Range;

use ungoto_ir::Result;

use super::tables::Token;
use super::{Reader, damaged};

const TINY: u8 = 2;
const FAT: u8 = 3;
const FAT_SIZE: usize = 12;
const SECTION_HEAD_SIZE: usize = 4;
const MORE_SECTIONS: u16 = 0x08;
const INIT_LOCALS: u16 = 0x10;
const CLAUSES: u8 = 0x01;
const FAT_SECTION: u8 = 0x40;
const NEXT_SECTION: u8 = 0x80;
/// The widths of a clause's fields: its kind, two ranges, and a token or an offset.
const SMALL_CLAUSE: [usize; 6] = [2, 2, 1, 2, 1, 4];
const FAT_CLAUSE: [usize; 6] = [4; 6];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Handles {
    Catch(Token),
    /// With the offset of the filter's code, which ends where the handler starts.
    Filter(u32),
    Finally,
    Fault,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Clause {
    pub kind: Handles,
    pub protected: Range<u32>,
    pub handler: Range<u32>,
}

/// All of a body but its code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Frame {
    pub max_stack: u32,
    /// The signature of the local variables, or 0.
    pub locals: Token,
    pub zeroes_locals: bool,
    /// The innermost first.
    pub clauses: Vec<Clause>,
}

#[derive(Clone)]
pub(crate) struct Body<'a> {
    pub frame: Frame,
    pub code: Reader<'a>,
    /// Where all of it is in the file.
    pub span: Range<usize>,
}

impl<'a> Body<'a> {
    pub fn read(mut reader: Reader<'a>) -> Result<Self> {
        let start = reader.offset();
        let first = reader.u8()?;
        let mut frame = Frame::default();
        let mut size = usize::from(first >> 2);
        let mut has_more = false;
        if first & 3 != TINY {
            let flags = u16::from_le_bytes([first, reader.u8()?]);
            if first & 3 != FAT || flags >> 12 != 3 {
                return Err(damaged(start, "a method body's header is neither tiny nor fat"));
            }
            frame.max_stack = reader.u16()?.into();
            size = reader.u32()? as usize;
            frame.locals = Token(reader.u32()?);
            frame.zeroes_locals = flags & INIT_LOCALS != 0;
            has_more = flags & MORE_SECTIONS != 0;
        }

        let code = reader.part(size, "a method's code")?;
        while has_more {
            reader.take(reader.offset().wrapping_neg() % 4)?;
            let offset = reader.offset();
            let kind = reader.u8()?;
            let length = reader.number(3)? as usize;
            if kind & !(FAT_SECTION | NEXT_SECTION) != CLAUSES {
                return Err(damaged(
                    offset,
                    "what follows a method's code is not a table of exception clauses",
                ));
            }

            let (widths, length) =
                if kind & FAT_SECTION != 0 { (FAT_CLAUSE, length) } else { (SMALL_CLAUSE, length & 0xFF) };
            // Some compilers leave the section's header out of its length.
            for _ in 0..length / widths.iter().sum::<usize>() {
                frame.clauses.push(read_clause(&mut reader, widths, size as u32)?);
            }
            has_more = kind & NEXT_SECTION != 0;
        }
        Ok(Body { frame, code, span: start..reader.offset() })
    }
}

fn read_clause(reader: &mut Reader<'_>, widths: [usize; 6], code_size: u32) -> Result<Clause> {
    let offset = reader.offset();
    let mut fields = [0; 6];
    for (field, width) in fields.iter_mut().zip(widths) {
        *field = reader.number(width)? as u32;
    }
    let range = |start: u32, length: u32| match start.checked_add(length) {
        Some(end) if length > 0 && end <= code_size => Ok(start..end),
        _ => Err(damaged(offset, "an exception clause covers nothing, or more than its method")),
    };
    let kind = match fields[0] {
        0 => Handles::Catch(Token(fields[5])),
        1 if fields[5] < fields[3] => Handles::Filter(fields[5]),
        2 => Handles::Finally,
        4 => Handles::Fault,
        _ => return Err(damaged(offset, "an exception clause is of no known kind")),
    };
    Ok(Clause { kind, protected: range(fields[1], fields[2])?, handler: range(fields[3], fields[4])? })
}

impl Clause {
    fn fields(&self) -> [u32; 6] {
        let (kind, last) = match self.kind {
            Handles::Catch(token) => (0, token.0),
            Handles::Filter(offset) => (1, offset),
            Handles::Finally => (2, 0),
            Handles::Fault => (4, 0),
        };
        let Clause { protected, handler, .. } = self;
        [
            kind,
            protected.start,
            protected.end - protected.start,
            handler.start,
            handler.end - handler.start,
            last,
        ]
    }
}

impl Frame {
    fn can_be_tiny(&self, code_size: usize) -> bool {
        let is_plain = self.locals.0 == 0 && !self.zeroes_locals && self.clauses.is_empty();
        is_plain && code_size < 64 && self.max_stack <= 8
    }

    fn clause_widths(&self) -> [usize; 6] {
        let fields = self.clauses.iter().flat_map(Clause::fields);
        let fits = |(field, width): (u32, &usize)| u64::from(field) >> (8 * width) == 0;
        let is_small = self.clauses.len() <= 20 && fields.zip(SMALL_CLAUSE.iter().cycle()).all(fits);
        if is_small { SMALL_CLAUSE } else { FAT_CLAUSE }
    }

    fn section_size(&self) -> usize {
        SECTION_HEAD_SIZE + self.clauses.len() * self.clause_widths().iter().sum::<usize>()
    }

    /// The length of what [`Frame::encode`] gives.
    pub fn body_size(&self, code_size: usize) -> usize {
        if self.can_be_tiny(code_size) {
            1 + code_size
        } else if self.clauses.is_empty() {
            FAT_SIZE + code_size
        } else {
            FAT_SIZE + code_size.next_multiple_of(4) + self.section_size()
        }
    }

    /// The shortest body with this frame around `code`. A fat one must start on a multiple of four.
    pub fn encode(&self, code: &[u8]) -> Vec<u8> {
        if self.can_be_tiny(code.len()) {
            return [&[(code.len() as u8) << 2 | TINY], code].concat();
        }

        let mut out = Vec::with_capacity(self.body_size(code.len()));
        let put = |out: &mut Vec<u8>, value: u32, width: usize| out.extend(&value.to_le_bytes()[..width]);
        let flags = 0x3000
            | u16::from(FAT)
            | if self.zeroes_locals { INIT_LOCALS } else { 0 }
            | if self.clauses.is_empty() { 0 } else { MORE_SECTIONS };
        for (value, width) in
            [(flags.into(), 2), (self.max_stack, 2), (code.len() as u32, 4), (self.locals.0, 4)]
        {
            put(&mut out, value, width);
        }
        out.extend(code);

        if !self.clauses.is_empty() {
            out.resize(out.len().next_multiple_of(4), 0);
            let widths = self.clause_widths();
            out.push(if widths == SMALL_CLAUSE { CLAUSES } else { CLAUSES | FAT_SECTION });
            put(&mut out, self.section_size() as u32, 3);
            for (field, &width) in self.clauses.iter().flat_map(Clause::fields).zip(widths.iter().cycle()) {
                put(&mut out, field, width);
            }
        }
        out
    }
}

/// Whether an encoded body may start at any offset.
pub(crate) fn is_tiny(body: &[u8]) -> bool {
    body[0] & 3 == TINY
}

/// The signature of the locals of an encoded body, or 0.
pub(crate) fn locals_of(body: &[u8]) -> Token {
    Body::read(Reader::new(body, "a new body")).expect("what is written can be read").frame.locals
}
