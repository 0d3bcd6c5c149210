//! Leaves more values on the operand stack than expression trees can: across statements, and across branches
//! as the results of blocks.

use ungoto_ir::{Block, Edge, Flow, SecondaryMap, Value};
use ungoto_lower::{Schedule, Step, Structure};

use super::pads::Pads;
use crate::ir::{Body, EXCEPTION, Type};

/// The usual size of a `local.get`, `local.set` or `local.tee`, in bytes.
const LOCAL_ACCESS: i32 = 2;

/// Values that branches pass on the stack. They are no longer among the graph's parameters and arguments.
#[derive(Default)]
pub(super) struct Passed {
    /// The type of what each block finds on the stack.
    pub types: SecondaryMap<Block, Option<Type>>,
    /// Whether its first step stores that, and the others then start afresh.
    pub is_stored_at_once: SecondaryMap<Block, bool>,
    /// What one side of an `if` pushes. A jump's value is the last of its block's steps.
    pub by_edge: rustc_hash::FxHashMap<Edge, Value>,
}

pub(super) fn keep_values(
    func: &mut Body,
    schedule: &mut Schedule,
    structure: &Structure,
    pads: &Pads,
) -> Passed {
    let cfg = func.cfg();
    let mut passed = Passed::default();
    let mut received = SecondaryMap::<Block, Option<Value>>::new();
    let mut sent = SecondaryMap::<Block, Option<Value>>::new();
    for &block in cfg.blocks()[1..].iter().filter(|&&block| !pads.contains(block)) {
        let gains = (0..func.params(block).len())
            .filter_map(|index| Some((gain(func, schedule, structure, block, index)?, index)));
        let Some((best_gain, index)) = gains.max() else { continue };
        if best_gain <= 0 {
            continue;
        }

        let mut params = func.take_params(block);
        let param = params.remove(index);
        func.set_params(block, params);
        received[block] = Some(param);
        passed.types[block] = Some(func.value_type(param));

        for &edge in cfg.predecessors(block) {
            let arg = func.branch_args_mut(edge).remove(index);
            if matches!(func.flow(edge.from), Flow::Jump(_)) {
                sent[edge.from] = Some(arg);
            } else {
                // As an argument beyond the parameters, it stays alive and is copied nowhere.
                func.branch_args_mut(edge).push(arg);
                passed.by_edge.insert(edge, arg);
            }
        }
    }

    let mut steps = Vec::new();
    for &block in cfg.blocks() {
        steps.clear();
        steps.extend_from_slice(schedule.steps(block));
        steps.extend(sent[block].map(Step::Get));

        // Constructs may be put around a table and around code that may throw, and would hide the value.
        if pads.throws[block] || is_table(func.flow(block)) {
            passed.is_stored_at_once[block] = received[block].is_some();
        }
        steps.splice(..0, received[block].map(Step::Set));
        let skipped = usize::from(passed.is_stored_at_once[block]);
        let is_bridged =
            bridge(func, schedule, &mut steps, skipped, usize::from(received[block].is_some()) - skipped);
        if is_bridged || received[block].is_some() || sent[block].is_some() {
            schedule.set_steps(block, &steps);
        }
    }
    passed
}

fn is_table(flow: &Flow) -> bool {
    matches!(flow, Flow::Switch { .. }) && flow.as_branch_if().is_none()
}

/// The bytes saved by passing a parameter of `block` on the stack; `None` if that can't be done.
fn gain(func: &Body, schedule: &Schedule, structure: &Structure, block: Block, index: usize) -> Option<i32> {
    let cfg = func.cfg();
    let param = func.params(block)[index];
    let edges = cfg.predecessors(block);
    if func.loops().is_header(block)
        || structure.arm(block).is_some()
        || schedule.uses().of(param) == 0
        || func.value_type(param) == EXCEPTION
    {
        return None;
    }

    let is_first = schedule.steps(block).first() == Some(&Step::Get(param)) && !is_table(func.flow(block));
    let is_forwarded = matches!(func.flow(block), Flow::Jump(branch) if branch.args.contains(&param));
    let mut gain = match (is_first, schedule.uses().of(param) == 1) {
        (true, true) => LOCAL_ACCESS,
        (false, true) if is_forwarded && schedule.steps(block).is_empty() => -1,
        (true, false) => 0,
        _ => -LOCAL_ACCESS,
    };

    // Set in each branch, it would have to be declared nullable and checked when it is read.
    if !func.value_type(param).is_defaultable() {
        gain += LOCAL_ACCESS;
    }

    for &edge in edges {
        let &arg = func.branch(edge).args.get(index)?;
        let is_made_here = schedule.uses().of(arg) == 1
            && func.defining_inst(arg).is_some_and(|inst| func.block_of(inst) == edge.from);
        let is_constant = func.constant(arg).is_some();
        let saved = if is_constant || is_made_here { LOCAL_ACCESS } else { -LOCAL_ACCESS };
        gain += match func.flow(edge.from) {
            Flow::Jump(_) => saved,
            flow if flow.as_branch_if().is_some() => {
                let saved = if is_made_here { -LOCAL_ACCESS } else { saved };
                let branch_cost = if edges.len() == 2 { 1 } else { 4 };
                saved - branch_cost
            }
            _ => return None,
        };
    }
    Some(gain)
}

/// A `Set` that emptied the stack.
struct Stored {
    value: Value,
    /// Its index among the steps.
    place: usize,
}

/// Where a statement starts by reading what an earlier one stored, the value stays on the stack instead.
///
/// It starts at the step `first`, with `height` values on the stack. Says whether `steps` changed.
fn bridge(func: &Body, schedule: &Schedule, steps: &mut Vec<Step>, first: usize, mut height: usize) -> bool {
    /// How far down the stored values a match is sought.
    const REACH: usize = 8;

    // The `Set`s that could still leave their values, each below those after it.
    let mut stored: Vec<Stored> = Vec::new();
    let mut removed = Vec::new();
    for place in first..steps.len() {
        match steps[place] {
            Step::Get(value) => {
                if height == 0
                    && let Some(from_top) = stored.iter().rev().take(REACH).position(|set| set.value == value)
                {
                    let index = stored.len() - 1 - from_top;
                    let set_at = stored[index].place;
                    stored.truncate(index);

                    steps[set_at] = Step::Tee(value);
                    removed.push(place);
                    if schedule.uses().of(value) == 1 {
                        removed.push(set_at);
                    }
                }
                height += 1;
            }
            Step::Run(inst) => height = height + func.results(inst).len() - func.args(inst).len(),
            Step::Set(value) => {
                height -= 1;
                if height == 0 {
                    stored.push(Stored { value, place });
                }
            }
            Step::Drop => height -= 1,
            Step::Tee(_) => {}
        }
    }

    removed.sort_unstable();
    let mut to_remove = removed.iter().copied().peekable();
    let mut place = 0;
    steps.retain(|_| {
        let is_removed = to_remove.next_if_eq(&place).is_some();
        place += 1;
        !is_removed
    });
    !removed.is_empty()
}
