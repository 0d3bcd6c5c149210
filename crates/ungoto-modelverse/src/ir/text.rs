//! Operations, types and constants as text.

use std::fmt::{Debug, Write};

use super::{Constant, Op};

/// The word for a type, a layout, a request or a pace.
pub(crate) fn word(variant: impl Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

pub(super) fn write_op(op: Op, out: &mut String) {
    let _ = match op {
        Op::Apply(primitive) => write!(out, "{}", primitive.name()),
        Op::Collect(primitive, layout, ty) => {
            write!(out, "{}.{}.{}", primitive.name(), word(layout), word(ty))
        }
        Op::KeyList(layout) => write!(out, "key_list.{}", word(layout)),
        Op::KeyCount(layout) => write!(out, "key_count.{}", word(layout)),
        Op::KeyPop(layout, ty) => write!(out, "key_pop.{}.{}", word(layout), word(ty)),
        Op::Read(ty) => write!(out, "read.{}", word(ty)),
        Op::Box => write!(out, "box"),
        Op::Rebox => write!(out, "rebox"),
        Op::Check(ty) => write!(out, "check.{}", word(ty)),
        Op::Refine => write!(out, "refine"),
        Op::Require(name) => write!(out, "require.{name}"),
        Op::Filled(name) => write!(out, "filled.{name}"),
        Op::DeclareGlobal(global) => write!(out, "declare_global.{global}"),
        Op::HasGlobal(global) => write!(out, "has_global.{global}"),
        Op::PeekGlobal(global) => write!(out, "peek_global.{global}"),
        Op::LoadGlobal(global) => write!(out, "load_global.{global}"),
        Op::StoreGlobal(global) => write!(out, "store_global.{global}"),
        Op::Call(callee) => write!(out, "call.{}", callee.index()),
        Op::CallPrimitive(primitive) => write!(out, "call_primitive.{}", primitive.name()),
        Op::CallValue(ty) => write!(out, "call_value.{}", word(ty)),
        Op::Input => write!(out, "input"),
        Op::Output => write!(out, "output"),
        Op::Trace => write!(out, "trace"),
        Op::NoReturn => write!(out, "no_return"),
        Op::Request(request, ty) => write!(out, "request.{}.{}", word(request), word(ty)),
        Op::Plain(ty) => write!(out, "plain.{}", word(ty)),
        Op::Batch(batch) => write!(out, "batch.{batch}"),
        Op::RootIfElement => write!(out, "root_if_element"),
        Op::Nop(pace) => write!(out, "nop.{}", word(pace)),
        Op::IsStale => write!(out, "is_stale"),
        Op::Descend => write!(out, "descend"),
    };
}

pub(super) fn write_constant(constant: &Constant, out: &mut String) {
    let _ = match constant {
        Constant::Integer(number) => write!(out, "{number}"),
        Constant::Long(digits) => write!(out, "{digits}"),
        Constant::Float(bits) => write!(out, "{:?}", f64::from_bits(*bits)),
        Constant::String(text) => write!(out, "{}", serde_json::json!(**text)),
        Constant::Boolean(truth) => write!(out, "{truth}"),
        Constant::Literal(index) => write!(out, "literal.{index}"),
        Constant::Function(index) => write!(out, "function.{index}"),
        Constant::Held(index) => write!(out, "held.{index}"),
        Constant::Void => write!(out, "void"),
        Constant::TaskRoot => write!(out, "task_root"),
    };
}
