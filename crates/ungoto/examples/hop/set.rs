//! Hop's operations: what they mean to the optimizer.

use ungoto::ir::{Effects, FuncId, Function, Heap, Inst, InstructionSet, Thrown, Types};
use ungoto::python::Operator;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Binary(Operator),
    Call(FuncId),
    Print,
    /// Makes an exception from a number, and throws it.
    Throw,
    /// Only makes it.
    Capture,
    /// The number in an exception.
    Code,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Integer,
    Exception,
}

/// All that an operation needs to see of its module: each function's name and number of parameters.
#[derive(Default)]
pub struct Hop {
    pub functions: Vec<(String, usize)>,
}

const OUTPUT: Heap = Heap::new(0);

impl InstructionSet for Hop {
    type Op = Op;
    type Type = Type;
    type Constant = i64;

    fn result_types(&self, op: Op, args: &[Type]) -> Result<Types<Self>, String> {
        let (params, result) = match op {
            Op::Binary(_) => (vec![Type::Integer; 2], Some(Type::Integer)),
            Op::Call(callee) => (vec![Type::Integer; self.functions[callee.index()].1], Some(Type::Integer)),
            Op::Print | Op::Throw => (vec![Type::Integer], None),
            Op::Capture => (vec![Type::Integer], Some(Type::Exception)),
            Op::Code => (vec![Type::Exception], Some(Type::Integer)),
        };
        if args == params {
            Ok(result.into_iter().collect())
        } else {
            Err(format!("{op:?} takes {params:?}"))
        }
    }

    fn effects(&self, func: &Function<Self>, inst: Inst) -> Effects {
        match func.op(inst) {
            // An answer may depend on the arguments: only a divisor that can be zero throws.
            Op::Binary(Operator::FloorDivide | Operator::Modulo) => match func.constant(func.args(inst)[1]) {
                None | Some(0) => Effects::THROWS,
                Some(_) => Effects::NONE,
            },
            Op::Binary(_) | Op::Capture | Op::Code => Effects::NONE,
            Op::Print => Effects::writing(OUTPUT),
            Op::Throw => Effects::THROWS,
            Op::Call(_) => Effects::ANY,
        }
    }

    fn constant_type(&self, _: &i64) -> Type {
        Type::Integer
    }

    fn as_integer(&self, constant: &i64) -> Option<u64> {
        u64::try_from(*constant).ok()
    }

    fn selector(&self, index: u32) -> i64 {
        index.into()
    }

    // The rest is optional. Each answer unlocks some pass.

    fn fold(&self, op: Op, args: &[&i64]) -> Option<i64> {
        let (Op::Binary(operator), &[&left, &right]) = (op, args) else { return None };
        match operator {
            Operator::Add => left.checked_add(right),
            Operator::Subtract => left.checked_sub(right),
            Operator::Multiply => left.checked_mul(right),
            Operator::FloorDivide if right > 0 => Some(left.div_euclid(right)),
            Operator::Modulo if right > 0 => Some(left.rem_euclid(right)),
            Operator::Equal => Some((left == right).into()),
            Operator::Less => Some((left < right).into()),
            _ => None,
        }
    }

    fn is_commutative(&self, op: Op) -> bool {
        matches!(op, Op::Binary(Operator::Add | Operator::Multiply | Operator::Equal))
    }

    fn callee(&self, op: Op) -> Option<FuncId> {
        if let Op::Call(callee) = op { Some(callee) } else { None }
    }

    fn may_become_tail_call(&self, op: Op) -> bool {
        // No Hop program can see its frames.
        matches!(op, Op::Call(_))
    }

    fn exception_type(&self) -> Option<Type> {
        Some(Type::Exception)
    }

    fn thrown(&self, func: &Function<Self>, inst: Inst) -> Option<Thrown<Op>> {
        (func.op(inst) == Op::Throw).then_some(Thrown::Captured(Op::Capture))
    }
}
