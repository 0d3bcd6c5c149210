//! Which functions can run for long, and so have to count fuel or be able to pause.

use ungoto_ir::analysis::{Groups, strong_components};

use crate::Module;

/// Calls alone can take exponential time, so a tree of more calls than this counts as long.
const MAX_FREE_CALLS: u32 = 256;

/// Inlining and direct calls keep these true: each member of a cycle is marked, and each caller of a large tree.
#[derive(Default)]
pub(super) struct Durations {
    pays_on_entry: Vec<bool>,
    may_pause: Vec<bool>,
}

impl Durations {
    pub fn new(module: &Module) -> Self {
        let (set, escapes) = (&module.set, module.set.escaping_functions());
        // One more node stands for the targets of indirect calls.
        let (count, unknown) = (set.functions.len(), set.functions.len() as u32);
        let mut edges = Vec::new();
        for function in module.defined_functions() {
            let usage = &module.source(function).usage;
            edges.extend(usage.callees.iter().map(|&callee| (function, callee)));
            edges.extend(usage.has_indirect_call.then_some((function, unknown)));
            edges.extend(escapes[function as usize].then_some((unknown, function)));
        }
        let callees = Groups::new(count + 1, &edges);
        let components = strong_components(count + 1, &callees);
        let mut order: Vec<usize> = (0..=count).collect();
        order.sort_by_key(|&node| components[node]);

        let mut found = Durations { pays_on_entry: vec![false; count + 1], may_pause: vec![true; count + 1] };
        let (mut calls, mut leaves_module) = (vec![1u32; count + 1], vec![true; count + 1]);
        for node in order.into_iter().filter(|&node| module.defined_functions().contains(&(node as u32))) {
            let callees = || callees.get(node).iter().map(|&callee| callee as usize);
            let is_recursive = callees().any(|callee| components[callee] == components[node]);
            calls[node] = callees().fold(1, |sum, callee| sum.saturating_add(calls[callee]));
            leaves_module[node] = is_recursive || callees().any(|callee| leaves_module[callee]);
            // A cycle through other instances comes back in by a function that escapes.
            found.pays_on_entry[node] =
                is_recursive || calls[node] > MAX_FREE_CALLS || escapes[node] && leaves_module[node];
            found.may_pause[node] = found.pays_on_entry[node]
                || module.source(node as u32).usage.has_loop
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
