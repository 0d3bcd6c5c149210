//! C's types, each once, however many compilation units describe it.

use gimli::DwTag;
use rustc_hash::FxHashMap;
use ungoto_ir::Result;

use super::entries::{Entries, Entry, EntryId};

/// How deeply types may be built of each other, apart from the pointers in a struct. The runtime recurses too.
const MOST_NESTING: u32 = 64;
const MOST_BYTES: u64 = u32::MAX as u64;
const MOST_ALIGNMENT: u64 = 1 << 16;

pub(super) type TypeId = usize;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Type<'a> {
    /// A number, or `void`, by C's name for it.
    Primitive(&'static str),
    Typedef(&'a str, TypeId),
    Pointer(TypeId),
    Array(TypeId, Option<u64>),
    Function {
        result: TypeId,
        params: Vec<TypeId>,
        is_variadic: bool,
    },
    Enum {
        name: String,
        base: &'static str,
        enumerators: Vec<(&'a str, i128)>,
    },
    Record {
        is_union: bool,
        name: String,
        size: Option<u64>,
        members: Vec<Member<'a>>,
    },
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Member<'a> {
    /// Empty for an anonymous struct or union, and for a base class.
    pub name: &'a str,
    pub ty: TypeId,
    pub first_bit: u64,
    /// 0 unless it is a bit field.
    pub bit_size: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub size: Option<u64>,
    pub alignment: u64,
    nesting: u32,
}

/// How far a type is followed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reach {
    /// Each pointer counts as `void *`. That is enough to tell structs apart, and it has no cycles.
    Layout,
    Whole,
}

pub(super) struct Types<'e, 'a> {
    entries: &'e Entries<'a>,
    pub all: Vec<(Type<'a>, Layout)>,
    ids: FxHashMap<Type<'a>, TypeId>,
    of_entry: FxHashMap<(EntryId, Reach), TypeId>,
    /// The structs and unions whose members have yet to be followed through their pointers.
    unfinished: Vec<(TypeId, EntryId)>,
    /// What a struct that a unit only declares stands for.
    definitions: FxHashMap<&'a str, EntryId>,
    /// The name that a typedef gives to a struct, a union or an enum that has none.
    nicknames: FxHashMap<EntryId, &'a str>,
    /// Each struct, union and enum that has been met and has a tag.
    pub tagged: Vec<EntryId>,
}

/// C's keyword for a type that has a tag.
pub(super) fn keyword(tag: Option<DwTag>) -> Option<&'static str> {
    match tag? {
        gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type => Some("struct"),
        gimli::DW_TAG_union_type => Some("union"),
        gimli::DW_TAG_enumeration_type => Some("enum"),
        _ => None,
    }
}

impl<'e, 'a> Types<'e, 'a> {
    /// Of two definitions of one tag, the first in `order` counts.
    pub fn new(entries: &'e Entries<'a>, order: &[EntryId]) -> Result<Self> {
        let mut types = Types {
            entries,
            all: Vec::new(),
            ids: FxHashMap::default(),
            of_entry: FxHashMap::default(),
            unfinished: Vec::new(),
            definitions: FxHashMap::default(),
            nicknames: FxHashMap::default(),
            tagged: Vec::new(),
        };
        for &id in order {
            let entry = &entries.all[id];
            let Some(name) = entry.name else { continue };
            if keyword(entry.tag).is_some() && !entry.is_declaration {
                types.definitions.entry(name).or_insert(id);
            } else if entry.tag == Some(gimli::DW_TAG_typedef)
                && let Some(meant) = entries.type_of(id)?
            {
                types.nicknames.entry(meant).or_insert(name);
            }
        }
        Ok(types)
    }

    /// The type that an entry describes, or that a function has.
    pub fn described_by(&mut self, entry: Option<EntryId>) -> Result<TypeId> {
        let ty = self.follow(entry, Reach::Whole, 0)?;
        while let Some((record, entry)) = self.unfinished.pop() {
            let whole = self.members(entry, Reach::Whole, 0)?;
            if let Type::Record { members, .. } = &mut self.all[record].0 {
                *members = whole;
            }
        }
        Ok(ty)
    }

    /// A function that DWARF need not describe. `void *` is 0 here, `size_t` 1 and `void` 2.
    pub fn allocator(&mut self, result: usize, params: &[usize]) -> TypeId {
        let void = self.primitive("void", None);
        let size = self.primitive("unsigned long", Some(4));
        let known = [self.pointer_to(void), self.add(Type::Typedef("size_t", size), self.all[size].1), void];
        let params = params.iter().map(|&param| known[param]).collect();
        self.add(Type::Function { result: known[result], params, is_variadic: false }, self.all[void].1)
    }

    pub fn without_typedefs(&self, mut ty: TypeId) -> &Type<'a> {
        while let Type::Typedef(_, meant) = self.all[ty].0 {
            ty = meant;
        }
        &self.all[ty].0
    }

    fn add(&mut self, ty: Type<'a>, layout: Layout) -> TypeId {
        *self.ids.entry(ty).or_insert_with_key(|ty| {
            self.all.push((ty.clone(), layout));
            self.all.len() - 1
        })
    }

    fn primitive(&mut self, name: &'static str, size: Option<u64>) -> TypeId {
        let parts = if name.ends_with("_Complex") { 2 } else { 1 };
        self.add(
            Type::Primitive(name),
            Layout { size, alignment: size.map_or(1, |size| size / parts), nesting: 0 },
        )
    }

    fn pointer_to(&mut self, item: TypeId) -> TypeId {
        let nesting = self.all[item].1.nesting + 1;
        self.add(Type::Pointer(item), Layout { size: Some(4), alignment: 4, nesting })
    }

    fn follow(&mut self, entry: Option<EntryId>, reach: Reach, depth: u32) -> Result<TypeId> {
        let Some(entry) = entry else { return Ok(self.primitive("void", None)) };
        if let Some(&known) = self.of_entry.get(&(entry, reach)) {
            return Ok(known);
        }
        let entries = self.entries;
        let too_deep = || entries.damaged(entry, "a type contains itself, or is nested too deeply");
        if depth > MOST_NESTING {
            return Err(too_deep());
        }
        let ty = self.read(entry, reach, depth + 1)?;
        if self.all[ty].1.nesting > MOST_NESTING {
            return Err(too_deep());
        }
        self.of_entry.insert((entry, reach), ty);
        Ok(ty)
    }

    fn read(&mut self, id: EntryId, reach: Reach, depth: u32) -> Result<TypeId> {
        let entries = self.entries;
        let entry = &entries.all[id];
        let inner = entries.type_of(id)?;
        match entry.tag.unwrap_or(gimli::DW_TAG_null) {
            gimli::DW_TAG_base_type => Ok(self.base(entry)),
            gimli::DW_TAG_const_type
            | gimli::DW_TAG_volatile_type
            | gimli::DW_TAG_restrict_type
            | gimli::DW_TAG_atomic_type => self.follow(inner, reach, depth),
            gimli::DW_TAG_typedef => {
                let meant = self.follow(inner, reach, depth)?;
                let layout = Layout { nesting: self.all[meant].1.nesting + 1, ..self.all[meant].1 };
                Ok(self.add(Type::Typedef(entry.name.unwrap_or_default(), meant), layout))
            }
            gimli::DW_TAG_pointer_type
            | gimli::DW_TAG_reference_type
            | gimli::DW_TAG_rvalue_reference_type
            | gimli::DW_TAG_unspecified_type => {
                let item = self.follow(inner.filter(|_| reach == Reach::Whole), reach, depth)?;
                Ok(self.pointer_to(item))
            }
            gimli::DW_TAG_array_type => self.array(id, reach, depth),
            gimli::DW_TAG_subroutine_type | gimli::DW_TAG_subprogram => self.function(id, reach, depth),
            // Rust has no `void`, and stands in for it with an enum.
            gimli::DW_TAG_enumeration_type if entry.name == Some("c_void") => self.follow(None, reach, depth),
            gimli::DW_TAG_enumeration_type => self.enumeration(id, depth),
            gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type => {
                match entry.name.and_then(|name| self.definitions.get(name)) {
                    Some(&defined) if entry.is_declaration => self.follow(Some(defined), reach, depth),
                    _ => self.record(id, depth),
                }
            }
            gimli::DW_TAG_ptr_to_member_type => Ok(self.opaque("pointer to member", None)),
            _ => Err(entries.damaged(id, "this is used as a type, and is none")),
        }
    }

    fn opaque(&mut self, name: &str, size: Option<u64>) -> TypeId {
        let size = size.filter(|&size| size <= MOST_BYTES);
        let record = Type::Record { is_union: false, name: name.into(), size, members: Vec::new() };
        self.add(record, Layout { size, alignment: 1, nesting: 0 })
    }

    fn base(&mut self, entry: &Entry<'a>) -> TypeId {
        let name = entry.name.unwrap_or_default();
        match primitive_name(name, entry.encoding, entry.byte_size) {
            Some(known) => self.primitive(known, entry.byte_size),
            None if name == "()" => self.primitive("void", None),
            None => self.opaque(name, entry.byte_size),
        }
    }

    fn array(&mut self, id: EntryId, reach: Reach, depth: u32) -> Result<TypeId> {
        let entries = self.entries;
        let mut ty = self.follow(entries.type_of(id)?, reach, depth)?;
        for range in Vec::from_iter(entries.children(id, gimli::DW_TAG_subrange_type)).into_iter().rev() {
            let item = self.all[ty].1;
            let length = entries.all[range].value.and_then(|length| u64::try_from(length).ok());
            // Older code spells an open end as `[0]`, and clang once wrote -1 for it.
            let length = length.filter(|&length| item.size.is_some() && length != 0 && length != u64::MAX);
            let size = length.zip(item.size).map(|(length, size)| length.saturating_mul(size));
            if size.max(length).is_some_and(|size| size > MOST_BYTES) {
                return Err(entries.damaged(range, "an array is larger than the memory"));
            }
            ty = self.add(Type::Array(ty, length), Layout { size, nesting: item.nesting + 1, ..item });
        }
        Ok(ty)
    }

    fn function(&mut self, id: EntryId, reach: Reach, depth: u32) -> Result<TypeId> {
        let entries = self.entries;
        let result = self.follow(entries.type_of(id)?, reach, depth)?;
        let mut params = Vec::new();
        for param in entries.children(id, gimli::DW_TAG_formal_parameter) {
            params.push(self.follow(entries.type_of(param)?, reach, depth)?);
        }
        // `int f()` in C has unspecified parameters too, but no prototype.
        let has_more = entries.children(id, gimli::DW_TAG_unspecified_parameters).next().is_some();
        let is_variadic = has_more && (entries.all[id].is_prototyped || !params.is_empty());

        let nesting = params.iter().chain([&result]).map(|&ty| self.all[ty].1.nesting + 1).max().unwrap_or(0);
        Ok(self.add(
            Type::Function { result, params, is_variadic },
            Layout { size: None, alignment: 1, nesting },
        ))
    }

    /// As cffi spells it.
    fn name_of(&mut self, id: EntryId) -> String {
        let entry = &self.entries.all[id];
        let keyword = keyword(entry.tag).unwrap_or_default();
        match (entry.name, self.nicknames.get(&id)) {
            (Some(tag), _) => {
                self.tagged.push(id);
                format!("{keyword} {tag}")
            }
            (None, Some(&nickname)) => nickname.into(),
            (None, None) => format!("{keyword} $anonymous"),
        }
    }

    fn enumeration(&mut self, id: EntryId, depth: u32) -> Result<TypeId> {
        let entries = self.entries;
        let listed = entries.children(id, gimli::DW_TAG_enumerator).map(|each| &entries.all[each]);
        let mut enumerators = Vec::from_iter(listed.filter_map(|each| each.name.zip(each.value)));

        let underlying = self.follow(entries.type_of(id)?, Reach::Layout, depth)?;
        let (base, size) = match (self.without_typedefs(underlying), self.all[underlying].1.size) {
            (&Type::Primitive(base), Some(size)) if is_integer(base) => (base, size),
            _ if enumerators.iter().any(|each| each.1 < 0) => ("int", 4),
            _ => ("unsigned int", 4),
        };
        for (_, value) in &mut enumerators {
            *value = wrapped(*value, size, is_signed(base));
        }
        let name = self.name_of(id);
        Ok(self.add(
            Type::Enum { name, base, enumerators },
            Layout { size: Some(size), alignment: size, nesting: 0 },
        ))
    }

    fn record(&mut self, id: EntryId, depth: u32) -> Result<TypeId> {
        let entry = &self.entries.all[id];
        let size = entry.byte_size.filter(|_| !entry.is_declaration);
        if size.is_some_and(|size| size > MOST_BYTES) {
            return Err(self.entries.damaged(id, "a struct is larger than the memory"));
        }

        let members = self.members(id, Reach::Layout, depth)?;
        let nesting = members.iter().map(|member| self.all[member.ty].1.nesting + 1).max().unwrap_or(0);
        let layout = Layout { size, alignment: self.alignment(id, &members), nesting };
        let is_union = entry.tag == Some(gimli::DW_TAG_union_type);
        let name = self.name_of(id);

        let count = self.all.len();
        let ty = self.add(Type::Record { is_union, name, size, members }, layout);
        if ty == count {
            self.unfinished.push((ty, id));
        }
        Ok(ty)
    }

    fn members(&mut self, record: EntryId, reach: Reach, depth: u32) -> Result<Vec<Member<'a>>> {
        let entries = self.entries;
        let mut members = Vec::new();
        for &id in &entries.all[record].children {
            let entry = &entries.all[id];
            if !matches!(entry.tag, Some(gimli::DW_TAG_member | gimli::DW_TAG_inheritance))
                || entry.is_declaration
            {
                continue;
            }
            let ty = self.follow(entries.type_of(id)?, reach, depth)?;
            let size = self.all[ty].1.size.unwrap_or(0);
            let bit_size = entry.place.bit_size;
            let first_bit = first_bit(entry, size);

            let is_number = match self.without_typedefs(ty) {
                Type::Primitive(name) => is_integer(name),
                other => matches!(other, Type::Enum { .. }),
            };
            let end = first_bit + i128::from(if bit_size > 0 { bit_size } else { size * 8 });
            let room = i128::from(entries.all[record].byte_size.unwrap_or(0)) * 8;
            if first_bit < 0 || end > room || (bit_size > 0 && (!is_number || bit_size > size * 8)) {
                return Err(entries.damaged(id, "a member doesn't fit its struct or its type"));
            }
            members.push(Member {
                name: entry.name.unwrap_or_default(),
                ty,
                first_bit: first_bit as u64,
                bit_size,
            });
        }
        Ok(members)
    }

    /// DWARF gives it only where the source does. A packed struct shows by members that are not aligned.
    fn alignment(&self, record: EntryId, members: &[Member<'a>]) -> u64 {
        let entries = self.entries;
        let size = entries.all[record].byte_size.unwrap_or(0);
        let natural = |member: &Member<'a>| self.all[member.ty].1.alignment;
        let fits = |alignment: u64| {
            let is_aligned = |member: &Member<'a>| {
                member.bit_size > 0 || (member.first_bit / 8).is_multiple_of(natural(member).min(alignment))
            };
            size.is_multiple_of(alignment) && members.iter().all(is_aligned)
        };
        let mut alignment = members.iter().map(natural).max().unwrap_or(1);
        while !fits(alignment) {
            alignment /= 2;
        }

        let with_members = entries.all[record].children.iter().chain([&record]);
        let stated = with_members.filter_map(|&id| entries.all[id].alignment);
        stated
            .filter(|&stated| stated.is_power_of_two() && stated <= MOST_ALIGNMENT)
            .fold(alignment, u64::max)
    }
}

