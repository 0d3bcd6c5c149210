//! Whether a function is sure to change no `List`: all that it calls is known, and none of that can.

use crate::analysis::paths::doomed_blocks;
use crate::analysis::receivers::direct_target;
use crate::image::tables::Token;
use crate::ir::{Code, Op, all_insts};
use crate::metadata::{Kind, Metadata, Type};
use crate::scope::Scope;

/// How many methods are looked at for one function.
const MAX_METHODS: usize = 16;

/// The framework's types whose methods run none of the program's code, if they get no object to run it on.
const SELF_CONTAINED: [&str; 8] =
    ["String", "Math", "MathF", "Decimal", "DateTime", "TimeSpan", "Convert", "Guid"];
/// Those of generic types.
const PLAIN_MEMBERS: [&str; 6] =
    ["get_Key", "get_Value", "get_HasValue", "GetValueOrDefault", ".ctor", "get_Count"];

/// `pointer` names the function.
pub(super) fn leaves_lists_alone(scope: &Scope<'_, '_>, pointer: Op) -> bool {
    let set = scope.set;
    let metadata = set.metadata;
    if pointer.code == Code::VirtualPointer {
        return false;
    }

    let mut methods = vec![pointer.token];
    let mut next = 0;
    while let Some(&method) = methods.get(next) {
        next += 1;
        if is_known_harmless(metadata, method) {
            continue;
        }
        if next > MAX_METHODS {
            return false;
        }
        let Some(callee) = scope.callees.get(set, method) else {
            return false;
        };
        if metadata.definition(metadata.owner(callee.defined)).initializes_on_call {
            return false;
        }

        // An exception ends the query, whatever happens on the way to it.
        let func = &callee.func;
        let is_doomed = doomed_blocks(func);
        for inst in all_insts(func).into_iter().filter(|&inst| !is_doomed[func.block_of(inst)]) {
            let op = func.op(inst);
            let called = match op.code {
                Code::Call | Code::NewObject => op.token,
                Code::CallVirtual if let Some(direct) = direct_target(set, func, inst) => direct.method,
                Code::CallVirtual if is_known_harmless(metadata, op.token) => continue,
                Code::CallVirtual => return false,
                Code::LoadStatic | Code::StoreStatic | Code::StaticAddress
                    if may_initialize(metadata, op.token) =>
                {
                    return false;
                }
                _ => continue,
            };
            if !methods.contains(&called) {
                methods.push(called);
            }
        }
    }
    true
}

fn may_initialize(metadata: &Metadata<'_>, field: Token) -> bool {
    let Some(class) = metadata.class_of(metadata.fields[&field].owner) else { return true };
    let is_precise =
        metadata.class_definition(class.token).is_none_or(|it| metadata.definition(it).initializes_on_call);
    is_precise && !metadata.is_framework(class.token)
}

fn is_known_harmless(metadata: &Metadata<'_>, method: Token) -> bool {
    let callable = &metadata.callables[&method];
    let Some((member, class)) = metadata.member_name(method).zip(metadata.class_of(callable.owner)) else {
        return false;
    };
    if !metadata.is_framework(class.token) {
        return false;
    }

    let name = metadata.name(class.token);
    let is_number = metadata.named[&callable.owner].ty.kind.is_number();
    let is_inert = |&ty: &Type| {
        ty.kind.is_number()
            || ty == metadata.string
            || ty.kind == Kind::Value && metadata.type_arguments(ty).is_empty()
    };
    let is_plain_generic =
        ["KeyValuePair`", "Nullable`", "ValueTuple`"].iter().any(|it| name.starts_with(it));
    (is_number || SELF_CONTAINED.contains(&&*name))
        && callable.is_plain
        && callable.params.iter().all(is_inert)
        || is_plain_generic && PLAIN_MEMBERS.contains(&&*member.name)
        || name == "List`1" && matches!(&*member.name, "get_Count" | "get_Item")
}
