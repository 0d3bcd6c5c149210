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

/// The part of the objects that arrays are. Each other part is the structs' fields of one index.
const ELEMENTS: u32 = u32::MAX;

const OUT_OF_BOUNDS: Effects = Effects::TRAPS_ALIKE;

const fn reads(heap: Heap) -> Effects {
    Effects::reading(heap)
}

const fn writes(heap: Heap) -> Effects {
    Effects::writing(heap)
}

/// The most that an operation may do, whatever its arguments and its module.
pub(crate) fn possible_effects(code: Code) -> Effects {
    use Code::*;
    const TRAPS: Effects = Effects::TRAPS;
    let synchronizes = reads(MEMORY) | writes(MEMORY) | TRAPS | Effects::SYNCHRONIZES | Effects::DIVERGES;

    let info = code.info();
    match info.kind {
        Kind::Numeric if info.may_trap => return TRAPS,
        Kind::Numeric => return Effects::NONE,
        Kind::Load => return reads(MEMORY) | OUT_OF_BOUNDS,
        Kind::Store => return writes(MEMORY) | OUT_OF_BOUNDS,
        Kind::Atomic => return synchronizes,
        Kind::Other => {}
    }
    match code {
        AtomicFence => synchronizes,
        GlobalGet => reads(GLOBALS),
        GlobalSet => writes(GLOBALS),

        MemorySize => reads(MEMORY_SIZES) | Effects::SYNCHRONIZES,
        MemoryGrow => reads(MEMORY_SIZES) | writes(MEMORY_SIZES) | writes(MEMORY),
        MemoryFill => writes(MEMORY) | OUT_OF_BOUNDS,
        MemoryCopy => reads(MEMORY) | writes(MEMORY) | OUT_OF_BOUNDS,
        MemoryInit => reads(SEGMENTS) | writes(MEMORY) | OUT_OF_BOUNDS,
        DataDrop | ElemDrop => writes(SEGMENTS),

        TableSize => reads(TABLES),
        TableGet => reads(TABLES) | TRAPS,
        TableSet | TableGrow | TableFill | TableCopy | TableInit => {
            reads(TABLES) | reads(SEGMENTS) | writes(TABLES) | TRAPS
        }

        // These two are markers, which only need to stay where they are.
        Nop => Effects::DIVERGES,
        Unreachable => TRAPS,

        Throw => Effects::THROWS,
        ThrowRef => Effects::THROWS | TRAPS,
        // It traps on another tag, which keeps it below the test that rules that out.
        ExnPayload => TRAPS,

        RefCastNonNull | RefCastNullable | RefAsNonNull | I31GetS | I31GetU | ArrayLen => TRAPS,
        StructNew | StructNewDefault | ArrayNewFixed => Effects::ALLOCATES,
        ArrayNew | ArrayNewDefault => Effects::ALLOCATES | TRAPS,
        ArrayNewData | ArrayNewElem => Effects::ALLOCATES | reads(SEGMENTS) | TRAPS,
        StructGet | StructGetS | StructGetU | ArrayGet | ArrayGetS | ArrayGetU => reads(OBJECTS) | TRAPS,
        StructSet => writes(OBJECTS) | TRAPS,
        ArraySet | ArrayFill | ArrayCopy | ArrayInitData | ArrayInitElem => {
            reads(OBJECTS) | reads(SEGMENTS) | writes(OBJECTS) | TRAPS
        }

        Select | TypedSelect | RefFunc | RefIsNull | RefEq | RefI31 | ExnIs => Effects::NONE,
        RefTestNonNull | RefTestNullable | AnyConvertExtern | ExternConvertAny => Effects::NONE,
        _ => Effects::ANY,
    }
}

/// Whether a null as the first argument is the operation's only way to trap.
fn traps_only_on_null(code: Code) -> bool {
    use Code::*;
    matches!(code, ThrowRef | RefAsNonNull | I31GetS | I31GetU | ArrayLen)
        || matches!(code, StructGet | StructGetS | StructGetU | StructSet)
}

impl Wasm {
    /// What is possible, less what the arguments and the module rule out.
    #[inline]
    pub(super) fn effects_of(&self, func: &Body, inst: Inst) -> Effects {
        // Every pass asks, and for most instructions the table has the answer.
        let info = func.op(inst).code.info();
        match info.kind {
            Kind::Numeric if !info.may_trap => Effects::NONE,
            Kind::Load if func.constant(func.args(inst)[0]).is_none() => reads(MEMORY) | OUT_OF_BOUNDS,
            Kind::Store if func.constant(func.args(inst)[0]).is_none() => writes(MEMORY) | OUT_OF_BOUNDS,
            _ => self.narrowed_effects(func, inst),
        }
    }

    #[inline(never)]
    fn narrowed_effects(&self, func: &Body, inst: Inst) -> Effects {
        let op = func.op(inst);
        let info = op.code.info();
        let args = func.args(inst);
        let index = op.index() as usize;
        let is_non_null = |value| matches!(func.value_type(value), Type::Ref(ty) if !ty.is_nullable());

        let ruled_out = match (info.kind, op.code) {
            (Kind::Numeric, _) if is_safe_division(func, info.arithmetic, args) => Effects::TRAPS,
            (Kind::Numeric, _) => Effects::NONE,
            (Kind::Load | Kind::Store, _) if self.is_in_bounds(func, inst) => Effects::TRAPS_ALIKE,
            (_, Code::GlobalGet) if self.globals[index].is_fixed => reads(GLOBALS),
            (_, Code::MemorySize) if !self.memories[index].shared => Effects::SYNCHRONIZES,
            (_, Code::ArrayNew | Code::ArrayNewDefault) if self.made_length(func, inst).is_some() => {
                Effects::TRAPS
            }
            (_, Code::ArrayGet) if self.known_element(func, inst).is_some() => Effects::TRAPS,
            (_, Code::ArraySet) if self.known_element(func, inst).is_some() => {
                Effects::TRAPS | reads(OBJECTS) | reads(SEGMENTS)
            }
            (_, Code::Call) => return self.call_effects.get(index).copied().unwrap_or(Effects::ANY),
            (_, code) if traps_only_on_null(code) && is_non_null(args[0]) => Effects::TRAPS,
            _ => Effects::NONE,
        };
        possible_effects(op.code).without(ruled_out)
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
        let op = func.op(inst);
        let args = func.args(inst);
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
            (_, Code::ArrayGet | Code::ArraySet) => {
                let index = self.known_element(func, inst)?;
                Some(access(OBJECTS, ELEMENTS, Some(args[0]), args.get(2)).spanning(index, 1))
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