/// From the start of its struct. `size` is that of its type.
fn first_bit(member: &Entry<'_>, size: u64) -> i128 {
    let place = member.place;
    let start = i128::from(place.byte) * 8;
    match (place.first_bit, place.high_bit) {
        (Some(bit), _) => bit.into(),
        (None, Some(high)) => {
            start + i128::from(member.byte_size.unwrap_or(size)) * 8
                - i128::from(high)
                - i128::from(place.bit_size)
        }
        (None, None) => start,
    }
}

fn primitive_name(name: &str, encoding: Option<gimli::DwAte>, size: Option<u64>) -> Option<&'static str> {
    let is_long = name.contains("long") || name.ends_with("size");
    let by_sign = |signed, unsigned| match encoding? {
        gimli::DW_ATE_signed | gimli::DW_ATE_signed_char => Some(signed),
        gimli::DW_ATE_unsigned | gimli::DW_ATE_unsigned_char | gimli::DW_ATE_UTF => Some(unsigned),
        _ => None,
    };
    match (encoding?, size?, name) {
        (gimli::DW_ATE_boolean, 1, _) => Some("_Bool"),
        (gimli::DW_ATE_float, 4, _) => Some("float"),
        (gimli::DW_ATE_float, 8, _) => Some("double"),
        (gimli::DW_ATE_float, 16, _) => Some("long double"),
        (gimli::DW_ATE_complex_float, 8, _) => Some("float _Complex"),
        (gimli::DW_ATE_complex_float, 16, _) => Some("double _Complex"),
        (_, 1, "char") => Some("char"),
        (_, 2, "char16_t") => Some("char16_t"),
        (_, 4, "char32_t") => Some("char32_t"),
        (_, 4, "wchar_t") => Some("wchar_t"),
        (_, 1, _) => by_sign("signed char", "unsigned char"),
        (_, 2, _) => by_sign("short", "unsigned short"),
        (_, 4, _) if is_long => by_sign("long", "unsigned long"),
        (_, 4, _) => by_sign("int", "unsigned int"),
        (_, 8, _) => by_sign("long long", "unsigned long long"),
        (_, 16, _) => by_sign("__int128", "unsigned __int128"),
        _ => None,
    }
}

pub(super) fn is_integer(primitive: &str) -> bool {
    !["void", "float", "double"].iter().any(|other| primitive.contains(other))
}

pub(super) fn is_signed(primitive: &str) -> bool {
    !primitive.starts_with("unsigned") && !matches!(primitive, "_Bool" | "char16_t" | "char32_t")
}

/// What C makes of `value` in an integer of `size` bytes.
pub(super) fn wrapped(value: i128, size: u64, is_signed: bool) -> i128 {
    let spare = 128 - 8 * size.clamp(1, 16) as u32;
    if is_signed { value << spare >> spare } else { ((value << spare) as u128 >> spare) as i128 }
}
