//! How each function is written and called.
//!
//! In the kernel's protocol every function is a generator. Native code uses ordinary functions where it can.
//! With one task nobody can tell that a nop is missing, so only depth stands in the way: a function that
//! may recurse counts down a budget, and when that is spent goes on in a generator twin. With more tasks,
//! whatever may run for long or wait is a generator.

use ungoto_ir::analysis::{Groups, strong_components};
use ungoto_ir::{FuncId, SecondaryMap};

use crate::Module;
use crate::ir::{Code, Function, Op, Stage, instructions};
use crate::module::{Reach, callees};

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
    let (count, has_tasks) = (module.bodies.len(), module.set.may_start_tasks);
    let calls_of = |caller: &FuncId| {
        let caller = *caller;
        callees(&module.bodies[caller.index()]).map(move |callee| (caller.as_u32(), callee.as_u32()))
    };
    let calls = Groups::new(count, &reach.functions.iter().flat_map(calls_of).collect::<Vec<_>>());
    let components = strong_components(count, &calls);
    let mut bottom_up = reach.functions.clone();
    bottom_up.sort_by_key(|function| components[function.index()]);

    let (mut conventions, mut heights) = (Conventions::new(), vec![0; count]);
    let mut unbounded = Vec::new();
    for &function in &bottom_up {
        let (index, body) = (function.index(), &module.bodies[function.index()]);
        let below = || calls.get(index).iter().map(|&callee| callee as usize);
        let does = |wanted: fn(Op) -> bool| instructions(body).into_iter().any(|inst| wanted(body.op(inst)));
        heights[index] = below().map(|callee| heights[callee] + 1).max().unwrap_or(0);
        let is_unbounded = heights[index] > MAX_HEIGHT
            || below().any(|callee| components[callee] == components[index])
            || does(|op| matches!(op, Op::CallValue(_)));
        let leads_there =
            below().any(|callee| conventions[FuncId::from_u32(callee as u32)] != Convention::Plain);
        if has_tasks && (is_unbounded || leads_there || has_cycle(body) || does(|op| op == Op::Input)) {
            conventions[function] = Convention::Generator;
        } else if is_unbounded || leads_there {
            conventions[function] = Convention::Budgeted;
            unbounded.extend(is_unbounded.then_some(function));
        }
    }

    // A twin calls only twins, by name or through a value.
    unbounded.extend(reach.values.iter().filter_map(|&index| match module.set.declarations[index].code {
        Code::Compiled(function) => Some(function),
        Code::Primitive(_) => None,
    }));
    while let Some(function) = unbounded.pop() {
        if conventions[function] == Convention::Budgeted {
            conventions[function] = Convention::Twinned;
            unbounded.extend(calls.get(function.index()).iter().map(|&callee| FuncId::from_u32(callee)));
        }
    }
    conventions
}
