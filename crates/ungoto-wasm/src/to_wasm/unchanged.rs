//! The module with its code as it came. Only custom sections change, so what describes the code stays right.

use wasm_encoder::{CustomSection, Section};
use wasmparser::{Parser, Payload};

use super::{WasmOptions, WasmOutput, custom};
use crate::Module;
use crate::encoded::code::VALID;

pub(crate) fn copy(module: &Module, options: &WasmOptions) -> WasmOutput {
    let keeps = |name: &str| match name {
        "name" => options.keeps_name_section(),
        _ if name.starts_with(".debug_") => options.keeps_dwarf(),
        _ => custom::is_copied(name, options),
    };
    let (mut bytes, code_shift) = sections(module, options, keeps);
    custom::append_requested(module, options, &mut bytes);

    let source_map = options.source_map.as_ref().map(|map| map.shifted(code_shift));
    WasmOutput { bytes, source_map, function_names: function_names(module), ..WasmOutput::default() }
}

pub(super) fn function_names(module: &Module) -> Vec<Option<String>> {
    (0..module.set.functions.len() as u32)
        .map(|function| module.set.function_names.get(&function).cloned())
        .collect()
}

/// The bytes without the custom sections that `keeps` refuses, and by how much that moves the code.
pub(super) fn sections(
    module: &Module,
    options: &WasmOptions,
    keeps: impl Fn(&str) -> bool,
) -> (Vec<u8>, i64) {
    let mut bytes = wasm_encoder::Module::HEADER.to_vec();
    let mut code_shift = 0;
    // A section is copied with its size, which may be padded.
    let mut start = bytes.len();
    for payload in Parser::new(0).parse_all(&module.bytes) {
        let payload = payload.expect(VALID);
        let Some((_, contents)) = payload.as_section() else { continue };
        let whole = start..contents.end as usize;
        start = whole.end;
        match payload {
            Payload::CustomSection(section) if !keeps(section.name()) => {}
            Payload::CustomSection(section) if section.name() == custom::TARGET_FEATURES => {
                let data = options.features.narrow(section.data()).into();
                CustomSection { name: section.name().into(), data }.append_to(&mut bytes);
            }
            Payload::CodeSectionStart { .. } => {
                code_shift = bytes.len() as i64 - whole.start as i64;
                bytes.extend_from_slice(&module.bytes[whole]);
            }
            _ => bytes.extend_from_slice(&module.bytes[whole]),
        }
    }
    (bytes, code_shift)
}
