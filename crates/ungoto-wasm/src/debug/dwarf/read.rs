//! A module's DWARF, for `gimli` to read.

use std::convert::Infallible;
use std::fmt::Display;

use gimli::{AbbreviationsCacheStrategy, Dwarf, EndianSlice, LittleEndian, SectionId};
use ungoto_ir::{Error, Location};
use wasmparser::Parser;

use crate::Module;

pub type Reader<'a> = EndianSlice<'a, LittleEndian>;

impl Module {
    /// `None` if it has no `.debug_info`.
    pub fn dwarf(&self) -> Option<Dwarf<Reader<'_>>> {
        self.custom_section(SectionId::DebugInfo.name())?;
        let section = |id: SectionId| {
            Ok::<_, Infallible>(Reader::new(self.custom_section(id.name()).unwrap_or_default(), LittleEndian))
        };
        let Ok(mut dwarf) = Dwarf::load(section);
        dwarf.populate_abbreviations_cache(AbbreviationsCacheStrategy::Duplicates);
        Some(dwarf)
    }

    /// The error for damage at `offset` of a section of DWARF.
    pub fn damaged_dwarf(&self, section: SectionId, offset: usize, cause: impl Display) -> Error {
        let found = self.set.custom_sections.iter().find(|each| each.0 == section.name());
        let error = Error::invalid(format!("the DWARF in `{}` is damaged: {cause}", section.name()));
        let error = match found {
            Some((_, range)) => error.at(Location::Offset((range.start + offset.min(range.len())) as u64)),
            None => error,
        };
        error.with_help("build the module again, and let no tool change it that doesn't keep DWARF")
    }

    /// Where the contents of the code section start. DWARF counts its addresses from there.
    pub fn code_start(&self) -> usize {
        let payloads = Parser::new(0).parse_all(&self.bytes).map_while(Result::ok);
        let mut sections = payloads.filter_map(|payload| payload.as_section());
        let code = sections.find(|&(id, _)| id == wasm_encoder::SectionId::Code as u8);
        code.map_or(0, |(_, range)| range.start as usize)
    }
}
