//! The metadata's tables and heaps (ECMA-335, II.22 and II.24). Every index is checked as it is read.

use std::borrow::Cow;
use std::ops::Range;

use ungoto_ir::{Error, Location, Result};

use super::schema::Column::{self, *};
use super::schema::{ASSEMBLY_TABLES, PDB_TABLES, SCHEMA, Sizes, tag_bits};
use super::{Reader, damaged};

const MODULE: u8 = 0x00;
pub(crate) const TYPE_REF: u8 = 0x01;
pub(crate) const TYPE_DEF: u8 = 0x02;
pub(crate) const FIELD: u8 = 0x04;
pub(crate) const METHOD: u8 = 0x06;
pub(crate) const INTERFACE_IMPL: u8 = 0x09;
pub(crate) const MEMBER_REF: u8 = 0x0A;
pub(crate) const CUSTOM_ATTRIBUTE: u8 = 0x0C;
pub(crate) const CLASS_LAYOUT: u8 = 0x0F;
pub(crate) const SIGNATURE: u8 = 0x11;
pub(crate) const METHOD_IMPL: u8 = 0x19;
pub(crate) const TYPE_SPEC: u8 = 0x1B;
pub(super) const FIELD_DATA: u8 = 0x1D;
pub(crate) const ASSEMBLY: u8 = 0x20;
pub(crate) const ASSEMBLY_REF: u8 = 0x23;
pub(crate) const EXPORTED_TYPE: u8 = 0x27;
pub(crate) const NESTED_CLASS: u8 = 0x29;
pub(crate) const GENERIC_PARAM: u8 = 0x2A;
pub(crate) const METHOD_SPEC: u8 = 0x2B;
pub(crate) const USER_STRING: u8 = 0x70;

// The tables of a PDB.
pub(super) const DOCUMENT: u8 = 0x30;
pub(super) const METHOD_LINES: u8 = 0x31;
pub(super) const LOCAL_SCOPE: u8 = 0x32;
pub(super) const LOCAL_VARIABLE: u8 = 0x33;
pub(super) const LOCAL_CONSTANT: u8 = 0x34;
pub(super) const IMPORT_SCOPE: u8 = 0x35;
pub(super) const STATE_MACHINE: u8 = 0x36;
pub(super) const CUSTOM_RECORD: u8 = 0x37;

/// It has the PDB's id, the token of the entry point, and the counts of the assembly's rows.
pub(super) const PDB_STREAM: &[u8] = b"#Pdb";
pub(super) const PDB_ID_SIZE: usize = 20;

/// A table and a row, counted from 1. Row 0 is no row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Token(pub u32);

impl Token {
    pub fn new(table: u8, row: u32) -> Self {
        Token(u32::from(table) << 24 | row)
    }

    pub fn table(self) -> u8 {
        (self.0 >> 24) as u8
    }

    pub fn row(self) -> u32 {
        self.0 & 0xFF_FFFF
    }
}

/// Longer names are cut off.
pub(crate) const MAX_NAME: usize = 1024;
pub(super) const GUID_SIZE: usize = 16;
const MAX_STREAMS: u16 = 32;
const HAS_EXTRA_DATA: u8 = 0x40;

#[derive(Clone, Copy)]
pub(super) struct Stream<'a> {
    pub name: &'a [u8],
    pub bytes: Reader<'a>,
}

pub(crate) struct Tables<'a> {
    /// The metadata's first bytes, up to the count of its streams.
    pub(super) head: &'a [u8],
    /// In their order, and each name once.
    pub(super) streams: Vec<Stream<'a>>,
    /// The first bytes of the stream of tables, up to the counts of rows.
    pub(super) head_of_tables: &'a [u8],
    /// The tables whose rows may be here.
    own: Range<u8>,
    pub(super) sizes: Sizes,
    /// For each table: its offset in the file, the size of a row, and its cells. A row's number is a [`Token`].
    cells: Vec<(usize, usize, Vec<u32>)>,
    pub(super) texts: Reader<'a>,
    pub(super) blobs: Reader<'a>,
    pub(super) guids: Reader<'a>,
    pub(super) user_strings: Reader<'a>,
}

impl<'a> Tables<'a> {
    pub(super) fn read(root: Reader<'a>) -> Result<Self> {
        let (mut tables, rows) = Self::read_streams(root, ASSEMBLY_TABLES)?;
        tables.read_rows(rows)?;
        Ok(tables)
    }

