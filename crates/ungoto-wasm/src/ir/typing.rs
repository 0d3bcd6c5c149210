//! The types of each operation's arguments and results, and subtyping.

use smallvec::{SmallVec, smallvec};
use ungoto_ir::Types;
use wasmparser::{
    AbstractHeapType, CompositeInnerType, FieldType, HeapType, RefType, StorageType, UnpackedIndex,
};

use super::{Code, Kind, Op, Type, Wasm};

const I32: Type = Type::I32;

/// The type of a caught exception.
pub const EXCEPTION: Type = Type::Ref(RefType::EXN);

pub type Params = SmallVec<[Type; 6]>;

fn concrete(index: u32, is_nullable: bool) -> Option<Type> {
    RefType::new(is_nullable, HeapType::Concrete(UnpackedIndex::Module(index))).map(Type::Ref)
}

fn narrower(one: Type, other: Type) -> Type {
    if one == other { one } else { Type::I32 }
}

impl Wasm {
    /// What `op` takes and gives; `None` if it names something that the module lacks, or is no operation.
    ///
    /// `first` is the type of its first argument, on which a few operations depend. It need not be known to
    /// count the arguments.
    pub fn signature(&self, op: Op, first: Option<Type>) -> Option<(Params, Types<Wasm>)> {
        let (info, index, second) = (op.code.info(), op.index(), op.second_index());
        let memory = |index: u32| self.memories.get(index as usize).map(|memory| memory.index_type());
        let table = |index: u32| {
            self.tables
                .get(index as usize)
                .map(|table| (table.ty.index_type(), Type::Ref(table.ty.element_type)))
        };
        let global = || self.globals.get(index as usize).map(|global| global.ty);
        let call = |ty: u32, last: Option<Type>| {
            let ty = self.func_type(ty)?;
            Some((ty.params().iter().copied().chain(last).collect(), Types::<Wasm>::from_slice(ty.results())))
        };
        let payload = || Some(self.func_type(*self.tags.get(index as usize)?)?.params());
        let sign = |params: &[Type], results: &[Type]| {
            Some((Params::from_slice(params), Types::<Wasm>::from_slice(results)))
        };
        let has_data = |index: u32| self.data.get(index as usize).map(|_| ());
        let reference = first.and_then(|ty| ty.as_reference_type()).unwrap_or(RefType::ANYREF);
        match op.code {
            _ if info.kind == Kind::Numeric => sign(&info.params, info.result.as_slice()),
            _ if info.kind != Kind::Other => {
                let address =
                    memory(op.memory()).filter(|&ty| ty == Type::I64 || op.offset() <= u32::MAX.into())?;
                Some((
                    [address].into_iter().chain(info.params.iter().copied()).collect(),
                    info.result.into_iter().collect(),
                ))
            }
            Code::Select => first
                .map_or(Some(I32), |ty| (!ty.is_reference_type()).then_some(ty))
                .and_then(|ty| sign(&[ty, ty, I32], &[ty])),
            Code::TypedSelect => sign(&[op.value_type(), op.value_type(), I32], &[op.value_type()]),
            Code::Call => call(*self.functions.get(index as usize)?, None),
            Code::CallIndirect => {
                call(index, Some(table(second).filter(|table| self.is_subtype_of(table.1, Type::FUNCREF))?.0))
            }
            Code::CallRef => call(index, Some(concrete(index, true)?)),
            Code::GlobalGet => sign(&[], &[global()?.content_type]),
            Code::GlobalSet => sign(&[global().filter(|global| global.mutable)?.content_type], &[]),
            Code::MemorySize => sign(&[], &[memory(index)?]),
            Code::MemoryGrow => sign(&[memory(index)?], &[memory(index)?]),
            Code::MemoryFill => sign(&[memory(index)?, I32, memory(index)?], &[]),
            Code::MemoryCopy => {
                sign(&[memory(index)?, memory(second)?, narrower(memory(index)?, memory(second)?)], &[])
            }
            Code::MemoryInit => has_data(index).and(sign(&[memory(second)?, I32, I32], &[])),
            Code::DataDrop => has_data(index).and(sign(&[], &[])),
            Code::ElemDrop => self.elements.get(index as usize).and(sign(&[], &[])),
            Code::AtomicFence => sign(&[], &[]),
            Code::TableGet => table(index).and_then(|(at, item)| sign(&[at], &[item])),
            Code::TableSet => table(index).and_then(|(at, item)| sign(&[at, item], &[])),
            Code::TableSize => sign(&[], &[table(index)?.0]),
            Code::TableGrow => table(index).and_then(|(at, item)| sign(&[item, at], &[at])),
            Code::TableFill => table(index).and_then(|(at, item)| sign(&[at, item, at], &[])),
            Code::TableCopy => {
                let ((to, to_item), (from, from_item)) = (table(index)?, table(second)?);
                sign(&[to, from, narrower(to, from)], &[]).filter(|_| self.is_subtype_of(from_item, to_item))
            }
            Code::TableInit => table(second)
                .filter(|table| self.fits_elements(index, table.1))
                .and_then(|table| sign(&[table.0, I32, I32], &[])),
            Code::RefFunc => sign(&[], &[concrete(*self.functions.get(index as usize)?, false)?]),
            Code::RefIsNull => sign(&[Type::Ref(reference)], &[I32]),
            Code::RefAsNonNull => sign(&[Type::Ref(reference)], &[Type::Ref(reference.as_non_null())]),
            Code::Throw => sign(payload()?, &[]),
            Code::ThrowRef => sign(&[Type::EXNREF], &[]),
            Code::ExnIs => payload().and(sign(&[EXCEPTION], &[I32])),
            Code::ExnPayload => sign(&[EXCEPTION], payload()?),
            _ => self.object_signature(op, reference),
        }
    }

