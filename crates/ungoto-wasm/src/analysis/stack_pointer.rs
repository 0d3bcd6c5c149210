//! Finds the globals in which LLVM's toolchains keep the C stack pointer.
//!
//! A stripped module doesn't name it, so it is known by what a function with a frame does: it reads the global
//! once, lowers it by a multiple of 16, and uses the result as an address. Unless it never returns, it then
//! puts back the very value that it read. Counters and bump allocators do only some of that.

use rustc_hash::FxHashMap;
use ungoto_ir::analysis::as_offset;
use ungoto_ir::{Arithmetic, Flow, Inst, Result, SharedSort, Value};
use wasmparser::ExternalKind;

use crate::Module;
use crate::ir::{Body, Code, Kind, Term, Type, Wasm};

const NAME: &str = "__stack_pointer";
const ALIGNMENT: u64 = 16;
/// How many of the functions that write a global are lifted to judge it, the smallest first.
const MOST_WRITERS: usize = 48;
/// How many sums and masks may stand between the global and an address in its frame.
const MOST_STEPS: usize = 8;

/// The indices of the module's stack pointers. One that was merged from several modules has several.
pub fn find(module: &Module) -> Result<Vec<u32>> {
    let set = &module.set;
    let mut writers = vec![Vec::new(); set.globals.len()];
    for function in module.defined_functions() {
        for &global in &module.source(function).usage.written_globals {
            if writers[global as usize].last() != Some(&function) {
                writers[global as usize].push(function);
            }
        }
    }

    let mut is_found = vec![false; set.globals.len()];
    for global in named(module) {
        if let Some(found) = is_found.get_mut(global as usize) {
            *found = true;
        }
    }
    let mut witnesses = Vec::new();
    for (global, mut writers) in (0..).zip(writers) {
        if !is_found[global as usize] && could_be_one(set, global) {
            writers.shared_sort_by_key(|&function| module.source(function).range.len());
            witnesses.extend(writers.into_iter().take(MOST_WRITERS));
        }
    }
    witnesses.shared_sort();
    witnesses.dedup();
    for function in witnesses {
        let written = &module.source(function).usage.written_globals;
        if written.iter().any(|&global| !is_found[global as usize] && could_be_one(set, global)) {
            for global in globals_with_frames(set, &module.lifted(function)?) {
                is_found[global as usize] = true;
            }
        }
    }

    let globals = 0..set.globals.len() as u32;
    Ok(globals.filter(|&global| is_found[global as usize] && could_be_one(set, global)).collect())
}

fn could_be_one(set: &Wasm, global: u32) -> bool {
    let global = &set.globals[global as usize];
    let is_aligned = match global.initializer[..] {
        [Term::Constant(start)] => start.bits().is_some_and(|start| start % ALIGNMENT == 0),
        _ => true,
    };
    let is_address = matches!(global.ty.content_type, Type::I32 | Type::I64);
    global.ty.mutable && is_address && is_aligned && !set.memories.is_empty()
}

/// The globals that an import, an export or the name section calls by the linker's name.
fn named(module: &Module) -> Vec<u32> {
    let set = &module.set;
    let imports = set.imports.iter().map(|import| (import.kind, &import.name, import.index));
    let exports = set.exports.iter().map(|export| (export.kind, &export.name, export.index));
    let mut found: Vec<u32> = imports
        .chain(exports)
        .filter(|&(kind, name, _)| kind == ExternalKind::Global && name == NAME)
        .map(|(_, _, index)| index)
        .collect();
    found.extend(set.global_names.iter().filter(|(_, name)| name == NAME).map(|&(index, _)| index));
    found
}

/// A value that comes from one `global.get`.
#[derive(Clone, Copy)]
struct Derived {
    read: Inst,
    /// What has been added, if that is a constant.
    offset: Option<i64>,
}

/// What a function does with the value of one `global.get`.
#[derive(Default)]
struct Evidence {
    is_lowered: bool,
    is_address: bool,
    is_put_back: bool,
}

fn globals_with_frames(set: &Wasm, func: &Body) -> Vec<u32> {
    let mut evidence = FxHashMap::<Inst, Evidence>::default();
    let mut returns = false;
    for &block in func.cfg().blocks() {
        returns |= matches!(func.flow(block), Flow::Return(_) | Flow::TailCall(_));
        for inst in func.all_insts(block) {
            let op = func.op(inst);
            let takes_addresses = matches!(op.code.info().kind, Kind::Load | Kind::Store)
                || matches!(op.code, Code::Call | Code::CallIndirect | Code::MemoryFill | Code::MemoryCopy);
            if op.code != Code::GlobalSet && !takes_addresses {
                continue;
            }
            for Derived { read, offset } in func.args(inst).iter().filter_map(|&arg| derive(set, func, arg)) {
                let found = evidence.entry(read).or_default();
                if takes_addresses {
                    found.is_address = true;
                } else if op.index() == func.op(read).index() {
                    found.is_put_back |= offset == Some(0);
                    found.is_lowered |=
                        offset.is_none_or(|offset| offset < 0 && offset % ALIGNMENT as i64 == 0);
                }
            }
        }
    }
    evidence
        .into_iter()
        .filter(|(_, found)| found.is_lowered && found.is_address && (found.is_put_back || !returns))
        .map(|(read, _)| func.op(read).index())
        .collect()
}

/// Follows constant offsets, and the two forms of `alloca`: an aligned size taken off, and an aligning mask.
fn derive(set: &Wasm, func: &Body, mut value: Value) -> Option<Derived> {
    let mut offset = Some(0i64);
    for _ in 0..MOST_STEPS {
        let inst = func.defining_inst(value)?;
        if func.op(inst).code == Code::GlobalGet {
            return Some(Derived { read: inst, offset });
        }
        if let Some((base, added)) = as_offset(set, func, value) {
            let added =
                if func.value_type(value) == Type::I32 { i64::from(added as i32) } else { added as i64 };
            (value, offset) = (base, offset.map(|offset| offset.wrapping_add(added)));
            continue;
        }
        value = match (func.op(inst).code.info().arithmetic?, func.args(inst)) {
            (Arithmetic::Sub, &[base, size]) if is_aligned(set, func, size) => base,
            (Arithmetic::And, &[base, _]) if is_aligned(set, func, value) => base,
            _ => return None,
        };
        offset = None;
    }
    None
}

/// Whether `value` is made a multiple of the alignment, by a mask or a shift.
fn is_aligned(set: &Wasm, func: &Body, value: Value) -> bool {
    let Some(inst) = func.defining_inst(value) else { return false };
    let constant = func.args(inst).get(1).and_then(|&arg| func.integer(set, arg));
    match (func.op(inst).code.info().arithmetic, constant) {
        (Some(Arithmetic::And | Arithmetic::Mul), Some(factor)) => factor % ALIGNMENT == 0,
        (Some(Arithmetic::ShiftLeft), Some(count)) => count >= ALIGNMENT.ilog2().into(),
        _ => false,
    }
}
