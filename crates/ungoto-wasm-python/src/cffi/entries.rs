//! Reads the entries of DWARF that declare types, functions and variables into one flat list.

use gimli::{
    AttributeValue, DebuggingInformationEntry, DwAte, DwTag, Dwarf, Operation, SectionId, Unit, UnitRef,
};
use rustc_hash::FxHashMap;
use ungoto_ir::{Error, Result};
use ungoto_wasm::Module;
use ungoto_wasm::dwarf::Reader;

/// Entries share their strings and their lists of attributes, so a small file could describe endless work.
const MOST_WORK_FOR_A_BYTE: usize = 256;

/// A place in [`Entries::all`].
pub(super) type EntryId = usize;

#[derive(Default)]
pub(super) struct Entry<'a> {
    pub tag: Option<DwTag>,
    /// In `.debug_info`.
    pub offset: usize,
    pub unit: usize,
    pub scope: Scope,
    pub children: Vec<EntryId>,
    pub name: Option<&'a str>,
    pub linkage_name: Option<&'a str>,
    /// The offsets of its type, and of the entry that it completes.
    ty: Option<usize>,
    origin: Option<usize>,
    pub encoding: Option<DwAte>,
    pub byte_size: Option<u64>,
    pub alignment: Option<u64>,
    /// An enumerator's value, or the length of an array's dimension.
    pub value: Option<i128>,
    /// Of a function's code, or of a variable.
    pub address: Option<u64>,
    pub place: MemberPlace,
    pub is_declaration: bool,
    pub is_external: bool,
    pub is_prototyped: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Scope {
    File,
    Namespace,
    #[default]
    Inner,
}

#[derive(Clone, Copy, Default)]
pub(super) struct MemberPlace {
    pub byte: u64,
    pub bit_size: u64,
    /// From the start of the struct, as DWARF 5 gives it.
    pub first_bit: Option<u64>,
    /// From the highest bit of a unit of `byte_size` at `byte`, as DWARF 4 gives it. It may be negative.
    pub high_bit: Option<i64>,
}

pub(super) struct Entries<'a> {
    module: &'a Module,
    pub all: Vec<Entry<'a>>,
    pub units: Vec<Unit<Reader<'a>>>,
    by_offset: FxHashMap<usize, EntryId>,
    work_left: usize,
}

impl<'a> Entries<'a> {
    pub fn read(module: &'a Module, dwarf: &Dwarf<Reader<'a>>) -> Result<Self> {
        let work_left = module.bytes.len() * MOST_WORK_FOR_A_BYTE;
        let mut entries = Entries {
            module,
            all: Vec::new(),
            units: Vec::new(),
            by_offset: FxHashMap::default(),
            work_left,
        };
        let mut headers = dwarf.units();
        let mut offset = 0;
        while let Some(header) = headers.next().map_err(|error| entries.damaged_at(offset, error))? {
            let unit = dwarf.unit(header).map_err(|error| entries.damaged_at(offset, error))?;
            entries.read_unit(unit.unit_ref(dwarf), offset)?;
            offset += unit.header.length_including_self();
            entries.units.push(unit);
        }
        Ok(entries)
    }

    pub fn damaged(&self, entry: EntryId, cause: &str) -> Error {
        self.damaged_at(self.all[entry].offset, cause)
    }

    fn damaged_at(&self, offset: usize, cause: impl std::fmt::Display) -> Error {
        self.module.damaged_dwarf(SectionId::DebugInfo, offset, cause)
    }

    /// `None` stands for `void`.
    pub fn type_of(&self, entry: EntryId) -> Result<Option<EntryId>> {
        self.all[entry].ty.map(|offset| self.at(offset, entry)).transpose()
    }

    /// The entry that has the name and the type of a function or a variable.
    pub fn declaration_of(&self, mut entry: EntryId) -> Result<EntryId> {
        // A copy of an inlined method leads to the abstract method, and that to its class's member.
        for _ in 0..2 {
            match self.all[entry].origin {
                Some(offset) => entry = self.at(offset, entry)?,
                None => break,
            }
        }
        Ok(entry)
    }

    pub fn children(&self, entry: EntryId, tag: DwTag) -> impl Iterator<Item = EntryId> {
        self.all[entry].children.iter().copied().filter(move |&child| self.all[child].tag == Some(tag))
    }

    fn at(&self, offset: usize, referrer: EntryId) -> Result<EntryId> {
        self.by_offset
            .get(&offset)
            .copied()
            .ok_or_else(|| self.damaged(referrer, "it refers to no declaration"))
    }

