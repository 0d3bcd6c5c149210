//! Which functions can run for long, and so have to count fuel or be able to pause; and how deep.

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

/// The documented depth of recursion, with some to spare.
const RECURSION_DEPTH: u32 = 25_000;
/// A level that passes through a tail call also takes the frames of `runtime/tail_calls.py`.
const FRAMES_WITH_TAIL_CALLS: u32 = 4;
const FRAMES_OF_A_THUNK: u32 = 2;
/// For the runtime's helpers, and for compiling a function at its first call.
const HELPER_FRAMES: u32 = 100;

/// A node for each function, and a last one that stands for the targets of indirect calls.
struct Calls {
    callees: Groups<u32>,
    components: Vec<u32>,
    /// Callees come before their callers, but for cycles.
    order: Vec<usize>,
}

impl Calls {
    fn new(module: &Module, escapes: &[bool]) -> Self {
        let (count, unknown) = (module.set.functions.len(), module.set.functions.len() as u32);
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
        Calls { callees, components, order }
    }
}

/// How many Python frames a call of the module is to have room for.
pub(super) fn python_frames(module: &Module) -> u32 {
    let Calls { callees, components, order } = Calls::new(module, &module.set.escaping_functions());
    let mut depths = vec![0; order.len()];
    for node in order {
        let depth_of = |&callee: &u32| {
            let is_recursive = components[callee as usize] == components[node];
            if is_recursive { RECURSION_DEPTH } else { depths[callee as usize] + 1 }
        };
        depths[node] = callees.get(node).iter().map(depth_of).max().unwrap_or(1).min(RECURSION_DEPTH);
    }

    let depth = depths.into_iter().max().unwrap_or(0);
    let frames_of_a_level = if module.set.uses.tail_calls { FRAMES_WITH_TAIL_CALLS } else { 1 };
    let thunks = depth.min(module.defined_functions().len() as u32);
    depth * frames_of_a_level + thunks * FRAMES_OF_A_THUNK + HELPER_FRAMES
}

impl Durations {
    pub fn new(module: &Module) -> Self {
        let (count, escapes) = (module.set.functions.len(), module.set.escaping_functions());
        let Calls { callees, components, order } = Calls::new(module, &escapes);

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
