//! Reaches neighbouring addresses from one that has already been accessed.
//!
//! `p + 8` may wrap, so it costs a test; a static offset is free. Once `p + 4` has been accessed it is known
//! to be small, and `p + 8` is exactly that plus 4. One walk in dominator preorder.

use rustc_hash::FxHashMap;
use ungoto_ir::analysis::{Range, as_offset};
use ungoto_ir::{Block, Value, Values};
use ungoto_wasm::ir::{Body, Kind, Type, Wasm};

/// Far below the room between the largest memory and the first address that wraps.
const MAX_DISTANCE: i128 = 1 << 28;

/// The lowest sum with some pointer that has been accessed.
struct Anchor {
    address: Value,
    /// What was added to the pointer.
    added: i128,
    /// Where it was accessed.
    block: Block,
}

pub(crate) fn run(set: &Wasm, func: &mut Body) -> bool {
    let mut changed = false;
    let dominators = func.dominators();
    let mut anchors = FxHashMap::<Value, Anchor>::default();
    for &block in dominators.preorder() {
        for index in 0..func.insts(block).len() {
            let inst = func.insts(block)[index];
            let op = func.op(inst);
            let mut args = Values::from_slice(func.args(inst));
            if !matches!(op.code.info().kind, Kind::Load | Kind::Store)
                || func.value_type(args[0]) != Type::I32
            {
                continue;
            }

            let (root, added) = as_offset(set, func, args[0]).unwrap_or((args[0], 0));
            let added = Range::constant(32, added).bounds(true).0;
            if let Some(anchor) = anchors.get(&root)
                && added != 0
                && op.offset() < MAX_DISTANCE as u64
                && (0..MAX_DISTANCE).contains(&(added - anchor.added))
                && dominators.dominates(anchor.block, block)
            {
                args[0] = anchor.address;
                func.rewrite(inst, op.with_offset(op.offset() + (added - anchor.added) as u64), &args);
                changed = true;
            } else {
                anchors.insert(root, Anchor { address: args[0], added, block });
            }
        }
    }
    changed
}
