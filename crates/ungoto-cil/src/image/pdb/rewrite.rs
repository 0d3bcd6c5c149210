//! The PDB of an assembly in which some methods have new bodies.
//!
//! Those get new sequence points. What else goes by their offsets or the slots of their locals is left out: inner
//! scopes, variables, and custom records. Everything else is copied, with its rows numbered anew.

use std::ops::Range;

use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};
use ungoto_ir::{Result, SharedSort};

use super::blobs::{Blobs, Content};
use super::{Pdb, Point, points};
use crate::image::identity::ContentId;
use crate::image::schema::{Column, columns};
use crate::image::tables::{
    CUSTOM_RECORD, DOCUMENT, IMPORT_SCOPE, LOCAL_CONSTANT, LOCAL_SCOPE, LOCAL_VARIABLE, METHOD, METHOD_LINES,
    PDB_ID_SIZE, STATE_MACHINE, Tables, Token,
};
use crate::image::{Writer, damaged};

/// The columns of a scope.
mod scope {
    pub const METHOD: usize = 0;
    pub const VARIABLES: usize = 2;
    pub const CONSTANTS: usize = 3;
    pub const START: usize = 4;
    pub const LENGTH: usize = 5;
}

pub(crate) struct NewBody<'n> {
    pub points: &'n [Point],
    /// The signature of its locals, or 0.
    pub locals: Token,
    pub code_size: usize,
}

pub(crate) struct Rewritten {
    pub bytes: Vec<u8>,
    pub(super) id: ContentId,
    pub(super) checksum: [u8; 32],
}

impl Pdb<'_> {
    /// `assembly` has the metadata that the `bodies` go with.
    pub fn rewrite(
        &self,
        bodies: &FxHashMap<Token, NewBody<'_>>,
        assembly: &Writer<'_>,
    ) -> Result<Rewritten> {
        let old = &self.tables;
        let mut copier = Copier {
            old,
            bodies,
            writer: Writer::for_pdb(old, assembly),
            blobs: Blobs::new(old),
            moved: FxHashMap::default(),
        };
        for row in [DOCUMENT, IMPORT_SCOPE, STATE_MACHINE].into_iter().flat_map(|table| old.tokens(table)) {
            copier.copy(row)?;
        }
        copier.lines()?;
        copier.scopes()?;
        copier.custom_records()?;

        // The id comes from the hash of all else.
        let mut bytes = copier.writer.encode()?;
        let checksum = Sha256::digest(&bytes).into();
        let id = ContentId::new(&checksum);
        let id_offset = Pdb::read(&bytes)?.id_offset;
        bytes[id_offset..][..PDB_ID_SIZE].copy_from_slice(&[&id.guid[..], &id.stamp.to_le_bytes()].concat());
        Ok(Rewritten { bytes, id, checksum })
    }
}

struct Copier<'c> {
    old: &'c Tables<'c>,
    bodies: &'c FxHashMap<Token, NewBody<'c>>,
    writer: Writer<'c>,
    blobs: Blobs<'c>,
    /// The new place of each row that has been copied.
    moved: FxHashMap<Token, Token>,
}

impl Copier<'_> {
    /// The cells of an old row, for the new heap of blobs.
    fn cells(&mut self, row: Token) -> Result<Vec<u32>> {
        let mut cells = self.old.row(row).to_vec();
        for (index, (column, cell)) in columns(row.table()).iter().zip(&mut cells).enumerate() {
            let content = match (column, row.table(), index) {
                (Column::Blob, DOCUMENT, 0) => Content::DocumentName,
                (Column::Blob, IMPORT_SCOPE, _) => Content::Imports,
                (Column::Blob, ..) => Content::Plain,
                _ => continue,
            };
            *cell = self.blobs.copy(&mut self.writer, *cell, content)?;
        }
        Ok(cells)
    }

    fn copy(&mut self, row: Token) -> Result<()> {
        let cells = self.cells(row)?;
        self.moved.insert(row, self.writer.append(row.table(), &cells));
        Ok(())
    }

    fn lines(&mut self) -> Result<()> {
        for row in self.old.tokens(METHOD_LINES) {
            let Some(body) = self.bodies.get(&Token::new(METHOD, row.row())) else {
                self.copy(row)?;
                continue;
            };
            let (document, blob) = points::encode(body.points, body.locals);
            let cells = [Token::new(DOCUMENT, document.row()).0, self.writer.add_blob(&blob)];
            self.writer.append(METHOD_LINES, &cells);
        }
        Ok(())
    }

    /// A new body keeps its first scope, which spans the method, with its imports and constants.
    fn scopes(&mut self) -> Result<()> {
        let mut previous_method = None;
        for row in self.old.tokens(LOCAL_SCOPE) {
            let mut cells = self.cells(row)?;
            let method = Token(cells[scope::METHOD]);
            let is_first = previous_method.replace(method) != Some(method);
            let mut variables = self.run(row, scope::VARIABLES, LOCAL_VARIABLE)?;
            let constants = self.run(row, scope::CONSTANTS, LOCAL_CONSTANT)?;
            match self.bodies.get(&method) {
                Some(_) if !is_first => continue,
                Some(body) => {
                    cells[scope::START] = 0;
                    cells[scope::LENGTH] = body.code_size as u32;
                    variables = 0..0;
                }
                None => {}
            }

            cells[scope::VARIABLES] = self.copy_run(LOCAL_VARIABLE, variables)?;
            cells[scope::CONSTANTS] = self.copy_run(LOCAL_CONSTANT, constants)?;
            self.moved.insert(row, self.writer.append(LOCAL_SCOPE, &cells));
        }
        Ok(())
    }

    /// The rows of `table` that belong to `scope`: from the one in its `column` up to the next scope's.
    fn run(&self, scope: Token, column: usize, table: u8) -> Result<Range<u32>> {
        let next = Token(scope.0 + 1);
        // F# has 0 for a table without rows.
        let start_of = |scope| self.old.row(scope)[column].max(1);
        let start = start_of(scope);
        let end = if self.old.has(next) { start_of(next) } else { self.old.count(table) + 1 };
        if end < start {
            return Err(damaged(self.old.offset(scope), "the locals of two scopes are out of order"));
        }
        Ok(start..end)
    }

    /// Gives the first new row.
    fn copy_run(&mut self, table: u8, rows: Range<u32>) -> Result<u32> {
        let first = self.writer.count(table) + 1;
        for row in rows {
            self.copy(Token::new(table, row))?;
        }
        Ok(first)
    }

    fn custom_records(&mut self) -> Result<()> {
        let mut records = Vec::new();
        for row in self.old.tokens(CUSTOM_RECORD) {
            let parent = Token(self.old.row(row)[0]);
            let new_parent = match parent.table() {
                DOCUMENT.. => self.moved.get(&parent).copied(),
                _ if self.bodies.contains_key(&parent) => None,
                _ => Some(parent),
            };
            if let Some(parent) = new_parent {
                let mut cells = self.cells(row)?;
                cells[0] = parent.0;
                records.push(cells);
            }
        }

        // Readers search this table by halves.
        records.shared_sort_by_key(|cells| columns(CUSTOM_RECORD)[0].encoded(cells[0]));
        for cells in records {
            self.writer.append(CUSTOM_RECORD, &cells);
        }
        Ok(())
    }
}