    fn fits_elements(&self, segment: u32, item: Type) -> bool {
        self.elements
            .get(segment as usize)
            .is_some_and(|segment| self.is_subtype_of(Type::Ref(segment.ty), item))
    }

    pub fn struct_fields(&self, index: u32) -> Option<&[FieldType]> {
        match &self.types.get(index as usize)?.composite_type.inner {
            CompositeInnerType::Struct(ty) => Some(&ty.fields),
            _ => None,
        }
    }

    pub fn array_field(&self, index: u32) -> Option<FieldType> {
        match &self.types.get(index as usize)?.composite_type.inner {
            CompositeInnerType::Array(ty) => Some(ty.0),
            _ => None,
        }
    }

    fn object_signature(&self, op: Op, first: RefType) -> Option<(Params, Types<Wasm>)> {
        let (index, second) = (op.index(), op.second_index());
        let sign = |params: &[Type], results: &[Type]| {
            Some((Params::from_slice(params), Types::<Wasm>::from_slice(results)))
        };
        let unpacked = |field: FieldType| field.element_type.unpack();
        let (object, made) = (|| concrete(index, true), || concrete(index, false));
        let (field, item) =
            (|| self.struct_fields(index)?.get(second as usize).copied(), || self.array_field(index));
        let mutable = |field: Option<FieldType>| field.filter(|field| field.mutable).map(unpacked);
        let is_plain = matches!(op.code, Code::StructGet | Code::ArrayGet);
        let read = |field: FieldType| {
            (matches!(field.element_type, StorageType::Val(_)) == is_plain).then(|| unpacked(field))
        };
        let from_data = || {
            self.data.get(second as usize).and(item()).filter(|&field| !unpacked(field).is_reference_type())
        };
        let from_elements = || item().filter(|&field| self.fits_elements(second, unpacked(field)));
        let abstract_type = |is_nullable, ty| {
            RefType::new(is_nullable, HeapType::Abstract { shared: false, ty }).map(Type::Ref)
        };
        let top = || abstract_type(true, self.hierarchy(op.heap_type())?.0);
        match op.code {
            Code::RefEq => sign(&[Type::Ref(RefType::EQREF); 2], &[I32]),
            Code::RefI31 => sign(&[I32], &[Type::Ref(RefType::I31)]),
            Code::I31GetS | Code::I31GetU => sign(&[Type::Ref(RefType::I31REF)], &[I32]),
            Code::RefTestNonNull | Code::RefTestNullable => sign(&[top()?], &[I32]),
            Code::RefCastNonNull | Code::RefCastNullable => {
                sign(&[top()?], &[Type::Ref(RefType::new(op.code == Code::RefCastNullable, op.heap_type())?)])
            }
            Code::AnyConvertExtern => {
                sign(&[Type::EXTERNREF], &[abstract_type(first.is_nullable(), AbstractHeapType::Any)?])
            }
            Code::ExternConvertAny => sign(
                &[Type::Ref(RefType::ANYREF)],
                &[abstract_type(first.is_nullable(), AbstractHeapType::Extern)?],
            ),
            Code::StructNew => {
                Some((self.struct_fields(index)?.iter().copied().map(unpacked).collect(), smallvec![made()?]))
            }
            Code::StructNewDefault => sign(&[], &[made()?]).filter(|_| {
                self.struct_fields(index)
                    .is_some_and(|fields| fields.iter().all(|&field| unpacked(field).is_defaultable()))
            }),
            Code::StructGet | Code::StructGetS | Code::StructGetU => sign(&[object()?], &[read(field()?)?]),
            Code::StructSet => sign(&[object()?, mutable(field())?], &[]),
            Code::ArrayNew => sign(&[unpacked(item()?), I32], &[made()?]),
            Code::ArrayNewDefault => {
                item().filter(|&field| unpacked(field).is_defaultable()).and(sign(&[I32], &[made()?]))
            }
            Code::ArrayNewFixed if second as usize <= super::Body::MAX_ARITY => {
                Some((smallvec![unpacked(item()?); second as usize], smallvec![made()?]))
            }
            Code::ArrayNewData => from_data().and(sign(&[I32, I32], &[made()?])),
            Code::ArrayNewElem => from_elements().and(sign(&[I32, I32], &[made()?])),
            Code::ArrayGet | Code::ArrayGetS | Code::ArrayGetU => sign(&[object()?, I32], &[read(item()?)?]),
            Code::ArraySet => sign(&[object()?, I32, mutable(item())?], &[]),
            Code::ArrayLen => sign(&[Type::Ref(RefType::ARRAYREF)], &[I32]),
            Code::ArrayFill => sign(&[object()?, I32, mutable(item())?, I32], &[]),
            Code::ArrayCopy => {
                let (to, from) = (
                    item().filter(|field| field.mutable)?.element_type,
                    self.array_field(second)?.element_type,
                );
                let fits = to == from
                    || matches!((from, to), (StorageType::Val(from), StorageType::Val(to)) if self.is_subtype_of(from, to));
                sign(&[object()?, I32, concrete(second, true)?, I32, I32], &[]).filter(|_| fits)
            }
            Code::ArrayInitData => mutable(from_data()).and(sign(&[object()?, I32, I32, I32], &[])),
            Code::ArrayInitElem => mutable(from_elements()).and(sign(&[object()?, I32, I32, I32], &[])),
            _ => None,
        }
    }

