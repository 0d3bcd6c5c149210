//! The types of each operation's arguments and results, and subtyping.

use smallvec::{SmallVec, smallvec};
use ungoto_ir::Types;
use wasmparser::{
    AbstractHeapType, CompositeInnerType, FieldType, HeapType, RefType, StorageType, UnpackedIndex,
};

use super::{Code, Constant, Kind, Op, Type, Wasm};

const I32: Type = Type::I32;

/// The type of a caught exception.
pub const EXCEPTION: Type = Type::Ref(RefType::EXN);

pub type Params = SmallVec<[Type; 6]>;

/// What an operation takes, and what it gives.
type Signature = (Params, Types<Wasm>);

fn sign(params: &[Type], results: &[Type]) -> Option<Signature> {
    Some((Params::from_slice(params), Types::<Wasm>::from_slice(results)))
}

fn unpacked(field: FieldType) -> Type {
    field.element_type.unpack()
}

/// A packed field is read with a sign, and any other without.
fn read_type(op: Op, field: FieldType) -> Option<Type> {
    let is_plain = matches!(op.code, Code::StructGet | Code::ArrayGet);
    (matches!(field.element_type, StorageType::Val(_)) == is_plain).then(|| unpacked(field))
}

fn written_type(field: FieldType) -> Option<Type> {
    field.mutable.then(|| unpacked(field))
}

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
    pub fn signature(&self, op: Op, first: Option<Type>) -> Option<Signature> {
        use Code::*;
        let info = op.code.info();
        let index = op.index() as usize;
        let global = || self.globals.get(index).map(|global| global.ty);
        let payload = || Some(self.func_type(*self.tags.get(index)?)?.params());

        match op.code {
            _ if info.kind == Kind::Numeric => sign(&info.params, info.result.as_slice()),
            _ if info.kind != Kind::Other => self.access_signature(op),
            Select => {
                let ty = Some(first.unwrap_or(I32)).filter(|ty| !ty.is_reference_type())?;
                sign(&[ty, ty, I32], &[ty])
            }
            TypedSelect => sign(&[op.value_type(), op.value_type(), I32], &[op.value_type()]),
            Call | CallIndirect | CallRef => self.call_signature(op),
            GlobalGet => sign(&[], &[global()?.content_type]),
            GlobalSet => sign(&[global().filter(|global| global.mutable)?.content_type], &[]),

            Throw => sign(payload()?, &[]),
            ThrowRef => sign(&[Type::EXNREF], &[]),
            ExnIs => payload().and(sign(&[EXCEPTION], &[I32])),
            ExnPayload => sign(&[EXCEPTION], payload()?),

            // Each family gives `None` for what is not its own.
            _ => self
                .memory_signature(op)
                .or_else(|| self.table_signature(op))
                .or_else(|| self.reference_signature(op, first))
                .or_else(|| self.struct_signature(op))
                .or_else(|| self.array_signature(op)),
        }
    }

    /// How many values `op` takes and gives; `None` for control.
    pub(crate) fn arity(&self, op: Op) -> Option<(usize, usize)> {
        let info = op.code.info();
        match info.kind {
            Kind::Other if matches!(op.code, Code::Throw | Code::ThrowRef) => None,
            Kind::Other => self.signature(op, None).map(|(params, results)| (params.len(), results.len())),
            kind => Some((info.params.len() + usize::from(kind != Kind::Numeric), info.result.iter().len())),
        }
    }

    /// The types of the values that exceptions with `tag` carry.
    pub(crate) fn payload_of(&self, tag: u32) -> &[Type] {
        self.func_type(self.tags[tag as usize]).expect("a tag has a function type").params()
    }

    /// A null of the lowest type fits wherever another does, and is never longer. Only GC has such types.
    pub(crate) fn shortest_form(&self, constant: Constant) -> Constant {
        let Constant::Null(ty) = constant else { return constant };
        match self.hierarchy(ty.heap_type()) {
            Some((AbstractHeapType::Any, ty)) => Constant::null(HeapType::Abstract { shared: false, ty }),
            _ => None,
        }
        .unwrap_or(constant)
    }

    fn address_type(&self, memory: u32) -> Option<Type> {
        self.memories.get(memory as usize).map(|memory| memory.index_type())
    }

    /// The types of a table's indices and of its items.
    fn table_types(&self, table: u32) -> Option<(Type, Type)> {
        self.tables.get(table as usize).map(|table| (table.ty.index_type(), Type::Ref(table.ty.element_type)))
    }

    fn access_signature(&self, op: Op) -> Option<Signature> {
        let info = op.code.info();
        let address = self.address_type(op.memory())?;
        if address == I32 && op.offset() > u32::MAX.into() {
            return None;
        }
        Some((
            [address].into_iter().chain(info.params.iter().copied()).collect(),
            info.result.into_iter().collect(),
        ))
    }

    fn call_signature(&self, op: Op) -> Option<Signature> {
        let (ty, callee) = match op.code {
            Code::CallIndirect => {
                let (place, item) = self.table_types(op.second_index())?;
                (op.index(), Some(self.is_subtype_of(item, Type::FUNCREF).then_some(place)?))
            }
            Code::CallRef => (op.index(), Some(concrete(op.index(), true)?)),
            _ => (*self.functions.get(op.index() as usize)?, None),
        };
        let ty = self.func_type(ty)?;
        Some((ty.params().iter().copied().chain(callee).collect(), Types::<Wasm>::from_slice(ty.results())))
    }

    fn memory_signature(&self, op: Op) -> Option<Signature> {
        let first = || self.address_type(op.index());
        let second = || self.address_type(op.second_index());
        let segment = || self.data.get(op.index() as usize);
        match op.code {
            Code::MemorySize => sign(&[], &[first()?]),
            Code::MemoryGrow => sign(&[first()?], &[first()?]),
            Code::MemoryFill => sign(&[first()?, I32, first()?], &[]),
            Code::MemoryCopy => sign(&[first()?, second()?, narrower(first()?, second()?)], &[]),
            Code::MemoryInit => segment().and(sign(&[second()?, I32, I32], &[])),
            Code::DataDrop => segment().and(sign(&[], &[])),
            Code::AtomicFence => sign(&[], &[]),
            _ => None,
        }
    }

    fn table_signature(&self, op: Op) -> Option<Signature> {
        let table = || self.table_types(op.index());
        match op.code {
            Code::TableGet => table().and_then(|(at, item)| sign(&[at], &[item])),
            Code::TableSet => table().and_then(|(at, item)| sign(&[at, item], &[])),
            Code::TableSize => table().and_then(|(at, _)| sign(&[], &[at])),
            Code::TableGrow => table().and_then(|(at, item)| sign(&[item, at], &[at])),
            Code::TableFill => table().and_then(|(at, item)| sign(&[at, item, at], &[])),
            Code::TableCopy => {
                let (to, to_item) = table()?;
                let (from, from_item) = self.table_types(op.second_index())?;
                if self.is_subtype_of(from_item, to_item) {
                    sign(&[to, from, narrower(to, from)], &[])
                } else {
                    None
                }
            }
            Code::TableInit => {
                let (at, item) = self.table_types(op.second_index())?;
                if self.fits_elements(op.index(), item) { sign(&[at, I32, I32], &[]) } else { None }
            }
            Code::ElemDrop => self.elements.get(op.index() as usize).and(sign(&[], &[])),
            _ => None,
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

    fn reference_signature(&self, op: Op, first: Option<Type>) -> Option<Signature> {
        let first = first.and_then(|ty| ty.as_reference_type()).unwrap_or(RefType::ANYREF);
        let abstract_type = |is_nullable, ty| {
            RefType::new(is_nullable, HeapType::Abstract { shared: false, ty }).map(Type::Ref)
        };
        let top = || abstract_type(true, self.hierarchy(op.heap_type())?.0);

        match op.code {
            Code::RefFunc => sign(&[], &[concrete(*self.functions.get(op.index() as usize)?, false)?]),
            Code::RefIsNull => sign(&[Type::Ref(first)], &[I32]),
            Code::RefAsNonNull => sign(&[Type::Ref(first)], &[Type::Ref(first.as_non_null())]),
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
            _ => None,
        }
    }

    fn struct_signature(&self, op: Op) -> Option<Signature> {
        let fields = self.struct_fields(op.index())?;
        let field = || fields.get(op.second_index() as usize).copied();
        let object = concrete(op.index(), true)?;
        let made = concrete(op.index(), false)?;

        match op.code {
            Code::StructNew => Some((fields.iter().copied().map(unpacked).collect(), smallvec![made])),
            Code::StructNewDefault if fields.iter().all(|&field| unpacked(field).is_defaultable()) => {
                sign(&[], &[made])
            }
            Code::StructGet | Code::StructGetS | Code::StructGetU => {
                sign(&[object], &[read_type(op, field()?)?])
            }
            Code::StructSet => sign(&[object, written_type(field()?)?], &[]),
            _ => None,
        }
    }

    fn array_signature(&self, op: Op) -> Option<Signature> {
        if op.code == Code::ArrayLen {
            return sign(&[Type::Ref(RefType::ARRAYREF)], &[I32]);
        }
        let second = op.second_index();
        let item = self.array_field(op.index())?;
        let object = concrete(op.index(), true)?;
        let made = concrete(op.index(), false)?;
        let fits_data = || (second as usize) < self.data.len() && !unpacked(item).is_reference_type();
        let fits_elements = || self.fits_elements(second, unpacked(item));

        match op.code {
            Code::ArrayNew => sign(&[unpacked(item), I32], &[made]),
            Code::ArrayNewDefault if unpacked(item).is_defaultable() => sign(&[I32], &[made]),
            Code::ArrayNewFixed if second as usize <= super::Body::MAX_ARITY => {
                Some((smallvec![unpacked(item); second as usize], smallvec![made]))
            }
            Code::ArrayNewData if fits_data() => sign(&[I32, I32], &[made]),
            Code::ArrayNewElem if fits_elements() => sign(&[I32, I32], &[made]),
            Code::ArrayGet | Code::ArrayGetS | Code::ArrayGetU => {
                sign(&[object, I32], &[read_type(op, item)?])
            }
            Code::ArraySet => sign(&[object, I32, written_type(item)?], &[]),
            Code::ArrayFill => sign(&[object, I32, written_type(item)?, I32], &[]),
            Code::ArrayCopy if item.mutable && self.can_store(self.array_field(second)?, item) => {
                sign(&[object, I32, concrete(second, true)?, I32, I32], &[])
            }
            Code::ArrayInitData if item.mutable && fits_data() => sign(&[object, I32, I32, I32], &[]),
            Code::ArrayInitElem if item.mutable && fits_elements() => sign(&[object, I32, I32, I32], &[]),
            _ => None,
        }
    }

    fn can_store(&self, from: FieldType, to: FieldType) -> bool {
        match (from.element_type, to.element_type) {
            (StorageType::Val(from), StorageType::Val(to)) => from == to || self.is_subtype_of(from, to),
            (from, to) => from == to,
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

    /// The type at `index`, and then those declared above it. Validation allows at most 63.
    pub(crate) fn ancestors(&self, index: u32) -> impl Iterator<Item = u32> + '_ {
        let parent = |&index: &u32| self.types.get(index as usize)?.supertype_idxs.first()?.as_module_index();
        std::iter::successors(Some(index), parent)
    }

    /// Whether the type at index `actual` is the one at `expected`, or declared below it.
    pub fn is_declared_subtype(&self, actual: u32, expected: u32) -> bool {
        let canonical = |index: u32| self.canonical_types.get(index as usize);
        self.ancestors(actual)
            .any(|index| canonical(index).is_some() && canonical(index) == canonical(expected))
    }

    pub fn is_subtype_of(&self, actual: Type, expected: Type) -> bool {
        use AbstractHeapType::{Array, Eq, I31, Struct};
        if actual == expected {
            return true;
        }
        let (Type::Ref(actual), Type::Ref(expected)) = (actual, expected) else { return false };

        let lower = actual.heap_type();
        let upper = expected.heap_type();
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
