//! Metadata that can be added to, and written out again.
//!
//! Rows and the entries of heaps are only appended, so every token keeps its meaning. The widths of the columns
//! are found anew at the end.

use rustc_hash::FxHashMap;
use ungoto_ir::{Error, Result};

use super::heap::{Ending, Heap};
use super::schema::{ASSEMBLY_TABLES, Column, SCHEMA, Sizes, WIDE_BLOBS, WIDE_GUIDS, WIDE_TEXTS, columns};
use super::tables::{PDB_ID_SIZE, PDB_STREAM, Tables, Token, USER_STRING};

/// A token has three bytes for a row, or for the index of a string literal.
const MAX_ROW: usize = 0xFF_FFFF;
/// From the start of the stream of tables to the flags of the heaps, and to the mask of the sorted tables.
const HEAP_FLAGS_OFFSET: usize = 6;
const SORTED_OFFSET: usize = 16;

/// The content of one column of a row.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Cell<'c> {
    /// Also an index of a GUID, and the first row of a run.
    Number(u32),
    Text(&'c str),
    Blob(&'c [u8]),
    Row(Token),
}

pub(crate) struct Writer<'w> {
    old: &'w Tables<'w>,
    /// For each table, as [`Tables::cells`] gives them.
    cells: Vec<Vec<u32>>,
    /// For each table that has been added to, its rows by their cells.
    rows: FxHashMap<u8, FxHashMap<Vec<u32>, Token>>,
    texts: Heap,
    blobs: Heap,
    user_strings: Heap,
    is_changed: bool,
    /// If this is a PDB, how many rows each table of its assembly has.
    assembly_counts: Option<Vec<u32>>,
}

fn all_tables() -> impl Iterator<Item = u8> {
    0..SCHEMA.len() as u8
}

impl<'w> Writer<'w> {
    pub fn new(old: &'w Tables<'w>) -> Self {
        let mut writer = Writer {
            old,
            cells: all_tables().map(|table| old.cells(table).to_vec()).collect(),
            rows: FxHashMap::default(),
            texts: Heap::new(old.texts.rest(), Ending::Zero),
            blobs: Heap::new(old.blobs.rest(), Ending::LengthFirst),
            user_strings: Heap::new(old.user_strings.rest(), Ending::LengthFirst),
            is_changed: false,
            assembly_counts: None,
        };

        writer.user_strings.learn_all();
        for table in all_tables() {
            for (&column, &cell) in columns(table).iter().cycle().zip(old.cells(table)) {
                writer.learn(column, cell);
            }
        }
        writer
    }

    /// A PDB for `assembly` that has the names and GUIDs of `old`, but as yet no rows and no blobs.
    pub(super) fn for_pdb(old: &'w Tables<'w>, assembly: &Writer<'_>) -> Self {
        // The old rows stay valid even if the PDB knows of more than the assembly has.
        let count = |table| assembly.count(table).max(old.count(table));
        Writer {
            old,
            cells: vec![Vec::new(); SCHEMA.len()],
            rows: FxHashMap::default(),
            texts: Heap::new(old.texts.rest(), Ending::Zero),
            blobs: Heap::new(&[0], Ending::LengthFirst),
            user_strings: Heap::new(&[], Ending::LengthFirst),
            is_changed: true,
            assembly_counts: Some(ASSEMBLY_TABLES.map(count).collect()),
        }
    }

    /// Whether anything was added or set.
    pub fn is_changed(&self) -> bool {
        self.is_changed
    }

    /// How many rows `table` has by now.
    pub fn count(&self, table: u8) -> u32 {
        self.cells[usize::from(table)].len().checked_div(columns(table).len()).unwrap_or(0) as u32
    }

