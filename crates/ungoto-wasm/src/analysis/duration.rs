//! Which functions can run for long, and so have to count fuel or be able to pause; and how deep calls go.

use ungoto_ir::FuncId;
use ungoto_ir::analysis::CallGraph;

use crate::Module;

/// Calls alone can take exponential time, so a tree of more calls than this counts as long.
const MAX_FREE_CALLS: u32 = 256;

/// Inlining and direct calls keep these true: each member of a cycle is marked, and each caller of a large tree.
#[derive(Default)]
pub struct Durations {
    pays_on_entry: Vec<bool>,
    may_pause: Vec<bool>,
}

impl Durations {
    pub fn new(module: &Module, graph: &CallGraph) -> Self {
        let escapes = module.set.escaping_functions();
        let count = graph.indirect_target().index() + 1;
        // Imports, and the targets of indirect calls, keep these first values.
        let mut found = Durations { pays_on_entry: vec![false; count], may_pause: vec![true; count] };
        let mut calls = vec![1u32; count];

        for &function in graph.bottom_up() {
            if !module.defined_functions().contains(&function.as_u32()) {
                continue;
            }
            let index = function.index();
            let callees = || graph.callees(function).map(FuncId::index);
            calls[index] = callees().fold(1, |sum, callee| sum.saturating_add(calls[callee]));

            // A cycle through other instances comes back in by a function that escapes.
            let may_reenter = escapes[index] && graph.reaches_import(function);
            found.pays_on_entry[index] =
                graph.is_recursive(function) || calls[index] > MAX_FREE_CALLS || may_reenter;
            found.may_pause[index] = found.pays_on_entry[index]
                || module.source(function.as_u32()).usage.has_loop
                || callees().any(|callee| found.may_pause[callee]);
        }
        found
    }

    pub fn pays_on_entry(&self, function: u32) -> bool {
        self.pays_on_entry.get(function as usize) == Some(&true)
    }

    /// Whether it can reach a loop, recursion or an import.
    pub fn may_pause(&self, function: u32) -> bool {
        self.may_pause.get(function as usize) == Some(&true)
    }
}

/// The most calls that can be open at once; `None` if there is recursion.
pub fn call_depth(graph: &CallGraph) -> Option<u32> {
    let depth = |&function: &FuncId| (!graph.is_recursive(function)).then(|| graph.height(function) + 1);
    graph.bottom_up().iter().map(depth).try_fold(1, |most, depth| Some(depth?.max(most)))
}
