//! Turns each object that nothing else can reach into a variable for each of its fields, and a box into one.
//!
//! A value never stands for an object of an earlier turn of a loop, unless a branch passes it on, which counts as
//! an escape. So one set of variables serves all the objects that an instruction makes.

use rustc_hash::FxHashMap;
use ungoto_ir::analysis::{User, Uses};
use ungoto_ir::{Inst, Value};

use super::edits::{Fate, sweep};
use crate::analysis::containment::Containment;
use crate::analysis::receivers::{makes_box, struct_method};
use crate::image::tables::Token;
use crate::inlining::{Callee, Loan, splice};
use crate::ir::build::{add_variable, clear, convert, load, store};
use crate::ir::{Builder, Cil, Code, Function, Op, all_insts, retype, uncast};
use crate::metadata::Kind;
use crate::outcome::Kept;
use crate::scope::Scope;

/// No costlier constructor is copied to save an allocation.
const MAX_CONSTRUCTOR_COST: u32 = 80;

/// A `newobj` whose object can become variables, if the function itself keeps it close.
pub(super) struct Construction<'c, 'a> {
    pub layout: &'c [Token],
    pub constructor: &'c Callee<'a>,
    loan: Loan,
}

impl<'c, 'a> Construction<'c, 'a> {
    pub fn of(scope: &Scope<'c, 'a>, func: &Function<'a>, inst: Inst) -> Option<Self> {
        let set = scope.set;
        let op = Some(func.op(inst)).filter(|op| op.code == Code::NewObject)?;
        let ty = Some(func.value_type(func.result(inst))).filter(|ty| ty.kind == Kind::Object)?;
        let layout = set.metadata.layout(ty)?;
        let constructor = scope.callees.get(set, op.token).filter(|it| it.cost <= MAX_CONSTRUCTOR_COST)?;
        let loan = scope.rights.loan_for(constructor, false)?;

        let body = &constructor.func;
        let this = body.params(body.entry())[0];
        let uses = Uses::compute(body);
        let within = Containment { set, func: body, uses: &uses };
        let is_possible = uses.of(this).iter().all(|&user| within.is_field_use(this, layout, user))
            && constructor.may_return()
            && layout.iter().all(|field| scope.rights.may_hold(set.metadata.fields[field].ty))
            && scope.rights.allows(&loan, func.position(inst));
        is_possible.then_some(Construction { layout, constructor, loan })
    }
}

pub(crate) fn run<'a>(scope: &Scope<'_, 'a>, func: &mut Function<'a>) -> Result<bool, Kept> {
    let set = scope.set;
    let uses = Uses::compute(func);
    let within = Containment { set, func, uses: &uses };
    let mut objects = FxHashMap::default();
    let mut boxes = FxHashMap::default();
    for inst in all_insts(func) {
        let Some(made) = func.results(inst).next() else { continue };
        let op = func.op(inst);
        if op.code == Code::NewObject
            && let Some(layout) = set.metadata.layout(func.value_type(made))
            && uses.of(made).iter().all(|&user| within.is_field_use(made, layout, user))
        {
            objects.extend(Construction::of(scope, func, inst).map(|construction| (made, construction)));
        } else if makes_box(set, op) && is_kept_close(&within, made, op.token) {
            boxes.insert(made, op.token);
        }
    }

    if !objects.is_empty() {
        run_constructors(scope, func, &objects)?;
        replace_objects(set, func, &objects)?;
    }
    if !boxes.is_empty() {
        replace_boxes(set, func, &boxes)?;
    }
    Ok(!objects.is_empty() || !boxes.is_empty())
}

/// Puts the code of each constructor after its `newobj`, which from then on only stands for the bare object.
fn run_constructors<'a>(
    scope: &Scope<'_, 'a>,
    func: &mut Function<'a>,
    objects: &FxHashMap<Value, Construction<'_, 'a>>,
) -> Result<(), Kept> {
    let mut calls = Vec::new();
    sweep(scope.set, func, |builder, inst| {
        let func = builder.func();
        let Some((made, object)) = func.results(inst).next().and_then(|it| objects.get_key_value(&it)) else {
            return Ok(Fate::Same);
        };
        let args = [&[*made], func.args(inst)].concat();
        let call = Op::naming(Code::Call, func.op(inst).token);
        let block = builder.block();
        builder.func_mut().append(block, inst);

        scope.rights.take(&object.loan);
        let args = object.constructor.pass(builder, &args)?;
        calls.push((builder.inst(call, &args), object.constructor));
        Ok(Fate::Removed)
    })?;
    for &(call, constructor) in calls.iter().rev() {
        splice(scope.set, func, call, constructor);
    }
    Ok(())
}

