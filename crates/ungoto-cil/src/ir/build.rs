//! Short ways to write the code that passes add.
//!
//! A conversion that CIL has no sure way to make is an error, after which the function is broken.

use smallvec::SmallVec;
use ungoto_ir::{Block, Branch, Flow, Inst, Value, edit};

use super::{Builder, Cil, Code, Constant, Function, KIND_CODES, Op, coerce, source};
use crate::image::tables::Token;
use crate::metadata::{Metadata, Type};
use crate::outcome::Kept;

/// For what a pass needs of the metadata, and can't have.
pub(crate) const NO_TOKEN: Kept = Kept::Unsupported("a type or a member that no token can name");

/// `value` as a variable of type `to` would give it back.
pub(crate) fn convert(builder: &mut Builder<'_, '_>, value: Value, to: Type) -> Result<Value, Kept> {
    coerce(builder, value, to).ok_or(Kept::Unsupported("a store of a mismatched type"))
}

pub(crate) fn int(builder: &mut Builder<'_, '_>, number: i32) -> Value {
    builder.constant(Constant::int(number))
}

pub(crate) fn null(builder: &mut Builder<'_, '_>) -> Value {
    builder.constant(Constant { ty: Type::OBJECT, bits: 0 })
}

/// An operation without a token, with the flags that its arguments call for.
pub(crate) fn compute(builder: &mut Builder<'_, '_>, code: Code, args: &[Value]) -> Value {
    let types: SmallVec<[Type; 2]> = args.iter().map(|&arg| builder.func().value_type(arg)).collect();
    builder.value(Cil::described(Op::new(code), &types), args)
}

/// The address of a new local variable, which holds anything until it is stored.
pub(crate) fn add_variable(builder: &mut Builder<'_, '_>, ty: Type) -> Value {
    let ty = builder.set().metadata.variable_type(ty).unwrap_or(ty);
    let alloca = builder.detached(Op::typed(Code::Alloca, ty), &[]);
    let func = builder.func_mut();
    func.insert(func.entry(), 0, alloca);
    func.result(alloca)
}

/// The same, which starts as `value`.
pub(crate) fn add_variable_with(builder: &mut Builder<'_, '_>, value: Value) -> Value {
    let variable = add_variable(builder, builder.func().value_type(value));
    builder.inst(Op::typed(Code::Store, variable_type(builder.func(), variable)), &[variable, value]);
    variable
}

pub(crate) fn variable_type(func: &Function<'_>, variable: Value) -> Type {
    source(func, variable).expect("a variable has an `alloca`").0.ty
}

pub(crate) fn load(builder: &mut Builder<'_, '_>, variable: Value) -> Value {
    builder.value(Op::typed(Code::Load, variable_type(builder.func(), variable)), &[variable])
}

pub(crate) fn store(builder: &mut Builder<'_, '_>, variable: Value, value: Value) -> Result<(), Kept> {
    let ty = variable_type(builder.func(), variable);
    let value = convert(builder, value, ty)?;
    builder.inst(Op::typed(Code::Store, ty), &[variable, value]);
    Ok(())
}

/// Gives `variable` the default value of its type.
pub(crate) fn clear(builder: &mut Builder<'_, '_>, variable: Value) -> Result<(), Kept> {
    let ty = variable_type(builder.func(), variable);
    if let Some(zero) = Constant::zero(ty) {
        let zero = builder.constant(zero);
        return store(builder, variable, zero);
    }
    let token = builder.set().metadata.type_token(ty).ok_or(NO_TOKEN)?;
    builder.inst(Op::naming(Code::InitObject, token), &[variable]);
    Ok(())
}

/// The operations that load an element of type `ty` and store one.
pub(crate) fn element_ops(metadata: &Metadata<'_>, ty: Type) -> Option<[Op; 2]> {
    match KIND_CODES.iter().find(|codes| codes.kind == ty.kind) {
        Some(codes) => Some([codes.element, codes.set_element].map(Op::new)),
        None => {
            let token: Token = metadata.type_token(ty)?;
            Some([Code::Element, Code::SetElement].map(|code| Op::naming(code, token)))
        }
    }
}

/// Goes to `otherwise` if `condition` is zero or null, and else goes on in a new block.
pub(crate) fn continue_if(builder: &mut Builder<'_, '_>, condition: Value, otherwise: impl Into<Branch>) {
    let next = builder.add_block(&[]);
    builder.end(Flow::branch_if(condition, next, otherwise));
    builder.switch_to(next);
}

/// Runs `body` only if `condition` is zero or null. It gets the block that follows, and must end its own.
pub(crate) fn unless<'b, 'a>(
    builder: &mut Builder<'b, 'a>,
    condition: Value,
    body: impl FnOnce(&mut Builder<'b, 'a>, Block) -> Result<(), Kept>,
) -> Result<(), Kept> {
    let [aside, next] = [builder.add_block(&[]), builder.add_block(&[])];
    builder.end(Flow::branch_if(condition, next, aside));
    builder.switch_to(aside);
    body(builder, next)?;
    builder.switch_to(next);
    Ok(())
}

/// Takes `inst` out, and moves `builder` to its place. Gives the block with what followed it.
pub(crate) fn cut_out(builder: &mut Builder<'_, '_>, inst: Inst) -> Block {
    let func = builder.func_mut();
    let block = func.block_of(inst);
    let position = func.position(inst);
    let index = func.insts(block).iter().rposition(|&other| other == inst).expect("it is in its block");
    let rest = edit::split_block(func, block, index + 1);
    func.retain_insts(block, |_, other| other != inst);
    builder.switch_to(block);
    builder.set_position(position);
    rest
}