    pub(super) fn read_pdb(root: Reader<'a>) -> Result<Self> {
        let (mut tables, rows) = Self::read_streams(root, PDB_TABLES)?;
        let stream = tables.stream(PDB_STREAM).ok_or_else(|| root.error("it has no stream `#Pdb`"))?;
        let mut counts = stream.skipped(PDB_ID_SIZE + size_of::<Token>())?;
        let present = counts.number(8)?;
        tables.read_counts(&mut counts, present, ASSEMBLY_TABLES)?;
        tables.read_rows(rows)?;
        Ok(tables)
    }

    /// Also gives the stream of tables.
    fn read_streams(root: Reader<'a>, own: Range<u8>) -> Result<(Self, Reader<'a>)> {
        let mut header = root;
        if header.take(4)? != b"BSJB" {
            return Err(root.error("the metadata does not start with `BSJB`"));
        }
        header.take(8)?;
        let version_length = header.u32()? as usize;
        header.take(version_length + 2)?;

        let none = { root }.part(0, "a missing heap")?;
        let mut tables = Tables {
            head: &root.rest()[..header.offset() - root.offset()],
            streams: Vec::new(),
            head_of_tables: &[],
            own,
            sizes: Sizes { counts: [0; 64], wide_heaps: 0 },
            cells: Vec::new(),
            texts: none,
            blobs: none,
            guids: none,
            user_strings: none,
        };

        let mut rows = None;
        let count = header.u16()?;
        if count > MAX_STREAMS {
            return Err(root.error(format!("the metadata claims to have {count} streams")));
        }
        for _ in 0..count {
            let offset = header.u32()? as usize;
            let size = header.u32()? as usize;
            let name = header.rest().split(|&byte| byte == 0).next().unwrap_or_default();
            header.take((name.len() + 1).next_multiple_of(4))?;
            let stream = root.skipped(offset)?.part(size, "a metadata stream")?;
            // As in the runtimes, the last of a name counts.
            tables.streams.retain(|other| other.name != name);
            tables.streams.push(Stream { name, bytes: stream });
            match name {
                b"#~" | b"#-" => rows = Some(stream.named("the stream of tables")),
                b"#Strings" => tables.texts = stream,
                b"#Blob" => tables.blobs = stream.named("the blob heap"),
                b"#GUID" => tables.guids = stream,
                b"#US" => tables.user_strings = stream,
                _ => {}
            }
        }

        Ok((tables, rows.ok_or_else(|| root.error("the metadata has no stream of tables"))?))
    }