    /// The abstract type right above a concrete one, or the type itself.
    pub fn abstracted(&self, heap_type: HeapType) -> Option<AbstractHeapType> {
        match heap_type {
            HeapType::Abstract { ty, .. } => Some(ty),
            HeapType::Concrete(index) | HeapType::Exact(index) => {
                match self.types.get(index.as_module_index()? as usize)?.composite_type.inner {
                    CompositeInnerType::Func(_) => Some(AbstractHeapType::Func),
                    CompositeInnerType::Struct(_) => Some(AbstractHeapType::Struct),
                    CompositeInnerType::Array(_) => Some(AbstractHeapType::Array),
                    CompositeInnerType::Cont(_) => None,
                }
            }
        }
    }

    /// The top and the bottom of the hierarchy of `heap_type`.
    pub fn hierarchy(&self, heap_type: HeapType) -> Option<(AbstractHeapType, AbstractHeapType)> {
        use AbstractHeapType::{Any, Exn, Extern, Func, NoExn, NoExtern, NoFunc};
        Some(match self.abstracted(heap_type)? {
            Func | NoFunc => (Func, NoFunc),
            Extern | NoExtern => (Extern, NoExtern),
            Exn | NoExn => (Exn, NoExn),
            _ => (Any, AbstractHeapType::None),
        })
    }

    /// Whether the type at index `actual` is the one at `expected`, or declared below it.
    pub fn is_declared_subtype(&self, actual: u32, expected: u32) -> bool {
        let canonical = |index: u32| self.canonical_types.get(index as usize);
        let parent = |&index: &u32| self.types.get(index as usize)?.supertype_idxs.first()?.as_module_index();
        std::iter::successors(Some(actual), parent)
            .any(|index| canonical(index).is_some() && canonical(index) == canonical(expected))
    }

    pub fn is_subtype_of(&self, actual: Type, expected: Type) -> bool {
        use AbstractHeapType::{Array, Eq, I31, Struct};
        let (Type::Ref(actual), Type::Ref(expected), false) = (actual, expected, actual == expected) else {
            return actual == expected;
        };
        let (lower, upper) = (actual.heap_type(), expected.heap_type());
        let (Some((top, bottom)), Some(kind)) = (self.hierarchy(upper), self.abstracted(lower)) else {
            return false;
        };
        let is_below = match (lower, upper) {
            _ if self.hierarchy(lower) != Some((top, bottom)) => false,
            _ if kind == bottom => true,
            (_, HeapType::Abstract { ty, .. }) => {
                ty == top || ty == kind || ty == Eq && matches!(kind, I31 | Struct | Array)
            }
            (HeapType::Concrete(lower), HeapType::Concrete(upper)) => lower
                .as_module_index()
                .zip(upper.as_module_index())
                .is_some_and(|(lower, upper)| self.is_declared_subtype(lower, upper)),
            _ => false,
        };
        is_below && (expected.is_nullable() || !actual.is_nullable())
    }
}
