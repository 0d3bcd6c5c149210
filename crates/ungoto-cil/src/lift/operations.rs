//! Lifts what is neither a branch nor a use of a variable.

use smallvec::SmallVec;
use ungoto_ir::{Flow, Inst};

use super::Lifter;
use crate::ir::{Cil, Code, Function, Gives, Op, flags, is_zero, truncate};
use crate::metadata::{Kind, Type};
use crate::outcome::{Failure, Kept, unsupported};

impl Lifter<'_, '_> {
    pub(super) fn operation(&mut self, op: Op) -> Result<(), Failure> {
        let top = self.stack.last().map(|&top| self.builder.func().value_type(top));
        match (op.code, top) {
            (Code::ConvI4 | Code::ConvU4, Some(Type::I32))
            | (Code::ConvI8 | Code::ConvU8, Some(Type::I64)) => {}
            (Code::ConvU1 | Code::ConvU2, Some(Type::I32)) => {
                let value = self.pop()?;
                let kind = if op.code == Code::ConvU1 { Kind::U8 } else { Kind::U16 };
                self.stack.push(truncate(&mut self.builder, value, kind));
            }
            _ if op.code.row().gives == Gives::Never => {
                let inst = self.detached(op)?;
                self.builder.end(Flow::Throw(inst));
            }
            _ => {
                let inst = self.detached(op)?;
                let block = self.builder.block();
                self.builder.func_mut().append(block, inst);
                self.stack.extend(self.builder.func().results(inst));
            }
        }
        Ok(())
    }

    pub(super) fn tail_call(&mut self, op: Op) -> Result<(), Failure> {
        let inst = self.detached(op)?;
        if self.builder.func().results(inst).len() != self.builder.func().result_types().len() {
            return unsupported("a tail call of a method with another result");
        }
        self.leave_function(Flow::TailCall(inst))
    }

    fn detached(&mut self, mut op: Op) -> Result<Inst, Failure> {
        let set = self.builder.set();
        if set.arity(op) > Function::MAX_ARITY {
            return unsupported("over 65,535 arguments");
        }
        let args = self.pop_many(set.arity(op))?;
        let func = self.builder.func();
        let types: SmallVec<[Type; 4]> = args.iter().map(|&arg| func.value_type(arg)).collect();
        op = Cil::described(op, &types);
        if op.code.comparison().is_some() && !op.has(flags::FLOAT | flags::INTEGER) {
            // Runtimes extend the `int32` by its sign or not, as the branch is signed or not.
            let is_pointer = |ty: &Type| matches!(ty.kind, Kind::Native | Kind::Address);
            let may_be_negative = |&arg: &_| {
                func.value_type(arg) == Type::I32 && func.constant(arg).is_none_or(|it| it.signed() < 0)
            };
            if types.iter().any(is_pointer) && args.iter().any(may_be_negative) {
                return unsupported("a comparison of a pointer with an `int32`");
            }
            // The only way that CIL has to say "is not null".
            if op.code == Code::GtUn && is_zero(func, args[1]) {
                op.code = Code::Ne;
            }
        }
        set.result_type(op, &types).map_err(Kept::Unsupported)?;
        Ok(self.builder.detached(op, &args))
    }
}
