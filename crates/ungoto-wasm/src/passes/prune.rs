//! Drops the code that nothing reaches. The writer then leaves out whatever only that code named.

use crate::analysis::needs::{Keep, Needs};
use crate::encoded::Program;
use crate::encoded::code::Space;

pub(crate) fn run(program: &mut Program) {
    let needs = Needs::compute(program, Keep::Reachable);
    for (code, &count) in program.code.iter_mut().zip(needs.counts(Space::Function)) {
        if count == 0 {
            *code = None;
        }
    }
    program.keep = Keep::Reachable;
}
