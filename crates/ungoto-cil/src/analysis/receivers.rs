//! What is known of an object's class, and so of the method that a virtual call on it runs.

use ungoto_ir::{Inst, Value};

use crate::image::tables::Token;
use crate::ir::{Cil, Code, Function, Op, casts_of, source};
use crate::metadata::{Class, Kind, Type};

/// Whether `op` makes a box, which is then never null. A `Nullable` boxes what it holds.
pub(crate) fn makes_box(set: &Cil<'_>, op: Op) -> bool {
    op.code == Code::Box && set.names_value_type(op) && !is_nullable(set, set.metadata.named[&op.token].ty)
}

pub(crate) fn is_nullable(set: &Cil<'_>, ty: Type) -> bool {
    let name = set.metadata.class_token(ty).and_then(|token| set.metadata.class_name(token));
    name.is_some_and(|class| class.name == "Nullable`1")
}

/// The class of `object` if it is not null, and the value among its casts whose type says so.
pub(crate) fn exact_class(set: &Cil<'_>, func: &Function<'_>, object: Value) -> Option<(Class, Value)> {
    let metadata = set.metadata;
    casts_of(func, object).find_map(|value| {
        let ty = func.value_type(value);
        let class = match source(func, value) {
            Some((op, _)) if makes_box(set, op) => metadata.class_of(op.token)?,
            Some((op, _)) if op.code == Code::NewObject && ty.kind != Kind::Value => metadata.class(ty)?,
            _ if ty.kind == Kind::Object => metadata.class(ty).filter(|class| metadata.is_sealed(class))?,
            _ => return None,
        };
        metadata.is_ordinary(&class).then_some((class, value))
    })
}

/// The one method that a `callvirt` can run.
pub(crate) struct Direct {
    pub method: Token,
    /// The object, with a type that has the method; or the address of a struct.
    pub receiver: Value,
}

pub(crate) fn direct_target(set: &Cil<'_>, func: &Function<'_>, call: Inst) -> Option<Direct> {
    let metadata = set.metadata;
    let op = func.op(call);
    if op.code != Code::CallVirtual || !metadata.callables[&op.token].has_this {
        return None;
    }

    let receiver = func.args(call)[0];
    if op.constraint.0 != 0 {
        let method = struct_method(set, metadata.named[&op.constraint].ty, op.token)?;
        return Some(Direct { method, receiver });
    }

    let direct = if metadata.is_final(op.token) {
        Direct { method: op.token, receiver }
    } else {
        let (class, receiver) = exact_class(set, func, receiver)?;
        Direct { method: metadata.implementation(&class, op.token)?, receiver }
    };
    // A struct's method takes an address, and not a box.
    let owner = metadata.owner(metadata.member(direct.method)?.defined);
    (!metadata.definition(owner).is_value_type).then_some(direct)
}

/// The implementation of `method` that the struct `ty` itself has.
pub(crate) fn struct_method(set: &Cil<'_>, ty: Type, method: Token) -> Option<Token> {
    let metadata = set.metadata;
    let class = metadata.class(ty).filter(|class| ty.kind == Kind::Value && metadata.is_shipped(class))?;
    let found = metadata.implementation(&class, method)?;
    (metadata.member(found)?.class == class).then_some(found)
}
