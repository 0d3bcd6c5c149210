//! Gives locals the indices that similar code had before, so that code which repeats also repeats its bytes.
//!
//! Each local is split into webs. Each access votes for the index that the latest access with the same code
//! around it got, and a web takes the free index with the most votes. Only indices of one byte change, in place.
//!
//! Functions are taken in the order of the output, in runs that share nothing. So runs go in parallel, and the
//! result does not depend on the threads.

mod events;
mod frame;
mod models;
mod webs;

use events::Events;
use frame::Frame;
use models::Models;
use ungoto_opt::parallel_map;
use webs::Webs;

use crate::encoded::Program;
use crate::encoded::code::{self, Encoded};
use crate::ir::Wasm;

/// How much code a run has. At its start there are no models.
const RUN_BYTES: usize = 256 << 10;

pub(crate) fn choose(program: &mut Program) {
    let mut runs: Vec<Vec<(u32, Encoded)>> = Vec::new();
    let mut room = 0;
    for function in program.functions_in_order() {
        let code = program.code[function as usize].take().expect("the function has code");
        if room == 0 {
            runs.push(Vec::new());
            room = RUN_BYTES;
        }
        room = room.saturating_sub(code.bytes.len());
        runs.last_mut().expect("a run is open").push((function, code));
    }

    parallel_map(&mut runs, |run| {
        let mut models = Models::new(run.iter().map(|(_, code)| code.bytes.len()).sum());
        for (function, code) in run {
            renumber(&program.set, *function, code, &mut models);
        }
    });
    for (function, code) in runs.into_iter().flatten() {
        program.code[function as usize] = Some(code);
    }
}

fn renumber(set: &Wasm, function: u32, code: &mut Encoded, models: &mut Models) {
    let mut frame = Frame::of(set.signature_of(function).params(), &code::locals(&code.bytes));
    let Some(webs) = Webs::of(&code.bytes, &Events::of(&code.bytes, frame.movable)) else { return };

    let votes = models.add(&code.bytes, &webs);
    let Some(indices) =
        frame.assign(&webs, |web, free, indices| models.favourite(votes.get(web), free, indices))
    else {
        return models.settle(&webs.locals);
    };
    models.settle(&indices);

    for access in &webs.accesses {
        code.bytes[access.offset as usize] = indices[access.web as usize];
    }
    if let Some(locals) = frame.declared(&indices) {
        code.declare_locals(&locals);
    }
}
