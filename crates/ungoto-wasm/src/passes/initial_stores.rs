//! Gives a new struct the values that are stored in it before anything else uses it.
//!
//! The allocation moves down to the last such store. Nothing can tell, since it has no effect but its result.

use rustc_hash::FxHashMap;
use ungoto_ir::{Inst, Value};

use crate::ir::{Body, Code};

pub(crate) fn fold(func: &mut Body) -> bool {
    let mut changed = false;
    // The structs of this block that nothing has seen yet.
    let mut unseen = FxHashMap::<Value, Inst>::default();
    // For each allocation that has taken stores in, the last of those.
    let mut last_stores = FxHashMap::<Inst, Inst>::default();
    let mut folded = FxHashMap::<Inst, Inst>::default();

    for &block in func.cfg().blocks() {
        for index in 0..func.insts(block).len() {
            let inst = func.insts(block)[index];
            let op = func.op(inst);
            if let (Code::StructSet, &[object, value]) = (op.code, func.args(inst))
                && object != value
                && let Some(&allocation) = unseen.get(&object)
            {
                unseen.remove(&value);
                func.args_mut(allocation)[op.second_index() as usize] = value;
                last_stores.insert(allocation, inst);
                folded.insert(inst, allocation);
                continue;
            }

            for arg in func.args(inst) {
                unseen.remove(arg);
            }
            if op.code == Code::StructNew {
                unseen.insert(func.result(inst), inst);
            }
        }

        if !folded.is_empty() {
            for inst in func.take_insts(block) {
                match folded.get(&inst) {
                    Some(&allocation) if last_stores[&allocation] == inst => func.append(block, allocation),
                    None if !last_stores.contains_key(&inst) => func.append(block, inst),
                    _ => {}
                }
            }
            changed = true;
            (last_stores, folded) = Default::default();
        }
        unseen = FxHashMap::default();
    }
    changed
}