    pub(super) fn stream(&self, name: &[u8]) -> Option<Reader<'a>> {
        self.streams.iter().find(|stream| stream.name == name).map(|stream| stream.bytes)
    }

    fn read_rows(&mut self, mut stream: Reader<'a>) -> Result<()> {
        self.read_head(&mut stream)?;
        for (&(name, columns), table) in SCHEMA.iter().zip(0..) {
            let count = if self.own.contains(&table) { self.count(table) } else { 0 };
            let widths: Vec<usize> = columns.iter().map(|&column| self.sizes.width(column)).collect();
            let start = stream.offset();
            let row_size = widths.iter().sum::<usize>();
            let mut rows = stream.part(row_size * count as usize, "a metadata table")?;
            let mut cells = Vec::with_capacity(columns.len() * count as usize);
            for row in 1..=count {
                for (&column, &width) in columns.iter().zip(&widths) {
                    let offset = rows.offset();
                    let raw = rows.number(width)? as u32;
                    let dangling =
                        || damaged(offset, format!("row {row} of the table {name} points at nothing"));
                    cells.push(self.checked(column, raw).ok_or_else(dangling)?);
                }
            }
            self.cells.push((start, row_size, cells));
        }
        Ok(())
    }

    /// The head of the stream of tables.
    fn read_head(&mut self, stream: &mut Reader<'a>) -> Result<()> {
        self.head_of_tables = { *stream }.take(24)?;
        stream.take(6)?;
        self.sizes.wide_heaps = stream.number(2)? as u8;
        let present = stream.number(8)?;
        stream.take(8)?;
        self.read_counts(stream, present, self.own.clone())?;
        stream.take(if self.sizes.wide_heaps & HAS_EXTRA_DATA != 0 { 4 } else { 0 })?;
        Ok(())
    }

    /// A count for each table whose bit is set in `present`.
    fn read_counts(&mut self, stream: &mut Reader<'a>, present: u64, allowed: Range<u8>) -> Result<()> {
        for table in (0..64).filter(|table| present >> table & 1 == 1) {
            let offset = stream.offset();
            let count = stream.u32()?;
            match SCHEMA.get(table).filter(|_| allowed.contains(&(table as u8))) {
                None => return Err(damaged(offset, format!("there is no metadata table {table:#x}"))),
                Some((name, _)) if count >> 24 != 0 => {
                    return Err(damaged(
                        offset,
                        format!("the table {name} has more rows than tokens can name"),
                    ));
                }
                Some((name, [])) if count > 0 => {
                    return Err(Error::unsupported(format!("the table {name} is for edit-and-continue"))
                        .at(Location::Offset(offset as u64))
                        .with_help("optimize an assembly from a full build"));
                }
                Some(_) => self.sizes.counts[table] = count,
            }
        }
        Ok(())
    }

    fn checked(&self, column: Column, raw: u32) -> Option<u32> {
        let is_valid = match column {
            Number(_) => true,
            Text => raw == 0 || (raw as usize) < self.texts.rest().len(),
            Guid => raw as usize <= self.guids.rest().len() / GUID_SIZE,
            Blob => raw == 0 || self.blob(raw).is_ok(),
            Run(table) => raw <= self.count(table) + 1,
            Row(tables) => {
                let bits = tag_bits(tables);
                let table = *tables.get(raw as usize & ((1 << bits) - 1))?;
                return (raw >> bits <= self.count(table)).then(|| Token::new(table, raw >> bits).0);
            }
        };
        is_valid.then_some(raw)
    }

    pub fn count(&self, table: u8) -> u32 {
        self.sizes.counts.get(usize::from(table)).copied().unwrap_or(0)
    }

    pub fn tokens(&self, table: u8) -> impl Iterator<Item = Token> + use<> {
        (1..=self.count(table)).map(move |row| Token::new(table, row))
    }

    pub fn has(&self, token: Token) -> bool {
        match token.table() {
            USER_STRING => (token.row() as usize) < self.user_strings.rest().len(),
            table => (1..=self.count(table)).contains(&token.row()),
        }
    }

    /// The cells of a row that exists.
    pub fn row(&self, token: Token) -> &[u32] {
        let table = usize::from(token.table());
        let index = token.row() as usize - 1;
        let width = SCHEMA[table].1.len();
        &self.cells[table].2[index * width..][..width]
    }

    /// The cells of all rows of a table, one row after another.
    pub(super) fn cells(&self, table: u8) -> &[u32] {
        &self.cells[usize::from(table)].2
    }

    /// Where a row that exists is in the file.
    pub fn offset(&self, token: Token) -> usize {
        let (start, row_size, _) = self.cells[usize::from(token.table())];
        start + row_size * (token.row() as usize - 1)
    }

    /// Where the module's version id (MVID) is in the file.
    pub fn version_id_offset(&self) -> Option<usize> {
        let module = self.tokens(MODULE).next()?;
        let index = (self.row(module)[2] as usize).checked_sub(1)?;
        Some(self.guids.offset() + index * GUID_SIZE)
    }

    pub fn text(&self, index: u32) -> Cow<'a, str> {
        let rest = self.texts.rest().get(index as usize..).unwrap_or_default();
        String::from_utf8_lossy(
            rest[..rest.len().min(MAX_NAME)].split(|&byte| byte == 0).next().unwrap_or_default(),
        )
    }

    pub fn blob(&self, index: u32) -> Result<Reader<'a>> {
        sized(self.blobs, index, "a signature")
    }

    /// The UTF-16 units that `ldstr` loads.
    pub fn user_string(&self, token: Token) -> impl Iterator<Item = u16> + use<'a> {
        let bytes = sized(self.user_strings, token.row(), "a string").map_or(&[][..], |string| string.rest());
        bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair))
    }

    /// The least row that no table and no string has.
    pub fn first_free_row(&self) -> u32 {
        self.sizes.counts.into_iter().fold(self.user_strings.rest().len() as u32, u32::max) + 1
    }
}

fn sized<'a>(heap: Reader<'a>, index: u32, what: &'static str) -> Result<Reader<'a>> {
    let mut reader = heap.skipped(index as usize)?;
    let length = reader.compressed()?;
    reader.part(length as usize, what)
}
