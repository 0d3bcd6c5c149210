//! An operation in twelve bytes, to and from `wasmparser`'s `Operator`.

use wasmparser::{
    AbstractHeapType, HeapType, MemArg, MemArgTarget, Operator, Ordering, UnpackedIndex, ValType,
};

/// An operator with its immediates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Op {
    pub code: Code,
    /// A memory's index in the low 7 bits, then 3 of alignment, then 4 of a lane.
    small: u16,
    /// Indices and types in the binary format's order, or the halves of an offset.
    wide: [u32; 2],
}

impl From<Code> for Op {
    fn from(code: Code) -> Self {
        Op { code, small: 0, wide: [0; 2] }
    }
}

impl Op {
    /// An operation with one index.
    pub fn indexed(code: Code, index: u32) -> Self {
        Op { wide: [index, 0], ..code.into() }
    }

    /// The same immediates on another operator.
    pub fn with_code(self, code: Code) -> Self {
        Op { code, ..self }
    }

    /// The plain call that a tail call makes. Any other operation stays as it is.
    pub fn without_tail_call(self) -> Self {
        match self.code {
            Code::ReturnCall => self.with_code(Code::Call),
            Code::ReturnCallIndirect => self.with_code(Code::CallIndirect),
            Code::ReturnCallRef => self.with_code(Code::CallRef),
            _ => self,
        }
    }

    pub fn index(self) -> u32 {
        self.wide[0]
    }

    pub fn second_index(self) -> u32 {
        self.wide[1]
    }

    /// The memory of a load, a store or an atomic access.
    pub fn memory(self) -> u32 {
        u32::from(self.small & 0x7F)
    }

    pub fn with_memory(self, memory: u8) -> Option<Self> {
        (memory < 0x80).then_some(Op { small: self.small & !0x7F | u16::from(memory), ..self })
    }

    pub fn offset(self) -> u64 {
        u64::from(self.wide[0]) | u64::from(self.wide[1]) << 32
    }

    pub fn with_offset(self, offset: u64) -> Self {
        Op { wide: [offset as u32, (offset >> 32) as u32], ..self }
    }

    /// The logarithm of the alignment hint.
    pub fn alignment(self) -> u8 {
        (self.small >> 7 & 7) as u8
    }

    pub fn with_alignment(self, alignment: u8) -> Self {
        Op { small: self.small & !(7 << 7) | u16::from(alignment & 7) << 7, ..self }
    }

    pub fn lane(self) -> u8 {
        (self.small >> 10) as u8
    }

    pub fn with_lane(self, lane: u8) -> Self {
        Op { small: self.small & !(15 << 10) | u16::from(lane & 15) << 10, ..self }
    }

    /// The lanes of a shuffle.
    pub fn lanes(self) -> [u8; 16] {
        let bits = u128::from(self.offset()) | u128::from(self.small) << 64;
        std::array::from_fn(|lane| (bits >> (5 * lane)) as u8 & 31)
    }

    /// The heap type of a cast or a test.
    pub fn heap_type(self) -> HeapType {
        match self.wide[0].checked_sub(ABSTRACT) {
            Some(index) => HeapType::Abstract { shared: false, ty: ABSTRACT_TYPES[index as usize] },
            None => HeapType::Concrete(UnpackedIndex::Module(self.wide[0])),
        }
    }

    /// The type of a typed `select`.
    pub fn value_type(self) -> ValType {
        match NUMBER_TYPES.get(self.wide[1] as usize) {
            Some(&number) => number,
            None => ValType::Ref(
                wasmparser::RefType::new(self.wide[1] == NULLABLE, self.heap_type()).expect("the index fits"),
            ),
        }
    }
}

const ABSTRACT: u32 = 1 << 31;
pub(super) const ABSTRACT_TYPES: [AbstractHeapType; 12] = {
    use AbstractHeapType::*;
    [Func, Extern, Any, None, NoExtern, NoFunc, Eq, Struct, Array, I31, Exn, NoExn]
};
const NUMBER_TYPES: [ValType; 5] = [ValType::I32, ValType::I64, ValType::F32, ValType::F64, ValType::V128];
const NULLABLE: u32 = 6;

/// A kind of immediate. `place` counts the immediates before it. The default is for those that no `Op` has.
pub(super) trait Immediate: Sized {
    fn pack(&self, _op: &mut Op, _place: usize) -> Option<()> {
        None
    }

    fn unpack(_op: Op, _place: usize) -> Option<Self> {
        None
    }
}

impl Immediate for u32 {
    fn pack(&self, op: &mut Op, place: usize) -> Option<()> {
        op.wide.get_mut(place).map(|slot| *slot = *self)
    }

    fn unpack(op: Op, place: usize) -> Option<Self> {
        op.wide.get(place).copied()
    }
}

impl Immediate for u8 {
    fn pack(&self, op: &mut Op, _: usize) -> Option<()> {
        (*self < 16).then(|| op.small |= u16::from(*self) << 10)
    }

    fn unpack(op: Op, _: usize) -> Option<Self> {
        Some(op.lane())
    }
}

impl Immediate for [u8; 16] {
    fn pack(&self, op: &mut Op, _: usize) -> Option<()> {
        let bits = self.iter().rev().fold(0u128, |bits, &lane| bits << 5 | u128::from(lane));
        self.iter()
            .all(|&lane| lane < 32)
            .then(|| *op = Op { small: (bits >> 64) as u16, ..op.with_offset(bits as u64) })
    }

