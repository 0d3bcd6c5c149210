//! The modules that stay in Python, since they would not behave the same on wasmtime.

use ungoto_wasm::ir::{Type, Wasm};
use ungoto_wasm::{Module, Source};
use wasmparser::{BinaryReader, ExternalKind, FunctionBody, Operator, RefType, Validator, WasmFeatures};

use super::services::visible;

/// What the module has that is in the way.
pub(super) fn find(module: &Module) -> Option<&'static str> {
    let set = &module.set;
    let is_given = |ty: Type| matches!(ty, Type::I32 | Type::I64 | Type::F32 | Type::F64);
    let imported_globals = &set.globals[..set.imported.globals as usize];
    let references = crossing_references(set);
    let is_plain = |&ty: &RefType| ty == RefType::FUNCREF || ty == RefType::EXTERNREF;

    if set.memories.iter().any(|memory| memory.shared) {
        Some("a shared memory")
    } else if !imported_globals.iter().all(|global| is_given(global.ty.content_type)) {
        Some("an imported global that is no number")
    } else if !references.is_empty() && (!references.iter().all(is_plain) || uses_gc(module)) {
        Some("typed references that can reach the host")
    } else {
        None
    }
}

pub(super) fn uses_gc(module: &Module) -> bool {
    let features = WasmFeatures::all() - WasmFeatures::GC - WasmFeatures::FUNCTION_REFERENCES;
    Validator::new_with_features(features).validate_all(&module.bytes).is_err()
}

/// Whether it makes tail calls through a table in which other instances can put functions.
pub(super) fn may_leave_by_tail_calls(module: &Module) -> bool {
    let tables = visible(&module.set, ExternalKind::Table);
    let has_one = |source: &Source| {
        let body = FunctionBody::new(BinaryReader::new(&module.bytes[source.range.clone()], 0));
        body.get_operators_reader().into_iter().flatten().any(|operator| {
            matches!(operator, Ok(Operator::ReturnCallIndirect { table_index, .. }) if tables.contains(&table_index))
        })
    };
    module.sources.iter().filter(|source| source.usage.features.tail_calls).any(has_one)
}

/// The types of the references that can pass between the module and the host.
fn crossing_references(set: &Wasm) -> Vec<RefType> {
    let signature =
        |index: u32| set.func_type(index).into_iter().flat_map(|ty| ty.params().iter().chain(ty.results()));
    let mut types: Vec<Type> = set.tags.iter().flat_map(|&ty| signature(ty)).copied().collect();

    let imports = set.imports.iter().map(|import| (import.kind, import.index as usize));
    for (kind, index) in imports.chain(set.exports.iter().map(|export| (export.kind, export.index as usize)))
    {
        match kind {
            ExternalKind::Func | ExternalKind::FuncExact => types.extend(signature(set.functions[index])),
            ExternalKind::Global => types.push(set.globals[index].ty.content_type),
            ExternalKind::Table => types.push(Type::Ref(set.tables[index].ty.element_type)),
            ExternalKind::Memory | ExternalKind::Tag => {}
        }
    }
    // Any function may then come to the host.
    if types.contains(&Type::FUNCREF) {
        types.extend((0..set.types.len() as u32).flat_map(signature));
    }
    types.iter().filter_map(Type::as_reference_type).collect()
}
