//! Detaches debug information from an assembly whose code has changed, since its lines go by the old offsets.
//!
//! A runtime finds a PDB of any kind through the PE debug directory. Mono finds an `.mdb` by the assembly's file
//! name, and takes it only if it has the module's version id.

use ungoto_ir::stored::checksum;

use crate::image::tables::{CUSTOM_ATTRIBUTE, Token};
use crate::metadata::Metadata;

/// Whether there is an `.mdb` file beside the input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MonoSymbols {
    /// None was seen, or the input is no file.
    #[default]
    NotSeen,
    /// There is one.
    Beside,
}

/// Edits `file`, the changed copy of the image. Gives a warning if that costs it a PDB.
pub(crate) fn detach(metadata: &Metadata<'_>, mono: MonoSymbols, file: &mut [u8]) -> Option<&'static str> {
    let debug = metadata.image.debug.as_ref();

    // A compiler that writes an `.mdb` leaves no trace of it but the attribute.
    if mono == MonoSymbols::Beside || debug.is_none() && is_debuggable(metadata) {
        renew_version_id(metadata, file);
    }

    let debug = debug.filter(|debug| debug.names_pdb)?;
    file[debug.pointer.clone()].fill(0);
    Some("the PDB was detached, because it describes the old code; stack traces will have no lines")
}

fn is_debuggable(metadata: &Metadata<'_>) -> bool {
    let tables = &metadata.image.tables;
    let mut constructors = tables.tokens(CUSTOM_ATTRIBUTE).map(|attribute| Token(tables.row(attribute)[1]));
    constructors.any(|constructor| metadata.name(constructor) == "DebuggableAttribute..ctor")
}

/// The new id depends on the new code alone, so that builds stay reproducible.
fn renew_version_id(metadata: &Metadata<'_>, file: &mut [u8]) {
    let Some(start) = metadata.image.tables.version_id_offset() else { return };
    let mut change = checksum(file);
    // Whatever the hash is, the id must differ.
    change[0] |= 1;

    for (byte, mask) in file[start..].iter_mut().zip(change) {
        *byte ^= mask;
    }
}
