//! Finds the tallies: counters that a loop only counts with. They need no wrapping until the loop has ended.

use rustc_hash::FxHashMap;
use ungoto_ir::Value;
use ungoto_ir::analysis::{Range, User, Uses, as_offset};
use ungoto_wasm::ir::{Body, Type, Wasm};

/// A tally's step is less than this, up or down.
const STEP_LIMIT: i128 = 1 << 16;

/// The step of each tally, under both its header parameter and that parameter's sum with the step.
pub(crate) fn find(set: &Wasm, func: &Body) -> FxHashMap<Value, i128> {
    let cfg = func.cfg();
    let loops = func.loops();
    let mut found = FxHashMap::default();
    let mut uses = None;

    for &header in cfg.blocks().iter().filter(|&&block| loops.is_header(block)) {
        let [_, back] = *cfg.predecessors(header) else { continue };
        for (&param, &next) in func.params(header).iter().zip(&func.branch(back).args) {
            let Some((base, step)) = as_offset(set, func, next) else { continue };
            if base != param {
                continue;
            }
            let bits = if func.value_type(param) == Type::I32 { 32 } else { 64 };
            let (step, _) = Range::constant(bits, step).bounds(true);

            // Inside the loop, only the sum may use the parameter, and only the back edge the sum.
            let uses = uses.get_or_insert_with(|| Uses::compute(func));
            let is_inside = |user: &&User| match **user {
                User::Branch(edge, _) => loops.contains(header, func.branch(edge).target),
                other => loops.contains(header, other.block(func)),
            };
            let has_one_use_inside = |value| uses.of(value).iter().filter(is_inside).count() == 1;
            if step.abs() < STEP_LIMIT && has_one_use_inside(param) && has_one_use_inside(next) {
                found.extend([(param, step), (next, step)]);
            }
        }
    }
    found
}
