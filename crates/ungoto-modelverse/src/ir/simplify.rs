//! Algebraic rules, and those that follow from types.

use ungoto_ir::{Builder, Inst, Value};

use super::{Code, Constant, Function, Modelverse, Op, Stage, Type, expand_primitive};
use crate::primitives::Primitive;

/// What the call through a value `inst` is sure to run, while that still takes elements.
pub(super) fn known_callee(set: &Modelverse, func: &Function, inst: Inst) -> Option<Code> {
    let (Op::CallValue(_), [callee, args @ ..]) = (func.op(inst), func.args(inst)) else { return None };
    let declaration = set.declaration(func, *callee)?;
    (set.stage == Stage::Expanded && declaration.arity == args.len()).then_some(declaration.code)
}

/// The operation that makes `value`, and its arguments.
fn origin(func: &Function, value: Value) -> Option<(Op, &[Value])> {
    func.defining_inst(value).map(|inst| (func.op(inst), func.args(inst)))
}

pub(super) fn simplify(builder: &mut Builder<'_, Modelverse>, inst: Inst) -> Option<Value> {
    let set = builder.set();
    let func = builder.func();
    let fitting = |value: Value, ty| func.value_type(value).is_subtype_of(ty).then_some(value);
    match (func.op(inst), func.args(inst)) {
        (Op::Check(ty), &[plain]) => fitting(plain, ty),
        (Op::Box, &[plain]) => fitting(plain, Type::Element),
        (Op::Read(ty), &[element]) => match origin(func, element) {
            Some((Op::Box, &[plain]) | (Op::Refine, &[_, plain])) => fitting(plain, ty),
            Some((
                Op::Collect(Primitive::CreateNode | Primitive::DictKeys | Primitive::StringSplit, ..),
                _,
            )) if ty == Type::Any => Some(builder.value(Op::Read(Type::Container), &[element])),
            _ => fitting(element, ty),
        },
        (Op::CallValue(_), args) => {
            let Code::Primitive(primitive) = known_callee(set, func, inst)? else { return None };
            let args = args[1..].to_vec();
            builder.set_position(func.position(inst));
            Some(expand_primitive(builder, primitive, &args))
        }
        (Op::Apply(primitive), args) => match outcome(func, primitive, args) {
            Some(truth) => Some(builder.constant(Constant::Boolean(truth))),
            None => identity(func, primitive, args),
        },
        _ => None,
    }
}

/// The result of a test that its arguments' types settle.
fn outcome(func: &Function, primitive: Primitive, args: &[Value]) -> Option<bool> {
    use Primitive::*;
    let ty = |index: usize| func.value_type(args[index]);
    let is = |actual: Type, wanted: Type| {
        let overlaps = wanted.is_subtype_of(actual);
        if actual.is_subtype_of(wanted) { Some(true) } else { (!overlaps).then_some(false) }
    };
    match primitive {
        ValueEq | ValueNeq => {
            (!ty(0).is_subtype_of(ty(1)) && !ty(1).is_subtype_of(ty(0))).then_some(primitive == ValueNeq)
        }
        ElementEq | ElementNeq => (args[0] == args[1]).then_some(primitive == ElementEq),
        IsPhysicalInt => is(ty(0), Type::Integer),
        IsPhysicalFloat => is(ty(0), Type::Float),
        IsPhysicalString => is(ty(0), Type::String),
        IsPhysicalBoolean => is(ty(0), Type::Boolean),
        HasValue => is(ty(0), Type::Scalar),
        _ => None,
    }
}

/// The argument that the operation leaves as it is.
fn identity(func: &Function, primitive: Primitive, args: &[Value]) -> Option<Value> {
    use Constant::{Boolean, Integer};
    use Primitive::*;
    let (neutral, commutes) = match primitive {
        BoolNot | IntegerNeg => {
            return origin(func, args[0])
                .filter(|inner| inner.0 == Op::Apply(primitive))
                .map(|inner| inner.1[0]);
        }
        IntegerAddition => (Integer(0), true),
        IntegerSubtraction => (Integer(0), false),
        IntegerMultiplication => (Integer(1), true),
        IntegerDivision => (Integer(1), false),
        BoolAnd => (Boolean(true), true),
        BoolOr => (Boolean(false), true),
        StringJoin => (Constant::String("".into()), true),
        _ => return None,
    };
    let is_neutral = |index: usize| func.constant(args[index]) == Some(&neutral);
    if is_neutral(1) { Some(args[0]) } else { (commutes && is_neutral(0)).then_some(args[1]) }
}
