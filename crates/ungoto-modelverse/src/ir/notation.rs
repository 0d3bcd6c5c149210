//! Reads back what [`text`](super::text) writes. The back end's own operations are never stored.

use std::fmt::Debug;

use ungoto_ir::stored::Notation;
use ungoto_ir::{Flow, FuncId, Inst};

use super::text::word;
use super::{Constant, Function, Layout, Modelverse, Op, Request, Stage, Type};
use crate::graph::is_decimal;
use crate::primitives::Primitive;

/// The one of `variants` whose word is `text`.
pub(crate) fn variant<T: Copy + Debug>(variants: &[T], text: &str) -> Option<T> {
    variants.iter().copied().find(|&variant| word(variant) == text)
}

fn ty(text: &str) -> Option<Type> {
    use Type::*;
    variant(&[Element, Any, Scalar, Integer, Float, String, Boolean, Container, Opaque, Keys, Never], text)
}

fn layout(text: &str) -> Option<Layout> {
    variant(&[Layout::Store, Layout::Dict, Layout::Array, Layout::List, Layout::Table], text)
}

fn op(text: &str) -> Option<Op> {
    Some(match text.split('.').collect::<Vec<_>>()[..] {
        ["box"] => Op::Box,
        ["rebox"] => Op::Rebox,
        ["refine"] => Op::Refine,
        ["input"] => Op::Input,
        ["output"] => Op::Output,
        ["trace"] => Op::Trace,
        ["no_return"] => Op::NoReturn,
        [primitive] => Op::Apply(Primitive::named(primitive)?),
        ["read", result] => Op::Read(ty(result)?),
        ["check", result] => Op::Check(ty(result).filter(|&ty| ty.is_scalar() || ty == Type::Container)?),
        ["key_list", of] => Op::KeyList(layout(of)?),
        ["key_count", of] => Op::KeyCount(layout(of)?),
        ["key_pop", of, result] => Op::KeyPop(layout(of)?, ty(result)?),
        ["require", name] => Op::Require(name.parse().ok()?),
        ["filled", name] => Op::Filled(name.parse().ok()?),
        ["declare_global", global] => Op::DeclareGlobal(global.parse().ok()?),
        ["has_global", global] => Op::HasGlobal(global.parse().ok()?),
        ["peek_global", global] => Op::PeekGlobal(global.parse().ok()?),
        ["load_global", global] => Op::LoadGlobal(global.parse().ok()?),
        ["store_global", global] => Op::StoreGlobal(global.parse().ok()?),
        ["call", callee] => Op::Call(FuncId::from_u32(callee.parse().ok().filter(|&id| id != u32::MAX)?)),
        ["call_primitive", primitive] => Op::CallPrimitive(Primitive::named(primitive)?),
        ["call_value", result] => Op::CallValue(ty(result)?),
        ["request", code, result] => {
            Op::Request(variant(&[Request::CN, Request::RD, Request::CD], code)?, ty(result)?)
        }
        [primitive, of, result] => Op::Collect(Primitive::named(primitive)?, layout(of)?, ty(result)?),
        _ => return None,
    })
}

pub(crate) fn scalar(text: &str) -> Option<Constant> {
    Some(match text {
        "true" | "false" => Constant::Boolean(text == "true"),
        _ if text.starts_with('"') => Constant::String(serde_json::from_str::<String>(text).ok()?.into()),
        _ if is_decimal(text) => Constant::from_decimal(text),
        _ if text.contains(['.', 'e', 'n', 'N']) => Constant::float(text.parse().ok()?),
        _ => return None,
    })
}

impl Notation for Modelverse {
    fn parse_op(&self, text: &str) -> Result<Op, String> {
        op(text).ok_or_else(|| format!("there is no operation {text:?}"))
    }

    fn parse_type(&self, text: &str) -> Result<Type, String> {
        ty(text).ok_or_else(|| format!("there is no type {text:?}"))
    }

    fn parse_constant(&self, text: &str) -> Result<Constant, String> {
        let below = |index: &str, count: usize| index.parse().ok().filter(|&index| (index as usize) < count);
        let constant = match text.split_once('.') {
            Some(("literal", index)) => below(index, self.literals.len()).map(Constant::Literal),
            Some(("function", index)) => below(index, self.declarations.len()).map(Constant::Function),
            _ if text == "void" => Some(Constant::Void),
            _ => scalar(text),
        };
        constant.ok_or_else(|| format!("there is no constant {text:?}"))
    }

    fn check_inst(&self, func: &Function, inst: Inst) -> Result<(), String> {
        let op = func.op(inst);
        if *func.flow(func.block_of(inst)) == Flow::TailCall(inst)
            && !matches!(op, Op::Call(_) | Op::CallValue(_))
        {
            return Err("only `call` and `call_value` can be tail calls".into());
        }
        let is_inferred = matches!(self.stage, Stage::Unboxed | Stage::Native);
        let fits = |layout| layout == Layout::Store || self.stage == Stage::Native;
        let belongs = match op {
            Op::Request(..) | Op::Filled(_) | Op::CallPrimitive(_) => self.stage == Stage::Literal,
            Op::KeyList(layout) | Op::KeyCount(layout) | Op::KeyPop(layout, _) => is_inferred && fits(layout),
            Op::HasGlobal(_) | Op::PeekGlobal(_) => self.is_open,
            Op::Rebox => is_inferred,
            Op::Collect(_, layout, _) => fits(layout),
            _ => true,
        };
        belongs.then_some(()).ok_or_else(|| format!("the stage `{}` has no such operation", word(self.stage)))
    }
}