    /// The row that has these cells, which is appended if there is none. So `table` must not be a sorted one.
    pub fn add_row(&mut self, table: u8, cells: &[Cell<'_>]) -> Token {
        let row = self.intern_row(table, cells);
        let mut rows = self.rows.remove(&table).unwrap_or_else(|| self.index_rows(table));
        let token = *rows.entry(row).or_insert_with_key(|row| self.append(table, row));
        self.rows.insert(table, rows);
        token
    }

    /// The token by which `ldstr` loads these UTF-16 units.
    pub fn add_user_string(&mut self, units: &[u16]) -> Token {
        // ECMA-335, II.24.2.4: a last byte says whether there is more to the string than plain ASCII.
        let is_special = |&unit: &u16| matches!(unit, 0x01..=0x08 | 0x0E..=0x1F | 0x27 | 0x2D | 0x7F..);
        let mut content: Vec<u8> = units.iter().flat_map(|unit| unit.to_le_bytes()).collect();
        content.push(units.iter().any(is_special).into());

        let index = self.user_strings.add(&content);
        self.is_changed |= index as usize >= self.old.user_strings.rest().len();
        // An index that is too large is refused at the end.
        Token::new(USER_STRING, index.min(MAX_ROW as u32))
    }

    /// Changes one cell of a row that exists.
    pub fn set_cell(&mut self, token: Token, column: usize, cell: Cell<'_>) {
        let columns = columns(token.table());
        let value = self.intern(columns[column], cell);
        let index = (token.row() as usize - 1) * columns.len() + column;
        let place = &mut self.cells[usize::from(token.table())][index];
        if *place != value {
            *place = value;
            self.is_changed = true;
            self.rows.remove(&token.table());
        }
    }

    pub(super) fn add_blob(&mut self, content: &[u8]) -> u32 {
        self.blobs.add(content)
    }

    /// Adds a row whose cells are as [`Tables::row`] gives them.
    pub(super) fn append(&mut self, table: u8, row: &[u32]) -> Token {
        self.cells[usize::from(table)].extend(row);
        self.is_changed = true;
        Token::new(table, self.count(table).min(MAX_ROW as u32))
    }

    /// What [`Writer::intern`] gives for the content of an old `cell`.
    fn learn(&mut self, column: Column, cell: u32) -> u32 {
        match column {
            Column::Text => self.texts.learn(cell),
            Column::Blob => self.blobs.learn(cell),
            _ => cell,
        }
    }

    fn intern(&mut self, column: Column, cell: Cell<'_>) -> u32 {
        match (column, cell) {
            (Column::Number(_) | Column::Guid | Column::Run(_), Cell::Number(number)) => number,
            (Column::Text, Cell::Text(text)) => self.texts.add(text.as_bytes()),
            (Column::Blob, Cell::Blob(blob)) => self.blobs.add(blob),
            (Column::Row(tables), Cell::Row(token)) if tables.contains(&token.table()) => token.0,
            (Column::Row(tables), Cell::Row(Token(0))) => Token::new(tables[0], 0).0,
            _ => panic!("{cell:?} does not fit its column"),
        }
    }

    fn intern_row(&mut self, table: u8, cells: &[Cell<'_>]) -> Vec<u32> {
        assert_eq!(cells.len(), columns(table).len(), "a row of table {table:#x} has a cell for each column");
        columns(table).iter().zip(cells).map(|(&column, &cell)| self.intern(column, cell)).collect()
    }

    fn index_rows(&mut self, table: u8) -> FxHashMap<Vec<u32>, Token> {
        let columns = columns(table);
        let cells = self.cells[usize::from(table)].clone();
        let mut rows = FxHashMap::default();
        for (cells, row) in cells.chunks(columns.len()).zip(1..) {
            let key = columns.iter().zip(cells).map(|(&column, &cell)| self.learn(column, cell)).collect();
            rows.entry(key).or_insert(Token::new(table, row));
        }
        rows
    }

    /// The metadata's root, and its streams.
    pub fn encode(&self) -> Result<Vec<u8>> {
        let user_strings = self.user_strings.bytes();
        let has_far_string = user_strings.len() > self.old.user_strings.rest().len().max(MAX_ROW);
        if has_far_string || all_tables().any(|table| self.count(table) as usize > MAX_ROW) {
            return Err(Error::unsupported(
                "the metadata would have more rows or strings than tokens can name",
            )
            .with_help("`-Os` adds less to it"));
        }

        let tables = self.encode_tables();
        let pdb_stream = self.encode_pdb_stream();
        let heaps: [(&[u8], &[u8]); 3] =
            [(b"#Strings", self.texts.bytes()), (b"#US", user_strings), (b"#Blob", self.blobs.bytes())];
        let mut streams: Vec<(&[u8], &[u8])> = Vec::new();
        for stream in &self.old.streams {
            let bytes = match (stream.name, &pdb_stream) {
                (b"#~" | b"#-", _) => &tables,
                (PDB_STREAM, Some(bytes)) => bytes,
                _ => stream.bytes.rest(),
            };
            streams.push((stream.name, bytes));
        }
        for (name, bytes) in heaps.into_iter().filter(|(_, bytes)| !bytes.is_empty()) {
            match streams.iter_mut().find(|stream| stream.0 == name) {
                Some(stream) => stream.1 = bytes,
                None => streams.push((name, bytes)),
            }
        }
        Ok(encode_root(self.old.head, &streams))
    }

    /// With zeros for the id.
    fn encode_pdb_stream(&self) -> Option<Vec<u8>> {
        let counts = self.assembly_counts.as_ref()?;
        let present = || counts.iter().zip(0..).filter(|&(&count, _)| count > 0);
        let mut out = self.old.stream(PDB_STREAM)?.rest()[..PDB_ID_SIZE + size_of::<Token>()].to_vec();
        out[..PDB_ID_SIZE].fill(0);
        out.extend(present().map(|(_, table)| 1u64 << table).sum::<u64>().to_le_bytes());
        out.extend(present().flat_map(|(count, _)| count.to_le_bytes()));
        Some(out)
    }

    fn sizes(&self) -> Sizes {
        let mut sizes = Sizes { counts: [0; 64], wide_heaps: 0 };
        for table in all_tables() {
            sizes.counts[usize::from(table)] = self.count(table);
        }
        if let Some(counts) = &self.assembly_counts {
            sizes.counts[..counts.len()].copy_from_slice(counts);
        }
        let heaps = [
            (WIDE_TEXTS, self.texts.bytes()),
            (WIDE_GUIDS, self.old.guids.rest()),
            (WIDE_BLOBS, self.blobs.bytes()),
        ];
        for (flag, bytes) in heaps {
            if bytes.len().next_multiple_of(4) > usize::from(u16::MAX) {
                sizes.wide_heaps |= flag;
            }
        }
        sizes
    }

    fn encode_tables(&self) -> Vec<u8> {
        let sizes = self.sizes();
        let present = || all_tables().filter(|&table| self.count(table) > 0);
        let old_head = self.old.head_of_tables;

        let mut out = old_head[..8].to_vec();
        out[HEAP_FLAGS_OFFSET] = sizes.wide_heaps;
        out.extend(present().map(|table| 1u64 << table).sum::<u64>().to_le_bytes());
        out.extend(&old_head[SORTED_OFFSET..]);
        out.extend(present().flat_map(|table| self.count(table).to_le_bytes()));

        for table in present() {
            let layout: Vec<_> = columns(table).iter().map(|&column| (column, sizes.width(column))).collect();
            for (&(column, width), &cell) in layout.iter().cycle().zip(&self.cells[usize::from(table)]) {
                out.extend(&column.encoded(cell).to_le_bytes()[..width]);
            }
        }
        out
    }
}

/// Each of `streams` is a name and its content.
fn encode_root(head: &[u8], streams: &[(&[u8], &[u8])]) -> Vec<u8> {
    let name_size = |name: &[u8]| (name.len() + 1).next_multiple_of(4);
    let mut out = head.to_vec();
    out.extend((streams.len() as u16).to_le_bytes());

    let headers_end = out.len() + streams.iter().map(|&(name, _)| 8 + name_size(name)).sum::<usize>();
    let mut offset = headers_end.next_multiple_of(4);
    for &(name, bytes) in streams {
        let size = bytes.len().next_multiple_of(4);
        out.extend((offset as u32).to_le_bytes());
        out.extend((size as u32).to_le_bytes());
        out.extend(name);
        out.resize(out.len() + name_size(name) - name.len(), 0);
        offset += size;
    }

    for &(_, bytes) in streams {
        out.resize(out.len().next_multiple_of(4), 0);
        out.extend(bytes);
    }
    out.resize(offset, 0);
    out
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::tables::{ASSEMBLY_REF, MEMBER_REF, TYPE_REF};
    use crate::image::{Image, Reader};
    use crate::ir::hex::from_hex;

    fn golden_image() -> Vec<u8> {
        let lines = include_str!("../../../../tests/golden/cil-version1.uir").lines();
        let digits: String = lines.filter_map(|line| line.trim().strip_prefix("image ")).collect();
        from_hex(digits.as_bytes()).expect("they are hexadecimal")
    }

    #[test]
    fn what_is_there_is_found() -> Result<()> {
        let file = golden_image();
        let tables = Image::read(&file)?.tables;
        let mut writer = Writer::new(&tables);
        for token in tables.tokens(MEMBER_REF) {
            let row = tables.row(token);
            let name = tables.text(row[1]);
            let cells =
                [Cell::Row(Token(row[0])), Cell::Text(&name), Cell::Blob(tables.blob(row[2])?.rest())];
            assert_eq!(writer.add_row(MEMBER_REF, &cells), token);
        }
        let literal = writer.add_user_string(&Vec::from_iter("zero".encode_utf16()));
        assert!(tables.user_string(literal).eq("zero".encode_utf16()));
        assert!(!writer.is_changed());
        Ok(())
    }

    #[test]
    fn old_rows_outlive_wider_columns() -> Result<()> {
        let file = golden_image();
        let old = Image::read(&file)?.tables;
        let mut writer = Writer::new(&old);
        let scope = Cell::Row(Token::new(ASSEMBLY_REF, 1));
        let mut last = Token(0);
        for index in 0..20_000u32 {
            let owner = writer.add_row(TYPE_REF, &[scope, Cell::Text(&format!("T{index}")), Cell::Text("")]);
            last = writer
                .add_row(MEMBER_REF, &[Cell::Row(owner), Cell::Text("M"), Cell::Blob(&index.to_le_bytes())]);
        }
        writer.set_cell(last, 1, Cell::Text("Last"));
        let literal = writer.add_user_string(&[0xE9]);

        let bytes = writer.encode()?;
        let new = Tables::read(Reader::new(&bytes, "the metadata"))?;
        assert_eq!(new.sizes.wide_heaps, WIDE_TEXTS | WIDE_BLOBS);
        assert!(all_tables().all(|table| new.cells(table).starts_with(old.cells(table))));
        let row = new.row(last);
        assert_eq!([new.text(new.row(Token(row[0]))[1]), new.text(row[1])], ["T19999", "Last"]);
        assert_eq!(new.blob(row[2])?.rest(), 19_999u32.to_le_bytes());
        assert!(new.user_string(literal).eq("é".encode_utf16()));
        Ok(())
    }
}
