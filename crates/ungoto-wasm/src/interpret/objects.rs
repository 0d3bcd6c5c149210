//! The operations on references, structs and arrays.

use wasmparser::{AbstractHeapType, FieldType, HeapType, RefType, StorageType, UnpackedIndex};

use super::bounds::{OUT_OF_MEMORY, OUT_OF_TABLE, copy_among, fill, from_bytes, span};
use super::store::Addresses;
use super::types::registered;
use super::{Bits, Reference, Stop, Store};
use crate::ir::{Code, Op, Type};

const OUT_OF_ARRAY: Stop = Stop::Trap("out of bounds array access");
const MAX_ARRAY_LENGTH: Bits = 1 << 27;

/// A packed field keeps all 32 bits that it was given, and is cut when it is read.
fn unpack(field: FieldType, bits: Bits, is_signed: bool) -> Bits {
    match (field.element_type, is_signed) {
        (StorageType::I8, true) => (bits as i8 as u32).into(),
        (StorageType::I8, false) => (bits as u8).into(),
        (StorageType::I16, true) => (bits as i16 as u32).into(),
        (StorageType::I16, false) => (bits as u16).into(),
        (StorageType::Val(_), _) => bits,
    }
}

fn byte_size(field: FieldType) -> usize {
    match field.element_type {
        StorageType::I8 => 1,
        StorageType::I16 => 2,
        StorageType::Val(Type::I32 | Type::F32) => 4,
        StorageType::Val(Type::V128) => 16,
        StorageType::Val(_) => 8,
    }
}

impl Store {
    /// `ty` is in the registry's numbering.
    pub(super) fn is_instance(&self, reference: Reference, ty: RefType) -> bool {
        let concrete = |number| HeapType::Concrete(UnpackedIndex::Module(number));
        let of = |ty| HeapType::Abstract { shared: false, ty };
        let actual = match reference {
            Reference::Null => return ty.is_nullable(),
            Reference::Function(at) => self.functions.get(at as usize).map(|function| concrete(function.ty)),
            Reference::Exception(_) => Some(of(AbstractHeapType::Exn)),
            _ if ty.heap_type() == HeapType::EXTERN => return true,
            Reference::I31(_) => Some(of(AbstractHeapType::I31)),
            Reference::Host(_) => Some(of(AbstractHeapType::Any)),
            Reference::Struct(at) | Reference::Array(at) => {
                self.heap.objects.get(at as usize).map(|object| concrete(object.kind))
            }
        };
        let actual = actual.and_then(|actual| RefType::new(false, actual));
        actual.is_some_and(|actual| self.types.all.is_subtype_of(Type::Ref(actual), Type::Ref(ty)))
    }

    pub(super) fn on_references(
        &mut self,
        instance: &Addresses,
        op: Op,
        args: &[Bits],
    ) -> Result<Option<Bits>, Stop> {
        let passes = |is_nullable| {
            let ty = RefType::new(is_nullable, op.heap_type())
                .map(|ty| registered(Type::Ref(ty), &instance.types));
            matches!(ty, Some(Type::Ref(ty)) if self.is_instance(Reference::of(args[0]), ty))
        };
        Ok(Some(match op.code {
            Code::RefIsNull => (args[0] == 0).into(),
            Code::RefEq => (args[0] == args[1]).into(),
            Code::RefAsNonNull if args[0] == 0 => return Err(Stop::Trap("null reference")),
            Code::RefCastNonNull | Code::RefCastNullable if !passes(op.code == Code::RefCastNullable) => {
                return Err(Stop::Trap("cast failure"));
            }
            Code::RefAsNonNull
            | Code::RefCastNonNull
            | Code::RefCastNullable
            | Code::AnyConvertExtern
            | Code::ExternConvertAny => args[0],
            Code::RefTestNonNull | Code::RefTestNullable => passes(op.code == Code::RefTestNullable).into(),
            Code::RefI31 => Reference::I31(args[0] as u32).bits(),
            Code::I31GetS | Code::I31GetU if args[0] == 0 => return Err(Stop::Trap("null i31 reference")),
            Code::I31GetS => (((args[0] as i32) << 1 >> 1) as u32).into(),
            Code::I31GetU => (args[0] as u32).into(),
            _ if op.code.info().name.starts_with("struct") => return self.on_struct(instance, op, args),
            _ => return self.on_array(instance, op, args),
        }))
    }

