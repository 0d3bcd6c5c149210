//! Operations on containers that are Python's own.
//!
//! A missing key is left to Python: the kernel words a `KeyError` from a line with a position.

use smallvec::smallvec;
use ungoto_ir::Position;
use ungoto_python::{Expr, Operand, Operands, Precedence, Statements};

use super::lines::placed;
use super::scalars::{call, is_within, led_by};
use crate::ir::{Layout, Type};
use crate::primitives::Primitive;

pub(super) fn operands(primitive: Primitive, layout: Layout, count: usize) -> Operands {
    use Primitive::*;
    let once = Operand::once;
    let repeated = Operand::repeated;
    let conditional = Operand::conditional;
    match (primitive, layout) {
        (DictRead | DictIn, Layout::List) | (SetPop, _) => (0..count).map(repeated).collect(),
        (DictIn, _) => smallvec![once(1), once(0)],
        (DictOverwrite, _) => smallvec![once(2), once(0), once(1)],
        (DictAdd, _) => smallvec![repeated(0), repeated(1), conditional(2)],
        (SetAdd, _) => smallvec![once(0), once(1), conditional(2)],
        (ListAppend, Layout::Array) => smallvec![once(1), repeated(0)],
        (ListAppend, Layout::Dict | Layout::Table) => smallvec![repeated(0), conditional(1)],
        _ => (0..count).map(once).collect(),
    }
}

/// Whether the operation has a key that Python could mistake for another: only a Float or a Boolean can be.
pub(super) fn needs_tag(primitive: Primitive, types: &[Type]) -> bool {
    matches!(primitive.operands().as_bytes().get(1), Some(b'A' | b'M'))
        && matches!(types[1], Type::Float | Type::Boolean | Type::Scalar | Type::Any)
}

/// Makes the key among `args` one for a Python `dict`. For a key that is to be kept, this may fail.
pub(super) fn tag_key(primitive: Primitive, args: &mut [Expr], types: &[Type]) {
    if needs_tag(primitive, types) {
        let is_kept = matches!(primitive, Primitive::DictAdd | Primitive::DictOverwrite | Primitive::SetAdd);
        args[1] = call(if is_kept { "new_key_of" } else { "key_of" }, [args[1].clone()]);
    }
}

/// `position` is where it fails, if it may.
pub(super) fn spell(
    primitive: Primitive,
    layout: Layout,
    mut args: Vec<Expr>,
    types: &[Type],
    position: Option<Position>,
    out: &mut Statements<'_>,
) -> Option<Expr> {
    use Primitive::*;
    tag_key(primitive, &mut args, types);
    let length = || call("len", [args[0].clone()]);
    let entry = |key: Expr| args[0].clone().index(key);
    match (primitive, layout) {
        (DictAdd, _) => add(&args[0], args[1].clone(), &args[2], position, out),
        (ListAppend, Layout::Dict | Layout::Table) => add(&args[0], length(), &args[1], position, out),
        (ListAppend, Layout::Array) => out.assign(entry(length()), args[1].clone()),
        (DictOverwrite, _) => out.assign(placed(entry(args[1].clone()), position), args[2].clone()),
        (DictDelete, _) => out.statement(placed(led_by("del", entry(args[1].clone())), position)),
        _ => return Some(expression(primitive, layout, args)),
    }
    None
}

fn contains(container: &Expr, key: &Expr) -> Expr {
    let [item, owner] = [key, container].map(|operand| operand.clone().bracketed(Precedence::BitOr));
    item.followed_by(" in ", owner, Precedence::Comparison)
}

/// Adds an entry, whose key must be new.
fn add(container: &Expr, mut key: Expr, value: &Expr, position: Option<Position>, out: &mut Statements<'_>) {
    if !key.is_atom() {
        // Not `t`, which the value may use.
        out.assign(Expr::name("key"), placed(key, position));
        key = Expr::name("key");
    }
    out.when(contains(container, &key), |out| {
        out.statement(placed(call("fail_present_key", [key.clone()]), position))
    });
    out.assign(container.clone().index(key), value.clone());
}

fn expression(primitive: Primitive, layout: Layout, args: Vec<Expr>) -> Expr {
    use Primitive::*;
    let class = if layout == Layout::Table { "Table" } else { "dict" };
    let entry = || args[0].clone().index(args[1].clone());
    let method = |name, rest: &[Expr]| args[0].clone().attribute(name).call(rest.to_vec());
    match (primitive, layout) {
        (CreateNode, Layout::Table) => call(class, []),
        (CreateNode, Layout::List) => Expr::list([]),
        (CreateNode, _) => Expr::dict([]),
        (StringSplit, Layout::List) => call("split_string", args),
        (StringSplit, _) => call(class, [call("enumerate", [call("split_string", args)])]),
        (DictKeys, _) => call(class, [call("native_key_pairs", args)]),
        (DictRead, Layout::List) => {
            is_within(&args[1], &args[0]).choose(entry(), call("fail_missing_key", [args[1].clone()]))
        }
        (DictRead, _) => entry(),
        (DictIn, Layout::List) => is_within(&args[1], &args[0]),
        (DictIn, _) => contains(&args[0], &args[1]),
        (DictLen | ListLen, _) => call("len", args),
        (ListAppend, _) => method("append", &args[1..]),
        (SetAdd, _) => method("setdefault", &args[1..]),
        (SetPop, _) => {
            let value = method("popitem", &[Expr::name("False")]).index(Expr::integer(1));
            args[0].clone().choose(value, call("fail_empty_set", []))
        }
        _ => call(format!("native_{}", primitive.name()), args),
    }
}
