//! Which imports are Emscripten's for `setjmp` and `longjmp`.

use wasmparser::ExternalKind;

use crate::module::{Import, Wasm};
use crate::ops::Type;

/// The exports that read and set the C stack pointer, by their newer and older names.
const STACK_EXPORTS: [(&str, &str); 2] =
    [("emscripten_stack_get_current", "_emscripten_stack_restore"), ("stackSave", "stackRestore")];

/// An expression in `linker` that makes `import`, if it has a known name and type, and the exports that it needs.
pub(super) fn implementation(set: &Wasm, import: &Import) -> Option<String> {
    if import.module != "env" {
        return None;
    }
    let ty = set.signature_of(import.index);
    let set_threw = || exported(set, "setThrew", &[Type::I32, Type::I32], &[]);
    Some(match (import.name.as_str(), ty.params(), ty.results()) {
        ("_emscripten_throw_longjmp", [], []) => "_emscripten_throw(linker)".into(),
        ("emscripten_longjmp", [Type::I32, Type::I32], []) => {
            format!("_emscripten_longjmp(linker, {})", set_threw()?)
        }
        ("getTempRet0", [], [Type::I32]) => "_emscripten_get_temporary(linker)".into(),
        ("setTempRet0", [Type::I32], []) => "_emscripten_set_temporary(linker)".into(),
        (name, [Type::I32, ..], [] | [_]) if name.starts_with("invoke_") && host_sees_table(set) => {
            if ty.params().iter().chain(ty.results()).any(Type::is_reference_type) {
                return None;
            }
            let stack = STACK_EXPORTS.iter().find_map(|(save, restore)| {
                exported(set, save, &[], &[Type::I32]).zip(exported(set, restore, &[Type::I32], &[]))
            });
            let stack = stack.map_or("None".into(), |(save, restore)| format!("({save}, {restore})"));
            let ty = set.functions[import.index as usize];
            format!("_emscripten_invoke(linker, Y[{ty}], {}, {stack})", set_threw()?)
        }
        _ => return None,
    })
}

/// Only then do the functions of the first table keep the convention that the host calls them by.
fn host_sees_table(set: &Wasm) -> bool {
    let is_exported =
        || set.exports.iter().any(|export| export.kind == ExternalKind::Table && export.index == 0);
    set.tables.first().is_some_and(|table| table.ty.element_type.is_func_ref())
        && (set.imported.tables > 0 || is_exported())
}

fn exported(set: &Wasm, name: &str, params: &[Type], results: &[Type]) -> Option<u32> {
    let export =
        set.exports.iter().find(|export| export.kind == ExternalKind::Func && export.name == name)?;
    let ty = set.signature_of(export.index);
    (ty.params() == params && ty.results() == results).then_some(export.index)
}
