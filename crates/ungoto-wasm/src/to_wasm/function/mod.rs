//! One function, from SSA to bytes.

mod assemble;
mod emit;
mod ins;
mod markers;
mod non_null;
mod pads;
mod prepare;
mod redundant;
mod regions;
mod restack;
mod resumable;
mod stack;

use ins::Ins;
pub(crate) use ins::Meaning;
pub(crate) use pads::Encoding;
use pads::Pads;
use rustc_hash::FxHashSet;
use stack::Passed;
use ungoto_ir::{Error, Result, Value};
use ungoto_lower::{
    Evaluation, Nesting, Schedule, Slots, Structure, SwitchCosts, lower_switches, make_reducible,
};
use ungoto_opt::Level;

use crate::analysis::frames::Frame;
use crate::asyncify::Instrumentation;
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
pub(crate) struct Settings<'a> {
    pub level: Level,
    pub encoding: Encoding,
    /// That of a function that may recurse.
    pub frame: Option<&'a Frame<'a>>,
}

/// How much of a handler's code stands inside a legacy `catch`.
#[derive(Clone, Copy, PartialEq)]
enum Catches {
    Whole,
    /// Only what a `rethrow` needs there, since nothing can rewind into one.
    Short,
}

/// All that the emitter needs beside the graph.
struct Lowered {
    pads: Pads,
    schedule: Schedule,
    structure: Structure,
    passed: Passed,
    slots: Slots,
}

/// The code of `func`, which is changed on the way. `meanings` gets one for each operator.
///
/// `None` if it would have too many locals, or its handlers can't be written with the encoding and the module's types.
pub(crate) fn write(
    set: &Wasm,
    func: &mut Body,
    settings: Settings<'_>,
    meanings: &mut Vec<Meaning>,
) -> Option<Encoded> {
    let (mut code, lowered) = instructions(set, func, settings, Catches::Whole)?;
    if !lowered.pads.is_empty() || set.uses.typed_references {
        code = restack::run(set, func, code);
    }

    let types = local_types(func, &lowered.slots);
    redundant::remove_sets(&mut code, &types, func.params(func.entry()).len());
    finish(set, func, code, types, meanings)
}

/// The same for `function`, such that it can be unwound and rewound at its calls.
pub(crate) fn write_resumable(
    set: &Wasm,
    function: u32,
    mut func: Body,
    settings: Settings<'_>,
    instrumentation: &Instrumentation<'_>,
) -> Result<Encoded> {
    let (code, lowered) =
        instructions(set, &mut func, settings, Catches::Short).ok_or_else(|| unwritable(set, function))?;
    let mut types = local_types(&func, &lowered.slots);
    let code = resumable::instrument(set, code, &mut types, func.result_types(), instrumentation)
        .map_err(|obstacle| obstacle.in_function(set, function))?;
    finish(set, &func, code, types, &mut Vec::new()).ok_or_else(|| unwritable(set, function))
}

/// The code of `function`, as at `-O0`, where there is none to fall back on.
pub(crate) fn write_plainly(
    set: &Wasm,
    function: u32,
    mut func: Body,
    encoding: Encoding,
) -> Result<Encoded> {
    let settings = Settings { level: Level::O0, encoding, frame: None };
    write(set, &mut func, settings, &mut Vec::new()).ok_or_else(|| unwritable(set, function))
}

/// The error for a function that has to be written, and can't be.
fn unwritable(set: &Wasm, function: u32) -> Error {
    let name = set.function_label(function);
    Error::unsupported(format!(
        "function {name} needs more locals than engines allow, or has handlers that can't be written again"
    ))
    .with_help("split the function, or translate legacy exceptions with `wasm-opt --emit-exnref`")
}

fn instructions(
    set: &Wasm,
    func: &mut Body,
    settings: Settings<'_>,
    catches: Catches,
) -> Option<(Vec<Ins>, Lowered)> {
    lower_switches(set, func, SWITCH_COSTS);
    make_reducible(set, func);
    prepare::run(set, func, settings.level);
    let markers = markers::take(set, func);
    let lowered = match pads::tries(func)[..] {
        [] => lower(set, func, Pads::default(), settings.frame, catches),
        _ => lower_with_handlers(set, func, settings, catches)?,
    };

    let code = emit::emit(set, func, &lowered, &markers, settings.level)?;
    Some((code, lowered))
}

fn finish(
    set: &Wasm,
    func: &Body,
    mut code: Vec<Ins>,
    mut types: Vec<Type>,
    meanings: &mut Vec<Meaning>,
) -> Option<Encoded> {
    let param_count = func.params(func.entry()).len();
    assemble::join_pairs(&mut code);
    let code = non_null::settle(set, code, &mut types, param_count, func.result_types());
    meanings.extend(code.iter().filter_map(Ins::meaning));
    assemble::assemble(set, func, &code, &types)
}

fn lower(set: &Wasm, func: &mut Body, pads: Pads, frame: Option<&Frame<'_>>, catches: Catches) -> Lowered {
    let mut schedule = Schedule::compute(set, func, &StackMachine);
    let is_short = catches == Catches::Short && pads.encoding == Encoding::Legacy;
    let outside = if is_short { pads.clauses_without_rethrow(func) } else { FxHashSet::default() };
    let structure = Structure::compute_with_handlers(
        func,
        NESTING,
        |block| pads.contains(block),
        |block| !outside.contains(&block),
    );
    let passed = stack::keep_values(func, &mut schedule, &structure, &pads);
    let slots = allocate_locals(func, &schedule, &pads, frame);
    Lowered { pads, schedule, structure, passed, slots }
}

/// A try that can't share its pad gets its own. If that makes others clash, all get their own.
fn lower_with_handlers(
    set: &Wasm,
    func: &mut Body,
    settings: Settings<'_>,
    catches: Catches,
) -> Option<Lowered> {
    let original = func.clone();
    let mut isolated = FxHashSet::default();
    loop {
        let pads = Pads::make(set, func, settings.encoding, &isolated)?;
        let lowered = lower(set, func, pads, settings.frame, catches);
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
