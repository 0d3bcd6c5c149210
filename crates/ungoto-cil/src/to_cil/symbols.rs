//! Detaches a PDB from an assembly whose code has changed, since its lines go by the old offsets.

use crate::image::debug::{CODE_VIEW, EMBEDDED_PDB, Entry, PDB_CHECKSUM};

/// Removes the entries that lead to a PDB. Gives a warning if there were any.
pub(crate) fn detach(entries: &mut Vec<Entry>) -> Option<&'static str> {
    let count = entries.len();
    entries.retain(|entry| !matches!(entry.kind, CODE_VIEW | EMBEDDED_PDB | PDB_CHECKSUM));
    (entries.len() < count)
        .then_some("the PDB was detached, because it describes the old code; stack traces will have no lines")
}
