//! Writes `_link_native`, which does on wasmtime what `_link` does in Python.

use ungoto_python::string_literal;
use ungoto_wasm::Module;
use wasmparser::ExternalKind;

use super::services::Services;
use super::{Embedded, obstacles};
use crate::link;
use crate::script::{Script, list};
use crate::segments::base64_literal;
use crate::select::Surroundings;

const COMPRESSION_LEVEL: u8 = 6;

/// For a module that has `obstacle`.
pub(super) fn refusing(obstacle: &str) -> Embedded {
    let mut script = Script::default();
    script.line("pass");
    let class = script.runtime("_NativeModule");
    Embedded { constants: format!("_EMBEDDED = {class}(obstacle={})\n", string_literal(obstacle)), script }
}

/// `bytes` were made of `module` and its `services`.
pub(super) fn linking(
    surroundings: &Surroundings<'_>,
    module: &Module,
    services: &Services<'_>,
    bytes: &[u8],
) -> Embedded {
    let mut script = Script::default();
    let bridge = script.runtime("_NativeBridge");
    script.line(format!("bridge = {bridge}(linker)"));
    define(surroundings, services, &mut script);
    link::exports(&surroundings.module.set, &mut script);
    link::start(&surroundings.guest(), &mut script);

    let set = &surroundings.module.set;
    let imports = list(set.imports.iter().filter_map(|import| {
        let letter = match import.kind {
            ExternalKind::Func | ExternalKind::FuncExact => return None,
            ExternalKind::Memory => 'M',
            ExternalKind::Table => 'T',
            ExternalKind::Global => 'G',
            ExternalKind::Tag => 'X',
        };
        Some(format!("\"{letter}{}\"", import.index))
    }));
    let compressed = base64_literal(&miniz_oxide::deflate::compress_to_vec_zlib(bytes, COMPRESSION_LEVEL));
    let facts = [
        ("uses_gc", obstacles::uses_gc(module)),
        ("has_tail_calls", set.uses.tail_calls),
        ("prefers_python", surroundings.options.resumable || obstacles::may_leave_by_tail_calls(module)),
    ];
    let facts = facts.map(|(name, holds)| format!("{name}={}", link::python_bool(holds))).join(", ");
    let class = script.runtime("_NativeModule");
    let constants = format!("_EMBEDDED = {class}({compressed}, {imports}, {facts})\n");
    Embedded { constants, script }
}

fn define(surroundings: &Surroundings<'_>, services: &Services<'_>, script: &mut Script) {
    let Surroundings { module, names, options, .. } = surroundings;
    let set = &module.set;
    let callable = services
        .callable
        .iter()
        .map(|&(index, slot)| format!("({index}, {slot}, {})", set.functions[index as usize]));
    script.line(format!(
        "bridge.functions({}, {}, {})",
        services.first_import,
        set.functions.len(),
        list(callable)
    ));
    if options.fuel {
        script.line("bridge.install_meter()");
    }

    for &(index, slot) in &services.tags {
        if index >= set.imported.tags {
            let define_tag = script.runtime("_define_tag");
            script.assign(format!("X{index}"), format!("{define_tag}(Y[{}])", set.tags[index as usize]));
        }
        script.line(format!("bridge.tag(X{index}, {slot})"));
    }
    if let Some((_, slot)) = services.foreign_tag {
        script.line(format!("bridge.foreign_tag({slot})"));
    }
    for &(index, slot) in &services.globals {
        let details = link::global_details(names, set.globals[index as usize].ty);
        script.line(format!("bridge.global_(\"G{index}\", {slot}, {details})"));
    }
    for &(index, slot) in &services.memories {
        let ty = &set.memories[index as usize];
        let limits = link::limits(ty.initial, ty.maximum);
        script.line(format!("bridge.memory(\"M{index}\", {slot}, {limits}, \"{}\")", ty.index_type()));
    }
    for &(index, slot) in &services.tables {
        let ty = &set.tables[index as usize].ty;
        let details = link::table_details(names, ty);
        script.line(format!(
            "bridge.table(\"T{index}\", {slot}, {}, {details})",
            link::limits(ty.initial, ty.maximum)
        ));
    }
    for global in &services.stack_pointers {
        script.line(format!("linker.stack_pointer(\"G{global}\")"));
    }
    if link::leaks_functions(set) {
        script.line("linker.core.leaks_functions = True");
    }
}
