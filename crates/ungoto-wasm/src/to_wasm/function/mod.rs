//! One function, from SSA to bytes.

mod assemble;
mod emit;
mod ins;
mod prepare;
mod redundant;
mod stack;

use ungoto_ir::{Inst, Value};
use ungoto_lower::{
    Evaluation, Nesting, Schedule, Slots, Structure, SwitchCosts, lower_switches, make_reducible,
};
use ungoto_opt::Level;

use crate::analysis::frames::Frame;
use crate::encoded::code::Encoded;
use crate::ir::{Body, Type, Wasm};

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

/// The code of `func`, which is changed on the way; `None` if it would have too many locals.
///
/// `frame` is that of a function that may recurse. `order` gets the instructions, other than those of flows, as they are written.
pub(super) fn write(
    set: &Wasm,
    func: &mut Body,
    level: Level,
    frame: Option<&Frame<'_>>,
    order: &mut Vec<Inst>,
) -> Option<Encoded> {
    lower_switches(set, func, SWITCH_COSTS);
    make_reducible(set, func);
    prepare::run(set, func, level);
    let mut schedule = Schedule::compute(set, func, &StackMachine);
    let mut structure = Structure::compute(func, NESTING);
    let passed = stack::keep_values(func, &mut schedule, &structure);
    let slots = allocate_locals(func, &schedule, frame);
    // A `try_table` would hide what a block finds on the stack.
    structure.share_handlers(set, func, &slots, |block| passed.types[block].is_none());

    let types = local_types(func, &slots);
    let mut code;
    (code, *order) = emit::emit(set, func, &schedule, &slots, &structure, &passed, level);
    let param_count = func.params(func.entry()).len();
    redundant::remove_sets(&mut code, &types, param_count);
    assemble::assemble(code, &types, param_count)
}

fn allocate_locals(func: &Body, schedule: &Schedule, frame: Option<&Frame<'_>>) -> Slots {
    // A local that only one variable uses still holds the zero or the constant that it was last given.
    let gets_constant = prepare::constant_receivers(func);
    let mut apart = 0;
    let is_apart = |group: &[Value]| {
        let is_worth = apart < MAX_APART && group.iter().any(|value| gets_constant[value.index()]);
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
