//! Floating point. An f32 operation is done in f64 and then rounded, which gives the same result.

use ungoto_ir::{Effects, Inst, Value};
use ungoto_python::Operator;
use ungoto_wasm::ir::{Code, Type};

use super::held::{Held, window};
use super::{Selector, Use};
use crate::low::{Action, Literal};
use crate::templates;

impl Selector<'_> {
    pub(super) fn float(&mut self, inst: Inst, effects: Effects, args: &[Use]) -> Option<Held> {
        use Code::*;
        let info = self.source.op(inst).code.info();
        let raws: smallvec::SmallVec<[Value; 2]> =
            args.iter().map(|&arg| self.in_form(arg, info.is_signed).raw).collect();
        let mut operator = |operator| self.pure(Action::FloatBinary(operator), &raws);
        let raw = match info.code {
            F32Eq | F64Eq => operator(Operator::Equal),
            F32Ne | F64Ne => operator(Operator::NotEqual),
            F32Lt | F64Lt => operator(Operator::Less),
            F32Le | F64Le => operator(Operator::LessOrEqual),
            F32Gt | F64Gt => operator(Operator::Greater),
            F32Ge | F64Ge => operator(Operator::GreaterOrEqual),
            F32Add | F64Add => operator(Operator::Add),
            F32Sub | F64Sub => operator(Operator::Subtract),
            F32Mul | F64Mul => operator(Operator::Multiply),
            F32Div | F64Div => match self.out.func().constant(raws[1]) {
                Some(&Literal::Float(bits)) if f64::from_bits(bits) != 0.0 => {
                    self.pure(Action::FloatBinary(Operator::Divide), &raws)
                }
                _ => self.template(&templates::FLOAT_QUOTIENT, effects, &raws),
            },
            F32Sqrt | F64Sqrt => self.template(&templates::SQUARE_ROOT, effects, &raws),
            F32Neg | F64Neg => self.template(&templates::NEGATED, effects, &raws),
            // The product quiets a NaN.
            F64PromoteF32 | F32DemoteF64 => self.template(&templates::QUIETED, effects, &raws),
            F64ReinterpretI64 => self.pure(Action::Through("AS_U64", "AS_F64"), &raws),
            I64ReinterpretF64 => {
                let signed = self.is_held_signed(self.source.result(inst));
                let (low, high) = window(64, signed);
                return Some(Held::new(
                    self.pure(Action::Through("AS_F64", if signed { "AS_S64" } else { "AS_U64" }), &raws),
                    low,
                    high,
                ));
            }
            _ if info.name[4..].starts_with("trunc_") => {
                let (low, high) =
                    window(if info.result == Some(Type::I32) { 32 } else { 64 }, info.is_signed);
                let args = [raws[0], self.number(low), self.number(high)];
                return Some(Held::new(
                    self.helper(
                        if info.may_trap { "_to_integer" } else { "_to_integer_saturating" },
                        effects,
                        &args,
                    ),
                    low,
                    high,
                ));
            }
            code => self.helper(helper_name(code)?, effects, &raws),
        };
        let rounds = matches!(
            info.code,
            F32Add | F32Sub | F32Mul | F32Div | F32Sqrt | F32DemoteF64 | F32ConvertI32S | F32ConvertI32U
        );
        Some(match info.result {
            Some(Type::I32) => Held::within(raw, self.result_range(inst), false),
            _ => Held::opaque(if rounds {
                self.pure(Action::Through("AS_F32", "AS_F32"), &[raw])
            } else {
                raw
            }),
        })
    }

    fn result_range(&self, inst: Inst) -> ungoto_ir::analysis::Range {
        use ungoto_ir::InstructionSet;
        self.set.result_range(self.source.op(inst)).unwrap_or(self.ranges.of(self.source.result(inst)))
    }
}

fn helper_name(code: Code) -> Option<&'static str> {
    use Code::*;
    Some(match code {
        F32Abs | F64Abs => "abs",
        F32Copysign | F64Copysign => "copysign",
        F32Min | F64Min => "_minimum",
        F32Max | F64Max => "_maximum",
        F32Ceil | F64Ceil => "_ceil",
        F32Floor | F64Floor => "_floor",
        F32Trunc | F64Trunc => "_trunc",
        F32Nearest | F64Nearest => "_nearest",
        F32ConvertI64S | F32ConvertI64U => "_f32_from_long",
        F32ConvertI32S | F32ConvertI32U | F64ConvertI32S | F64ConvertI32U | F64ConvertI64S
        | F64ConvertI64U => "float",
        F32ReinterpretI32 => "_f32_from_bits",
        I32ReinterpretF32 => "_f32_bits",
        _ => return None,
    })
}
