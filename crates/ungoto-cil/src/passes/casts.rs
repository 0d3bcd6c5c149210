//! Drops the casts whose outcome the types tell, and spells generic operations for the types that they now have.
//!
//! A cast to a wider type takes no code, but its result would need a variable of its own. Linear time.

use ungoto_ir::{Inst, Value};

use super::edits::{Fate, sweep};
use crate::analysis::receivers::{exact_class, is_nullable, makes_box};
use crate::image::tables::Token;
use crate::ir::build::{element_ops, null};
use crate::ir::{Builder, Cil, Code, Function, Op, casts_of, retype, source, uncast};
use crate::metadata::{Kind, Type};
use crate::outcome::Kept;

pub(crate) fn run<'a>(set: &Cil<'a>, func: &mut Function<'a>) -> Result<bool, Kept> {
    let mut changed = sweep(set, func, |builder, inst| {
        if let Some(value) = known_result(builder, inst) {
            return Ok(Fate::ReplacedBy(value));
        }
        let is_respelled = respell(builder, inst).is_some();
        Ok(if narrow_arguments(builder.func_mut(), inst) || is_respelled {
            Fate::Changed
        } else {
            Fate::Same
        })
    })?;

    for &block in func.cfg().blocks() {
        if let Some(inst) = func.flow(block).inst() {
            changed |= narrow_arguments(func, inst);
        } else if let &[operand] = func.flow(block).operands() {
            let narrow = narrowest(func, operand);
            if narrow != operand && !func.flow(block).values().skip(1).any(|value| value == operand) {
                func.map_flow_values(block, |_, value| if value == operand { narrow } else { value });
                changed = true;
            }
        }
    }
    Ok(changed)
}

/// The innermost object under the casts of `value` that a variable could hold.
fn narrowest(func: &Function<'_>, value: Value) -> Value {
    let objects = casts_of(func, value).take_while(|&it| func.value_type(it).kind == Kind::Object);
    objects.filter(|&it| !func.value_type(it).is_nameless()).last().unwrap_or(value)
}

fn narrow_arguments(func: &mut Function<'_>, inst: Inst) -> bool {
    use Code::*;
    let first = match func.op(inst).code {
        Call | CallVirtual | NewObject | VirtualPointer | Throw | CheckNull | CastClass | IsInstance => 0,
        LoadField | StoreField | FieldAddress | StoreStatic | Eq | Ne => 0,
        SetElementRef => 2,
        _ => return false,
    };
    let mut changed = false;
    for index in first..func.args(inst).len() {
        let arg = func.args(inst)[index];
        func.args_mut(inst)[index] = narrowest(func, arg);
        changed |= func.args(inst)[index] != arg;
    }
    changed
}

fn known_result(builder: &mut Builder<'_, '_>, inst: Inst) -> Option<Value> {
    let set = builder.set();
    let func = builder.func();
    let op = func.op(inst);
    if !matches!(op.code, Code::Box | Code::UnboxAny | Code::CastClass | Code::IsInstance) {
        return None;
    }
    let object = func.args(inst)[0];
    let target = set.metadata.named[&op.token].ty;
    let result = func.value_type(func.result(inst));
    if func.value_type(object).kind != Kind::Object
        || op.code == Code::UnboxAny && target.kind != Kind::Object
    {
        return None;
    }

    match op.code {
        // The box of a reference is that reference. Its own type stays, since any variable can hold it.
        Code::Box => (target.kind == Kind::Object).then(|| retype(builder, object, result)),
        _ => match fits(set, func, object, op.token)? {
            Some(value) => Some(retype(builder, value, result)),
            None if op.code == Code::IsInstance => {
                let null = null(builder);
                Some(retype(builder, null, result))
            }
            None => None,
        },
    }
}

/// Whether `object` is null or a `target`, and then the value among its casts whose type says so.
fn fits(set: &Cil<'_>, func: &Function<'_>, object: Value, target: Token) -> Option<Option<Value>> {
    let metadata = set.metadata;
    let ty: Type = metadata.named[&target].ty;
    let target = metadata.class_of(target)?;
    if is_nullable(set, ty) {
        return None;
    }
    if let Some((class, value)) = exact_class(set, func, object) {
        let is_box = source(func, value).is_some_and(|(op, _)| makes_box(set, op));
        // The interfaces of a box are lost to the verifier once it is in a variable.
        return match metadata.is_instance(&class, &target)? {
            true if is_box && value != object && ty.kind == Kind::Object => None,
            is_instance => Some(is_instance.then_some(value)),
        };
    }

    let value = narrowest(func, object);
    let declared = metadata.class(func.value_type(value))?;
    if uncast(func, value) != value {
        return None;
    }
    (metadata.is_instance(&declared, &target) == Some(true)).then_some(Some(value))
}

/// Gives `inst` the form that is not generic, if its type now has one.
fn respell(builder: &mut Builder<'_, '_>, inst: Inst) -> Option<()> {
    let metadata = builder.set().metadata;
    let func = builder.func();
    let op = func.op(inst);
    let mut args = func.args(inst).to_vec();
    let respelled = match op.code {
        Code::Element | Code::SetElement => {
            let ty = Some(metadata.named[&op.token].ty).filter(|ty| ty.kind.is_number())?;
            element_ops(metadata, ty)?[usize::from(op.code == Code::SetElement)]
        }
        Code::CallVirtual
            if op.constraint.0 != 0 && metadata.named[&op.constraint].ty.kind == Kind::Object =>
        {
            args[0] = builder.value(Op::naming(Code::LoadObject, op.constraint), &args[..1]);
            Op { constraint: Token(0), ..op }
        }
        _ => return None,
    };
    builder.func_mut().rewrite(inst, respelled, &args);
    Some(())
}
