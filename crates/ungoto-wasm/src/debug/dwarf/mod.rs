//! DWARF: reading it, and writing it again for code that has moved.
//!
//! Line tables and the ranges of units, functions and scopes follow the instructions. Locals are chosen anew, so a
//! variable keeps its location only if that doesn't depend on the frame; a debugger shows the others as optimized out.

mod addresses;
mod entries;
mod lines;
mod read;

use addresses::Addresses;
use gimli::write::{ConvertError, Dwarf, EndianVec, Sections};
use gimli::{LineEncoding, LittleEndian, SectionId};
pub use read::Reader;
use ungoto_ir::Result;
use wasm_encoder::{CustomSection, Section};

use super::Moves;
use crate::Module;

/// Why DWARF could not be converted.
struct Damage(String);

impl<E: std::error::Error> From<E> for Damage {
    fn from(error: E) -> Self {
        Damage(error.to_string())
    }
}

/// Adds the DWARF of `module` to the end of `output`, whose code `moves` describes.
pub(crate) fn append(module: &Module, moves: &Moves, output: &mut Vec<u8>) -> Result<()> {
    let Some(old) = module.dwarf() else { return Ok(()) };
    let damaged = |section, offset| move |Damage(cause)| module.damaged_dwarf(section, offset, cause);
    let mut addresses = Addresses::new(moves, module.code_start());

    let mut new = Dwarf::new();
    let in_info = |offset| move |error: ConvertError| damaged(SectionId::DebugInfo, offset)(error.into());
    let mut units = new.convert(&old).map_err(in_info(0))?;
    let mut offset = 0;
    while let Some((mut unit, root)) = units.read_unit().map_err(in_info(offset))? {
        offset = unit.read_unit.header.offset().0;
        let line_offset =
            unit.read_unit.line_program.as_ref().map_or(0, |program| program.header().offset().0);
        let in_lines = damaged(SectionId::DebugLine, line_offset);
        let program = unit.read_line_program(None, Some(LineEncoding::default()));
        if let Some(mut program) = program.map_err(|error| in_lines(error.into()))? {
            lines::convert(&mut program, &mut addresses).map_err(in_lines)?;
            let (program, files) = program.program();
            unit.set_line_program(program, files);
        }
        entries::convert(&mut unit, root, &mut addresses).map_err(damaged(SectionId::DebugInfo, offset))?;
    }

    let mut sections = Sections::new(EndianVec::new(LittleEndian));
    new.write(&mut sections).map_err(|error| damaged(SectionId::DebugInfo, 0)(error.into()))?;
    let mut add = |id: SectionId, data: &[u8]| {
        if !data.is_empty() {
            CustomSection { name: id.name().into(), data: data.into() }.append_to(output);
        }
    };
    // Macros name no address, and units keep their offsets into this section.
    add(SectionId::DebugMacinfo, module.custom_section(SectionId::DebugMacinfo.name()).unwrap_or_default());
    sections.for_each(|id, data| {
        add(id, data.slice());
        Ok(())
    })
}
