//! Leaves more values on the operand stack than expression trees can: across statements, and across branches
//! as the results of blocks.

use ungoto_ir::{Block, Edge, Flow, SecondaryMap, Value};
use ungoto_lower::{Schedule, Step, Structure};

use crate::ir::{Body, Type};

/// Values that branches pass on the stack. They are no longer among the graph's parameters and arguments.
#[derive(Default)]
pub(super) struct Passed {
    /// The type of what each block finds on the stack.
    pub types: SecondaryMap<Block, Option<Type>>,
    /// What one side of an `if` pushes. A jump's value is the last of its block's steps.
    pub by_edge: rustc_hash::FxHashMap<Edge, Value>,
}

pub(super) fn keep_values(func: &mut Body, schedule: &mut Schedule, structure: &Structure) -> Passed {
    let (cfg, mut passed) = (func.cfg(), Passed::default());
    let mut received = SecondaryMap::<Block, Option<Value>>::new();
    let mut sent = SecondaryMap::<Block, Option<Value>>::new();
    for &block in &cfg.blocks()[1..] {
        let gains = (0..func.params(block).len())
            .filter_map(|index| Some((gain(func, schedule, structure, block, index)?, index)));
        let Some((_, index)) = gains.max().filter(|best| best.0 > 0) else { continue };
        let mut params = func.take_params(block);
        let param = params.remove(index);
        func.set_params(block, params);
        (received[block], passed.types[block]) = (Some(param), Some(func.value_type(param)));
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
        steps.extend(received[block].map(Step::Set));
        steps.extend_from_slice(schedule.steps(block));
        steps.extend(sent[block].map(Step::Get));
        if bridge(func, schedule, &mut steps, received[block].is_some())
            || received[block].or(sent[block]).is_some()
        {
            schedule.set_steps(block, &steps);
        }
    }
    passed
}

/// The bytes saved by passing a parameter of `block` on the stack; `None` if that can't be done.
fn gain(func: &Body, schedule: &Schedule, structure: &Structure, block: Block, index: usize) -> Option<i32> {
    let (cfg, param) = (func.cfg(), func.params(block)[index]);
    let edges = cfg.predecessors(block);
    if func.loops().is_header(block)
        || structure.arm(block).is_some()
        || schedule.uses().of(param) == 0
        || func.value_type(param).is_reference_type()
    {
        return None;
    }
    // A table or a `try` may put `block`s around all of its own code, which then can't reach the value.
    if func.flow(block).branches().len() > 1 && func.flow(block).as_branch_if().is_none() {
        return None;
    }
    let is_first = schedule.steps(block).first() == Some(&Step::Get(param));
    let is_forwarded = matches!(func.flow(block), Flow::Jump(branch) if branch.args.contains(&param));
    let mut gain = match (is_first, schedule.uses().of(param) == 1) {
        (true, true) => 2,
        (false, true) if is_forwarded && schedule.steps(block).is_empty() => -1,
        (true, false) => 0,
        _ => -2,
    };
    for &edge in edges {
        let arg = func.branch(edge).args[index];
        let is_made_here = schedule.uses().of(arg) == 1
            && func.defining_inst(arg).is_some_and(|inst| func.block_of(inst) == edge.from);
        let saved = if func.constant(arg).is_some() || is_made_here { 2 } else { -2 };
        gain += match func.flow(edge.from) {
            Flow::Jump(_) => saved,
            flow if flow.as_branch_if().is_some() && edges.len() == 2 => {
                (if is_made_here { -2 } else { saved }) - 1
            }
            flow if flow.as_branch_if().is_some() => (if is_made_here { -2 } else { saved }) - 4,
            _ => return None,
        };
    }
    Some(gain)
}

/// Where a statement starts by reading what an earlier one stored, the value stays on the stack instead.
fn bridge(func: &Body, schedule: &Schedule, steps: &mut Vec<Step>, starts_with_value: bool) -> bool {
    /// How far down the stored values a match is sought.
    const REACH: usize = 8;
    // The `Set`s that could still leave their values, each below those after it.
    let mut stored: Vec<(Value, usize)> = Vec::new();
    let (mut height, mut removed) = (usize::from(starts_with_value), Vec::new());
    for place in 0..steps.len() {
        match steps[place] {
            Step::Get(value) => {
                let found = stored
                    .iter()
                    .rev()
                    .take(if height == 0 { REACH } else { 0 })
                    .position(|pair| pair.0 == value);
                if let Some(from_top) = found {
                    let (_, set_at) =
                        stored.drain(stored.len() - 1 - from_top..).next().expect("it was found");
                    steps[set_at] = Step::Tee(value);
                    removed.extend(
                        [place].into_iter().chain((schedule.uses().of(value) == 1).then_some(set_at)),
                    );
                }
                height += 1;
            }
            Step::Run(inst) => height = height + func.results(inst).len() - func.args(inst).len(),
            Step::Set(value) => {
                height -= 1;
                stored.extend((height == 0).then_some((value, place)));
            }
            Step::Drop => height -= 1,
            Step::Tee(_) => {}
        }
    }
    removed.sort_unstable();
    let (mut places, mut next) = (0.., removed.iter().copied().peekable());
    steps.retain(|_| next.next_if_eq(&places.next().unwrap_or(0)).is_none());
    !removed.is_empty()
}
