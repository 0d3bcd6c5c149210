//! What an access to memory tells about its address.

use ungoto_ir::analysis::Range;
use ungoto_ir::{Inst, Value};
use ungoto_wasm::ir::{Body, Kind, Wasm};

/// The runtime lets no memory grow past this.
pub(super) const MAX_BYTES: i128 = 1 << 31;

/// The address of an access, and where it must have been for the access to complete.
pub(super) fn accessed_range(set: &Wasm, func: &Body, inst: Inst) -> Option<(Value, Range)> {
    let op = func.op(inst);
    let info = op.code.info();
    let memory = matches!(info.kind, Kind::Load | Kind::Store).then(|| set.memories[op.memory() as usize])?;
    let size = memory.maximum.map_or(MAX_BYTES, |pages| MAX_BYTES.min(i128::from(pages) << 16));
    let last = size - i128::from(op.offset()) - i128::from(info.width);
    Some((func.args(inst)[0], Range::between(if memory.memory64 { 64 } else { 32 }, 0, last.max(0))))
}
