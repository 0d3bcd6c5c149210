//! The call graph, and what each function may do with all that it calls.

use super::{Groups, strong_components};
use crate::{Effects, Flow, FuncId, Function, InstructionSet, SharedSort};

/// What one body does by itself. Whole-module work keeps these instead of the bodies.
///
/// [`Summary::of`] reads one from SSA. A front end that would rather not lift starts from the default, and
/// fills in what it notes while it decodes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The effects of everything but direct calls.
    pub effects: Effects,
    /// The target of each direct call, once for each call.
    pub callees: Vec<FuncId>,
    /// Whether it calls through a value or a table.
    pub has_indirect_call: bool,
    /// Whether an indirect call, or the world outside the module, may call it.
    pub escapes: bool,
    /// The sum of the instructions' costs, and one for each branch.
    pub cost: u32,
}

impl Summary {
    /// Summarizes `func`. A cycle in it may not end.
    ///
    /// An indirect call counts by its effects alone: `has_indirect_call` and `escapes` are the caller's to set.
    pub fn of<S: InstructionSet>(set: &S, func: &Function<S>) -> Self {
        let cfg = func.cfg();
        let mut summary = Summary::default();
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

/// Who calls whom, and what follows for each function from all that it may call.
///
/// Beside the functions there is one more node, [`CallGraph::indirect_target`]. It is a callee of each function
/// that [has an indirect call](Summary::has_indirect_call), and a caller of each that
/// [escapes](Summary::escapes). Like an import, it may do anything. Where no summary says either, the graph is
/// that of direct calls alone.
#[derive(Debug)]
pub struct CallGraph {
    nodes: Vec<Node>,
    callees: Groups<u32>,
    components: Vec<u32>,
    call_counts: Vec<u32>,
    bottom_up: Vec<FuncId>,
}

/// What all the members of a strongly connected component share.
#[derive(Clone, Copy, Debug, Default)]
struct Node {
    effects: Effects,
    is_recursive: bool,
    reaches_import: bool,
    height: u32,
}

impl CallGraph {
    /// The graph of a module's functions, in order. One without a summary is an import, and may do anything.
    pub fn new(summaries: &[Option<Summary>]) -> Self {
        let indirect = summaries.len() as u32;
        let count = summaries.len() + 1;
        let mut edges = Vec::new();
        let mut call_counts = vec![0; count];
        let mut uses_indirect = false;
        for (summary, function) in summaries.iter().zip(0..) {
            let Some(summary) = summary else { continue };
            for callee in &summary.callees {
                edges.push((function, callee.as_u32()));
                call_counts[callee.index()] += 1;
            }
            if summary.has_indirect_call {
                edges.push((function, indirect));
            }
            if summary.escapes {
                edges.push((indirect, function));
            }
            uses_indirect |= summary.has_indirect_call || summary.escapes;
        }

        let callees = Groups::new(count, &edges);
        let components = strong_components(count, &callees);
        let mut bottom_up: Vec<FuncId> = (0..=indirect).map(FuncId::from_u32).collect();
        bottom_up.shared_sort_by_key(|id| components[id.index()]);

        let nodes = vec![Node::default(); count];
        let mut graph = CallGraph { nodes, callees, components, call_counts, bottom_up };
        graph.sum_up(summaries);
        if !uses_indirect {
            graph.bottom_up.retain(|id| id.as_u32() != indirect);
        }
        graph
    }

    fn sum_up(&mut self, summaries: &[Option<Summary>]) {
        let components = &self.components;
        for members in
            self.bottom_up.chunk_by(|one, other| components[one.index()] == components[other.index()])
        {
            let mut shared = Node::default();
            for &member in members {
                let summary = summaries.get(member.index()).and_then(Option::as_ref);
                shared.effects |= summary.map_or(Effects::ANY, |summary| summary.effects);
                shared.reaches_import |= summary.is_none();
                for callee in self.callees(member) {
                    if self.component(callee) == self.component(member) {
                        shared.is_recursive = true;
                        shared.effects |= Effects::DIVERGES;
                    } else {
                        let below = self.nodes[callee.index()];
                        shared.effects |= below.effects;
                        shared.reaches_import |= below.reaches_import;
                        shared.height = shared.height.max(below.height + 1);
                    }
                }
            }
            for member in members {
                self.nodes[member.index()] = shared;
            }
        }
    }

    /// The node that stands for whatever an indirect call reaches. Its index is one past the last function's.
    pub fn indirect_target(&self) -> FuncId {
        FuncId::from_u32(self.nodes.len() as u32 - 1)
    }

    /// Every function, each after those that it calls. The members of a cycle are together, in increasing order.
    ///
    /// The [indirect target](CallGraph::indirect_target) is among them if it has a caller or a callee.
    pub fn bottom_up(&self) -> &[FuncId] {
        &self.bottom_up
    }

    /// The target of each direct call of `func`, once for each call; then the indirect target, if it is called.
    pub fn callees(&self, func: FuncId) -> impl Iterator<Item = FuncId> + '_ {
        self.callees.get(func.index()).iter().map(|&callee| FuncId::from_u32(callee))
    }

    /// A number that functions share when they are on one cycle. A callee's is never higher than its caller's.
    pub fn component(&self, func: FuncId) -> u32 {
        self.components[func.index()]
    }

    /// What a call to `func` may do.
    pub fn effects(&self, func: FuncId) -> Effects {
        self.nodes[func.index()].effects
    }

    /// How many direct calls name `func`.
    pub fn call_count(&self, func: FuncId) -> u32 {
        self.call_counts[func.index()]
    }

    /// Whether `func` is on a cycle of calls.
    pub fn is_recursive(&self, func: FuncId) -> bool {
        self.nodes[func.index()].is_recursive
    }

    /// Whether calls lead from `func` to an import, or to the indirect target, which may be one.
    pub fn reaches_import(&self, func: FuncId) -> bool {
        self.nodes[func.index()].reaches_import
    }

    /// The length of the longest chain of calls below `func`, with each cycle counted once.
    pub fn height(&self, func: FuncId) -> u32 {
        self.nodes[func.index()].height
    }
}
