//! What a module's functions and globals are called in Python. The index makes a name unique.

use ungoto_python::decorated_name;
use ungoto_wasm::ir::Wasm;
use wasmparser::ExternalKind;

use crate::demangle;
use crate::types::TypeNames;

pub(crate) struct Names {
    pub types: TypeNames,
    functions: Vec<String>,
    /// Whether each global lives in a `Global` object, because others can see it change.
    is_shared: Vec<bool>,
}

impl Names {
    pub fn new(set: &Wasm) -> Self {
        let mut decorations: Vec<&str> = vec![""; set.functions.len()];
        let mut is_shared: Vec<bool> = (0..)
            .zip(&set.globals)
            .map(|(index, global)| global.ty.mutable && index < set.imported.globals)
            .collect();
        let imports = set.imports.iter().map(|import| (import.kind, import.index, &import.name));
        let exports = set.exports.iter().map(|export| (export.kind, export.index, &export.name));
        for (kind, index, name) in imports.chain(exports) {
            match kind {
                ExternalKind::Func => decorations[index as usize] = name,
                ExternalKind::Global => is_shared[index as usize] = set.globals[index as usize].ty.mutable,
                _ => {}
            }
        }
        let name = |(index, fallback)| {
            decorated_name(
                &format!("f{index}"),
                &demangle::readable(set.function_names.get(&index).map_or(fallback, String::as_str)),
            )
        };
        Names { types: TypeNames::new(set), functions: (0..).zip(decorations).map(name).collect(), is_shared }
    }

    pub fn function(&self, index: u32) -> &str {
        &self.functions[index as usize]
    }

    pub fn is_shared(&self, global: u32) -> bool {
        self.is_shared[global as usize]
    }

    /// What to read or assign for a global's value.
    pub fn global(&self, index: u32) -> String {
        if self.is_shared(index) { format!("G{index}._raw") } else { format!("g{index}") }
    }
}
