//! Keeps each operation that relies on a fact below whatever established that fact.
//!
//! Below `if x`, `x - 1` needs no wrap. Above that test it may be -1, which a helper that takes an unsigned
//! number refuses. So the selector notes each value whose bounds it has narrowed, and each reference, whose
//! type may also come from a test. An operation that is given such a value counts as one that may trap, unless
//! it is known to take anything. No pass moves a trap out of a branch, or past an access that may fail.
//!
//! Sharing is always right: equal operations on equal arguments give the same, wherever they stand.

use rustc_hash::FxHashSet;
use ungoto_ir::{Effects, Value, Values};
use ungoto_python::Operator;

use crate::low::{Action, LowBody, LowOp};

/// `assumed` has the values of which more is assumed than holds wherever they could be computed.
pub(super) fn pin(func: &mut LowBody, mut assumed: FxHashSet<Value>) {
    for &block in func.dominators().preorder() {
        for index in 0..func.insts(block).len() {
            let inst = func.insts(block)[index];
            let op = func.op(inst);
            let args = Values::from_slice(func.args(inst));
            let is_assumed = |arg: &Value| assumed.contains(arg);

            if restricted_arguments(op.action, &args).iter().any(is_assumed) {
                func.rewrite(inst, LowOp { effects: op.effects | Effects::TRAPS, ..op }, &args);
            } else if !op.effects.may_exit() && args.iter().any(is_assumed) {
                // It is free to move, but its bounds were worked out from those of its arguments.
                assumed.extend(func.results(inst));
            }
        }
    }
}

/// The arguments that the operation can't take every value of. Unless it is listed here, that is all of them.
fn restricted_arguments(action: Action, args: &[Value]) -> &[Value] {
    use Operator::*;
    match action {
        Action::Binary(ShiftLeft | ShiftRight | FloorDivide | Modulo) => &args[1..],
        Action::Binary(Add | Subtract | Multiply | BitAnd | BitOr | BitXor | And | Or)
        | Action::Binary(Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual | Is)
        | Action::FloatBinary(_)
        | Action::Not
        | Action::Select
        | Action::Within
        | Action::Wrap(_)
        | Action::Formula(_)
        | Action::Tuple => &[],
        // It can only pass another load. If that would have failed, it still does, before anything shows.
        Action::Load(_) | Action::LoadExactly(_) => &[],
        _ => args,
    }
}
