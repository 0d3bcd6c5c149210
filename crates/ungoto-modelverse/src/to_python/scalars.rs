//! Primitives that touch no container, as Python expressions.

use std::borrow::Cow;

use ungoto_python::{Expr, Operand, Operands, Operator, Precedence};

use crate::ir::Type;
use crate::primitives::Primitive;

/// A call of a function of the kernel, or of one of Python's own, which the kernel then passes over.
pub(super) fn call(name: impl Into<Cow<'static, str>>, args: impl IntoIterator<Item = Expr>) -> Expr {
    Expr::runtime(name).call(args)
}

/// The statement `keyword value`, such as a `return`.
pub(super) fn led_by(keyword: &str, value: Expr) -> Expr {
    Expr::name(keyword).followed_by(" ", value, Precedence::Conditional)
}

/// The Python class of an exact scalar, and the kernel's function that insists on `ty`.
pub(super) fn class_and_check(ty: Type) -> (Option<&'static str>, &'static str) {
    match ty {
        Type::Integer => (Some("int"), "as_integer"),
        Type::Float => (Some("float"), "as_float"),
        Type::String => (Some("str"), "as_string"),
        Type::Boolean => (Some("bool"), "as_boolean"),
        Type::Container => (None, "as_container"),
        _ => (None, "as_scalar"),
    }
}

/// Whether the plain form `value` is of type `ty`.
pub(super) fn has_type(value: Expr, ty: Type) -> Expr {
    let class = call("type", [value]);
    match class_and_check(ty).0 {
        Some(name) => class.binary(Operator::Is, Expr::name(name)),
        None if ty == Type::Container => class
            .surrounded("", " not in NON_CONTAINER_TYPES", Precedence::Comparison)
            .needing("NON_CONTAINER_TYPES"),
        None => class.surrounded("", " in SCALAR_TYPES", Precedence::Comparison).needing("SCALAR_TYPES"),
    }
}

/// Whether `index` is one of the list or string `sequence`. Both are evaluated at most once.
pub(super) fn is_within(index: &Expr, sequence: &Expr) -> Expr {
    let lower = index.clone().surrounded("0 <= ", "", Precedence::Comparison);
    lower.followed_by(" < ", call("len", [sequence.clone()]), Precedence::Comparison)
}

/// If a number or a Boolean is compared with a value of unknown type: which of the two that is.
fn unknown_side(types: &[Type]) -> Option<usize> {
    let is_number = |ty| matches!(ty, Type::Integer | Type::Float | Type::Boolean);
    (0..2).find(|&side| !types[side].is_exact_scalar() && is_number(types[1 - side]))
}

pub(super) fn operands(primitive: Primitive, types: &[Type]) -> Operands {
    let operand = |index| match primitive {
        Primitive::StringGet => Operand::repeated(index),
        Primitive::ValueEq | Primitive::ValueNeq if unknown_side(types) == Some(index) => {
            Operand::repeated(index)
        }
        Primitive::BoolAnd | Primitive::BoolOr if index == 1 => Operand::conditional(index),
        _ => Operand::once(index),
    };
    (0..types.len()).map(operand).collect()
}

/// Python takes 1, 1.0 and True for equal, and compares containers by their content.
fn equality([left, right]: [Expr; 2], types: &[Type]) -> Expr {
    if let Some(side) = unknown_side(types) {
        let is_alike = has_type([&left, &right][side].clone(), types[1 - side]);
        left.binary(Operator::Equal, right).binary(Operator::And, is_alike)
    } else if types.contains(&Type::String) || types[0] == types[1] && types[0].is_exact_scalar() {
        left.binary(Operator::Equal, right)
    } else if types.iter().any(|ty| matches!(ty, Type::Container | Type::Opaque))
        && !types.iter().any(|ty| ty.is_scalar())
    {
        left.binary(Operator::Is, right)
    } else {
        call("value_eq", [left, right])
    }
}

fn operator(primitive: Primitive) -> Option<Operator> {
    use Primitive::*;
    Some(match primitive {
        IntegerAddition | FloatAddition | StringJoin => Operator::Add,
        IntegerSubtraction | FloatSubtraction => Operator::Subtract,
        IntegerMultiplication | FloatMultiplication => Operator::Multiply,
        IntegerDivision => Operator::FloorDivide,
        IntegerModulo => Operator::Modulo,
        FloatDivision => Operator::Divide,
        IntegerLt | FloatLt => Operator::Less,
        IntegerLte | FloatLte => Operator::LessOrEqual,
        IntegerGt | FloatGt => Operator::Greater,
        IntegerGte | FloatGte => Operator::GreaterOrEqual,
        BoolAnd => Operator::And,
        BoolOr => Operator::Or,
        ElementEq => Operator::Is,
        ElementNeq => Operator::IsNot,
        _ => return None,
    })
}

/// Gives the arguments back if `primitive` needs the store.
pub(super) fn spell(primitive: Primitive, args: Vec<Expr>, types: &[Type]) -> Result<Expr, Vec<Expr>> {
    use Primitive::*;
    let pair = |args: Vec<Expr>| <[Expr; 2]>::try_from(args).expect("the primitive is binary");
    let first = |mut args: Vec<Expr>| args.swap_remove(0);
    if let Some(operator) = operator(primitive) {
        let [left, right] = pair(args);
        return Ok(if types[0] == Type::Integer {
            left.compare(operator, right)
        } else {
            left.binary(operator, right)
        });
    }
    Ok(match primitive {
        IntegerNeg | FloatNeg => first(args).minus(),
        BoolNot => first(args).negated(),
        ValueEq => equality(pair(args), types),
        ValueNeq => equality(pair(args), types).negated(),
        StringGet => is_within(&args[1], &args[0])
            .choose(args[0].clone().index(args[1].clone()), call("string_get", args)),
        StringLen => call("len", args),
        StringStartswith => {
            let [text, prefix] = pair(args);
            text.attribute("startswith").call([prefix])
        }
        CastI2f | CastB2f => call("float", args),
        CastB2i => first(args).choose(Expr::integer(1), Expr::integer(0)),
        CastI2s | CastF2s | CastB2s => call("str", args),
        CastI2b | CastF2b => first(args).binary(Operator::NotEqual, Expr::integer(0)),
        IsPhysicalInt => has_type(first(args), Type::Integer),
        IsPhysicalFloat => has_type(first(args), Type::Float),
        IsPhysicalString => has_type(first(args), Type::String),
        IsPhysicalBoolean => has_type(first(args), Type::Boolean),
        HasValue => has_type(first(args), Type::Scalar),
        StringSubstr | CastS2f | CastF2i | CastS2i | CastV2s | ReadRoot | SaveState => {
            call(primitive.name(), args)
        }
        Log => call("write_log", args),
        Exit => call("exit_process", args),
        _ => return Err(args),
    })
}
