//! The answers to the generic code's questions.

use std::borrow::Cow;

use ungoto_ir::{Access, Builder, Effects, FuncId, Inst, InstructionSet, Types, Value};

use super::{Code, Constant, Function, Modelverse, Op, Type, effects, fold, simplify, text, typing};
use crate::primitives::Primitive;

impl InstructionSet for Modelverse {
    type Op = Op;
    type Type = Type;
    type Constant = Constant;

    fn result_types(&self, op: Op, args: &[Type]) -> Result<Types<Self>, String> {
        typing::result_types(self, op, args)
    }

    fn effects(&self, func: &Function, inst: Inst) -> Effects {
        effects::of(self, func, inst)
    }

    fn constant_type(&self, constant: &Constant) -> Type {
        match constant {
            Constant::Integer(_) | Constant::Long(_) => Type::Integer,
            Constant::Float(_) => Type::Float,
            Constant::String(_) => Type::String,
            Constant::Boolean(_) => Type::Boolean,
            Constant::Literal(_) | Constant::TaskRoot | Constant::Held(_) => Type::Element,
            Constant::Function(_) | Constant::Void => Type::Opaque,
        }
    }

    fn as_integer(&self, constant: &Constant) -> Option<u64> {
        match *constant {
            Constant::Boolean(truth) => Some(truth.into()),
            Constant::Integer(number) => number.try_into().ok(),
            _ => None,
        }
    }

    fn selector(&self, index: u32) -> Constant {
        Constant::Integer(index.into())
    }

    fn is_subtype(&self, actual: Type, expected: Type) -> bool {
        actual.is_subtype_of(expected)
    }

    fn is_selectable(&self, ty: Type) -> bool {
        matches!(ty, Type::Boolean | Type::Integer | Type::Never)
    }

    fn fold(&self, op: Op, args: &[&Constant]) -> Option<Constant> {
        fold::fold(self, op, args)
    }

    fn simplify(&self, builder: &mut Builder<'_, Self>, inst: Inst) -> Option<Value> {
        simplify::simplify(builder, inst)
    }

    fn is_commutative(&self, op: Op) -> bool {
        use Primitive::*;
        matches!(op, Op::Apply(IntegerAddition | IntegerMultiplication | ValueEq | ValueNeq))
    }

    fn cost(&self, op: Op) -> u32 {
        // Most of these go when scalars are unboxed.
        u32::from(!matches!(op, Op::Read(_) | Op::Box | Op::Check(_) | Op::Refine))
    }

    fn callee(&self, op: Op) -> Option<FuncId> {
        if let Op::Call(callee) = op { Some(callee) } else { None }
    }

    fn direct_call(&self, func: &Function, inst: Inst) -> Option<(Op, Vec<Value>)> {
        match simplify::known_callee(self, func, inst)? {
            Code::Compiled(callee) => Some((Op::Call(callee), func.args(inst)[1..].to_vec())),
            Code::Primitive(_) => None,
        }
    }

    fn access(&self, func: &Function, inst: Inst) -> Option<Access> {
        match func.op(inst) {
            _ if self.is_unit => None,
            Op::LoadGlobal(global) => Some(Access::load(effects::GLOBALS, global, None)),
            Op::StoreGlobal(global) => {
                Some(Access::store(effects::GLOBALS, global, None, func.args(inst)[0]))
            }
            _ => None,
        }
    }

    fn function_name(&self, function: FuncId) -> Option<Cow<'_, str>> {
        self.signatures.get(function.index()).map(|signature| Cow::from(&signature.name))
    }

    fn write_op(&self, op: Op, out: &mut String) {
        text::write_op(op, out);
    }

    fn write_type(&self, ty: Type, out: &mut String) {
        out.push_str(&text::word(ty));
    }

    fn write_constant(&self, constant: &Constant, out: &mut String) {
        text::write_constant(constant, out);
    }
}
