//! The report on a WebAssembly module.

use ungoto_wasm::Module;
use ungoto_wasm::analysis::toolchain::Obstacle;
use ungoto_wasm::ir::{Type, Wasm};
use ungoto_wasm::reading::SECTIONS;
use wasmparser::{ExternalKind, FuncType, Parser, Payload};

use super::{Export, Import, Part, Report, largest};

pub(super) fn report(module: &Module) -> Report {
    let set = &module.set;
    let obstacles = module.obstacles();
    let exports = set.exports.iter().map(|export| {
        let (kind, ty) = describe(set, export.kind, export.index);
        Export { name: export.name.clone(), kind, ty }
    });
    let imports = set.imports.iter().zip(ungoto_wasm_python::providers(module)).map(|(import, provider)| {
        let (kind, ty) = describe(set, import.kind, import.index);
        let provider = provider.map(String::from);
        Import { module: import.module.clone(), name: import.name.clone(), kind, ty, provider }
    });
    let producers = module.producers().into_iter().map(|each| format!("{} {}", each.name, each.version));

    Report {
        kind: "module",
        toolchain: module.toolchain().to_string(),
        producers: producers.map(|line| line.trim_end().to_owned()).collect(),
        features: module.features(),
        minified: obstacles.contains(&Obstacle::MinifiedNames),
        sections: sections(&module.bytes),
        largest_functions: largest(functions(module)),
        exports: exports.collect(),
        imports: imports.collect(),
        notes: obstacles.iter().map(|obstacle| obstacle.advice().into()).collect(),
        ..Report::default()
    }
}

pub(super) fn functions(module: &Module) -> Vec<Part> {
    let part = |function| Part {
        name: module.set.name_of(function).map_or_else(|| format!("function {function}"), String::from),
        size: module.source(function).range.len(),
    };
    module.defined_functions().map(part).collect()
}

fn sections(bytes: &[u8]) -> Vec<Part> {
    let part = |payload: Payload<'_>| {
        let (id, range) = payload.as_section()?;
        let name = match &payload {
            Payload::CustomSection(section) => section.name(),
            _ => SECTIONS.get(usize::from(id))?,
        };
        Some(Part { name: name.into(), size: (range.end - range.start) as usize })
    };
    Parser::new(0).parse_all(bytes).map_while(Result::ok).filter_map(part).collect()
}

/// The kind and the type of an import or an export.
fn describe(set: &Wasm, kind: ExternalKind, index: u32) -> (&'static str, String) {
    let place = index as usize;
    match kind {
        ExternalKind::Func | ExternalKind::FuncExact => ("function", signature(set.signature_of(index))),
        ExternalKind::Tag => ("tag", set.func_type(set.tags[place]).map(signature).unwrap_or_default()),
        ExternalKind::Global => {
            let ty = set.globals[place].ty;
            ("global", format!("{}{}", if ty.mutable { "mutable " } else { "" }, ty.content_type))
        }
        ExternalKind::Memory => {
            let ty = set.memories[place];
            let details = [(ty.shared, ", shared"), (ty.memory64, ", 64-bit")];
            let details: String = details.iter().filter(|detail| detail.0).map(|detail| detail.1).collect();
            ("memory", format!("{} pages{details}", limits(ty.initial, ty.maximum)))
        }
        ExternalKind::Table => {
            let ty = set.tables[place].ty;
            ("table", format!("{} {}", limits(ty.initial, ty.maximum), ty.element_type))
        }
    }
}

fn signature(ty: &FuncType) -> String {
    let list = |types: &[Type]| Vec::from_iter(types.iter().map(Type::to_string)).join(", ");
    format!("({}) -> ({})", list(ty.params()), list(ty.results()))
}

fn limits(least: u64, most: Option<u64>) -> String {
    match most {
        Some(most) if most == least => least.to_string(),
        Some(most) => format!("{least} to {most}"),
        None => format!("{least} or more"),
    }
}
