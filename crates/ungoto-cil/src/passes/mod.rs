//! The passes that are particular to CIL. [`pipeline`](crate::pipeline) has their names and order.
//!
//! Each says whether it changed the function.

pub(crate) mod boxes;
pub(crate) mod dead_fields;
pub(crate) mod direct_tests;
pub(crate) mod inline_leaves;
pub(crate) mod narrowings;
pub(crate) mod null_checks;
pub(crate) mod registers;

use rustc_hash::FxHashSet;
use ungoto_ir::Inst;

use crate::ir::Function;

/// Takes instructions whose results are unused or replaced out of their blocks. Says whether there was one.
fn remove(func: &mut Function<'_>, dead: impl IntoIterator<Item = Inst>) -> bool {
    let dead = FxHashSet::from_iter(dead);
    if !dead.is_empty() {
        for &block in func.cfg().blocks() {
            func.retain_insts(block, |_, inst| !dead.contains(&inst));
        }
    }
    func.resolve_aliases();
    !dead.is_empty()
}
