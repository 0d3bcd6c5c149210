//! A known primitive becomes reads, checks, an operation, and a new node.

use smallvec::SmallVec;
use ungoto_ir::{Builder, Value};

use super::{Constant, Layout, Modelverse, Op, Type};
use crate::primitives::Primitive;

/// The plain form of `element`, which must be of type `ty`.
pub(crate) fn check(builder: &mut Builder<'_, Modelverse>, element: Value, ty: Type) -> Value {
    let plain = builder.value(Op::Read(Type::Any), &[element]);
    if ty == Type::Any { plain } else { builder.value(Op::Check(ty), &[plain]) }
}

/// Appends what a call of `primitive` does, and gives the element that it returns.
pub(crate) fn expand_primitive(
    builder: &mut Builder<'_, Modelverse>,
    primitive: Primitive,
    args: &[Value],
) -> Value {
    let mut operands = SmallVec::<[Value; 4]>::new();
    for (letter, &arg) in primitive.operands().chars().zip(args) {
        match letter {
            'E' => operands.push(arg),
            'M' => operands.extend([check(builder, arg, Type::Any), arg]),
            _ => operands.push(check(builder, arg, Type::of_letter(letter))),
        }
    }
    let ty = Type::of_letter(primitive.result());
    let op = match primitive {
        Primitive::CreateValue => Op::Box,
        _ if primitive.is_collective() => Op::Collect(primitive.canonical(), Layout::Store, ty),
        _ => Op::Apply(primitive),
    };
    let inst = builder.inst(op, &operands);
    match builder.func().results(inst).next() {
        None => builder.constant(Constant::Void),
        Some(result) if ty == Type::Element => result,
        Some(result) => builder.value(Op::Box, &[result]),
    }
}
