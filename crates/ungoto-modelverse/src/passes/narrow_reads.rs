//! Gives each block parameter in plain form the least type that all its arguments have. Linear time.

use ungoto_ir::analysis::Uses;
use ungoto_ir::{SecondaryMap, Value};

use super::merges::{Merge, merges, receiver};
use crate::ir::{Function, Modelverse, Type};

pub(crate) fn run(_: &Modelverse, func: &mut Function) {
    let uses = Uses::compute(func);
    let merges = merges(func, |ty| matches!(ty, Type::Any | Type::Scalar));
    let mut is_open = SecondaryMap::<Value, bool>::new();
    for merge in &merges {
        is_open[merge.param] = true;
        func.set_value_type(merge.param, Type::Never);
    }
    let flows = |merge: &Merge| merge.arguments(func).map(|arg| (arg, merge.param)).collect::<Vec<_>>();
    let mut work: Vec<(Value, Value)> = merges.iter().flat_map(flows).collect();
    while let Some((arg, param)) = work.pop() {
        let joined = func.value_type(param).join(func.value_type(arg));
        if joined != func.value_type(param) {
            func.set_value_type(param, joined);
            let receivers = uses.of(param).iter().filter_map(|&user| receiver(func, user));
            work.extend(receivers.filter(|&to| is_open[to]).map(|to| (param, to)));
        }
    }
}
