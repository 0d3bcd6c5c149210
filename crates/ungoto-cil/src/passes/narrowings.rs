//! Drops each cut to a small integer that changes nothing. Linear time.

use super::edits::remove;
use crate::analysis::Widths;
use crate::ir::{Cil, Function, narrowing};
use crate::metadata::Type;

/// `arguments` are the method's declared types.
pub(crate) fn run(set: &Cil<'_>, func: &mut Function<'_>, arguments: &[Type]) -> bool {
    let cfg = func.cfg();
    let insts = cfg.blocks().iter().flat_map(|&block| func.insts(block));
    let mut cuts: Vec<_> = insts.filter_map(|&inst| Some((inst, narrowing(func, inst)?))).collect();
    if !cuts.is_empty() {
        let widths = Widths::compute(set, func, arguments);
        cuts.retain(|&(_, (kind, value))| widths.of(value).has(kind));
    }

    for &(inst, (_, value)) in &cuts {
        func.replace(func.result(inst), value);
    }
    remove(func, cuts.iter().map(|&(inst, _)| inst))
}
