//! Copies a PDB's blobs to a new heap, so that those of the old code are left behind.
//!
//! The names of documents and the lists of imports hold indices of other blobs, which change.

use rustc_hash::FxHashMap;
use ungoto_ir::Result;

use crate::image::tables::Tables;
use crate::image::{Reader, Writer, write_compressed};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Content {
    Plain,
    DocumentName,
    Imports,
}

/// One number of an import.
enum Field {
    Blob,
    Row,
}

pub(super) struct Blobs<'b> {
    old: &'b Tables<'b>,
    copied: FxHashMap<(u32, Content), u32>,
    /// How many more bytes may be read. Blobs that overlap could make a heap far larger than the old one.
    budget: usize,
}

impl<'b> Blobs<'b> {
    pub fn new(old: &'b Tables<'b>) -> Self {
        Blobs { old, copied: FxHashMap::default(), budget: 3 * old.blobs.rest().len() }
    }

    /// The new index of the blob at `index`.
    pub fn copy(&mut self, writer: &mut Writer<'_>, index: u32, content: Content) -> Result<u32> {
        if index == 0 {
            return Ok(0);
        } else if let Some(&new) = self.copied.get(&(index, content)) {
            return Ok(new);
        }

        let blob = self.old.blob(index)?.named("a blob");
        self.budget =
            self.budget.checked_sub(blob.rest().len()).ok_or_else(|| blob.error("blobs overlap"))?;
        let bytes = match content {
            Content::Plain => blob.rest().to_vec(),
            Content::DocumentName => self.document_name(writer, blob)?,
            Content::Imports => self.imports(writer, blob)?,
        };
        let new = writer.add_blob(&bytes);
        self.copied.insert((index, content), new);
        Ok(new)
    }

    fn document_name(&mut self, writer: &mut Writer<'_>, mut blob: Reader<'_>) -> Result<Vec<u8>> {
        // The separator is one character of UTF-8.
        let first = { blob }.u8()?;
        let mut out = blob.take(first.leading_ones().max(1) as usize)?.to_vec();
        while !blob.rest().is_empty() {
            write_compressed(self.copy(writer, blob.compressed()?, Content::Plain)?, &mut out);
        }
        Ok(out)
    }

    fn imports(&mut self, writer: &mut Writer<'_>, mut blob: Reader<'_>) -> Result<Vec<u8>> {
        use Field::*;
        let mut out = Vec::new();
        while !blob.rest().is_empty() {
            let kind = blob.compressed()?;
            // An alias and a namespace are blobs. An assembly and a type are rows.
            let fields: &[Field] = match kind {
                1 | 5 => &[Blob],
                2 => &[Row, Blob],
                3 => &[Row],
                4 | 7 => &[Blob, Blob],
                6 | 9 => &[Blob, Row],
                8 => &[Blob, Row, Blob],
                _ => return Err(blob.error("an import is of no known kind")),
            };

            write_compressed(kind, &mut out);
            for field in fields {
                let number = match field {
                    Blob => self.copy(writer, blob.compressed()?, Content::Plain)?,
                    Row => blob.compressed()?,
                };
                write_compressed(number, &mut out);
            }
        }
        Ok(out)
    }
}
