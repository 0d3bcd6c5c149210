//! A module's calls as a [`CallGraph`], without lifting anything.

use rustc_hash::FxHashMap;
use ungoto_ir::analysis::{CallGraph, Summary};
use ungoto_ir::{Effects, FuncId};
use wasmparser::FuncType;

use crate::Module;
use crate::encoded::Program;
use crate::encoded::code::Space;
use crate::ir::Type;

impl Module {
    /// An indirect call may reach any function that escapes.
    pub fn call_graph(&self) -> CallGraph {
        let escapes = self.set.escaping_functions();
        let mut summaries = vec![None; self.set.functions.len()];
        for function in self.defined_functions() {
            let usage = &self.source(function).usage;
            let mut summary = Summary::default();
            summary.effects = usage.effects;
            summary.callees = usage.callees.iter().copied().map(FuncId::from_u32).collect();
            summary.has_indirect_call = usage.has_indirect_call;
            summary.escapes = escapes[function as usize];
            summaries[function as usize] = Some(summary);
        }
        CallGraph::new(&summaries)
    }

    /// What a direct call of each function may do.
    pub(super) fn call_effects(&self) -> Vec<Effects> {
        let graph = self.call_graph();
        let effects = |function| match graph.height(function) {
            0 => graph.effects(function),
            // A tree of calls can exhaust the stack or the fuel, and take any time. So it must not be run
            // where the program would not have run it.
            _ => graph.effects(function) | Effects::TRAPS,
        };
        (0..self.set.functions.len() as u32).map(FuncId::from_u32).map(effects).collect()
    }
}

/// The graph of just these calls, each from a caller to a callee, among `count` functions.
pub(crate) fn graph_of_edges(count: usize, edges: impl IntoIterator<Item = (u32, u32)>) -> CallGraph {
    let mut summaries = vec![Some(Summary::default()); count];
    for (caller, callee) in edges {
        summaries[caller as usize].get_or_insert_default().callees.push(FuncId::from_u32(callee));
    }
    CallGraph::new(&summaries)
}

/// For each function, whether it is on a cycle of calls.
///
/// An indirect call may reach any function of its type that escapes. Where the module imports a table, an
/// imported function may belong to a module that shares it, and so lead to any function that escapes.
pub(crate) fn recursive_functions(program: &Program) -> Vec<bool> {
    let set = &program.set;
    // The nodes are the functions, then one for all other modules, then one for each kind of indirect call.
    let outside = program.code.len() as u32;
    let mut kinds = FxHashMap::default();
    let mut node_of_type = |ty: u32| {
        let next = outside + 1 + kinds.len() as u32;
        *kinds.entry(outline(set.func_type(ty).expect("it is the type of a function"))).or_insert(next)
    };

    let mut edges = Vec::new();
    for (function, code) in program.functions() {
        edges.extend(code.named(Space::Function).map(|callee| (function, callee)));
        edges.extend(code.called_types.iter().map(|&ty| (function, node_of_type(ty))));
    }
    for (function, escapes) in (0..).zip(program.escaping_functions()) {
        if escapes {
            edges.push((node_of_type(set.functions[function as usize]), function));
            edges.push((outside, function));
        }
    }
    if set.imported.tables > 0 {
        edges.extend((0..set.imported.functions).map(|import| (import, outside)));
    }

    let graph = graph_of_edges(program.code.len() + 1 + kinds.len(), edges);
    (0..outside).map(|function| graph.is_recursive(FuncId::from_u32(function))).collect()
}

/// What a function type has in common with all its subtypes.
fn outline(ty: &FuncType) -> FuncType {
    let blurred = |&ty: &Type| if ty.is_reference_type() { Type::FUNCREF } else { ty };
    FuncType::new(ty.params().iter().map(blurred), ty.results().iter().map(blurred))
}