    fn read_unit(&mut self, unit: UnitRef<'_, Reader<'a>>, start: usize) -> Result<()> {
        // The open entry at each depth, if it is kept, with the scope of its children.
        let mut parents: Vec<(Option<EntryId>, Scope)> = Vec::new();
        let mut cursor = unit.entries();
        loop {
            let next = start + cursor.next_offset().0;
            let Some(raw) = cursor.next_dfs().map_err(|error| self.damaged_at(next, error))? else {
                return Ok(());
            };
            let offset = start + raw.offset().0;
            parents.truncate(raw.depth().max(0) as usize);
            let (parent, scope) = parents.last().copied().unwrap_or_default();

            let mut id = None;
            let mut work = raw.attrs().len();
            if is_declaration(raw.tag(), parent.is_some() || scope != Scope::Inner) {
                let mut entry = Entry { offset, scope, unit: self.units.len(), ..Entry::default() };
                entry.read(unit, raw, start).map_err(|error| self.damaged_at(offset, error))?;
                work += entry.name.map_or(0, str::len) + entry.linkage_name.map_or(0, str::len);
                id = Some(self.add(entry, parent));
            }
            let work_left = self.work_left.checked_sub(work);
            self.work_left =
                work_left.ok_or_else(|| self.damaged_at(offset, "it repeats itself without end"))?;

            let inner = match raw.tag() {
                _ if parents.is_empty() => Scope::File,
                gimli::DW_TAG_namespace if scope != Scope::Inner => Scope::Namespace,
                _ => Scope::Inner,
            };
            parents.push((id, inner));
        }
    }

    fn add(&mut self, entry: Entry<'a>, parent: Option<EntryId>) -> EntryId {
        let id = self.all.len();
        if let Some(parent) = parent {
            self.all[parent].children.push(id);
        }
        self.by_offset.insert(entry.offset, id);
        self.all.push(entry);
        id
    }
}

/// The variables and parameters inside a function's code are most of DWARF, and are left out.
fn is_declaration(tag: DwTag, has_kept_parent: bool) -> bool {
    match tag {
        gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter => has_kept_parent,
        gimli::DW_TAG_compile_unit
        | gimli::DW_TAG_namespace
        | gimli::DW_TAG_lexical_block
        | gimli::DW_TAG_inlined_subroutine
        | gimli::DW_TAG_call_site
        | gimli::DW_TAG_GNU_call_site => false,
        _ => true,
    }
}

impl<'a> Entry<'a> {
    fn read(
        &mut self,
        unit: UnitRef<'_, Reader<'a>>,
        raw: &DebuggingInformationEntry<Reader<'a>>,
        unit_start: usize,
    ) -> gimli::Result<()> {
        self.tag = Some(raw.tag());
        for attribute in raw.attrs() {
            let value = attribute.value();
            let number = || value.udata_value();
            let text = || unit.attr_string(value)?.to_string();
            let reference = || match value {
                AttributeValue::UnitRef(offset) => Ok(Some(unit_start.saturating_add(offset.0))),
                AttributeValue::DebugInfoRef(offset) => Ok(Some(offset.0)),
                _ => Err(gimli::Error::UnsupportedAttributeForm(attribute.form())),
            };
            let is_set = value != AttributeValue::Flag(false);

            match attribute.name() {
                gimli::DW_AT_name => self.name = Some(text()?),
                gimli::DW_AT_linkage_name => self.linkage_name = Some(text()?),
                gimli::DW_AT_type => self.ty = reference()?,
                gimli::DW_AT_abstract_origin | gimli::DW_AT_specification => self.origin = reference()?,
                gimli::DW_AT_encoding => self.encoding = attribute.raw_value().u8_value().map(DwAte),
                gimli::DW_AT_byte_size => self.byte_size = number(),
                gimli::DW_AT_alignment => self.alignment = number(),
                gimli::DW_AT_const_value | gimli::DW_AT_count => self.value = integer(value),
                gimli::DW_AT_upper_bound => self.value = integer(value).map(|last| last + 1),
                gimli::DW_AT_low_pc => self.address = unit.attr_address(value)?,
                gimli::DW_AT_location if self.scope != Scope::Inner => {
                    self.address = fixed_address(unit, value)
                }
                gimli::DW_AT_data_member_location => self.place.byte = number().unwrap_or(0),
                gimli::DW_AT_bit_size => self.place.bit_size = number().unwrap_or(0),
                gimli::DW_AT_data_bit_offset => self.place.first_bit = number(),
                gimli::DW_AT_bit_offset => self.place.high_bit = integer(value).map(|bit| bit as i64),
                gimli::DW_AT_declaration => self.is_declaration = is_set,
                gimli::DW_AT_external => self.is_external = is_set,
                gimli::DW_AT_prototyped => self.is_prototyped = is_set,
                _ => {}
            }
        }
        Ok(())
    }
}

fn integer(value: AttributeValue<Reader<'_>>) -> Option<i128> {
    match value {
        AttributeValue::Sdata(number) => Some(number.into()),
        _ => value.udata_value().map(i128::from),
    }
}

/// Of a variable whose location is nothing but an address.
fn fixed_address(unit: UnitRef<'_, Reader<'_>>, location: AttributeValue<Reader<'_>>) -> Option<u64> {
    let mut operations = location.exprloc_value()?.operations(unit.encoding());
    let address = match operations.next().ok()?? {
        Operation::Address { address } => address,
        Operation::AddressIndex { index } => unit.address(index).ok()?,
        _ => return None,
    };
    matches!(operations.next(), Ok(None)).then_some(address)
}
