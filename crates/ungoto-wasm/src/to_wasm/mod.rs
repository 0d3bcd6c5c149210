//! The WebAssembly back end: each function from SSA to bytes, and then the sections around them.

pub(crate) mod custom;
mod data;
mod download;
mod favourites;
mod from_ir;
mod function;
pub(crate) mod layout;
pub(crate) mod rewrite;
mod type_order;
mod write;

use layout::{Layout, Order};
use rayon::prelude::*;
use ungoto_ir::Result;
use wasm_encoder::{CustomSection, Section};

use crate::Module;
use crate::analysis::needs::{Keep, Needs};
use crate::encoded::Program;
use crate::encoded::code::{Encoded, Space};

/// How to write WebAssembly.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WasmOptions {
    /// Keeps the `name` section.
    pub keep_names: bool,
    /// Promises that nothing outside looks into the types that the imports and exports don't name.
    pub closed_world: bool,
    /// The names of other custom sections to leave out.
    pub stripped_sections: Vec<String>,
}

/// A module in the binary format.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WasmOutput {
    /// The module.
    pub bytes: Vec<u8>,
    /// What was left out because it would now be wrong.
    pub warnings: Vec<String>,
}

/// Whether to leave out all that is not needed, reorder the rest, and shorten the data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packing {
    Plain,
    Packed,
}

/// The module's bodies, in their shortest encoding.
///
/// Each type is named by the first index that has it, so that more functions have the same bytes.
pub(crate) fn encode(module: &Module) -> Result<Program> {
    let renumber = |space, index: u32| match space {
        Space::Type => module.set.canonical_types[index as usize],
        _ => index,
    };
    if module.has_ir() {
        return from_ir::program(module, renumber);
    }

    let encoded = |function: u32| {
        let is_defined = module.defined_functions().contains(&function);
        is_defined
            .then(|| Encoded::renumbered(&module.bytes[module.source(function).range.clone()], renumber))
    };
    let code = (0..module.set.functions.len() as u32).into_par_iter().map(encoded).collect();
    Ok(Program::new(module.set.clone(), code))
}

/// The bytes of `program`, which came from `module`.
pub(crate) fn assemble(
    module: &Module,
    program: &Program,
    options: &WasmOptions,
    packing: Packing,
) -> WasmOutput {
    let (keep, order, packed_data) = match packing {
        Packing::Plain => (program.keep, Order::AsInInput, None),
        Packing::Packed => (Keep::Reachable, Order::ByUse, data::packed(program, &module.bytes)),
    };
    let layout = Layout::new(program, &Needs::compute(program, keep), order);
    let CustomSections { leading, trailing, warnings } = CustomSections::of(module, options);

    let mut bytes = wasm_encoder::Module::HEADER.to_vec();
    for section in leading {
        section.append_to(&mut bytes);
    }
    write::Sections { program, layout: &layout, input: &module.bytes, out: &mut bytes }.write(packed_data);
    if options.keep_names
        && let Some(names) = custom::names(&program.set, &module.bytes, &layout)
    {
        names.append_to(&mut bytes);
    }
    for section in trailing {
        section.append_to(&mut bytes);
    }
    WasmOutput { bytes, warnings }
}

/// `output`, unless the module as it came is smaller, raw or gzipped, without the sections that `output` lacks.
pub(crate) fn smaller_download(module: &Module, options: &WasmOptions, output: Vec<u8>) -> Vec<u8> {
    let keeps = |name: &str| match name {
        "name" => options.keep_names,
        _ => custom::outdated(name).is_none() && !options.stripped_sections.iter().any(|other| other == name),
    };
    let input = download::stripped(&module.bytes, keeps);
    let code_size = module.sources.iter().map(|source| source.range.len()).sum();
    if download::is_no_larger(&output, &input, code_size) { output } else { input }
}

/// The custom sections that are copied, but for the names, and why others are not.
#[derive(Default)]
struct CustomSections<'a> {
    leading: Vec<CustomSection<'a>>,
    trailing: Vec<CustomSection<'a>>,
    warnings: Vec<String>,
}

impl<'a> CustomSections<'a> {
    fn of(module: &'a Module, options: &WasmOptions) -> Self {
        let is_dwarf = |name: &String| name.starts_with(".debug_");
        let strips_dwarf = options.stripped_sections.iter().any(is_dwarf);

        let mut sections = CustomSections::default();
        for (name, range) in &module.set.custom_sections {
            if name == "name" || options.stripped_sections.contains(name) {
                continue;
            }
            let section = CustomSection { name: name.into(), data: module.bytes[range.clone()].into() };
            match custom::outdated(name) {
                Some(_) if is_dwarf(name) && strips_dwarf => {}
                Some(what) => {
                    let warning = format!("dropped {what}, which would no longer match the code");
                    if !sections.warnings.contains(&warning) {
                        sections.warnings.push(warning);
                    }
                }
                None if name.starts_with("dylink") => sections.leading.push(section),
                None => sections.trailing.push(section),
            }
        }
        sections
    }
}
