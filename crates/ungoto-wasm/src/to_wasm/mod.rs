//! The WebAssembly back end: each function from SSA to bytes, and then the sections around them.

pub(crate) mod custom;
mod data;
mod download;
mod favourites;
mod features;
mod from_ir;
pub(crate) mod function;
pub(crate) mod layout;
mod names;
mod options;
pub(crate) mod rewrite;
mod type_order;
pub(crate) mod unchanged;
mod write;

pub use features::{FeatureLimit, feature_flags};
pub(crate) use from_ir::add_handler_types;
use layout::{Layout, Order};
pub use options::{EmscriptenModule, Minify, Promises, Required, WasmOptions, WasmOutput};
use ungoto_ir::Result;
use ungoto_opt::parallel_map;
use wasm_encoder::Section;

use crate::Module;
use crate::analysis::needs::{Keep, Needs};
use crate::debug::{self, Moves, hints};
use crate::encoded::Program;
use crate::encoded::code::{Encoded, Space};
use crate::ir::Tracing;

/// Whether to leave out all that is not needed, reorder the rest, and shorten the data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packing {
    Plain,
    Packed,
}

/// The module's bodies, in their shortest encoding.
///
/// Each type is named by the first index that has it, so that more functions have the same bytes.
pub(crate) fn encode(module: &Module, tracing: Tracing) -> Result<Program> {
    let renumber = |space, index: u32| match space {
        Space::Type => module.set.canonical_types[index as usize],
        _ => index,
    };
    if module.has_ir() {
        return from_ir::program(module, renumber);
    }

    let hints = hints::read(module);
    let encoded = |function: u32| {
        let range = module.defined_functions().contains(&function).then(|| &module.source(function).range)?;
        let mut code = Encoded::renumbered(&module.bytes[range.clone()], renumber);
        if tracing != Tracing::Off {
            code.origins = debug::origins(&module.bytes, range.clone(), &hints);
        }
        Some(code)
    };
    let code = parallel_map(0..module.set.functions.len() as u32, encoded);
    let mut program = Program::new(module.set.clone(), code);
    program.set.tracing = tracing;
    Ok(program)
}

/// The bytes of `program`, which came from `module`.
pub(crate) fn assemble(
    module: &Module,
    program: &Program,
    options: &WasmOptions,
    packing: Packing,
) -> Result<WasmOutput> {
    let input = data::blanked(&module.bytes, &program.blanks);
    let keeps_names = options.keeps_name_section();
    let (keep, order, packed_data) = match packing {
        Packing::Plain => (program.keep, Order::AsInInput, None),
        Packing::Packed => {
            let may_join = !(keeps_names && names::has_data_names(module));
            (Keep::Reachable, Order::ByUse, data::packed(program, &input, may_join))
        }
    };
    let layout = Layout::new(program, &Needs::compute(program, keep), order);
    let custom::Copied { leading, trailing, warnings } = custom::Copied::of(module, options);

    let mut bytes = wasm_encoder::Module::HEADER.to_vec();
    for section in leading {
        section.append_to(&mut bytes);
    }
    let mut sections = write::Sections { program, layout: &layout, input: &input, out: &mut bytes };
    let code = sections.write(packed_data.as_deref());
    let moves = Moves::of(module, program, &bytes, &code);

    if keeps_names && let Some(names) = names::section(module, program, &layout, packed_data.as_deref()) {
        names.append_to(&mut bytes);
    }
    if debug::carries_dwarf(module, options) {
        debug::dwarf::append(module, &moves, &mut bytes)?;
    }
    for section in trailing {
        section.append_to(&mut bytes);
    }
    custom::append_requested(module, options, &mut bytes);

    let name = |function| program.set.function_names.get(function).cloned();
    let function_names = layout.order(Space::Function).iter().map(name).collect();
    let source_map = options.source_map.as_ref().map(|map| map.moved(&moves));
    Ok(WasmOutput { bytes, source_map, function_names, warnings, report: String::new() })
}

/// Replaces `output` with the module as it came, without the sections that `output` lacks, if that is smaller, raw
/// or gzipped.
pub(crate) fn choose_smaller_download(module: &Module, options: &WasmOptions, output: &mut WasmOutput) {
    let keeps = |name: &str| match name {
        "name" => options.keeps_name_section(),
        _ => (name == hints::SECTION || custom::outdated(name).is_none()) && custom::is_copied(name, options),
    };
    let (mut input, _) = unchanged::sections(module, options, keeps);
    custom::append_requested(module, options, &mut input);

    let code_size = module.sources.iter().map(|source| source.range.len()).sum();
    if !download::is_no_larger(&output.bytes, &input, code_size) && options.features.admits(&input) {
        output.bytes = input;
        output.function_names = unchanged::function_names(module);
    }
}
