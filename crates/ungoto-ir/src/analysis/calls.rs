//! The call graph, and what each function may do with all that it calls.

use super::{Groups, strong_components};
use crate::{Effects, Flow, FuncId, Function, InstructionSet};

/// What one body does by itself. Whole-module work keeps these instead of the bodies.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The effects of everything but direct calls.
    pub effects: Effects,
    /// The target of each direct call, once for each call.
    pub callees: Vec<FuncId>,
    /// The sum of the instructions' costs, and one for each branch.
    pub cost: u32,
}

impl Summary {
    /// Summarizes `func`. A cycle in it may not end.
    pub fn of<S: InstructionSet>(set: &S, func: &Function<S>) -> Self {
        let (cfg, mut summary) = (func.cfg(), Summary::default());
        for &block in cfg.blocks() {
            for inst in func.all_insts(block) {
                summary.cost += set.cost(func.op(inst));
                match set.callee(func.op(inst)) {
                    Some(callee) => summary.callees.push(callee),
                    None => summary.effects |= set.effects(func, inst),
                }
            }
            let flow = func.flow(block);
            summary.cost += flow.branches().len() as u32;
            if *flow == Flow::Unreachable {
                summary.effects |= Effects::TRAPS;
            } else if flow.branches().iter().any(|branch| cfg.is_retreating(block, branch.target)) {
                summary.effects |= Effects::DIVERGES;
            }
        }
        summary
    }
}

/// Who calls whom directly.
#[derive(Debug)]
pub struct CallGraph {
    nodes: Vec<Node>,
    bottom_up: Vec<FuncId>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    effects: Effects,
    call_count: u32,
    is_recursive: bool,
    reaches_import: bool,
    height: u32,
}

impl CallGraph {
    /// The graph of a module's functions, in order. One without a summary is an import, and may do anything.
    pub fn new(summaries: &[Option<Summary>]) -> Self {
        let count = summaries.len();
        let mut edges = Vec::new();
        for (summary, caller) in summaries.iter().zip(0..) {
            edges.extend(
                summary.iter().flat_map(|summary| &summary.callees).map(|callee| (caller, callee.as_u32())),
            );
        }
        let callees = Groups::new(count, &edges);
        let components = strong_components(count, &callees);
        let mut bottom_up: Vec<FuncId> = (0..count as u32).map(FuncId::from_u32).collect();
        bottom_up.sort_by_key(|id| components[id.index()]);
        let mut nodes = vec![Node::default(); count];
        for members in bottom_up.chunk_by(|one, other| components[one.index()] == components[other.index()]) {
            let mut shared = Node::default();
            for member in members.iter().map(|id| id.index()) {
                shared.effects |= summaries[member].as_ref().map_or(Effects::ANY, |summary| summary.effects);
                shared.reaches_import |= summaries[member].is_none();
                for callee in callees.get(member).iter().map(|&callee| callee as usize) {
                    if components[callee] == components[member] {
                        shared.is_recursive = true;
                        shared.effects |= Effects::DIVERGES;
                    } else {
                        shared.effects |= nodes[callee].effects;
                        shared.reaches_import |= nodes[callee].reaches_import;
                        shared.height = shared.height.max(nodes[callee].height + 1);
                    }
                }
            }
            members.iter().for_each(|id| nodes[id.index()] = shared);
        }
        edges.iter().for_each(|&(_, callee)| nodes[callee as usize].call_count += 1);
        CallGraph { nodes, bottom_up }
    }

    /// Every function, each after those that it calls, but for recursion.
    pub fn bottom_up(&self) -> &[FuncId] {
        &self.bottom_up
    }

    /// What a call to `func` may do.
    pub fn effects(&self, func: FuncId) -> Effects {
        self.nodes[func.index()].effects
    }

    /// How many direct calls name `func`.
    pub fn call_count(&self, func: FuncId) -> u32 {
        self.nodes[func.index()].call_count
    }

    /// Whether `func` is on a cycle of direct calls.
    pub fn is_recursive(&self, func: FuncId) -> bool {
        self.nodes[func.index()].is_recursive
    }

    /// Whether direct calls lead from `func` to an import.
    pub fn reaches_import(&self, func: FuncId) -> bool {
        self.nodes[func.index()].reaches_import
    }

    /// The length of the longest chain of calls below `func`, with each cycle counted once.
    #[doc(hidden)]
    pub fn height(&self, func: FuncId) -> u32 {
        self.nodes[func.index()].height
    }
}
