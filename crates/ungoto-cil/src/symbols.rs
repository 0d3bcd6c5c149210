//! An assembly's PDB, on its way through the optimizer.
//!
//! Its lines go by the offsets of the old code. So it is either rewritten, or detached with a warning that says why.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use ungoto_ir::{Error, Result};

use crate::image::debug::{EMBEDDED_PDB, Entry};
use crate::image::pdb::{self, Link, NewBody, Pdb};
use crate::image::tables::Token;
use crate::image::{Image, Writer};
use crate::lines::Lines;
use crate::method::Methods;

/// A portable PDB that is a file of its own.
#[derive(Clone, Copy, Debug)]
pub struct PdbFile<'p> {
    /// What the compiler wrote with the assembly.
    pub bytes: &'p [u8],
    /// The name, without a folder, under which the new one will lie beside the new assembly.
    pub new_name: &'p str,
}

/// The name under which .NET looks beside `assembly` for its portable PDB, unless it has none or embeds it.
pub fn pdb_file_name(assembly: &[u8]) -> Option<String> {
    let entries = Image::read(assembly).and_then(|image| image.debug_entries()).ok()?;
    let is_embedded = entries.iter().any(|entry| entry.kind == EMBEDDED_PDB);
    Link::find(&entries).filter(|_| !is_embedded).map(|link| link.file_name)
}

pub(crate) enum Symbols<'s> {
    Absent,
    /// With the reason.
    Unusable(String),
    Portable {
        bytes: Cow<'s, [u8]>,
        /// `None` if it is embedded.
        new_name: Option<&'s str>,
    },
}

/// What became of the PDB of an assembly that has changed.
#[derive(Default)]
pub(crate) struct Updated {
    /// The new one, unless it is embedded or detached.
    pub file: Option<Vec<u8>>,
    pub warning: Option<String>,
}

impl<'s> Symbols<'s> {
    /// Finds the PDB of `image`, and gives each of `methods` its lines.
    pub fn read(image: &Image<'_>, file: Option<PdbFile<'s>>, methods: &mut Methods<'_>) -> Self {
        // A directory that can't be read is reported if the file is laid out again.
        let entries = image.debug_entries().unwrap_or_default();
        if !entries.iter().any(pdb::is_about_pdb) {
            return Symbols::Absent;
        }
        Self::read_portable(&entries, file, methods).unwrap_or_else(Symbols::Unusable)
    }

    fn read_portable(
        entries: &[Entry],
        file: Option<PdbFile<'s>>,
        methods: &mut Methods<'_>,
    ) -> Result<Self, String> {
        let link = Link::find(entries).ok_or("it is not a portable one; build with `-debug:portable`")?;
        let (bytes, new_name) = match (pdb::embedded(entries), file) {
            (Some(inflated), _) => (Cow::Owned(inflated.map_err(damage)?), None),
            (None, Some(file)) => (Cow::Borrowed(file.bytes), Some(file.new_name)),
            (None, None) => return Err(format!("`{}` was not at hand", link.file_name.escape_debug())),
        };

        let pdb = Pdb::read(&bytes).map_err(damage)?;
        if pdb.id() != link.id {
            return Err("it is that of another build".into());
        }
        methods
            .give_lines(|method| {
                let points = pdb.points(method.token, method.body.code.rest().len())?;
                Ok(Lines::new(&method.body, &points))
            })
            .map_err(damage)?;
        Ok(Symbols::Portable { bytes, new_name })
    }

    /// The file that goes with an assembly that has not changed.
    pub fn unchanged_file(&self) -> Option<Vec<u8>> {
        match self {
            Symbols::Portable { bytes, new_name: Some(_) } => Some(bytes.to_vec()),
            _ => None,
        }
    }

    /// Has the debug directory's `entries` lead to a PDB for the new `bodies`, or else to none.
    pub fn update(
        &self,
        entries: &mut Vec<Entry>,
        bodies: &FxHashMap<Token, NewBody<'_>>,
        metadata: &Writer<'_>,
    ) -> Updated {
        let reason = match self {
            Symbols::Absent => return Updated::default(),
            Symbols::Unusable(reason) => reason.clone(),
            Symbols::Portable { bytes, new_name } => {
                match Pdb::read(bytes).and_then(|old| old.rewrite(bodies, metadata)) {
                    Ok(new) => {
                        pdb::relink(entries, &new, *new_name);
                        return Updated { file: new_name.map(|_| new.bytes), warning: None };
                    }
                    Err(error) => damage(error),
                }
            }
        };

        entries.retain(|entry| !pdb::is_about_pdb(entry));
        let warning = format!("the PDB was detached, so stack traces will have no lines: {reason}");
        Updated { file: None, warning: Some(warning) }
    }
}

fn damage(error: Error) -> String {
    format!("it is damaged: {}", error.message())
}
