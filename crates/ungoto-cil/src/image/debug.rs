//! The PE debug directory, which ties an assembly to its PDB.

use std::ops::Range;

use object::pe::IMAGE_DIRECTORY_ENTRY_DEBUG;
use ungoto_ir::Result;

use super::Image;

pub(crate) const CODE_VIEW: u32 = 2;
/// Says that the file's time stamp is a hash of its content.
pub(super) const REPRODUCIBLE: u32 = 16;
pub(crate) const EMBEDDED_PDB: u32 = 17;
pub(crate) const PDB_CHECKSUM: u32 = 19;

const ENTRY_SIZE: usize = 28;
/// Compilers write up to four. Entries may overlap, so many could take far more room than the file.
const MAX_ENTRIES: usize = 32;

#[derive(Clone)]
pub(crate) struct Entry {
    pub kind: u32,
    pub stamp: u32,
    /// The major version in the low half, and the minor in the high.
    pub version: u32,
    pub data: Vec<u8>,
    /// Where the input has the data.
    pub span: Range<usize>,
}

impl Image<'_> {
    pub fn debug_entries(&self) -> Result<Vec<Entry>> {
        let Some(directory) = self.pe.directory(IMAGE_DIRECTORY_ENTRY_DEBUG) else { return Ok(Vec::new()) };
        let mut table = self.pe.content(directory, "the debug directory")?;
        if table.rest().len() > MAX_ENTRIES * ENTRY_SIZE {
            return Err(table.error(format!("the debug directory claims over {MAX_ENTRIES} entries")));
        }

        let mut entries = Vec::new();
        while table.rest().len() >= ENTRY_SIZE {
            let mut fields = [0; ENTRY_SIZE / 4];
            for field in &mut fields {
                *field = table.u32()?;
            }
            let [_, stamp, version, kind, size, _, offset] = fields;
            let data = self.pe.file.skipped(offset as usize)?.part(size as usize, "debug information")?;
            entries.push(Entry { kind, stamp, version, data: data.rest().to_vec(), span: data.span() });
        }
        Ok(entries)
    }
}

pub(super) fn directory_size(entries: &[Entry]) -> usize {
    entries.len() * ENTRY_SIZE
}

/// The directory and then its data, for the place that has this `address` in memory and `offset` in the file.
pub(super) fn encode(entries: &[Entry], address: u32, offset: u32) -> Vec<u8> {
    let mut directory = Vec::new();
    let mut data = Vec::new();
    for entry in entries {
        data.resize(data.len().next_multiple_of(4), 0);
        let distance = (directory_size(entries) + data.len()) as u32;
        let place = |start: u32| if entry.data.is_empty() { 0 } else { start + distance };
        let size = entry.data.len() as u32;
        let fields = [0, entry.stamp, entry.version, entry.kind, size, place(address), place(offset)];
        directory.extend(fields.into_iter().flat_map(u32::to_le_bytes));
        data.extend(&entry.data);
    }
    [directory, data].concat()
}
