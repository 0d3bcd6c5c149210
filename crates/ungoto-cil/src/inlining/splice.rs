//! Puts a callee's code in the place of a call.

use ungoto_ir::{Inst, Value, edit};

use super::Callee;
use crate::ir::build::convert;
use crate::ir::{Builder, Cil, Function};
use crate::outcome::Kept;

impl Callee<'_> {
    /// Converts `args` as a call would.
    pub fn pass(&self, builder: &mut Builder<'_, '_>, args: &[Value]) -> Result<Vec<Value>, Kept> {
        args.iter().zip(&self.method.arguments).map(|(&arg, &ty)| convert(builder, arg, ty)).collect()
    }
}

/// `call` has the arguments that [`Callee::pass`] gave. All of the copy has its position, since a stack trace
/// can only name a line of the method that it shows.
pub(crate) fn splice<'a>(set: &Cil<'a>, func: &mut Function<'a>, call: Inst, callee: &Callee<'a>) {
    let position = func.position(call);
    let mut allocas = Vec::new();
    for block in edit::replace_with_graph(set, func, call, &callee.func) {
        for inst in func.all_insts(block).collect::<Vec<_>>() {
            func.set_position(inst, position);
        }
        func.retain_insts(block, |func, inst| {
            let is_alloca = func.op(inst).code.is_alloca();
            if is_alloca {
                allocas.push(inst);
            }
            !is_alloca
        });
    }
    for alloca in allocas {
        func.insert(func.entry(), 0, alloca);
    }
}
