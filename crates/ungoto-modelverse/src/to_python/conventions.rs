//! How each function is written and called.
//!
//! In the kernel's protocol every function is a generator. Native code uses ordinary functions where it can.
//! With one task nobody can tell that a nop is missing, so only depth stands in the way: a function that
//! may recurse counts down a budget, and when that is spent goes on in a generator twin. With more tasks,
//! whatever may run for long or wait is a generator.

use ungoto_ir::analysis::{CallGraph, Summary};
use ungoto_ir::{FuncId, SecondaryMap};

use crate::analysis::Reach;
use crate::ir::{Code, Function, Module, Op, Stage, instructions};

/// The longest chain of ordinary calls that needs no budget.
const MAX_HEIGHT: u32 = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Convention {
    /// An ordinary function that calls only such.
    #[default]
    Plain,
    /// An ordinary function that passes the budget on.
    Budgeted,
    /// The same, with a twin.
    Twinned,
    Generator,
}

pub(super) type Conventions = SecondaryMap<FuncId, Convention>;

fn has_cycle(func: &Function) -> bool {
    !func.loops().is_empty() || !func.loops().is_reducible()
}

pub(super) fn choose(module: &Module, reach: &Reach) -> Conventions {
    if module.set.stage != Stage::Native {
        return Conventions::with_default(Convention::Generator);
    }

    let mut summaries = vec![None; module.bodies.len()];
    for function in &reach.functions {
        summaries[function.index()] = Some(Summary::of(&module.set, &module.bodies[function.index()]));
    }
    let graph = CallGraph::new(&summaries);

    let mut conventions = Conventions::new();
    let mut unbounded = Vec::new();
    for &function in graph.bottom_up().iter().filter(|function| summaries[function.index()].is_some()) {
        let body = &module.bodies[function.index()];
        let does = |wanted: fn(Op) -> bool| instructions(body).into_iter().any(|inst| wanted(body.op(inst)));
        let is_unbounded = graph.height(function) > MAX_HEIGHT
            || graph.is_recursive(function)
            || does(|op| matches!(op, Op::CallValue(_)));
        let may_go_deep =
            is_unbounded || graph.callees(function).any(|callee| conventions[callee] != Convention::Plain);

        if module.set.may_start_tasks && (may_go_deep || has_cycle(body) || does(|op| op == Op::Input)) {
            conventions[function] = Convention::Generator;
        } else if may_go_deep {
            conventions[function] = Convention::Budgeted;
            if is_unbounded {
                unbounded.push(function);
            }
        }
    }

    // A twin calls only twins, by name or through a value.
    for &index in &reach.values {
        if let Code::Compiled(function) = module.set.declarations[index].code {
            unbounded.push(function);
        }
    }
    while let Some(function) = unbounded.pop() {
        if conventions[function] == Convention::Budgeted {
            conventions[function] = Convention::Twinned;
            unbounded.extend(graph.callees(function));
        }
    }
    conventions
}
