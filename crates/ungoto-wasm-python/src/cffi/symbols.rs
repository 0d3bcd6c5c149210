//! Finds the entry of DWARF that declares an export.

use rustc_hash::{FxHashMap, FxHashSet};
use ungoto_ir::{Flow, Result};
use ungoto_wasm::Module;
use ungoto_wasm::ir::{Export, Type};
use wasmparser::ExternalKind;

use super::entries::{Entries, Entry, EntryId, Scope};

/// The linker exports a variable as a global that holds its address.
pub(super) fn exported_address(module: &Module, export: &Export) -> Option<u64> {
    let global =
        module.set.globals.get(export.index as usize).filter(|_| export.kind == ExternalKind::Global)?;
    global.constant()?.bits().filter(|_| global.ty.content_type == Type::I32)
}

pub(super) struct Symbols<'e, 'a> {
    module: &'a Module,
    entries: &'e Entries<'a>,
    code_start: usize,
    /// The key tells a function from a variable. The value has the address of the definition.
    by_name: FxHashMap<(bool, &'a str), (EntryId, Option<u64>)>,
    by_address: FxHashMap<(bool, u64), EntryId>,
}

impl<'e, 'a> Symbols<'e, 'a> {
    pub fn new(module: &'a Module, entries: &'e Entries<'a>) -> Result<Self> {
        let (by_name, by_address) = Default::default();
        let mut symbols = Symbols { module, entries, code_start: module.code_start(), by_name, by_address };
        // `-gline-tables-only` describes functions too, but without their parameters.
        let types = entries.all.iter().filter(|entry| entry.byte_size.is_some() || entry.is_prototyped);
        let typed_units: FxHashSet<usize> = types.map(|entry| entry.unit).collect();

        for (id, entry) in entries.all.iter().enumerate() {
            let is_function = entry.tag == Some(gimli::DW_TAG_subprogram);
            let is_symbol = is_function || entry.tag == Some(gimli::DW_TAG_variable);
            if !is_symbol
                || entry.scope == Scope::Inner
                || entry.is_declaration
                || !typed_units.contains(&entry.unit)
            {
                continue;
            }
            // The linker gives this address, or one just below, to what it has dropped.
            let address = entry.address.filter(|&address| address != 0 && address < u64::from(u32::MAX - 1));
            let declaration = entries.declaration_of(id)?;
            let declared = &entries.all[declaration];
            if let Some(address) = address {
                symbols.by_address.entry((is_function, address)).or_insert(declaration);
            }
            if let Some(name) = declared.linkage_name.or(declared.name).filter(|_| declared.is_external) {
                let known = symbols.by_name.entry((is_function, name)).or_insert((declaration, address));
                if known.1.is_none() {
                    *known = (declaration, address);
                }
            }
        }
        Ok(symbols)
    }

    /// By its name, since an optimizer may have merged it with another. An alias is found by its address.
    pub fn find(&self, export: &Export) -> Option<EntryId> {
        let is_function = export.kind == ExternalKind::Func;
        let address = if is_function && self.module.defined_functions().contains(&export.index) {
            Some(self.module.source(export.index).range.start.checked_sub(self.code_start)? as u64)
        } else {
            exported_address(self.module, export)
        }?;
        let named = self.by_name.get(&(is_function, export.name.as_str()));
        let is_linkers_own = !is_function && export.name.starts_with("__");
        let placed = self.by_address.get(&(is_function, address)).filter(|_| !is_linkers_own);
        match named {
            Some(&(entry, Some(_))) => Some(entry),
            _ => placed.or(named.map(|named| &named.0)).copied(),
        }
    }

    /// What `__errno_location` returns, if that is a constant.
    fn errno_location(&self) -> Option<u64> {
        let set = &self.module.set;
        let function =
            self.module.defined_functions().find(|&each| set.name_of(each) == Some("__errno_location"))?;
        let body = self.module.lifted(function).ok()?;
        let Flow::Return(values) = body.flow(*body.cfg().blocks().last()?) else { return None };
        body.integer(set, *values.first()?)
    }

    /// wasi-libc names it `errno`, and Emscripten's C library keeps it behind a function.
    pub fn errno_address(&self) -> Option<u64> {
        let exported = self.module.set.exports.iter().find(|export| export.name == "errno");
        let is_errno =
            |entry: &&Entry<'_>| entry.tag == Some(gimli::DW_TAG_variable) && entry.name == Some("errno");
        let described = self.entries.all.iter().filter(is_errno).filter_map(|entry| entry.address);
        let addresses = exported.and_then(|export| exported_address(self.module, export)).into_iter();
        let addresses = addresses.chain(self.errno_location());
        let memory_size = self.module.set.memories[0].initial << 16;
        addresses.chain(described).find(|&address| address != 0 && address.saturating_add(4) <= memory_size)
    }
}
