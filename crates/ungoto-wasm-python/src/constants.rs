//! Constant expressions, which a script evaluates while it builds an instance.

use ungoto_ir::{Error, Result};
use ungoto_python::{Expr, Operator};
use ungoto_wasm::ir::{Code, Constant, Op, Term, Wasm};
use wasmparser::FieldType;

use crate::low::Literal;
use crate::names::Names;
use crate::script::Script;
use crate::spell;

#[derive(Clone, Copy)]
pub(crate) struct Evaluator<'a> {
    pub set: &'a Wasm,
    pub names: &'a Names,
}

impl Evaluator<'_> {
    /// The text of the value. Each operation's result gets a statement, so that no depth is too great.
    pub fn evaluate(self, terms: &[Term], script: &mut Script) -> Result<String> {
        let mut stack: Vec<Expr> = Vec::new();
        for &term in terms {
            let value = match term {
                Term::Constant(value) => constant(value),
                Term::Op(op) if op.code == Code::GlobalGet => Expr::name(self.names.global(op.index())),
                Term::Op(op) if op.code == Code::RefFunc => Expr::name(format!("R[{}]", op.index())),
                Term::Op(op) => {
                    let count = self.set.signature(op, None).map_or(0, |(params, _)| params.len());
                    let Some(value) = self.apply(op, stack.split_off(stack.len() - count)) else {
                        let name = &op.code.info().name;
                        return Err(Error::unsupported(format!(
                            "the Python target does not support `{name}`"
                        )));
                    };
                    script.temporary(value)
                }
            };
            stack.push(value);
        }
        Ok(script.text_of(stack.pop().unwrap_or_else(|| Expr::name("None"))))
    }

    fn apply(self, op: Op, mut args: Vec<Expr>) -> Option<Expr> {
        let set = self.set;
        let class = Expr::name(format!("Y[{}]", op.index()));
        let default = |field: &FieldType| Constant::default_of(field.element_type.unpack()).map(constant);
        let mut arithmetic = |operator| {
            let mask = if op.code.narrow_form().is_some() { u64::MAX } else { u32::MAX.into() };
            let (right, left) = args.pop().zip(args.pop())?;
            Some(left.binary(operator, right).binary(Operator::BitAnd, Expr::integer(mask.into())))
        };
        Some(match op.code {
            Code::I32Add | Code::I64Add => arithmetic(Operator::Add)?,
            Code::I32Sub | Code::I64Sub => arithmetic(Operator::Subtract)?,
            Code::I32Mul | Code::I64Mul => arithmetic(Operator::Multiply)?,
            Code::AnyConvertExtern | Code::ExternConvertAny => args.pop()?,
            Code::RefI31 => Expr::runtime("_i31").call(args),
            Code::StructNew | Code::ArrayNewFixed => class.call([Expr::tuple(args)]),
            Code::StructNewDefault => {
                class.call([Expr::tuple(set.struct_fields(op.index())?.iter().filter_map(default))])
            }
            Code::ArrayNew => Expr::runtime("_array_new").call([class].into_iter().chain(args)),
            Code::ArrayNewDefault => Expr::runtime("_array_new").call([
                class,
                default(&set.array_field(op.index())?)?,
                args.pop()?,
            ]),
            _ => return None,
        })
    }
}

fn constant(value: Constant) -> Expr {
    spell::literal(&Literal::of(value))
}
