//! Portable PDBs: metadata of their own, whose rows give the lines and the locals of an assembly's methods.
//!
//! The format is that of "Portable PDB v1.0: Format Specification", in the repository of .NET's runtime.

mod blobs;
mod entries;
mod points;
mod rewrite;

pub(crate) use entries::{Link, embedded, is_about_pdb, relink};
pub(crate) use points::{Point, Span};
pub(crate) use rewrite::{NewBody, Rewritten};
use ungoto_ir::Result;

use super::Reader;
use super::tables::{METHOD, METHOD_LINES, PDB_ID_SIZE, PDB_STREAM, Tables, Token};

pub(crate) struct Pdb<'a> {
    tables: Tables<'a>,
    /// Where its id is in the file.
    id_offset: usize,
    file: &'a [u8],
}

impl<'a> Pdb<'a> {
    pub fn read(file: &'a [u8]) -> Result<Self> {
        let tables = Tables::read_pdb(Reader::new(file, "the PDB"))?;
        let stream = tables.stream(PDB_STREAM).expect("the tables of a PDB were read by its own stream");
        Ok(Pdb { id_offset: stream.offset(), tables, file })
    }

    /// What its assembly knows it by.
    pub fn id(&self) -> &'a [u8] {
        &self.file[self.id_offset..][..PDB_ID_SIZE]
    }

    /// The sequence points of `method` that are within its code, in the order of their offsets.
    pub fn points(&self, method: Token, code_size: usize) -> Result<Vec<Point>> {
        debug_assert_eq!(method.table(), METHOD);
        let row = Token::new(METHOD_LINES, method.row());
        match self.tables.has(row).then(|| self.tables.row(row)) {
            Some(&[document, blob]) if blob != 0 => {
                points::decode(&self.tables, self.tables.blob(blob)?, Token(document).row(), code_size)
            }
            _ => Ok(Vec::new()),
        }
    }
}
