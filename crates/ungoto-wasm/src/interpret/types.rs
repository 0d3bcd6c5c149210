//! One numbering for the types of all modules in a store. Equal recursion groups get the same numbers.

use rustc_hash::FxHashMap;
use wasmparser::{
    CompositeInnerType, FieldType, FuncType, HeapType, RefType, StorageType, SubType, UnpackedIndex,
};

use crate::ir::{Type, Wasm};

#[derive(Default)]
pub(super) struct Registry {
    /// A module with nothing but all the types, which answers for subtyping.
    pub all: Wasm,
    /// Where each group starts. In a key, a group names its own types by their place in it.
    groups: FxHashMap<Vec<SubType>, u32>,
}

impl Registry {
    /// The number of each type of `set`.
    pub fn register(&mut self, set: &Wasm) -> Vec<u32> {
        let mut numbers: Vec<u32> = Vec::new();
        for group in &set.groups {
            let types = &set.types[group.start as usize..group.end as usize];
            let relative = |index: u32| match index.checked_sub(group.start) {
                Some(place) => UnpackedIndex::RecGroup(place),
                None => UnpackedIndex::Module(numbers[index as usize]),
            };
            let next = self.all.types.len() as u32;
            let start = *self
                .groups
                .entry(types.iter().map(|ty| map_declared(ty, &relative)).collect())
                .or_insert(next);
            numbers.extend(start..start + types.len() as u32);
            if start == next {
                let absolute = |index: u32| UnpackedIndex::Module(numbers[index as usize]);
                self.all.types.extend(types.iter().map(|ty| map_declared(ty, &absolute)));
                self.all.canonical_types.extend(start..start + types.len() as u32);
            }
        }
        numbers
    }
}

/// A module's type in the store's numbering.
pub(super) fn registered(ty: Type, numbers: &[u32]) -> Type {
    map_type(ty, &|index| UnpackedIndex::Module(numbers[index as usize]))
}

fn map_type(ty: Type, map: &dyn Fn(u32) -> UnpackedIndex) -> Type {
    let mapped = ty.as_reference_type().and_then(|reference| {
        RefType::new(
            reference.is_nullable(),
            HeapType::Concrete(map(reference.type_index()?.as_module_index()?)),
        )
    });
    mapped.map_or(ty, Type::Ref)
}

fn map_declared(ty: &SubType, map: &dyn Fn(u32) -> UnpackedIndex) -> SubType {
    let mut ty = ty.clone();
    for parent in &mut ty.supertype_idxs {
        *parent = parent.as_module_index().and_then(|index| map(index).pack()).unwrap_or(*parent);
    }
    let map_field = |field: &mut FieldType| {
        if let StorageType::Val(ty) = &mut field.element_type {
            *ty = map_type(*ty, map);
        }
    };
    match &mut ty.composite_type.inner {
        CompositeInnerType::Func(func) => {
            let list = |types: &[Type]| types.iter().map(|&ty| map_type(ty, map)).collect::<Vec<_>>();
            *func = FuncType::new(list(func.params()), list(func.results()));
        }
        CompositeInnerType::Array(array) => map_field(&mut array.0),
        CompositeInnerType::Struct(record) => {
            for field in &mut record.fields {
                map_field(field);
            }
        }
        CompositeInnerType::Cont(_) => {}
    }
    ty
}
