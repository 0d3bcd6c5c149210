//! The macros that `-fdebug-macro` records, as far as they are integer constants.
//!
//! DWARF has only their text. So each is expanded as the preprocessor would at the end of its unit, and is then
//! worked out by C's rules for wasm32. One that is anything else is left out.

mod evaluate;
mod expand;
mod tokens;

use std::collections::BTreeMap;

use gimli::{AttributeValue, MacroEntry, SectionId, UnitRef};
use ungoto_ir::Result;
use ungoto_wasm::Module;
use ungoto_wasm::dwarf::Reader;

use self::expand::Definitions;
use super::Library;
use super::types::Types;

/// Units may share one list, and macros may expand to ever more tokens.
const MOST_WORK_FOR_A_BYTE: usize = 256;

/// What a macro may name besides other macros.
pub(super) struct Scope<'s, 'a> {
    pub library: &'s Library<'a>,
    pub types: &'s Types<'s, 'a>,
}

/// Of two that have one name, that of the first unit counts.
pub(super) fn integers<'u, 'a: 'u>(
    module: &Module,
    units: impl Iterator<Item = UnitRef<'u, Reader<'a>>>,
    scope: &Scope<'_, 'a>,
) -> Result<BTreeMap<&'a str, i128>> {
    let mut found = BTreeMap::new();
    let mut work_left = module.bytes.len() * MOST_WORK_FOR_A_BYTE;
    for unit in units {
        let definitions = definitions(module, unit, &mut work_left)?;
        // Such names are the compiler's own.
        for name in definitions.plain_names().filter(|name| !name.starts_with("__")) {
            if !found.contains_key(name)
                && let Some(tokens) = definitions.expand(name, &mut work_left)
                && let Some(value) = evaluate::integer(&tokens, scope)
            {
                found.insert(name, value);
            }
        }
    }
    Ok(found)
}

fn definitions<'a>(
    module: &Module,
    unit: UnitRef<'_, Reader<'a>>,
    work_left: &mut usize,
) -> Result<Definitions<'a>> {
    let mut definitions = Definitions::default();
    let Ok(root) = unit.entry(unit.header.root_offset()) else { return Ok(definitions) };
    let (section, offset, list) =
        match root.attr_value(gimli::DW_AT_macro_info).or(root.attr_value(gimli::DW_AT_macros)) {
            Some(AttributeValue::DebugMacinfoRef(at)) => (SectionId::DebugMacinfo, at.0, unit.macinfo(at)),
            Some(AttributeValue::DebugMacroRef(at)) => (SectionId::DebugMacro, at.0, unit.macros(at)),
            _ => return Ok(definitions),
        };
    let damaged = |error: gimli::Error| module.damaged_dwarf(section, offset, error);

    let mut list = list.map_err(damaged)?;
    while let Some(entry) = list.next().map_err(damaged)? {
        let (text, is_defined) = match entry {
            MacroEntry::Define { text, .. } => (text.string(unit).map_err(damaged)?.slice(), true),
            MacroEntry::Undef { name, .. } => (name.string(unit).map_err(damaged)?.slice(), false),
            _ => (&[][..], false),
        };
        let endless = || module.damaged_dwarf(section, offset, "it repeats itself without end");
        *work_left = work_left.checked_sub(text.len() + 1).ok_or_else(endless)?;
        // A string in another encoding is no integer anyway.
        match std::str::from_utf8(text) {
            Ok(text) if is_defined => definitions.define(text),
            Ok(name) => definitions.undefine(name),
            Err(_) => {}
        }
    }
    Ok(definitions)
}
