//! Moves a small constant that is added to an address into the access's offset.
//!
//! An `add` wraps and an offset doesn't, so they differ only where the sum wraps to a low address. The user has
//! promised that none of those is used.

use rustc_hash::FxHashMap;
use ungoto_ir::analysis::UseCounts;
use ungoto_ir::{Inst, Value, Values};

use crate::ir::{Body, Code, Kind, Wasm};

const LOW_MEMORY: u64 = 1024;

pub(crate) fn fold(set: &Wasm, func: &mut Body) -> bool {
    let uses = UseCounts::without_blocks(func);
    let mut accesses = Vec::new();
    let mut counts = FxHashMap::<Value, u32>::default();
    for &block in func.cfg().blocks() {
        for &inst in func.insts(block) {
            if let Some(parts) = base_and_offset(set, func, inst) {
                *counts.entry(func.args(inst)[0]).or_default() += 1;
                accesses.push((inst, parts));
            }
        }
    }

    // A sum that is needed anyway would keep the base alive beside it.
    accesses.retain(|&(inst, _)| counts[&func.args(inst)[0]] == uses.of(func.args(inst)[0]));
    for &(inst, (base, offset)) in &accesses {
        let mut args = Values::from_slice(func.args(inst));
        args[0] = base;
        func.rewrite(inst, func.op(inst).with_offset(offset), &args);
    }
    !accesses.is_empty()
}

fn base_and_offset(set: &Wasm, func: &Body, inst: Inst) -> Option<(Value, u64)> {
    let op = func.op(inst);
    if !matches!(op.code.info().kind, Kind::Load | Kind::Store) {
        return None;
    }
    let sum = func.defining_inst(func.args(inst)[0])?;
    let (Code::I32Add | Code::I64Add, &[base, constant]) = (func.op(sum).code, func.args(sum)) else {
        return None;
    };
    let offset = op.offset().checked_add(func.integer(set, constant)?)?;
    (offset < LOW_MEMORY).then_some((base, offset))
}
