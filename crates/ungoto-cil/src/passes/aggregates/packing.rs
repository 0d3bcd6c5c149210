//! How a struct is made from the values of its fields, and those from a struct.

use ungoto_ir::{Inst, Value};

use crate::image::tables::{METHOD, Token};
use crate::inlining::Loan;
use crate::ir::build::{NO_TOKEN, add_variable, convert, load};
use crate::ir::{Builder, Code, Op};
use crate::metadata::Type;
use crate::outcome::Kept;
use crate::scope::Scope;

/// How many constructors of one struct are looked at.
const MAX_CONSTRUCTORS: usize = 16;

pub(super) enum Packing {
    /// A constructor, and its parameter for each field.
    Constructor(Token, Vec<usize>),
    /// Each field is stored in a variable, which is then loaded.
    Stores(Loan),
}

fn layout<'a>(scope: &Scope<'_, 'a>, ty: Type) -> &'a [Token] {
    scope.set.metadata.layout(ty).unwrap_or_default()
}

/// What it takes to do `code` to each field of `ty`.
pub(super) fn loan(scope: &Scope<'_, '_>, ty: Type, code: Code) -> Loan {
    scope.rights.loan_of(layout(scope, ty).iter().map(|&field| Op::naming(code, field)))
}

/// For a constructor that only gives each field one parameter: which one, for each field.
pub(super) fn plain_constructor(scope: &Scope<'_, '_>, constructor: Token) -> Option<Vec<usize>> {
    scope.callees.get(scope.set, constructor)?.parameter_of_each_field(scope.set)
}

pub(super) fn packing(scope: &Scope<'_, '_>, ty: Type) -> Packing {
    let metadata = scope.set.metadata;
    let stores = loan(scope, ty, Code::StoreField);
    let constructor = || {
        let class = metadata.class(ty)?;
        let defined = metadata.class_definition(class.token)?;
        let assembly = metadata.assembly(defined.assembly);
        let constructors =
            assembly.find_members(defined.token, ".ctor").iter().filter(|it| it.table() == METHOD);
        constructors.take(MAX_CONSTRUCTORS).find_map(|&constructor| {
            let token = metadata.member_token(assembly.defined(constructor), &class)?;
            let op = Op::naming(Code::NewObject, token);
            let is_usable = scope.rights.has(op) && scope.set.stored_result(op) == Some(ty);
            Some(Packing::Constructor(token, plain_constructor(scope, token).filter(|_| is_usable)?))
        })
    };
    if stores.is_empty() { Packing::Stores(stores) } else { constructor().unwrap_or(Packing::Stores(stores)) }
}

pub(super) fn pack(
    scope: &Scope<'_, '_>,
    builder: &mut Builder<'_, '_>,
    ty: Type,
    parts: &[Value],
) -> Result<Value, Kept> {
    match packing(scope, ty) {
        Packing::Constructor(constructor, sources) => {
            let mut args = parts.to_vec();
            for (&part, param) in parts.iter().zip(sources) {
                args[param] = part;
            }
            Ok(builder.value(Op::naming(Code::NewObject, constructor), &args))
        }
        Packing::Stores(loan) => {
            scope.rights.take(&loan);
            let variable = add_variable(builder, ty);
            if parts.is_empty() {
                crate::ir::build::clear(builder, variable)?;
            }
            for (&field, &part) in layout(scope, ty).iter().zip(parts) {
                builder.inst(Op::naming(Code::StoreField, field), &[variable, part]);
            }
            Ok(load(builder, variable))
        }
    }
}

pub(super) fn unpack(scope: &Scope<'_, '_>, builder: &mut Builder<'_, '_>, whole: Value) -> Vec<Value> {
    let ty = builder.func().value_type(whole);
    scope.rights.take(&loan(scope, ty, Code::LoadField));
    layout(scope, ty)
        .iter()
        .map(|&field| builder.value(Op::naming(Code::LoadField, field), &[whole]))
        .collect()
}

/// The fields of the struct that `inst` makes with a [`plain_constructor`].
pub(super) fn constructed_parts(
    scope: &Scope<'_, '_>,
    builder: &mut Builder<'_, '_>,
    inst: Inst,
) -> Result<Vec<Value>, Kept> {
    let func = builder.func();
    let args = func.args(inst).to_vec();
    let sources = plain_constructor(scope, func.op(inst).token).ok_or(NO_TOKEN)?;
    let fields = layout(scope, func.value_type(func.result(inst))).iter().zip(sources);
    fields.map(|(field, param)| convert(builder, args[param], scope.set.metadata.fields[field].ty)).collect()
}
