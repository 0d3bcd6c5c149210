//! Emscripten's imports for `setjmp` and `longjmp`.

use ungoto_python::{Expr, Precedence};
use ungoto_wasm::ir::{Import, Type, Wasm};
use wasmparser::ExternalKind;

use super::interface::Host;

/// The exports that read and set the C stack pointer, by their newer and older names.
const STACK_EXPORTS: [(&str, &str); 2] =
    [("emscripten_stack_get_current", "_emscripten_stack_restore"), ("stackSave", "stackRestore")];

pub(super) struct Emscripten;

impl Host for Emscripten {
    fn provide(&self, set: &Wasm, import: &Import) -> Option<Expr> {
        if import.module != "env" {
            return None;
        }
        let ty = set.signature_of(import.index);
        let (maker, args) = match (import.name.as_str(), ty.params(), ty.results()) {
            ("_emscripten_throw_longjmp", [], []) => ("_emscripten_throw", Vec::new()),
            ("emscripten_longjmp", [Type::I32, Type::I32], []) => {
                ("_emscripten_longjmp", vec![set_threw(set)?])
            }
            ("getTempRet0", [], [Type::I32]) => ("_emscripten_get_temporary", Vec::new()),
            ("setTempRet0", [Type::I32], []) => ("_emscripten_set_temporary", Vec::new()),
            (name, [Type::I32, ..], [] | [_]) if name.starts_with("invoke_") => {
                ("_emscripten_invoke", invoke_arguments(set, import)?)
            }
            _ => return None,
        };

        let made = Expr::runtime(maker).call([Expr::name("linker")].into_iter().chain(args));
        Some(made.surrounded("lambda linker: ", "", Precedence::Conditional))
    }
}

fn invoke_arguments(set: &Wasm, import: &Import) -> Option<Vec<Expr>> {
    let ty = set.signature_of(import.index);
    if !host_sees_table(set) || ty.params().iter().chain(ty.results()).any(Type::is_reference_type) {
        return None;
    }
    let stack = STACK_EXPORTS.iter().find_map(|(save, restore)| {
        Some(Expr::tuple([
            exported(set, save, &[], &[Type::I32])?,
            exported(set, restore, &[Type::I32], &[])?,
        ]))
    });
    let ty = Expr::name(format!("Y[{}]", set.functions[import.index as usize]));
    Some(vec![ty, set_threw(set)?, stack.unwrap_or_else(|| Expr::name("None"))])
}

fn set_threw(set: &Wasm) -> Option<Expr> {
    exported(set, "setThrew", &[Type::I32, Type::I32], &[])
}

/// Only then do the functions of the first table keep the convention that the host calls them by.
fn host_sees_table(set: &Wasm) -> bool {
    let is_exported =
        || set.exports.iter().any(|export| export.kind == ExternalKind::Table && export.index == 0);
    set.tables.first().is_some_and(|table| table.ty.element_type.is_func_ref())
        && (set.imported.tables > 0 || is_exported())
}

/// The index of the function that is exported as `name`, if it has this type.
fn exported(set: &Wasm, name: &str, params: &[Type], results: &[Type]) -> Option<Expr> {
    let function = set.export(name, ExternalKind::Func)?;
    let ty = set.signature_of(function);
    (ty.params() == params && ty.results() == results).then(|| Expr::integer(function.into()))
}
