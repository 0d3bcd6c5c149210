//! The operations whose `int32` result is a small integer.

use ungoto_ir::{Inst, Value};

use super::{Cil, Code, Does, Function, Op, flags};
use crate::metadata::{Kind, Type};

impl Cil<'_> {
    /// The bounds of an `int32` result, whatever the arguments.
    pub fn result_bounds(&self, op: Op) -> Option<(i32, i32)> {
        let is_test = op.code.comparison().is_some() || op.code == Code::IsZero;
        match op.code.row().does {
            _ if is_test => Some((0, 1)),
            // Runtimes differ on a float that the result can't hold.
            Does::Pure if op.has(flags::FLOAT) => None,
            _ => self.stored_result(op)?.kind.bounds(),
        }
    }
}

/// The kind that `inst` cuts an `int32` down to, and that `int32`.
pub(crate) fn narrowing(func: &Function<'_>, inst: Inst) -> Option<(Kind, Value)> {
    let op = func.op(inst);
    let args = func.args(inst);
    let kind = match op.code {
        _ if !op.has(flags::INTEGER) || func.value_type(args[0]) != Type::I32 => return None,
        Code::ConvI1 => Kind::I8,
        Code::ConvI2 => Kind::I16,
        Code::And if func.constant(args[1])?.bits == 0xFF => Kind::U8,
        Code::And if func.constant(args[1])?.bits == 0xFFFF => Kind::U16,
        _ => return None,
    };
    Some((kind, args[0]))
}