fn replace_objects<'a>(
    set: &Cil<'a>,
    func: &mut Function<'a>,
    objects: &FxHashMap<Value, Construction<'_, 'a>>,
) -> Result<bool, Kept> {
    let metadata = set.metadata;
    let mut variables = FxHashMap::<Value, Vec<Value>>::default();
    sweep(set, func, |builder, inst| {
        let func = builder.func();
        if let Some((&made, object)) = func.results(inst).next().and_then(|it| objects.get_key_value(&it)) {
            let mut fields = Vec::new();
            for field in object.layout {
                let variable = add_variable(builder, metadata.fields[field].ty);
                clear(builder, variable)?;
                fields.push(variable);
            }
            variables.insert(made, fields);
            return Ok(Fate::Removed);
        }

        match func.args(inst).first().and_then(|subject| objects.get(subject).zip(variables.get(subject))) {
            None => Ok(Fate::Same),
            Some((object, fields)) => match metadata.place_in(object.layout, func.op(inst).token) {
                Some(place) => access_variable(builder, inst, fields[place]),
                // All that is left is a check for null.
                None => Ok(Fate::Removed),
            },
        }
    })
}

/// Makes `inst`, which names a field, use the `variable` that stands for that field.
pub(super) fn access_variable(
    builder: &mut Builder<'_, '_>,
    inst: Inst,
    variable: Value,
) -> Result<Fate, Kept> {
    let func = builder.func();
    if let &[_, value] = func.args(inst) {
        return store(builder, variable, value).map(|()| Fate::Removed);
    }
    let ty = func.value_type(func.result(inst));
    if func.op(inst).code == Code::FieldAddress {
        return Ok(Fate::ReplacedBy(retype(builder, variable, ty)));
    }
    let value = load(builder, variable);
    convert(builder, value, ty).map(Fate::ReplacedBy)
}

/// Whether the box `made` is only opened, or has methods called that can't keep the address of what is in it.
fn is_kept_close(within: &Containment<'_, '_>, made: Value, contents: Token) -> bool {
    let Containment { set, func, uses } = *within;
    let metadata = set.metadata;
    let ty = metadata.named[&contents].ty;
    let is_close_call = |op: Op| {
        let callable = &metadata.callables[&op.token];
        let may_hold_address = |it: &crate::metadata::Type| match it.kind {
            Kind::Value => metadata.layout(*it).is_none(),
            kind => matches!(kind, Kind::Address | Kind::Native),
        };
        op.constraint.0 == 0
            && callable.has_this
            && !may_hold_address(&callable.result)
            && callable.params.iter().all(|param| param.kind != Kind::Address)
            && (metadata.is_primitive(ty) || struct_method(set, ty, op.token).is_some())
    };

    let mut work = vec![made];
    while let Some(value) = work.pop() {
        for &user in uses.of(value) {
            let User::Inst(inst) = user else { return false };
            let op = func.op(inst);
            let is_of_type = || metadata.named[&op.token].ty == ty;
            let is_close = match op.code {
                _ if within.as_subject(value, user).is_none() => false,
                Code::As => {
                    work.push(func.result(inst));
                    uncast(func, func.result(inst)) == made
                }
                Code::CheckNull => true,
                Code::UnboxAny => is_of_type(),
                Code::Unbox => is_of_type() && within.stays_local(func.result(inst), ty),
                Code::CallVirtual => is_close_call(op),
                _ => false,
            };
            if !is_close {
                return false;
            }
        }
    }
    true
}

/// `boxes` has the type in each.
fn replace_boxes<'a>(
    set: &Cil<'a>,
    func: &mut Function<'a>,
    boxes: &FxHashMap<Value, Token>,
) -> Result<bool, Kept> {
    let mut variables = FxHashMap::<Value, (Value, Token)>::default();
    sweep(set, func, |builder, inst| {
        let func = builder.func();
        let op = func.op(inst);
        let mut args = func.args(inst).to_vec();
        let result = func.results(inst).next();
        if let Some((&made, &contents)) = result.and_then(|it| boxes.get_key_value(&it)) {
            let variable = add_variable(builder, set.metadata.named[&contents].ty);
            variables.insert(made, (variable, contents));
            return store(builder, variable, args[0]).map(|()| Fate::Removed);
        }

        let Some(&(variable, contents)) = args.first().and_then(|subject| variables.get(subject)) else {
            return Ok(Fate::Same);
        };
        Ok(match (op.code, result) {
            (Code::As, Some(cast)) => {
                variables.insert(cast, (variable, contents));
                Fate::Removed
            }
            (Code::UnboxAny, _) => Fate::ReplacedBy(load(builder, variable)),
            (Code::Unbox, _) => Fate::ReplacedBy(variable),
            (Code::CallVirtual, _) => {
                args[0] = variable;
                builder.func_mut().rewrite(inst, Op { constraint: contents, ..op }, &args);
                Fate::Changed
            }
            _ => Fate::Removed,
        })
    })
}
