//! Splits blocks and edges, and puts a whole graph in the place of an instruction.

use super::Copier;
use crate::{Block, Branch, Builder, Edge, Flow, Function, Inst, InstructionSet, Types, Values};

/// Moves the instructions of `block` from `index` on, and its flow, to a new block that it jumps to.
pub fn split_block<S: InstructionSet>(func: &mut Function<S>, block: Block, index: usize) -> Block {
    let rest = func.add_block_like(block);
    func.move_insts(block, index, rest);
    let flow = func.set_flow(block, Flow::Jump(rest.into()));
    func.set_flow(rest, flow);
    rest
}

/// Puts a new, empty block on `edge`, in the region that the edge leaves.
///
/// The new block passes the branch's arguments on; it has parameters only for what a `try` makes.
pub fn split_edge<S: InstructionSet>(func: &mut Function<S>, edge: Edge) -> Block {
    let middle = func.add_block_like(edge.from);
    let mut onward = std::mem::replace(&mut func.branches_mut(edge.from)[edge.index as usize], middle.into());
    for arg in &mut onward.args {
        if func.is_made_by_flow(edge.from, *arg) {
            func.branch_args_mut(edge).push(*arg);
            *arg = func.add_param(middle, func.value_type(*arg));
        }
    }
    func.set_flow(middle, Flow::Jump(onward));
    middle
}

/// Where a spliced graph goes instead of leaving its function.
#[derive(Clone, Copy)]
struct Exits {
    /// Takes the results.
    success: Block,
    /// Takes the exception, if the graph stands in a `try`.
    handler: Option<Block>,
}

/// Runs a copy of `graph` in the place of `inst`, with the same arguments and results.
///
/// In a `try`, each return goes to the success branch, and all that may throw gets the failure branch. The
/// time is that of the copy plus what follows `inst` in its block, so replace a block's last ones first.
/// Gives the copies of the graph's blocks.
pub fn replace_with_graph<S: InstructionSet>(
    set: &S,
    func: &mut Function<S>,
    inst: Inst,
    graph: &Function<S>,
) -> Vec<Block> {
    let block = func.block_of(inst);
    let args = Values::from_slice(func.args(inst));
    let exits = make_exits(func, inst);

    let start = func.add_block_like(block);
    func.set_flow(block, Flow::Jump(start.into()));
    let copier = Copier::copy(set, graph, func, start, &args);
    let mut copies: Vec<Block> = graph.cfg().blocks().iter().map(|&block| copier.block(block)).collect();

    if let Some(exits) = exits {
        for index in 0..copies.len() {
            reroute_exits(Builder::new(set, func), copies[index], exits, &mut copies);
        }
    }
    copies
}

/// Adds the blocks that go on after `inst`. A tail call needs none: its graph leaves the function itself.
fn make_exits<S: InstructionSet>(func: &mut Function<S>, inst: Inst) -> Option<Exits> {
    let block = func.block_of(inst);
    let in_flow = func.flow(block).inst() == Some(inst);
    match func.flow(block).clone() {
        Flow::Try { exception, branches, .. } if in_flow => {
            let results = func.results(inst).collect();
            let mut add_exit = |params: Values, onward: &Branch| {
                let exit = func.add_block_like(block);
                func.set_params(exit, params);
                func.set_flow(exit, Flow::Jump(onward.clone()));
                exit
            };
            let success = add_exit(results, &branches[0]);
            let handler = add_exit(Values::from_slice(&[exception]), &branches[1]);
            Some(Exits { success, handler: Some(handler) })
        }
        Flow::TailCall(_) if in_flow => None,
        _ => {
            let rest = if in_flow {
                func.add_block_like(block)
            } else {
                let index =
                    func.insts(block).iter().rposition(|&other| other == inst).expect("it is in its block");
                let rest = split_block(func, block, index + 1);
                func.truncate_insts(block, index);
                rest
            };
            func.set_params(rest, func.results(inst).collect());
            Some(Exits { success: rest, handler: None })
        }
    }
}

/// Makes what would leave the copied `block`'s function go to `success` or to `handler` instead.
fn reroute_exits<S: InstructionSet>(
    mut builder: Builder<'_, S>,
    block: Block,
    Exits { success, handler }: Exits,
    blocks: &mut Vec<Block>,
) {
    let set = builder.set();
    let mut insts = builder.func_mut().take_insts(block);
    let flow = match builder.func_mut().set_flow(block, Flow::Unreachable) {
        Flow::Return(args) => Flow::Jump(Branch { target: success, args }),
        Flow::TailCall(call) => {
            insts.push(call);
            Flow::Jump(Branch { target: success, args: builder.func().results(call).collect() })
        }
        Flow::Throw(throw) if handler.is_some() => {
            insts.push(throw);
            Flow::Unreachable
        }
        flow => flow,
    };

    builder.switch_to(block);
    for inst in insts {
        let func = builder.func_mut();
        match handler {
            Some(handler) if set.effects(func, inst).may_throw() => {
                // The old results have uses, so they become the parameters, and a twin takes the `try`.
                let results: Values = func.results(inst).collect();
                let types: Types<S> = results.iter().map(|&result| func.value_type(result)).collect();
                let args = Values::from_slice(func.args(inst));
                let twin = func.add_inst(func.op(inst), &args, &types, func.position(inst));
                builder.try_inst(twin, handler);
                let next = builder.block();
                builder.func_mut().set_params(next, results);
                blocks.push(next);
            }
            _ => {
                let block = builder.block();
                builder.func_mut().append(block, inst);
            }
        }
    }
    builder.end(flow);
}
