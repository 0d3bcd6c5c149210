//! Which types another module or the host can tell apart, in a closed world.

use wasm_encoder::reencode::Reencode;
use wasmparser::ExternalKind;

use super::needs::is_plain_type;
use crate::encoded::code::{Mapper, VALID};
use crate::ir::{Type, Wasm};

/// For each type, whether the imports and exports lead to it, or it is one that any module may have.
///
/// All others are private: their fields and their recursion groups may change.
pub(crate) fn public_types(set: &Wasm) -> Vec<bool> {
    let mut work: Vec<u32> = (0..set.types.len() as u32).filter(|&index| is_plain_type(set, index)).collect();
    let imports = set.imports.iter().map(|import| (import.kind, import.index));
    for (kind, index) in imports.chain(set.exports.iter().map(|export| (export.kind, export.index))) {
        let index = index as usize;
        work.extend(match kind {
            ExternalKind::Func | ExternalKind::FuncExact => Some(set.functions[index]),
            ExternalKind::Tag => Some(set.tags[index]),
            ExternalKind::Global => named_by(set.globals[index].ty.content_type),
            ExternalKind::Table => named_by(Type::Ref(set.tables[index].ty.element_type)),
            ExternalKind::Memory => None,
        });
    }

    let mut is_public = vec![false; set.types.len()];
    while let Some(index) = work.pop() {
        let group = set.group_of(set.canonical_types[index as usize]);
        if !is_public[group.start as usize] {
            for member in group {
                is_public[member as usize] = true;
                work.extend(types_named_by(set, member));
            }
        }
    }
    set.canonical_types.iter().map(|&first| is_public[first as usize]).collect()
}

fn named_by(ty: Type) -> Option<u32> {
    ty.as_reference_type()?.type_index()?.as_module_index()
}

/// The types that the definition of the type at `index` names.
pub(crate) fn types_named_by(set: &Wasm, index: u32) -> Vec<u32> {
    let mut named = Vec::new();
    // Encoding visits each index.
    let mut mapper = Mapper(|_, index| {
        named.push(index);
        index
    });
    mapper.sub_type(set.types[index as usize].clone()).expect(VALID);
    named
}
