//! Emscripten's imports, and the start that its JavaScript would give a module.

use ungoto_python::{Expr, Precedence};
use ungoto_wasm::analysis::toolchain::{Obstacle, Toolchain};
use ungoto_wasm::ir::{Import, Type, Wasm};
use wasmparser::{ExternalKind, FuncType};

use super::emscripten_imports::{entries, is_unmistakable};
use super::interface::{Guest, Host};
use crate::link::{limits, memory_details, python_bool};

/// The exports that read and set the C stack pointer, by their newer and older names.
const STACK_EXPORTS: [(&str, &str); 2] =
    [("emscripten_stack_get_current", "_emscripten_stack_restore"), ("stackSave", "stackRestore")];

pub(super) struct Emscripten;

impl Host for Emscripten {
    fn name(&self) -> &'static str {
        "Emscripten"
    }

    fn provide(&self, guest: &Guest<'_>, import: &Import) -> Option<Expr> {
        if import.module != "env"
            || !(guest.toolchain == Toolchain::Emscripten || is_unmistakable(&import.name))
        {
            return None;
        }
        if import.kind == ExternalKind::Memory {
            return (import.name == "memory" && is_whole(guest)).then(|| new_memory(guest.set, import.index));
        }

        let ty = guest.signature_of(import)?;
        if import.name.starts_with("invoke_") {
            let args = [Expr::name("linker")].into_iter().chain(invoke_arguments(guest, import)?);
            let made = Expr::runtime("_emscripten_invoke").call(args);
            return Some(made.surrounded("lambda linker: ", "", Precedence::Conditional));
        }
        entries(&import.name, ty.params().len()).into_iter().find_map(|entry| {
            fitted(Expr::runtime(entry.binder).call([Expr::runtime(entry.function)]), &entry.ty, ty)
        })
    }
}

/// Whether the module is a program or a library that needs none of its JavaScript to start.
fn is_whole(guest: &Guest<'_>) -> bool {
    guest.toolchain == Toolchain::Emscripten
        && guest.obstacles.iter().all(|&obstacle| obstacle == Obstacle::InlineJavaScript)
}

/// Whether the host is to call `__wasm_call_ctors`, as a standalone module does by itself.
pub(crate) fn needs_constructing(guest: &Guest<'_>) -> bool {
    is_whole(guest)
        && guest.exported("__wasm_call_ctors", &[], &[]).is_some()
        && guest.set.exports.iter().all(|export| export.name != "_start" && export.name != "_initialize")
}

/// The export that is the program's `main`, if it is the host that has to call it.
pub(crate) fn main(guest: &Guest<'_>) -> Option<&'static str> {
    let is_main = |name: &&str| {
        guest.exported(name, &[Type::I32, Type::I32], &[Type::I32]).is_some()
            || guest.exported(name, &[], &[Type::I32]).is_some()
    };
    if needs_constructing(guest) { ["__main_argc_argv", "main"].into_iter().find(is_main) } else { None }
}

fn new_memory(set: &Wasm, index: u32) -> Expr {
    let ty = &set.memories[index as usize];
    let arguments = format!("({}, {})", limits(ty.initial, ty.maximum), memory_details(ty));
    Expr::runtime("Memory").surrounded("lambda: ", &arguments, Precedence::Conditional)
}

/// `binder`, which makes a function of the type `whole`, for an import that may take each `i64` in two halves.
pub(super) fn fitted(binder: Expr, whole: &FuncType, imported: &FuncType) -> Option<Expr> {
    if imported == whole {
        return Some(binder);
    }
    let halves = |&ty: &Type| if ty == Type::I64 { vec![Type::I32; 2] } else { vec![ty] };
    let low_half = |&ty: &Type| if ty == Type::I64 { Type::I32 } else { ty };
    let split = FuncType::new(whole.params().iter().flat_map(halves), whole.results().iter().map(low_half));

    let is_wide = |is_wide| Expr::name(python_bool(is_wide));
    let are_wide = Expr::list(whole.params().iter().map(|&ty| is_wide(ty == Type::I64)));
    let is_result_wide = is_wide(whole.results() == [Type::I64]);
    (*imported == split).then(|| Expr::runtime("_in_halves").call([binder, are_wide, is_result_wide]))
}

fn invoke_arguments(guest: &Guest<'_>, import: &Import) -> Option<Vec<Expr>> {
    let set = guest.set;
    let ty = set.signature_of(import.index);
    let has_references = ty.params().iter().chain(ty.results()).any(Type::is_reference_type);
    if ty.params().first() != Some(&Type::I32) || ty.results().len() > 1 || has_references {
        return None;
    }

    let index = |function: u32| Expr::integer(function.into());
    let letters = import.name.trim_start_matches("invoke_");
    let dispatcher = guest.exported(&format!("dynCall_{letters}"), ty.params(), ty.results());
    if dispatcher.is_none() && !host_sees_table(set) {
        return None;
    }
    let stack = STACK_EXPORTS.iter().find_map(|(save, restore)| {
        let pair = [guest.exported(save, &[], &[Type::I32])?, guest.exported(restore, &[Type::I32], &[])?];
        Some(Expr::tuple(pair.map(index)))
    });
    Some(vec![
        Expr::name(format!("Y[{}]", set.functions[import.index as usize])),
        index(guest.exported("setThrew", &[Type::I32, Type::I32], &[])?),
        stack.unwrap_or_else(|| Expr::name("None")),
        dispatcher.map_or_else(|| Expr::name("None"), index),
    ])
}

/// Only then do the functions of the first table keep the convention that the host calls them by.
fn host_sees_table(set: &Wasm) -> bool {
    let is_exported =
        || set.exports.iter().any(|export| export.kind == ExternalKind::Table && export.index == 0);
    set.tables.first().is_some_and(|table| table.ty.element_type.is_func_ref())
        && (set.imported.tables > 0 || is_exported())
}
