//! The types of operations.

use smallvec::{SmallVec, smallvec};
use ungoto_ir::Types;

use super::{Layout, Modelverse, Op, Type};
use crate::primitives::Primitive;

/// What an argument must be; `None` for one that may be an element or a plain form.
type Params = SmallVec<[Option<Type>; 4]>;

fn primitive_params(primitive: Primitive, layout: Layout) -> Params {
    let held = (layout == Layout::Store).then_some(Type::Element);
    let mut params = Params::new();
    for letter in primitive.operands().chars() {
        match letter {
            'M' => params.extend([Some(Type::Any), held]),
            'E' => params.push(held),
            _ => params.push(Some(Type::of_letter(letter))),
        }
    }
    params
}

fn entry<T>(table: &[T], index: usize) -> Result<&T, String> {
    table.get(index).ok_or_else(|| format!("the module has no such item as number {index}"))
}

pub(super) fn result_types(set: &Modelverse, op: Op, args: &[Type]) -> Result<Types<Modelverse>, String> {
    let just = |types: &[Type]| types.iter().copied().map(Some).collect::<Params>();
    let anything = || smallvec![None; args.len()];
    let (params, result): (Params, _) = match op {
        Op::Apply(primitive) if primitive.is_collective() || primitive == Primitive::CreateValue => {
            return Err(format!("`{}` can't be applied by itself", primitive.name()));
        }
        Op::Apply(primitive) => {
            let result = (primitive.result() != '-').then(|| Type::of_letter(primitive.result()));
            (primitive_params(primitive, Layout::Store), result)
        }
        Op::Collect(primitive, ..) if !primitive.is_collective() || primitive != primitive.canonical() => {
            return Err(format!("`{}` has no layout", primitive.name()));
        }
        Op::Collect(primitive, layout, ty) => {
            (primitive_params(primitive, layout), (primitive.result() != '-').then_some(ty))
        }
        Op::KeyList(_) => (just(&[Type::Container]), Some(Type::Keys)),
        Op::KeyCount(_) => (just(&[Type::Keys]), Some(Type::Integer)),
        Op::KeyPop(_, ty) => (just(&[Type::Keys]), Some(ty)),
        Op::Read(ty) => (just(&[Type::Element]), Some(ty)),
        Op::Box => (just(&[Type::Any]), Some(Type::Element)),
        Op::Rebox => {
            let sources = args.iter().skip(2).map(|_| Some(Type::Element));
            (just(&[Type::Integer, Type::Any]).into_iter().chain(sources).collect(), Some(Type::Element))
        }
        Op::Check(ty) => (just(&[Type::Any]), Some(ty)),
        Op::Refine => (just(&[Type::Element, Type::Scalar]), Some(Type::Element)),
        Op::Require(name) => {
            entry(&set.local_names, name as usize).map(|_| (just(&[Type::Boolean]), None))?
        }
        Op::Filled(name) => {
            entry(&set.local_names, name as usize).map(|_| (just(&[Type::Element]), Some(Type::Element)))?
        }
        Op::DeclareGlobal(global) => entry(&set.globals, global as usize).map(|_| (just(&[]), None))?,
        Op::HasGlobal(global) => {
            entry(&set.globals, global as usize).map(|_| (just(&[]), Some(Type::Boolean)))?
        }
        Op::PeekGlobal(global) => {
            entry(&set.globals, global as usize).map(|_| (just(&[]), Some(Type::Element)))?
        }
        Op::LoadGlobal(global) => (just(&[]), Some(entry(&set.globals, global as usize)?.ty)),
        Op::StoreGlobal(global) => (just(&[entry(&set.globals, global as usize)?.ty]), None),
        Op::Call(callee) => {
            let signature = entry(&set.signatures, callee.index())?;
            (just(&signature.params), Some(signature.result))
        }
        Op::CallPrimitive(primitive) => {
            (smallvec![Some(Type::Element); primitive.operands().len()], Some(Type::Element))
        }
        Op::CallValue(ty) => {
            ([Some(Type::Any)].into_iter().chain(args.iter().skip(1).map(|_| None)).collect(), Some(ty))
        }
        Op::IsStale => (just(&[]), Some(Type::Boolean)),
        Op::Input => (just(&[]), Some(Type::Scalar)),
        Op::Output => (just(&[Type::Scalar]), None),
        Op::Trace | Op::NoReturn | Op::Nop(_) => (just(&[]), None),
        Op::Request(_, ty) => (anything(), Some(ty)),
        Op::Plain(ty) => (smallvec![None; 2], Some(ty)),
        Op::RootIfElement => (smallvec![None; 3], None),
        Op::Descend => (anything(), None),
        Op::Batch(batch) => return batch_types(set, entry(&set.batches, batch as usize)?, args),
    };
    if params.len() != args.len() {
        return Err(format!("the operation takes {} arguments, not {}", params.len(), args.len()));
    }
    match params.iter().zip(args).find(|(param, arg)| param.is_some_and(|param| !arg.is_subtype_of(param))) {
        Some((Some(param), arg)) => Err(format!("the operation takes {param:?} where it is given {arg:?}")),
        _ => Ok(result.into_iter().collect()),
    }
}

fn batch_types(
    set: &Modelverse,
    members: &[(Op, usize)],
    mut args: &[Type],
) -> Result<Types<Modelverse>, String> {
    let mut results = Types::<Modelverse>::new();
    for &(op, count) in members {
        results.extend(result_types(set, op, args.split_off(..count).ok_or("the batch lacks arguments")?)?);
    }
    Ok(results)
}
