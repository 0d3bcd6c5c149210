//! Keeps recursion as deep as it was: finds the functions that may recurse, and estimates their frames.
//!
//! An engine gives a function one frame, with room for its most demanding part. So a callee that is inlined
//! on a cold path, or a value that is now kept across a call, costs stack at every level of a recursion.

use rustc_hash::FxHashMap;
use ungoto_ir::analysis::{Groups, Liveness, strong_components};
use ungoto_ir::{Result, Value};
use wasmparser::FuncType;

use super::code::{self, Encoded, Space};
use super::program::Program;
use crate::ops::{Body, Code, Type};

/// For each function, whether it is on a cycle of calls.
///
/// An indirect call may reach any function of its type that escapes. Where the module imports a table, an
/// imported function may belong to a module that shares it, and so lead to any function that escapes.
pub(super) fn recursive_functions(program: &Program) -> Vec<bool> {
    let set = &program.set;
    // The nodes are the functions, then one for all other modules, then one for each kind of indirect call.
    let outside = program.code.len() as u32;
    let mut kinds = FxHashMap::default();
    let mut node_of_type = |ty: u32| {
        let next = outside + 1 + kinds.len() as u32;
        *kinds.entry(outline(set.func_type(ty).expect("it is the type of a function"))).or_insert(next)
    };

    let mut edges = Vec::new();
    for (function, code) in program.functions() {
        edges.extend(code.named(Space::Function).map(|callee| (function, callee)));
        edges.extend(code.called_types.iter().map(|&ty| (function, node_of_type(ty))));
    }
    for (function, escapes) in (0..).zip(program.escaping_functions()) {
        if escapes {
            edges.push((node_of_type(set.functions[function as usize]), function));
            edges.push((outside, function));
        }
    }
    if set.imported.tables > 0 {
        edges.extend((0..set.imported.functions).map(|import| (import, outside)));
    }

    let count = program.code.len() + 1 + kinds.len();
    let components = strong_components(count, &Groups::new(count, &edges));
    let mut is_recursive = vec![false; count];
    for (caller, callee) in edges {
        is_recursive[caller as usize] |= components[caller as usize] == components[callee as usize];
    }
    is_recursive.truncate(program.code.len());
    is_recursive
}

/// What a function type has in common with all its subtypes.
fn outline(ty: &FuncType) -> FuncType {
    let blurred = |&ty: &Type| if ty.is_reference_type() { Type::FUNCREF } else { ty };
    FuncType::new(ty.params().iter().map(blurred), ty.results().iter().map(blurred))
}

/// The return address and the frame pointer. Sizes are in words of eight bytes.
const LINKAGE_WORDS: usize = 2;
/// Those, and what else a baseline compiler keeps in each frame: the instance, and a few operands.
const BASELINE_WORDS: usize = 8;
/// How many values fit in registers, where no call comes between.
const REGISTERS: usize = 12;

/// Whether `code`, which was written from `body`, needs a much larger frame than `function` has now.
///
/// A baseline compiler gives each local a place, and a register allocator only what is live.
pub(super) fn would_swell(program: &Program, function: u32, body: &Body, code: &Encoded) -> Result<bool> {
    let old = program.code_of(function);
    let old_locals = local_words(program, function, old);
    let new_locals = local_words(program, function, code);
    if is_much_larger(BASELINE_WORDS + new_locals, BASELINE_WORDS + old_locals) {
        return Ok(true);
    }

    // Most functions end here, which spares lifting them again.
    let has_inlined = !code.named(Space::Function).eq(old.named(Space::Function));
    if !has_inlined && new_locals <= old_locals {
        return Ok(false);
    }
    let new_size = LINKAGE_WORDS + spilled_words(body);
    Ok(is_much_larger(new_size, LINKAGE_WORDS)
        && is_much_larger(new_size, LINKAGE_WORDS + spilled_words(&program.lifted(function)?)))
}

/// By more than half, and by more than an estimate can tell.
fn is_much_larger(new: usize, old: usize) -> bool {
    const NOISE_WORDS: usize = 2;
    new > old + old / 2 + NOISE_WORDS
}

/// The size of the parameters of `function`, and of the locals of `code`.
fn local_words(program: &Program, function: u32, code: &Encoded) -> usize {
    let params = program.set.signature_of(function).params().iter().map(|&ty| words(ty));
    let locals = code::locals(&code.bytes).into_iter().map(|(count, ty)| count as usize * words(ty));
    params.chain(locals).sum()
}

fn words(ty: Type) -> usize {
    if ty == Type::V128 { 2 } else { 1 }
}

/// The most words that are live across a call, or live at once with no register left for them.
fn spilled_words(body: &Body) -> usize {
    // The points are those of `Liveness::compute`: one for each instruction and each flow.
    let mut is_call = vec![false];
    for &block in body.loops().order() {
        let codes = body.all_insts(block).map(|inst| body.op(inst).code);
        is_call.extend(codes.map(|code| matches!(code, Code::Call | Code::CallIndirect | Code::CallRef)));
        is_call.push(false);
    }

    let liveness = Liveness::compute(body);
    let mut starting = vec![0; is_call.len() + 1];
    let mut ending = vec![0; is_call.len() + 1];
    for value in (0..body.value_count() as u32).map(Value::from_u32) {
        for span in liveness.spans(value) {
            starting[span.start as usize] += words(body.value_type(value));
            ending[span.end as usize] += words(body.value_type(value));
        }
    }

    let mut live = 0;
    let mut most = 0;
    for (point, is_call) in is_call.into_iter().enumerate() {
        live -= ending[point];
        if is_call {
            most = most.max(live);
        }
        live += starting[point];
        most = most.max(usize::saturating_sub(live, REGISTERS));
    }
    most
}
