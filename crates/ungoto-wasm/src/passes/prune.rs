//! Drops the code that nothing reaches. The writer then leaves out whatever only that code named.

use crate::analysis::needs::{Keep, Needs};
use crate::encoded::Program;
use crate::encoded::code::Space;
use crate::ir::Wasm;

pub(crate) fn run(program: &mut Program) {
    let needs = Needs::compute(program, Keep::Reachable);
    for (code, &count) in program.code.iter_mut().zip(needs.counts(Space::Function)) {
        if count == 0 {
            *code = None;
        }
    }
    program.keep = Keep::Reachable;
}

/// For each function, whether it escapes, or calls lead to it from one that does.
pub(crate) fn reachable_functions<'a>(set: &Wasm, callees: impl Fn(u32) -> &'a [u32]) -> Vec<bool> {
    let mut is_reached = set.escaping_functions();
    let mut work: Vec<u32> =
        (0..is_reached.len() as u32).filter(|&function| is_reached[function as usize]).collect();
    while let Some(function) = work.pop() {
        if function < set.imported.functions {
            continue;
        }
        for &callee in callees(function) {
            if !std::mem::replace(&mut is_reached[callee as usize], true) {
                work.push(callee);
            }
        }
    }
    is_reached
}