    fn on_struct(&mut self, instance: &Addresses, op: Op, args: &[Bits]) -> Result<Option<Bits>, Stop> {
        let fields = instance.set.struct_fields(op.index()).expect("it is verified");
        let field = op.second_index() as usize;
        if matches!(op.code, Code::StructNew | Code::StructNewDefault) {
            let items = (0..fields.len()).map(|field| args.get(field).copied().unwrap_or(0)).collect();
            return Ok(Some(
                Reference::Struct(self.heap.allocate(instance.types[op.index() as usize], items)).bits(),
            ));
        }
        let address = Reference::of(args[0]).object().ok_or(Stop::Trap("null structure reference"))?;
        let item = &mut self.heap.objects[address].items[field];
        *item = args.get(1).copied().unwrap_or(*item);
        Ok((op.code != Code::StructSet).then(|| unpack(fields[field], *item, op.code == Code::StructGetS)))
    }

    fn on_array(&mut self, instance: &Addresses, op: Op, args: &[Bits]) -> Result<Option<Bits>, Stop> {
        let field = || instance.set.array_field(op.index()).expect("it is verified");
        let array = |arg: usize| Reference::of(args[arg]).object().ok_or(Stop::Trap("null array reference"));
        let repeated = |item: Bits, count: Bits| match count {
            ..=MAX_ARRAY_LENGTH => Ok(vec![item; count as usize].into()),
            _ => Err(Stop::Trap("the array is too large to allocate")),
        };

        let items = match op.code {
            Code::ArrayNew => repeated(args[0], args[1])?,
            Code::ArrayNewDefault => repeated(0, args[0])?,
            Code::ArrayNewFixed => args.into(),
            Code::ArrayNewData | Code::ArrayNewElem => self.segment_items(instance, op, args[0], args[1])?,
            Code::ArrayLen => return Ok(Some(self.heap.objects[array(0)?].items.len() as Bits)),
            Code::ArrayGet | Code::ArrayGetS | Code::ArrayGetU => {
                let item = self.heap.objects[array(0)?].items.get(args[1] as usize).ok_or(OUT_OF_ARRAY)?;
                return Ok(Some(unpack(field(), *item, op.code == Code::ArrayGetS)));
            }
            Code::ArraySet | Code::ArrayFill => {
                let items = &mut self.heap.objects[array(0)?].items;
                let count = args.get(3).copied().unwrap_or(1);
                fill(items, args[1], args[2], count).ok_or(OUT_OF_ARRAY)?;
                return Ok(None);
            }
            Code::ArrayCopy => {
                let arrays = [array(0)?, array(2)?];
                let places = [args[1], args[3], args[4]];
                copy_among(&mut self.heap.objects, |array| &mut array.items, arrays, places)
                    .ok_or(OUT_OF_ARRAY)?;
                return Ok(None);
            }
            Code::ArrayInitData | Code::ArrayInitElem => {
                let target =
                    span(args[1], args[3], self.heap.objects[array(0)?].items.len()).ok_or(OUT_OF_ARRAY)?;
                let items = self.segment_items(instance, op, args[2], args[3])?;
                self.heap.objects[array(0)?].items[target].copy_from_slice(&items);
                return Ok(None);
            }
            _ => unreachable!("`{}` has no types, so it is in no verified function", op.code.info().name),
        };

        let array = self.heap.allocate(instance.types[op.index() as usize], items);
        Ok(Some(Reference::Array(array).bits()))
    }

    fn segment_items(
        &self,
        instance: &Addresses,
        op: Op,
        start: Bits,
        count: Bits,
    ) -> Result<Box<[Bits]>, Stop> {
        let segment = op.second_index() as usize;
        if matches!(op.code, Code::ArrayNewElem | Code::ArrayInitElem) {
            let items = &self.elements[instance.first_elements + segment];
            return Ok(items[span(start, count, items.len()).ok_or(OUT_OF_TABLE)?].into());
        }
        let size = byte_size(instance.set.array_field(op.index()).expect("it is verified"));
        let bytes = &self.data[instance.first_data + segment];
        Ok(bytes[span(start, count * size as Bits, bytes.len()).ok_or(OUT_OF_MEMORY)?]
            .chunks(size)
            .map(from_bytes)
            .collect())
    }
}
