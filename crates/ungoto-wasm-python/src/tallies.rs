//! Finds the counters that a loop only counts with. They need no wrapping until the loop has ended.

use rustc_hash::FxHashMap;
use ungoto_ir::Value;
use ungoto_ir::analysis::{Range, User, Uses, as_offset};
use ungoto_wasm::ir::{Body, Wasm};

/// Each such header parameter, and its sum with the step, with the step.
pub(crate) fn find(set: &Wasm, func: &Body) -> FxHashMap<Value, i128> {
    let (cfg, loops, mut found) = (func.cfg(), func.loops(), FxHashMap::default());
    let mut uses = None;
    for &header in cfg.blocks().iter().filter(|&&block| loops.is_header(block)) {
        let [_, back] = *cfg.predecessors(header) else { continue };
        for (&param, &next) in func.params(header).iter().zip(&func.branch(back).args) {
            let Some((_, step)) = as_offset(set, func, next).filter(|sum| sum.0 == param) else { continue };
            let uses = uses.get_or_insert_with(|| Uses::compute(func));
            let is_inside = |user: &&User| match **user {
                User::Branch(edge, _) => loops.contains(header, func.branch(edge).target),
                other => loops.contains(header, other.block(func)),
            };
            let step = Range::constant(
                if func.value_type(param) == ungoto_wasm::ir::Type::I32 { 32 } else { 64 },
                step,
            )
            .bounds(true)
            .0;
            if step.abs() < 1 << 16
                && [param, next].iter().all(|&value| uses.of(value).iter().filter(is_inside).count() == 1)
            {
                found.extend([(param, step), (next, step)]);
            }
        }
    }
    found
}
