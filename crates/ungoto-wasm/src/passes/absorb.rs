//! Chooses the functions that are inlined into their only caller, which saves a call and a function's frame.
//!
//! They are only marked here. [`Program::with_parts`] splices them in.

use ungoto_ir::{FuncId, SharedSort};

use crate::analysis::{frames, graph_of_edges, recursive_functions};
use crate::encoded::code::Space;
use crate::encoded::{Fence, Program};

/// The gain is the same for any callee, while a large result costs memory and long indices for its locals.
const MAX_CALLEE_BYTES: usize = 6 << 10;
const MAX_COMBINED_BYTES: usize = 48 << 10;

pub(crate) fn choose(program: &mut Program) {
    let escapes = program.escaping_functions();
    let mentions = program.mention_counts();
    let is_candidate = |function: u32| {
        let index = function as usize;
        mentions[index] == 1
            && !escapes[index]
            && program.code[index].is_some()
            && program.fence(function) == Fence::None
    };
    let mut calls = Vec::new();
    for (caller, code) in program.functions() {
        let callees = code.named(Space::Function).filter(|&callee| is_candidate(callee));
        calls.extend(callees.map(|callee| (caller, callee)));
    }

    let graph = graph_of_edges(program.code.len(), calls.iter().copied());
    let component = |function| graph.component(FuncId::from_u32(function));
    let mut sizes: Vec<usize> =
        program.code.iter().map(|code| code.as_ref().map_or(0, |code| code.bytes.len())).collect();

    let is_recursive = recursive_functions(program);
    let own_locals = |function: u32| frames::local_words(program, function, program.code_of(function));
    // The most locals of any function that each one has absorbed.
    let mut absorbed_locals = vec![0; sizes.len()];
    let mut chosen = Vec::new();

    // Callees first, so that each one's size is final, and the smallest of each caller first.
    calls.shared_sort_by_key(|&(caller, callee)| (component(caller), sizes[callee as usize]));
    for (caller, callee) in calls {
        let callee_size = sizes[callee as usize];
        let combined_size = sizes[caller as usize] + callee_size;
        let fits = callee_size <= MAX_CALLEE_BYTES && combined_size <= MAX_COMBINED_BYTES;
        if !fits || component(caller) == component(callee) {
            continue;
        }

        // The writer would find the frame swollen, and have to compile the caller again.
        let locals = own_locals(callee).max(absorbed_locals[callee as usize]);
        if is_recursive[caller as usize] && frames::has_many_more_locals(locals, own_locals(caller)) {
            continue;
        }
        sizes[caller as usize] = combined_size;
        absorbed_locals[caller as usize] = locals.max(absorbed_locals[caller as usize]);
        chosen.push(callee);
    }
    for callee in chosen {
        program.is_absorbed[callee as usize] = true;
    }
}
