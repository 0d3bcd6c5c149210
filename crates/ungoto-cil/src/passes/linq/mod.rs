//! Turns LINQ queries over arrays and lists into loops, which call the same delegates in the same order.
//!
//! A query is lazy: its loop stands where it is consumed, and where it was made only the checks for null stay.
//! What fails is left to the real operator, which is called with arguments that make it fail alike. Where .NET's
//! versions differ in what they run, the query stays.

mod cursor;
mod foreach;
mod harmless;
mod query;
mod reductions;

use rustc_hash::FxHashSet;
use ungoto_ir::Inst;
use ungoto_ir::analysis::UseCounts;

use self::foreach::Foreach;
use self::query::{Query, Reduction};
use crate::analysis::delegates::Delegates;
use crate::analysis::paths::cold_blocks;
use crate::ir::build::cut_out;
use crate::ir::{Builder, Function, all_insts};
use crate::outcome::Kept;
use crate::scope::Scope;

/// Each loop adds code that the method may have no room for.
const MAX_LOOPS: usize = 32;

pub(crate) fn run<'a>(scope: &Scope<'_, 'a>, func: &mut Function<'a>) -> Result<bool, Kept> {
    let set = scope.set;
    if !all_insts(func).into_iter().any(|inst| query::operator(set, func.op(inst)).is_some()) {
        return Ok(false);
    }

    let is_cold = cold_blocks(func);
    let delegates = Delegates::find(set, func);
    let uses = ungoto_ir::analysis::Uses::compute(func);
    let mut reductions = Vec::new();
    let mut loops = Vec::new();
    for inst in all_insts(func).into_iter().filter(|&inst| !is_cold[func.block_of(inst)]) {
        if reductions.len() + loops.len() < MAX_LOOPS && func.flow(func.block_of(inst)).inst() != Some(inst) {
            reductions.extend(Reduction::parse(set, func, &delegates, inst).filter(|it| it.is_safe(scope)));
            loops.extend(Foreach::parse(set, func, &uses, &delegates, inst));
        }
    }

    let mut builder = Builder::new(set, func);
    // A reduction's block may end in the test of a `foreach`, which expects to find it there.
    for each in &loops {
        each.expand(&mut builder)?;
    }
    for reduction in &reductions {
        reductions::expand(&mut builder, reduction)?;
    }
    func.resolve_aliases();

    let queries = reductions.iter().map(|it| &it.query).chain(loops.iter().map(|it| &it.query));
    drop_operators(scope, func, queries.collect())?;
    Ok(!reductions.is_empty() || !loops.is_empty())
}

/// Leaves only the checks of each `Where` and `Select` whose result nothing uses any more.
fn drop_operators<'a>(
    scope: &Scope<'_, 'a>,
    func: &mut Function<'a>,
    queries: Vec<&Query>,
) -> Result<(), Kept> {
    let mut dropped = FxHashSet::<Inst>::default();
    // From the last stage back, since each uses the one before.
    for depth in (0..queries.iter().map(|query| query.stages.len()).max().unwrap_or(0)).rev() {
        drop_unused_casts(func);
        let uses = UseCounts::compute(func);
        for query in &queries {
            let Some(stage) = query.stages.get(depth).filter(|stage| stage.is_lazy) else { continue };
            if uses.of(func.result(stage.call)) == 0 && dropped.insert(stage.call) {
                let mut builder = Builder::new(scope.set, func);
                let rest = cut_out(&mut builder, stage.call);
                cursor::check_arguments(&mut builder, query, depth)?;
                builder.jump(rest, &[]);
                func.resolve_aliases();
            }
        }
    }
    Ok(())
}

/// A query that went through a variable has a cast, which would count as a use.
fn drop_unused_casts(func: &mut Function<'_>) {
    let uses = UseCounts::compute(func);
    let is_unused =
        |&inst: &Inst| func.op(inst).code == crate::ir::Code::As && uses.of(func.result(inst)) == 0;
    let dead: Vec<Inst> = all_insts(func).into_iter().filter(is_unused).collect();
    super::edits::remove(func, dead);
}
