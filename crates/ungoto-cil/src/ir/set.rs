//! The answers to the core's questions.

use std::borrow::Cow;

use ungoto_ir::analysis::Range;
use ungoto_ir::{Access, Arithmetic, Effects, FuncId, Inst, InstructionSet, Types, Value};

use super::{Builder, Cil, Code, Constant, Function, Op, coerce, flags, fold, notation, source};
use crate::image::tables::{METHOD, Token};
use crate::metadata::{Kind, Type};

const ARITHMETIC: [(Code, Arithmetic); 16] = [
    (Code::Add, Arithmetic::Add),
    (Code::Sub, Arithmetic::Sub),
    (Code::Mul, Arithmetic::Mul),
    (Code::Div, Arithmetic::DivSigned),
    (Code::DivUn, Arithmetic::DivUnsigned),
    (Code::Rem, Arithmetic::RemSigned),
    (Code::RemUn, Arithmetic::RemUnsigned),
    (Code::And, Arithmetic::And),
    (Code::Or, Arithmetic::Or),
    (Code::Xor, Arithmetic::Xor),
    (Code::Shl, Arithmetic::ShiftLeft),
    (Code::Shr, Arithmetic::ShiftRightSigned),
    (Code::ShrUn, Arithmetic::ShiftRightUnsigned),
    (Code::IsZero, Arithmetic::IsZero),
    (Code::ConvI1, Arithmetic::SignExtend(8)),
    (Code::ConvI2, Arithmetic::SignExtend(16)),
];

impl<'a> InstructionSet for Cil<'a> {
    type Op = Op;
    type Type = Type;
    type Constant = Constant;

    fn result_types(&self, op: Op, args: &[Type]) -> Result<Types<Self>, String> {
        Ok(Some(self.result_type(op, args)?).filter(|&ty| ty != Type::VOID).into_iter().collect())
    }

    fn effects(&self, func: &Function<'a>, inst: Inst) -> Effects {
        self.effects_of(func, inst)
    }

    fn constant_type(&self, constant: &Constant) -> Type {
        constant.ty
    }

    fn as_integer(&self, constant: &Constant) -> Option<u64> {
        (!constant.ty.kind.is_float()).then_some(constant.bits)
    }

    fn selector(&self, index: u32) -> Constant {
        Constant::int(index as i32)
    }

    fn is_subtype(&self, actual: Type, expected: Type) -> bool {
        actual == expected || expected == Type::ANY
    }

    fn is_selectable(&self, ty: Type) -> bool {
        !ty.kind.is_float()
    }

    fn fold(&self, op: Op, args: &[&Constant]) -> Option<Constant> {
        fold::fold(op, args)
    }

    fn simplify(&self, builder: &mut Builder<'_, 'a>, inst: Inst) -> Option<Value> {
        let func = builder.func();
        let (op, &[arg]) = (func.op(inst), func.args(inst)) else { return None };
        let (inner, inner_args) = source(func, arg)?;
        match op.code {
            Code::IsZero if !inner.has(flags::INTEGER) => {
                let negated = inner.negated()?;
                let args = [inner_args[0], inner_args[1]];
                builder.func_mut().rewrite(inst, negated, &args);
                None
            }
            // A nameless type stands for many, so a cast back to it may have said something.
            Code::As if inner.code == Code::As && !op.ty.is_nameless() => {
                Some(inner_args[0]).filter(|&it| func.value_type(it) == op.ty)
            }
            _ => None,
        }
    }

    fn access(&self, func: &Function<'a>, inst: Inst) -> Option<Access> {
        self.access_of(func, inst)
    }

    fn reads_back(&self, func: &Function<'a>, store: Inst, load: Inst) -> bool {
        func.op(store).code == Code::Store && func.op(store).ty == func.op(load).ty
    }

    fn forward(&self, builder: &mut Builder<'_, 'a>, store: Inst, load: Inst) -> Option<Value> {
        let func = builder.func();
        let stored = *func.args(store).last()?;
        match func.op(load) {
            op if op.code == Code::Load => self.reads_back(func, store, load).then_some(stored),
            op => coerce(builder, stored, self.stored_result(op)?),
        }
    }

    fn callee(&self, op: Op) -> Option<FuncId> {
        // Other calls convert their arguments, which generic code would not do.
        let member = if op.code == Code::CallSelf { self.metadata.member(op.token) } else { None };
        member.map(|member| FuncId::from_u32(member.defined.token.row()))
    }

    fn may_become_tail_call(&self, op: Op) -> bool {
        op.code == Code::CallSelf
    }

    fn exception_type(&self) -> Option<Type> {
        Some(Type::ANY)
    }

    fn integer_bits(&self, ty: Type) -> Option<u32> {
        match ty.kind {
            Kind::I32 => Some(32),
            Kind::I64 => Some(64),
            _ => None,
        }
    }

    fn integer(&self, ty: Type, bits: u64) -> Option<Constant> {
        Some(Constant { ty, bits: bits & u64::MAX >> (64 - self.integer_bits(ty)?) })
    }

    fn arithmetic(&self, op: Op) -> Option<Arithmetic> {
        match op.code {
            _ if !op.has(flags::INTEGER) => None,
            Code::ConvI4 | Code::ConvU4 | Code::ConvU8 => Some(Arithmetic::Resize),
            // The lifter drops it from an `int64`.
            Code::ConvI8 => Some(Arithmetic::SignExtend(32)),
            code if let Some(relation) = code.comparison() => Some(Arithmetic::Compare(relation)),
            code => ARITHMETIC.iter().find(|entry| entry.0 == code).map(|entry| entry.1),
        }
    }

    fn arithmetic_op(&self, arithmetic: Arithmetic, ty: Type) -> Option<Op> {
        let code = match arithmetic {
            Arithmetic::Compare(relation) => Code::comparing(relation),
            Arithmetic::SignExtend(_) => return None,
            _ => ARITHMETIC.iter().find(|entry| entry.1 == arithmetic)?.0,
        };
        self.integer_bits(ty).map(|_| Op::on_integers(code))
    }

    fn result_range(&self, op: Op) -> Option<Range> {
        let (low, high) = self.result_bounds(op)?;
        Some(Range::between(32, low.into(), high.into()))
    }

    fn function_name(&self, function: FuncId) -> Option<Cow<'_, str>> {
        Some(self.metadata.name(Token::new(METHOD, function.as_u32())).into())
    }

    fn write_op(&self, op: Op, out: &mut String) {
        notation::write_op(self.metadata, op, out);
    }

    fn write_type(&self, ty: Type, out: &mut String) {
        notation::write_type(self.metadata, ty, out);
    }

    fn write_constant(&self, constant: &Constant, out: &mut String) {
        notation::write_constant(self.metadata, *constant, out);
    }
}
