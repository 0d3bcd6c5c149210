//! The entries of an assembly's debug directory that name its PDB, vouch for it, or hold it.

use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::decompress_to_vec_with_limit;
use ungoto_ir::Result;
use ungoto_ir::limits::MAX_INPUT_BYTES;

use super::Rewritten;
use crate::image::debug::{CODE_VIEW, EMBEDDED_PDB, Entry, PDB_CHECKSUM};
use crate::image::tables::GUID_SIZE;
use crate::image::{Reader, damaged};

/// The minor version of a CodeView entry that names a portable PDB.
const PORTABLE: u32 = 0x504D;
const CODE_VIEW_MARK: &[u8] = b"RSDS";
/// After the mark, a GUID and an age.
const PATH_OFFSET: usize = 24;
const EMBEDDED_MARK: &[u8] = b"MPDB";
const CHECKSUM_NAME: &[u8] = b"SHA256\0";
const BEST_COMPRESSION: u8 = 9;

pub(crate) fn is_about_pdb(entry: &Entry) -> bool {
    matches!(entry.kind, CODE_VIEW | EMBEDDED_PDB | PDB_CHECKSUM)
}

/// What an assembly says of its portable PDB.
pub(crate) struct Link {
    pub id: Vec<u8>,
    /// The path that the compiler wrote it to, in two parts.
    folder: Vec<u8>,
    pub file_name: String,
}

impl Link {
    pub fn find(entries: &[Entry]) -> Option<Self> {
        entries.iter().find_map(Link::read)
    }

    fn read(entry: &Entry) -> Option<Self> {
        if entry.kind != CODE_VIEW || entry.version >> 16 != PORTABLE {
            return None;
        }
        let guid = entry.data.strip_prefix(CODE_VIEW_MARK)?.get(..GUID_SIZE)?;
        let path = entry.data.get(PATH_OFFSET..)?.split(|&byte| byte == 0).next()?;
        // It may have been built on any system.
        let name = path.rsplit(|byte| b"/\\:".contains(byte)).next()?;
        Some(Link {
            id: [guid, &entry.stamp.to_le_bytes()].concat(),
            folder: path[..path.len() - name.len()].to_vec(),
            file_name: String::from_utf8_lossy(name).into_owned(),
        })
    }
}

/// The PDB that is in the assembly itself.
pub(crate) fn embedded(entries: &[Entry]) -> Option<Result<Vec<u8>>> {
    entries.iter().find(|entry| entry.kind == EMBEDDED_PDB).map(inflate)
}

fn inflate(entry: &Entry) -> Result<Vec<u8>> {
    let mut reader = Reader::new(&entry.data, "its header");
    let is_marked = reader.take(EMBEDDED_MARK.len())? == EMBEDDED_MARK;
    let size = (reader.u32()? as usize).min(MAX_INPUT_BYTES);
    match decompress_to_vec_with_limit(reader.rest(), size) {
        Ok(bytes) if is_marked => Ok(bytes),
        _ => Err(damaged(entry.span.start, "it can't be decompressed")),
    }
}

/// Has `entries` lead to `pdb`, and to the file of this name if there is one. Entries of any other PDB go.
pub(crate) fn relink(entries: &mut Vec<Entry>, pdb: &Rewritten, file_name: Option<&str>) {
    let mut seen = Vec::new();
    entries.retain_mut(|entry| {
        if seen.contains(&entry.kind) && is_about_pdb(entry) {
            return false;
        }
        match entry.kind {
            CODE_VIEW => {
                let Some(link) = Link::read(entry) else { return false };
                let name = file_name.unwrap_or(&link.file_name).as_bytes();
                let age = &entry.data[CODE_VIEW_MARK.len() + GUID_SIZE..PATH_OFFSET];
                entry.data = [CODE_VIEW_MARK, &pdb.id.guid, age, &link.folder, name, &[0]].concat();
                entry.stamp = pdb.id.stamp;
            }
            PDB_CHECKSUM => entry.data = [CHECKSUM_NAME, &pdb.checksum].concat(),
            EMBEDDED_PDB => {
                let size = (pdb.bytes.len() as u32).to_le_bytes();
                entry.data = [EMBEDDED_MARK, &size, &compress_to_vec(&pdb.bytes, BEST_COMPRESSION)].concat();
            }
            _ => {}
        }
        seen.push(entry.kind);
        true
    });
}
