//! Finds and reads the other assemblies that one needs.

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use ungoto_ir::{Error, ErrorKind, Result, SharedSort};

use crate::image::Image;
use crate::image::tables::ASSEMBLY_REF;

/// An assembly that the input may use, or a folder of them.
#[derive(Clone, Debug)]
pub struct Reference {
    /// The file or the folder.
    pub path: PathBuf,
    /// Whether the output will always run with just these files, so that their code may be inlined.
    pub is_shipped: bool,
}

pub(crate) struct File {
    /// The assembly's name, in lower case.
    pub name: String,
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub is_shipped: bool,
}

#[derive(Default)]
pub(crate) struct References(Vec<File>);

impl References {
    /// Reads those of `given` that `input` names, those that they name, and so on.
    pub fn read(input: &[u8], given: &[Reference]) -> Result<Self> {
        let mut unread = by_name(given)?;
        let mut files = Vec::new();
        // The input's own faults are reported when it is loaded.
        let mut wanted = VecDeque::from(named_in(input).unwrap_or_default());
        while let Some(name) = wanted.pop_front() {
            let Some(Reference { path, is_shipped }) = unread.remove(&name) else { continue };
            let bytes = fs::read(&path).map_err(|why| unreadable(&path, &why))?;
            wanted.extend(named_in(&bytes).map_err(|error| error.in_file(&path))?);
            files.push(File { name, path, bytes, is_shipped });
        }
        Ok(References(files))
    }

    pub fn files(&self) -> &[File] {
        &self.0
    }
}

/// Each file by its assembly's name, which is that of the file. One that ships goes first, and then the first given.
fn by_name(given: &[Reference]) -> Result<BTreeMap<String, Reference>> {
    let mut ranked = Vec::from_iter(given);
    ranked.shared_sort_by_key(|reference| !reference.is_shipped);

    let mut files = BTreeMap::new();
    for reference in ranked {
        for path in files_at(&reference.path).map_err(|why| unreadable(&reference.path, &why))? {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
            files.entry(name).or_insert(Reference { path, is_shipped: reference.is_shipped });
        }
    }
    Ok(files)
}

fn files_at(path: &Path) -> std::io::Result<Vec<PathBuf>> {
    if !fs::metadata(path)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        let file = entry?.path();
        let extension = file.extension().unwrap_or_default();
        if extension.eq_ignore_ascii_case("dll") || extension.eq_ignore_ascii_case("exe") {
            files.push(file);
        }
    }
    files.shared_sort();
    Ok(files)
}

/// The assemblies that one refers to, in lower case.
fn named_in(assembly: &[u8]) -> Result<Vec<String>> {
    let tables = Image::read_reference(assembly)?.tables;
    Ok(tables.tokens(ASSEMBLY_REF).map(|token| tables.text(tables.row(token)[6]).to_lowercase()).collect())
}

fn unreadable(path: &Path, why: &std::io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("this reference can't be read: {why}"))
        .in_file(path)
        .with_help("name an assembly, or a folder of them")
}
