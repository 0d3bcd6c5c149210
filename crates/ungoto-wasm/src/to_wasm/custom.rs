//! Which custom sections survive, and the names that follow their functions.

use ungoto_ir::{Error, Location, Result};
use wasm_encoder::{NameMap, NameSection};
use wasmparser::{BinaryReader, Name, NameSectionReader};

use super::layout::Layout;
use crate::encoded::code::Space;
use crate::ir::Wasm;

/// What the section is, if it describes the code as it came, and so would now be wrong.
pub(super) fn outdated(name: &str) -> Option<&'static str> {
    match name {
        _ if name.starts_with(".debug_") || name == "external_debug_info" => {
            Some("DWARF debugging information")
        }
        "sourceMappingURL" => Some("the link to the source map"),
        "build_id" => Some("the build ID"),
        _ if name.starts_with("metadata.code.") => Some("branch hints and other code metadata"),
        _ => None,
    }
}

pub(crate) fn refuse_relocatable(set: &Wasm) -> Result<()> {
    let Some((_, range)) =
        set.custom_sections.iter().find(|(name, _)| name == "linking" || name.starts_with("reloc."))
    else {
        return Ok(());
    };
    let error = Error::unsupported(
        "the input is a relocatable object: its relocations would not survive any change to its code",
    );
    Err(error
        .at(Location::Offset(range.start as u64))
        .with_help("link it first, without --emit-relocs, and optimize the result"))
}

/// The names of what is left. Those of locals and labels go, since these are made anew.
pub(super) fn names(set: &Wasm, bytes: &[u8], layout: &Layout) -> Option<NameSection> {
    let (_, range) = set.custom_sections.iter().find(|(name, _)| name == "name")?;
    let renumbered = |space: Option<Space>, names: wasmparser::NameMap<'_>| {
        let index = |old| space.map_or(Some(old), |space| layout.index(space, old));
        let mut kept: Vec<_> = names
            .into_iter()
            .map_while(Result::ok)
            .filter_map(|naming| Some((index(naming.index)?, naming.name)))
            .collect();
        kept.sort_by_key(|pair| pair.0);
        kept.dedup_by_key(|pair| pair.0);
        let mut map = NameMap::new();
        kept.into_iter().for_each(|(index, name)| map.append(index, name));
        map
    };
    let mut section = NameSection::new();
    for subsection in
        NameSectionReader::new(BinaryReader::new(&bytes[range.clone()], 0)).map_while(Result::ok)
    {
        match subsection {
            Name::Module { name, .. } => section.module(name),
            Name::Function(names) => section.functions(&renumbered(Some(Space::Function), names)),
            Name::Type(names) => section.types(&renumbered(Some(Space::Type), names)),
            Name::Table(names) => section.tables(&renumbered(Some(Space::Table), names)),
            Name::Memory(names) => section.memories(&renumbered(None, names)),
            Name::Global(names) => section.globals(&renumbered(Some(Space::Global), names)),
            Name::Tag(names) => section.tags(&renumbered(None, names)),
            _ => {}
        }
    }
    Some(section)
}
