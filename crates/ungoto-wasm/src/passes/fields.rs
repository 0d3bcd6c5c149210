//! Removes the fields of structs that nothing reads. That takes a closed world.
//!
//! A field belongs to the highest type that has it, and goes from all below that one at once. Types that become
//! alike stay distinct, since the writer puts all private ones in one recursion group.

use rustc_hash::{FxHashMap, FxHashSet};
use ungoto_opt::parallel_map;
use wasmparser::{CompositeInnerType, Operator};

use crate::analysis::visibility::public_types;
use crate::encoded::Program;
use crate::encoded::code::{self, Encoded, MAX_LOCALS, local_count, plain_writer};
use crate::ir::{Code, Initializer, Term, Type, Wasm};

/// A type, and the index of a field.
type Field = (u32, u32);

/// For each type that loses fields, whether each one stays.
type Kept = FxHashMap<u32, Vec<bool>>;

pub(crate) fn remove_unread(program: &mut Program) {
    if !program.is_closed_world || !program.set.uses.typed_references {
        return;
    }
    let kept = kept_fields(program);
    let set = &program.set;
    parallel_map(program.code.iter_mut().enumerate(), |(function, code)| {
        if let Some(code) = code {
            *code = edited(set, function as u32, code, &kept);
        }
    });

    let initializers: Vec<_> = set.object_initializers().map(|terms| shortened(set, terms, &kept)).collect();
    for (old, new) in program.set.object_initializers_mut().zip(initializers) {
        *old = new;
    }
    for (&index, kept) in &kept {
        if let CompositeInnerType::Struct(ty) = &mut program.set.types[index as usize].composite_type.inner {
            ty.fields = ty.fields.iter().zip(kept).filter(|pair| *pair.1).map(|pair| *pair.0).collect();
        }
    }
    program.kept_fields = kept;
}

/// The same field, in the highest type that has it.
fn origin(set: &Wasm, (ty, field): Field) -> Field {
    let has_field = |&ty: &u32| set.struct_fields(ty).is_some_and(|fields| (field as usize) < fields.len());
    let highest = set.ancestors(ty).take_while(has_field).last().unwrap_or(ty);
    (set.canonical_types[highest as usize], field)
}

fn kept_fields(program: &Program) -> Kept {
    let set = &program.set;
    let read =
        parallel_map(program.functions(), |(function, code)| needed_fields(set, function, &code.bytes));
    let read: FxHashSet<Field> = read.into_iter().flatten().collect();
    let read: FxHashSet<Field> = read.into_iter().map(|field| origin(set, field)).collect();

    let is_public = public_types(set);
    let mut all = Kept::default();
    for ty in 0..set.types.len() as u32 {
        let origins =
            (0..set.struct_fields(ty).map_or(0, <[_]>::len) as u32).map(|field| origin(set, (ty, field)));
        let kept: Vec<bool> =
            origins.map(|field| is_public[field.0 as usize] || read.contains(&field)).collect();
        if kept.contains(&false) {
            all.insert(ty, kept);
        }
    }
    all
}

/// The fields that a function reads. If it has no room for more locals, also those of the structs that it makes.
fn needed_fields(set: &Wasm, function: u32, bytes: &[u8]) -> FxHashSet<Field> {
    let mut read = FxHashSet::default();
    let mut made = FxHashSet::default();
    for operator in code::operators(bytes) {
        match operator {
            Operator::StructGet { struct_type_index, field_index }
            | Operator::StructGetS { struct_type_index, field_index }
            | Operator::StructGetU { struct_type_index, field_index } => {
                _ = read.insert((struct_type_index, field_index))
            }
            Operator::StructNew { struct_type_index } => _ = made.insert(struct_type_index),
            _ => {}
        }
    }

    let fields =
        |&ty: &u32| (0..set.struct_fields(ty).map_or(0, <[_]>::len) as u32).map(move |field| (ty, field));
    if local_count(set, function, bytes) as usize + made.iter().flat_map(fields).count() > MAX_LOCALS {
        read.extend(made.iter().flat_map(fields));
    }
    read
}

/// A value for a removed field is dropped. Those above it wait in new locals, which optimizing then does away with.
fn edited(set: &Wasm, function: u32, code: &Encoded, kept: &Kept) -> Encoded {
    let bytes = &code.bytes;
    let mut locals = code::locals(bytes);
    let mut next_local = local_count(set, function, bytes);
    // For each type that is made here, the local of its first field.
    let mut waiting = FxHashMap::default();
    for operator in code::operators(bytes) {
        if let Operator::StructNew { struct_type_index: ty } = operator
            && kept.contains_key(&ty)
            && !waiting.contains_key(&ty)
        {
            let types: Vec<Type> = set
                .struct_fields(ty)
                .into_iter()
                .flatten()
                .map(|field| field.element_type.unpack())
                .collect();
            waiting.insert(ty, next_local);
            next_local += types.len() as u32;
            locals.extend(types.into_iter().map(|ty| (1, ty)));
        }
    }

    let mut writer = plain_writer(&locals);
    for (mut operator, origin) in code.traced_operators() {
        writer.origin = origin;
        match &mut operator {
            Operator::StructNew { struct_type_index } if let Some(kept) = kept.get(struct_type_index) => {
                let moved = kept.iter().zip(waiting[struct_type_index]..).skip_while(|pair| *pair.0);
                let moved: Vec<Option<u32>> =
                    moved.map(|(&is_kept, local)| is_kept.then_some(local)).collect();
                for local in moved.iter().rev() {
                    writer.operator(
                        local.map_or(Operator::Drop, |local_index| Operator::LocalSet { local_index }),
                    );
                }
                for local_index in moved.into_iter().flatten() {
                    writer.operator(Operator::LocalGet { local_index });
                }
            }
            Operator::StructGet { struct_type_index, field_index }
            | Operator::StructGetS { struct_type_index, field_index }
            | Operator::StructGetU { struct_type_index, field_index }
            | Operator::StructSet { struct_type_index, field_index }
                if let Some(kept) = kept.get(struct_type_index) =>
            {
                if kept[*field_index as usize] {
                    *field_index =
                        kept[..*field_index as usize].iter().filter(|&&is_kept| is_kept).count() as u32;
                } else {
                    // A store through null still traps.
                    writer.operator(Operator::Drop);
                    writer.operator(Operator::RefAsNonNull);
                    operator = Operator::Drop;
                }
            }
            _ => {}
        }
        writer.operator(operator);
    }
    writer.finish()
}

/// A constant expression without the operands of removed fields.
fn shortened(set: &Wasm, terms: &Initializer, kept: &Kept) -> Initializer {
    // Going backwards, this says of each operand to come whether it stays.
    let mut expected = vec![true];
    let mut result = Initializer::new();
    for &term in terms.iter().rev() {
        let stays = expected.pop().expect("the expression is valid");
        match term {
            Term::Op(op) if stays && op.code == Code::StructNew && kept.contains_key(&op.index()) => {
                expected.extend(&kept[&op.index()])
            }
            _ => expected.extend(std::iter::repeat_n(stays, set.operand_count(term))),
        }
        if stays {
            result.push(term);
        }
    }
    result.reverse();
    result
}
