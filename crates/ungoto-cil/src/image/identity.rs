//! What in a file is computed from its content: the module's version id, the time stamp and the checksum.

use sha2::{Digest, Sha256};
use ungoto_ir::Result;

use super::pe::{field, put};
use super::tables::GUID_SIZE;
use super::{Image, debug};

/// A GUID and a time stamp from a hash, as reproducible builds have them.
pub(crate) struct ContentId {
    pub guid: [u8; GUID_SIZE],
    pub stamp: u32,
}

impl ContentId {
    pub fn new(hash: &[u8; 32]) -> Self {
        let mut guid: [u8; GUID_SIZE] = std::array::from_fn(|index| hash[index]);
        // The marks of a random GUID, in RFC 4122.
        guid[7] = guid[7] & 0x0F | 0x40;
        guid[8] = guid[8] & 0x3F | 0x80;
        // The top bit keeps it apart from the times of real builds.
        let stamp = u32::from_le_bytes(std::array::from_fn(|index| hash[GUID_SIZE + index])) | 1 << 31;
        ContentId { guid, stamp }
    }
}

/// Gives a changed file an identity of its own.
///
/// Mono takes precompiled code and an `.mdb` for the module whose version id (MVID) they have, and symbol servers
/// go by the time stamp.
pub(super) fn renew(file: &mut [u8]) -> Result<()> {
    let image = Image::read(file)?;
    let headers = image.pe.headers.start;
    let version_id = image.tables.version_id_offset();
    let is_reproducible = image.debug_entries()?.iter().any(|entry| entry.kind == debug::REPRODUCIBLE);

    let id = ContentId::new(&Sha256::digest(&*file).into());
    if let Some(start) = version_id {
        file[start..start + GUID_SIZE].copy_from_slice(&id.guid);
    }
    if is_reproducible {
        put(file, headers + field::TIME_STAMP, id.stamp);
    }
    update_checksum(file, headers);
    Ok(())
}

/// Brings the checksum up to date, if the file has one. `headers` is where the PE signature is.
pub(super) fn update_checksum(file: &mut [u8], headers: usize) {
    let field = headers + field::CHECKSUM;
    if file[field..field + 4] == [0; 4] {
        return;
    }

    put(file, field, 0);
    let words = file.chunks(2).map(|pair| u32::from(pair[0]) | u32::from(*pair.get(1).unwrap_or(&0)) << 8);
    let sum = words.fold(0, |sum, word| ((sum + word) & 0xFFFF) + ((sum + word) >> 16));
    put(file, field, sum.wrapping_add(file.len() as u32));
}