    fn unpack(op: Op, _: usize) -> Option<Self> {
        Some(op.lanes())
    }
}

impl Immediate for MemArg {
    fn pack(&self, op: &mut Op, _: usize) -> Option<()> {
        let MemArgTarget::Memory(memory @ ..128) = self.target else { return None };
        *op = Op { small: memory as u16, ..op.with_offset(self.offset) }.with_alignment(self.align);
        Some(())
    }

    fn unpack(op: Op, _: usize) -> Option<Self> {
        let align = op.alignment();
        let target = MemArgTarget::Memory(op.memory());
        Some(MemArg {
            align,
            max_align: op.code.info().width.max(1).ilog2() as u8,
            offset: op.offset(),
            target,
            ordering: None,
        })
    }
}

impl Immediate for HeapType {
    fn pack(&self, op: &mut Op, _: usize) -> Option<()> {
        op.wide[0] = match *self {
            HeapType::Abstract { shared: false, ty } => {
                ABSTRACT + ABSTRACT_TYPES.iter().position(|&other| other == ty)? as u32
            }
            HeapType::Concrete(UnpackedIndex::Module(index @ ..ABSTRACT)) => index,
            _ => return None,
        };
        Some(())
    }

    fn unpack(op: Op, _: usize) -> Option<Self> {
        Some(op.heap_type())
    }
}

impl Immediate for ValType {
    fn pack(&self, op: &mut Op, place: usize) -> Option<()> {
        op.wide[1] = match self {
            ValType::Ref(reference) => reference
                .heap_type()
                .pack(op, place)
                .map(|()| NULLABLE + u32::from(!reference.is_nullable()))?,
            _ => NUMBER_TYPES.iter().position(|other| other == self)? as u32,
        };
        Some(())
    }

    fn unpack(op: Op, _: usize) -> Option<Self> {
        Some(op.value_type())
    }
}

impl Immediate for Ordering {
    fn pack(&self, _: &mut Op, _: usize) -> Option<()> {
        (*self == Ordering::SeqCst).then_some(())
    }

    fn unpack(_: Op, _: usize) -> Option<Self> {
        Some(Ordering::SeqCst)
    }
}

impl Immediate for i32 {}
impl Immediate for i64 {}
impl Immediate for wasmparser::Ieee32 {}
impl Immediate for wasmparser::Ieee64 {}
impl Immediate for wasmparser::V128 {}
impl Immediate for wasmparser::BlockType {}
impl Immediate for wasmparser::BrTable<'_> {}
impl Immediate for wasmparser::RefType {}
impl Immediate for wasmparser::TryTable {}
impl Immediate for wasmparser::ResumeTable {}
impl Immediate for Vec<ValType> {}

/// What `wasmparser` says of one operator.
pub(super) struct Listing {
    pub code: Code,
    pub proposal: &'static str,
    pub visitor: &'static str,
    pub immediates: &'static [&'static str],
    pub arity: &'static str,
}

macro_rules! codes {
    ($(@$proposal:ident $op:ident $({ $($field:ident: $type:ty),* })? => $visitor:ident ($($arity:tt)*))*) => {
        /// Every operator that `wasmparser` knows, and two of our own. Control and constants are never an [`Op`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u16)]
        pub enum Code {
            $($op,)*
            /// Whether a caught exception has the tag.
            ExnIs,
            /// The values of a caught exception that has the tag.
            ExnPayload,
        }

        pub(super) const LISTINGS: &[Listing] = &[
            $(Listing {
                code: Code::$op,
                proposal: stringify!($proposal),
                visitor: stringify!($visitor),
                immediates: &[$($(stringify!($field)),*)?],
                arity: stringify!($($arity)*),
            },)*
            Listing { code: Code::ExnIs, proposal: "exceptions", visitor: "visit_exn_is", immediates: &["tag_index"], arity: "" },
            Listing { code: Code::ExnPayload, proposal: "exceptions", visitor: "visit_exn_payload", immediates: &["tag_index"], arity: "" },
        ];

        impl Code {
            pub fn of(operator: &Operator<'_>) -> Option<Code> {
                match operator {
                    $(Operator::$op { .. } => Some(Code::$op),)*
                    _ => None,
                }
            }
        }

        #[allow(unused_mut, unused_variables)]
        impl Op {
            /// `None` for what has immediates of another kind: constants and structured control.
            pub fn from_operator(operator: &Operator<'_>) -> Option<Op> {
                let mut places = 0..;
                match operator {
                    $(Operator::$op $({ $($field),* })? => {
                        let mut op = Op::from(Code::$op);
                        $($($field.pack(&mut op, places.next()?)?;)*)?
                        Some(op)
                    })*
                    _ => None,
                }
            }

            /// `None` for our own operations.
            pub fn to_operator(self) -> Option<Operator<'static>> {
                let mut places = 0..;
                match self.code {
                    $(Code::$op => Some(Operator::$op $({ $($field: Immediate::unpack(self, places.next()?)?),* })?),)*
                    Code::ExnIs | Code::ExnPayload => None,
                }
            }
        }
    };
}

wasmparser::for_each_operator!(codes);
