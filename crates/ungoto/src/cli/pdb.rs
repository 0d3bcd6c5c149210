//! The PDB beside an assembly: where the old one is, and where the new one goes.

use std::fs;
use std::path::{Path, PathBuf};

use ungoto_ir::Result;

use super::files;
use super::flags::print_warning;
use super::overwrite::is_same_file;

pub(super) struct Pdb {
    pub old: Vec<u8>,
    pub new_path: PathBuf,
    pub new_name: String,
}

/// The PDB of the file `input`, which holds `assembly`, if it has one and there is a place for it beside `output`.
pub(super) fn find(input: &Path, assembly: &[u8], output: &Path) -> Result<Option<Pdb>> {
    let is_device = fs::metadata(output).is_ok_and(|it| !it.is_file());
    if files::is_standard_stream(input) || files::is_standard_stream(output) || is_device {
        return Ok(None);
    }
    let Some(name) = ungoto_cil::pdb_file_name(assembly) else { return Ok(None) };

    // Mono goes by the assembly's own name, and .NET by the one in it. They differ once a file is renamed.
    let places = [input.with_extension("pdb"), input.with_file_name(name)];
    let Some(old_path) = places.iter().find(|place| place.is_file()) else { return Ok(None) };

    let new_path = output.with_extension("pdb");
    if new_path == output || is_same_file(old_path, &new_path) && !is_same_file(input, output) {
        print_warning(&format!("`{}` is not replaced; give `-o` another name or folder", new_path.display()));
        return Ok(None);
    }
    let new_name = new_path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Some(Pdb { old: files::read(old_path)?, new_path, new_name }))
}
