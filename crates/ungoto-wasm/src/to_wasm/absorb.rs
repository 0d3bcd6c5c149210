//! Chooses the functions that are inlined into their only caller, which saves a call and a function's frame.

use ungoto_ir::analysis::{Groups, strong_components};

use super::code::Space;
use super::program::Program;

/// The gain is the same for any callee, while a large result costs memory and long indices for its locals.
const MAX_CALLEE_BYTES: usize = 6 << 10;
const MAX_COMBINED_BYTES: usize = 48 << 10;

pub(super) fn choose(program: &mut Program) {
    let (escapes, counts) = (program.escaping_functions(), program.mention_counts());
    let calls: Vec<(u32, u32)> = program
        .functions()
        .flat_map(|(caller, code)| code.named(Space::Function).map(move |callee| (caller, callee)))
        .collect();
    let count = program.code.len();
    let is_candidate = |function: u32| {
        let index = function as usize;
        counts[index] == 1
            && !escapes[index]
            && program.code[index].as_ref().is_some_and(|code| !code.has_handler)
    };
    let mut links: Vec<(u32, u32)> = calls
        .into_iter()
        .filter(|&(caller, callee)| is_candidate(callee) && !program.code_of(caller).has_handler)
        .collect();
    let components = strong_components(count, &Groups::new(count, &links));
    let mut sizes: Vec<usize> =
        program.code.iter().map(|code| code.as_ref().map_or(0, |code| code.bytes.len())).collect();
    // Callees first, so that each one's size is final, and the smallest of each caller first.
    links.sort_by_key(|&(caller, callee)| (components[caller as usize], sizes[callee as usize]));
    for (caller, callee) in links.into_iter().map(|(caller, callee)| (caller as usize, callee as usize)) {
        if components[caller] != components[callee]
            && sizes[callee] <= MAX_CALLEE_BYTES
            && sizes[caller] + sizes[callee] <= MAX_COMBINED_BYTES
        {
            sizes[caller] += sizes[callee];
            program.is_absorbed[callee] = true;
        }
    }
}
