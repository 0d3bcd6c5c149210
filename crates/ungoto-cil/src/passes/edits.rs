//! The two ways in which most passes change a function.

use rustc_hash::FxHashSet;
use ungoto_ir::{Inst, Value};

use crate::ir::{Builder, Cil, Function};
use crate::outcome::Kept;

/// What becomes of an instruction in a [`sweep`].
pub(super) enum Fate {
    Same,
    /// It was changed in place.
    Changed,
    /// Its result, if it has one, has no use.
    Removed,
    ReplacedBy(Value),
}

/// Visits each instruction that is not a flow's, after its arguments. What `visit` builds goes before it.
pub(super) fn sweep<'a>(
    set: &Cil<'a>,
    func: &mut Function<'a>,
    mut visit: impl FnMut(&mut Builder<'_, 'a>, Inst) -> Result<Fate, Kept>,
) -> Result<bool, Kept> {
    let cfg = func.cfg();
    let mut builder = Builder::new(set, func);
    let mut changed = false;
    for &block in cfg.blocks() {
        builder.switch_to(block);
        for inst in builder.func_mut().take_insts(block) {
            builder.func_mut().resolve_args(inst);
            builder.set_position(builder.func().position(inst));
            let fate = visit(&mut builder, inst)?;

            changed |= !matches!(fate, Fate::Same);
            let func = builder.func_mut();
            match fate {
                Fate::Same | Fate::Changed => func.append(block, inst),
                Fate::Removed => {}
                Fate::ReplacedBy(value) => func.replace(func.result(inst), value),
            }
        }
    }
    func.resolve_aliases();
    Ok(changed)
}

/// Takes instructions whose results are unused or replaced out of their blocks. Says whether there was one.
pub(super) fn remove(func: &mut Function<'_>, dead: impl IntoIterator<Item = Inst>) -> bool {
    let dead = FxHashSet::from_iter(dead);
    if !dead.is_empty() {
        for &block in func.cfg().blocks() {
            func.retain_insts(block, |_, inst| !dead.contains(&inst));
        }
    }
    func.resolve_aliases();
    !dead.is_empty()
}
