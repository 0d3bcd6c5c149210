//! One function, from SSA to bytes.

mod assemble;
mod emit;
mod ins;
mod non_null;
mod pads;
mod prepare;
mod redundant;
mod regions;
mod restack;
mod stack;

pub(super) use pads::Encoding;
use pads::Pads;
use rustc_hash::FxHashSet;
use stack::Passed;
use ungoto_ir::{Inst, Value};
use ungoto_lower::{
    Evaluation, Nesting, Schedule, Slots, Structure, SwitchCosts, lower_switches, make_reducible,
};
use ungoto_opt::Level;

use crate::analysis::frames::Frame;
use crate::encoded::code::Encoded;
use crate::ir::{Body, EXCEPTION, Type, Wasm};

struct StackMachine;

impl Evaluation<Wasm> for StackMachine {
    fn max_depth(&self) -> u32 {
        u32::MAX
    }

    fn can_tee(&self) -> bool {
        true
    }
}

const SWITCH_COSTS: SwitchCosts = SwitchCosts {
    min_table_ranges: 2,
    max_table_size: 65_000,
    table_entries_per_range: 12,
    max_table_padding: 3,
    max_bit_test_branches: 0,
    max_chain: 6,
};

/// The emitter recurses on arms, and not on loops.
const NESTING: Nesting =
    Nesting { max_arms: 200, max_loops: u32::MAX, lone_arms: true, cases: false, exits_in_loops: true };

/// How many groups of values get a local to themselves. Indices below 128 take one byte.
const MAX_APART: usize = 64;

/// How to write one function.
#[derive(Clone, Copy)]
pub(super) struct Settings<'a> {
    pub level: Level,
    pub encoding: Encoding,
    /// That of a function that may recurse.
    pub frame: Option<&'a Frame<'a>>,
}

/// All that the emitter needs beside the graph.
struct Lowered {
    pads: Pads,
    schedule: Schedule,
    structure: Structure,
    passed: Passed,
    slots: Slots,
}

/// The code of `func`, which is changed on the way. `order` gets the instructions, but for those of flows, in order.
///
/// `None` if it would have too many locals, or its handlers can't be written with the encoding and the module's types.
pub(super) fn write(
    set: &Wasm,
    func: &mut Body,
    settings: Settings<'_>,
    order: &mut Vec<Inst>,
) -> Option<Encoded> {
    lower_switches(set, func, SWITCH_COSTS);
    make_reducible(set, func);
    prepare::run(set, func, settings.level);
    let lowered = match pads::tries(func)[..] {
        [] => lower(set, func, Pads::default(), settings.frame),
        _ => lower_with_handlers(set, func, settings)?,
    };

    let mut code;
    (code, *order) = emit::emit(set, func, &lowered, settings.level)?;
    if !lowered.pads.is_empty() || set.uses.typed_references {
        code = restack::run(set, func, code);
    }

    let mut types = local_types(func, &lowered.slots);
    let param_count = func.params(func.entry()).len();
    redundant::remove_sets(&mut code, &types, param_count);
    assemble::join_pairs(&mut code);
    let code = non_null::settle(set, code, &mut types, param_count, func.result_types());
    assemble::assemble(&code, &types, param_count)
}

fn lower(set: &Wasm, func: &mut Body, pads: Pads, frame: Option<&Frame<'_>>) -> Lowered {
    let mut schedule = Schedule::compute(set, func, &StackMachine);
    let structure = Structure::compute_with_handlers(func, NESTING, |block| pads.contains(block));
    let passed = stack::keep_values(func, &mut schedule, &structure, &pads);
    let slots = allocate_locals(func, &schedule, &pads, frame);
    Lowered { pads, schedule, structure, passed, slots }
}

/// A try that can't share its pad gets its own. If that makes others clash, all get their own.
fn lower_with_handlers(set: &Wasm, func: &mut Body, settings: Settings<'_>) -> Option<Lowered> {
    let original = func.clone();
    let mut isolated = FxHashSet::default();
    loop {
        let pads = Pads::make(set, func, settings.encoding, &isolated)?;
        let lowered = lower(set, func, pads, settings.frame);
        let clashing = pads::clashing_tries(func, &lowered.slots);
        if clashing.is_empty() {
            return Some(lowered);
        }

        *func = original.clone();
        let all = || pads::tries(func).into_iter().filter_map(|block| func.flow(block).inst()).collect();
        isolated = if isolated.is_empty() { clashing } else { all() };
    }
}

fn allocate_locals(func: &Body, schedule: &Schedule, pads: &Pads, frame: Option<&Frame<'_>>) -> Slots {
    // A local that only one variable uses still holds the zero or the constant that it was last given. It is
    // also free before a try, where a pad's parameter is assigned.
    let mut is_better_apart = prepare::constant_receivers(func);
    for &param in pads.by_block.keys().flat_map(|&pad| func.params(pad)) {
        is_better_apart[param.index()] = func.value_type(param) != EXCEPTION;
    }
    let mut apart = 0;
    let is_apart = |group: &[Value]| {
        let is_worth = apart < MAX_APART && group.iter().any(|value| is_better_apart[value.index()]);
        apart += usize::from(is_worth);
        is_worth
    };
    let slots = Slots::compute_apart(func, schedule, |ty| ty, is_apart);

    // That saves a few bytes, while a swollen frame would cost the function its inlining or all its new code.
    if apart > 0 && frame.is_some_and(|frame| !frame.has_room_for(&local_types(func, &slots))) {
        return Slots::compute(func, schedule, |ty| ty);
    }
    slots
}

/// The parameters come first.
fn local_types(func: &Body, slots: &Slots) -> Vec<Type> {
    slots.founders().iter().map(|&value| func.value_type(value)).collect()
}
