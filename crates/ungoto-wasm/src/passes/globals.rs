//! Moves the initializer of a global into that of another, if nothing else names it.
//!
//! Languages with GC build their constants so, an object to a global. Each is still made once.

use crate::analysis::needs::{Keep, Needs};
use crate::encoded::Program;
use crate::encoded::code::Space;
use crate::ir::{Code, Initializer, Term};

/// Engines and tools may recurse on a constant expression.
const MAX_DEPTH: u32 = 16;

pub(crate) fn nest(program: &mut Program) {
    if !program.set.uses.typed_references {
        return;
    }
    let needs = Needs::compute(program, Keep::Reachable);
    let counts = needs.counts(Space::Global);
    let first = program.set.imported.globals as usize;
    let globals = &mut program.set.globals;

    // An initializer names only earlier globals, so those are done.
    let mut depths = vec![0; globals.len()];
    for index in (first..globals.len()).filter(|&index| counts[index] > 0) {
        let mut terms = Initializer::new();
        for term in std::mem::take(&mut globals[index].initializer) {
            let read = match term {
                Term::Op(op) if op.code == Code::GlobalGet => Some(op.index() as usize),
                _ => None,
            };
            match read.filter(|&read| read >= first && counts[read] == 1 && depths[read] < MAX_DEPTH) {
                Some(read) => {
                    depths[index] = depths[index].max(depths[read] + 1);
                    terms.append(&mut globals[read].initializer);
                }
                None => terms.push(term),
            }
        }
        globals[index].initializer = terms;
    }
    program.keep = Keep::Reachable;
}
