//! What each operation reads, writes and may fail on.

use ungoto_ir::{Access, Arithmetic, Effects, Heap, Inst, Value};

use super::{Body, Code, Constant, Kind, Type, Wasm};

pub const MEMORY: Heap = Heap::new(0);
pub const GLOBALS: Heap = Heap::new(1);
pub const TABLES: Heap = Heap::new(2);
const OBJECTS: Heap = Heap::new(3);
/// Which data and element segments have been dropped.
const SEGMENTS: Heap = Heap::new(4);
const MEMORY_SIZES: Heap = Heap::new(5);

const fn reads(heap: Heap) -> Effects {
    Effects::reading(heap)
}

const fn writes(heap: Heap) -> Effects {
    Effects::writing(heap)
}

impl Wasm {
    pub(super) fn effects_of(&self, func: &Body, inst: Inst) -> Effects {
        const TRAPS: Effects = Effects::TRAPS;
        let (op, args) = (func.op(inst), func.args(inst));
        let info = op.code.info();
        let traps_if = |may: bool| if may { TRAPS } else { Effects::NONE };
        let on_null = || traps_if(matches!(func.value_type(args[0]), Type::Ref(ty) if ty.is_nullable()));
        let bounds = || if self.is_in_bounds(func, inst) { Effects::NONE } else { Effects::TRAPS_ALIKE };
        match (info.kind, op.code) {
            (Kind::Numeric, _) => traps_if(info.may_trap && !is_safe_division(func, info.arithmetic, args)),
            (Kind::Load, _) => reads(MEMORY) | bounds(),
            (Kind::Store, _) => writes(MEMORY) | bounds(),
            (Kind::Atomic, _) | (_, Code::AtomicFence) => {
                reads(MEMORY) | writes(MEMORY) | TRAPS | Effects::SYNCHRONIZES | Effects::DIVERGES
            }
            (_, Code::GlobalGet) if self.globals[op.index() as usize].is_fixed => Effects::NONE,
            (_, Code::GlobalGet) => reads(GLOBALS),
            (_, Code::GlobalSet) => writes(GLOBALS),
            (_, Code::MemorySize) if self.memories[op.index() as usize].shared => {
                reads(MEMORY_SIZES) | Effects::SYNCHRONIZES
            }
            (_, Code::MemorySize) => reads(MEMORY_SIZES),
            (_, Code::MemoryGrow) => reads(MEMORY_SIZES) | writes(MEMORY_SIZES) | writes(MEMORY),
            (_, Code::MemoryFill) => writes(MEMORY) | Effects::TRAPS_ALIKE,
            (_, Code::MemoryCopy) => reads(MEMORY) | writes(MEMORY) | Effects::TRAPS_ALIKE,
            (_, Code::MemoryInit) => reads(SEGMENTS) | writes(MEMORY) | Effects::TRAPS_ALIKE,
            (_, Code::DataDrop | Code::ElemDrop) => writes(SEGMENTS),
            (_, Code::TableSize) => reads(TABLES),
            (_, Code::TableGet) => reads(TABLES) | TRAPS,
            (_, Code::TableSet | Code::TableGrow | Code::TableFill | Code::TableCopy | Code::TableInit) => {
                reads(TABLES) | reads(SEGMENTS) | writes(TABLES) | TRAPS
            }
            (_, Code::Throw) => Effects::THROWS,
            (_, Code::ThrowRef) => Effects::THROWS | on_null(),
            // It traps on another tag, which keeps it below the test that rules that out.
            (_, Code::ExnPayload | Code::RefCastNonNull | Code::RefCastNullable) => TRAPS,
            (_, Code::RefAsNonNull | Code::I31GetS | Code::I31GetU | Code::ArrayLen) => on_null(),
            (_, Code::StructNew | Code::StructNewDefault | Code::ArrayNewFixed) => Effects::ALLOCATES,
            (_, Code::ArrayNew | Code::ArrayNewDefault) => Effects::ALLOCATES | TRAPS,
            (_, Code::ArrayNewData | Code::ArrayNewElem) => Effects::ALLOCATES | reads(SEGMENTS) | TRAPS,
            (_, Code::StructGet | Code::StructGetS | Code::StructGetU) => reads(OBJECTS) | on_null(),
            (_, Code::StructSet) => writes(OBJECTS) | on_null(),
            (_, Code::ArrayGet | Code::ArrayGetS | Code::ArrayGetU) => reads(OBJECTS) | TRAPS,
            (
                _,
                Code::ArraySet
                | Code::ArrayFill
                | Code::ArrayCopy
                | Code::ArrayInitData
                | Code::ArrayInitElem,
            ) => reads(OBJECTS) | reads(SEGMENTS) | writes(OBJECTS) | TRAPS,
            (
                _,
                Code::Select
                | Code::TypedSelect
                | Code::RefFunc
                | Code::RefIsNull
                | Code::RefEq
                | Code::RefI31
                | Code::ExnIs,
            )
            | (
                _,
                Code::RefTestNonNull
                | Code::RefTestNullable
                | Code::AnyConvertExtern
                | Code::ExternConvertAny,
            ) => Effects::NONE,
            _ => Effects::ANY,
        }
    }

    /// Whether an access has a constant address within the memory's initial size. Memories never shrink.
    fn is_in_bounds(&self, func: &Body, inst: Inst) -> bool {
        let op = func.op(inst);
        func.integer(self, func.args(inst)[0]).is_some_and(|address| {
            let end = u128::from(address) + u128::from(op.offset()) + u128::from(op.code.info().width);
            end <= u128::from(self.memories[op.memory() as usize].initial) << 16
        })
    }

    pub(super) fn access_of(&self, func: &Body, inst: Inst) -> Option<Access> {
        let (op, args) = (func.op(inst), func.args(inst));
        let info = op.code.info();
        let access = |heap, space, base, stored: Option<&Value>| match stored {
            Some(&value) => Access::store(heap, space, base, value),
            None => Access::load(heap, space, base),
        };
        match (info.kind, op.code) {
            // Two imports may be one memory, or one global.
            (Kind::Load | Kind::Store, _)
                if self.imported.memories < 2 && !info.immediates.contains(&"lane") =>
            {
                let (base, offset) = match func.integer(self, args[0]) {
                    Some(address) => (None, address.checked_add(op.offset())?),
                    None => (Some(args[0]), op.offset()),
                };
                Some(access(MEMORY, op.memory(), base, args.get(1)).spanning(offset, info.width))
            }
            (_, Code::GlobalGet | Code::GlobalSet) if self.globals[op.index() as usize].is_distinct => {
                Some(access(GLOBALS, op.index(), None, args.first()))
            }
            (_, Code::StructGet | Code::StructGetS | Code::StructGetU | Code::StructSet) => {
                Some(access(OBJECTS, op.second_index(), Some(args[0]), args.get(1)))
            }
            _ => None,
        }
    }
}

fn is_safe_division(func: &Body, arithmetic: Option<Arithmetic>, args: &[Value]) -> bool {
    match args.get(1).and_then(|&divisor| func.constant(divisor)) {
        None | Some(Constant::I32(0) | Constant::I64(0)) => false,
        Some(Constant::I32(u32::MAX) | Constant::I64(u64::MAX)) => arithmetic != Some(Arithmetic::DivSigned),
        Some(_) => true,
    }
}
