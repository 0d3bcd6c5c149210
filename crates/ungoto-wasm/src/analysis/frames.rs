//! Keeps recursion as deep as it was: estimates the frames of the functions that may recurse.
//!
//! An engine gives a function one frame, with room for its most demanding part. So a callee that is inlined
//! on a cold path, or a value that is now kept across a call, costs stack at every level of a recursion.

use ungoto_ir::analysis::Liveness;
use ungoto_ir::{SharedSort, Value};

use crate::encoded::Program;
use crate::encoded::code::{self, Encoded, Space};
use crate::ir::{Body, Code, Type};

/// The return address and the frame pointer. Sizes are in words of eight bytes.
const LINKAGE_WORDS: usize = 2;
/// Those, and what else a baseline compiler keeps in each frame: the instance, and a few operands.
const BASELINE_WORDS: usize = 8;
/// How many values fit in registers, where no call comes between.
const REGISTERS: usize = 12;

/// The frame that a function has now.
///
/// A baseline compiler gives each local a place, and a register allocator only what is live.
pub(crate) struct Frame<'a> {
    program: &'a Program,
    function: u32,
    local_words: usize,
    lifted: Body,
}

impl<'a> Frame<'a> {
    /// `lifted` is the function by itself, before any pass.
    pub fn of(program: &'a Program, function: u32, lifted: &Body) -> Self {
        let local_words = local_words(program, function, program.code_of(function));
        Frame { program, function, local_words, lifted: lifted.clone() }
    }

    /// Whether parameters and locals of these types would not swell it.
    pub fn has_room_for(&self, types: &[Type]) -> bool {
        !has_many_more_locals(types.iter().map(|&ty| words(ty)).sum(), self.local_words)
    }

    /// Whether `code`, which was written from `body`, needs a much larger one.
    pub fn would_swell(&self, body: &Body, code: &Encoded) -> bool {
        let new_locals = local_words(self.program, self.function, code);
        if has_many_more_locals(new_locals, self.local_words) {
            return true;
        }

        // To count what is live takes as long as a pass, so it needs a reason.
        let has_more_locals = new_locals > self.local_words + self.local_words / 8;
        if !has_more_locals && !may_have_inlined(self.program.code_of(self.function), code) {
            return false;
        }
        is_much_larger(LINKAGE_WORDS + spilled_words(body), LINKAGE_WORDS + spilled_words(&self.lifted))
    }
}

/// Whether `new` makes other calls than `old`. An indirect call may have been made direct, and then inlined.
pub(crate) fn may_have_inlined(old: &Encoded, new: &Encoded) -> bool {
    new.called_types.len() != old.called_types.len() || sorted_callees(new) != sorted_callees(old)
}

/// Blocks may have changed places, and their calls with them.
fn sorted_callees(code: &Encoded) -> Vec<u32> {
    let mut callees: Vec<u32> = code.named(Space::Function).collect();
    callees.shared_sort();
    callees
}

/// Whether a baseline compiler's frame is much larger with `new` words of locals than with `old`.
pub(crate) fn has_many_more_locals(new: usize, old: usize) -> bool {
    is_much_larger(BASELINE_WORDS + new, BASELINE_WORDS + old)
}

/// By more than half, and by more than an estimate can tell.
fn is_much_larger(new: usize, old: usize) -> bool {
    const NOISE_WORDS: usize = 2;
    new > old + old / 2 + NOISE_WORDS
}

/// The size of the parameters of `function`, and of the locals of `code`.
pub(crate) fn local_words(program: &Program, function: u32, code: &Encoded) -> usize {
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
