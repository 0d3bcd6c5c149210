//! The `name` section, for what is left. The names of locals and labels go, since these are made anew.

use rustc_hash::FxHashMap;
use ungoto_ir::SharedSort;
use wasm_encoder::{IndirectNameMap, NameMap, NameSection};
use wasmparser::{BinaryReader, Name, NameSectionReader};

use super::data::Segment;
use super::layout::Layout;
use crate::Module;
use crate::encoded::Program;
use crate::encoded::code::Space;

/// A damaged section is read as far as it goes.
fn subsections(module: &Module) -> impl Iterator<Item = Name<'_>> {
    let section = module.custom_section("name").unwrap_or_default();
    NameSectionReader::new(BinaryReader::new(section, 0)).map_while(Result::ok)
}

fn entries(names: wasmparser::NameMap<'_>) -> impl Iterator<Item = (u32, &str)> {
    names.into_iter().map_while(Result::ok).map(|naming| (naming.index, naming.name))
}

pub(super) fn has_data_names(module: &Module) -> bool {
    subsections(module).any(|subsection| matches!(subsection, Name::Data(_)))
}

/// In the order of the new indices, with each at most once.
fn sorted<T>(old: impl Iterator<Item = (u32, T)>, index: impl Fn(u32) -> Option<u32>) -> Vec<(u32, T)> {
    let mut kept: Vec<_> = old.filter_map(|(old, named)| Some((index(old)?, named))).collect();
    kept.shared_sort_by_key(|&(index, _)| index);
    kept.dedup_by_key(|&mut (index, _)| index);
    kept
}

fn renumbered<'a>(old: impl Iterator<Item = (u32, &'a str)>, index: impl Fn(u32) -> Option<u32>) -> NameMap {
    let mut map = NameMap::new();
    for (index, name) in sorted(old, index) {
        map.append(index, name);
    }
    map
}

/// `packed` has the data segments, if they were replaced.
pub(super) fn section(
    module: &Module,
    program: &Program,
    layout: &Layout,
    packed: Option<&[Segment]>,
) -> Option<NameSection> {
    module.custom_section("name")?;
    let within = |space| move |old| layout.index(space, old);

    // Passes add functions and globals, so their names are the program's.
    let functions = program.set.function_names.iter().map(|(&function, name)| (function, name.as_str()));
    let globals = program.set.global_names.iter().map(|(global, name)| (*global, name.as_str()));

    let mut section = NameSection::new();
    for subsection in subsections(module) {
        match subsection {
            Name::Module { name, .. } => section.module(name),
            Name::Function(_) => section.functions(&renumbered(functions.clone(), within(Space::Function))),
            Name::Type(names) => section.types(&renumbered(entries(names), within(Space::Type))),
            Name::Table(names) => section.tables(&renumbered(entries(names), within(Space::Table))),
            Name::Memory(names) => section.memories(&renumbered(entries(names), Some)),
            Name::Global(_) => section.globals(&renumbered(globals.clone(), within(Space::Global))),
            Name::Element(names) => section.elements(&renumbered(entries(names), within(Space::Elements))),
            Name::Data(names) => section.data(&match packed {
                Some(segments) => pieces(entries(names).collect(), segments),
                None => renumbered(entries(names), within(Space::Data)),
            }),
            Name::Field(names) => section.fields(&fields(names, program, layout)),
            Name::Tag(names) => section.tags(&renumbered(entries(names), Some)),
            _ => {}
        }
    }
    Some(section)
}

/// The pieces of `.data` are `.data`, `.data.1` and so on.
fn pieces(names: FxHashMap<u32, &str>, segments: &[Segment]) -> NameMap {
    let mut map = NameMap::new();
    let mut counts = FxHashMap::<u32, u32>::default();
    for (index, segment) in (0..).zip(segments) {
        let Some(name) = names.get(&segment.source) else { continue };
        match counts.entry(segment.source).and_modify(|count| *count += 1).or_insert(0) {
            0 => map.append(index, name),
            count => map.append(index, &format!("{name}.{count}")),
        }
    }
    map
}

fn fields(names: wasmparser::IndirectNameMap<'_>, program: &Program, layout: &Layout) -> IndirectNameMap {
    let types = names.into_iter().map_while(Result::ok).map(|naming| (naming.index, naming));
    let mut map = IndirectNameMap::new();
    for (index, naming) in sorted(types, |old| layout.index(Space::Type, old)) {
        let new_field = |field: u32| match program.kept_fields.get(&naming.index) {
            Some(kept) if kept.get(field as usize) != Some(&true) => None,
            Some(kept) => Some(kept[..field as usize].iter().filter(|&&is_kept| is_kept).count() as u32),
            None => Some(field),
        };
        map.append(index, &renumbered(entries(naming.names.clone()), new_field));
    }
    map
}
