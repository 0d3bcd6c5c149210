//! The table of operations: CIL's own, but for control flow, variables and constants; and a few of ours.

use ungoto_ir::Comparison;

use crate::metadata::Kind;

/// What an operation's token names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Names {
    Nothing,
    Type,
    Field,
    Method,
    Signature,
    /// A type, a field or a method.
    Member,
}

/// How the result's type is found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Gives {
    Void,
    Is(Kind),
    /// By ECMA-335's table of binary numeric operations.
    Number,
    /// That of the first argument.
    First,
    /// What the first argument holds or points to.
    Inner,
    /// The token's type, or that of its field.
    Named,
    AddressOfNamed,
    VectorOfNamed,
    /// The token's type as a reference.
    Cast,
    /// The method's result, with its parameters after those counted in the table.
    Returned,
    /// The constructor's type.
    Made,
    /// The operation's own [`ty`](super::Op::ty).
    Declared,
    TypedReference,
    /// Control never goes on.
    Never,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Does {
    Pure,
    /// Throws on some integers.
    Divides,
    Throws,
    /// May throw, and reads memory.
    Reads,
    /// May throw, and writes memory.
    Writes,
    Allocates,
    /// Allocates for a value type. A reference is its own box.
    Boxes,
    /// Calls, static constructors and casts can run the program's own code.
    Anything,
}

pub(crate) struct Row {
    pub name: &'static str,
    /// One byte, or two of which the first is 0xFE; 0 for an operation of ours.
    pub opcode: u16,
    pub names: Names,
    pub arity: usize,
    pub gives: Gives,
    pub does: Does,
}

macro_rules! codes {
    ($($(#[$doc:meta])* $code:ident $name:literal $opcode:literal $names:ident $arity:literal $gives:expr, $does:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Code {
            $($(#[$doc])* $code),*
        }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$code),*];

            pub const fn row(self) -> &'static Row {
                use {Gives::*, Kind::{Address, F32, F64, I8, I16, I32, I64, Native, Object, U8, U16, Value}};
                const ROWS: &[Row] = &[$(Row {
                    name: $name, opcode: $opcode, names: Names::$names, arity: $arity, gives: $gives, does: Does::$does,
                }),*];
                &ROWS[self as usize]
            }
        }
    };
}

codes! {
    Break "break" 0x01 Nothing 0 Void, Anything;
    /// A method's last call, of itself, which may become a jump. It stands first, so that its opcode reads as `call`.
    CallSelf "call.self" 0x28 Method 0 Returned, Anything;
    Call "call" 0x28 Method 0 Returned, Anything;
    CallIndirect "calli" 0x29 Signature 1 Returned, Anything;
    CallVirtual "callvirt" 0x6F Method 0 Returned, Anything;
    NewObject "newobj" 0x73 Method 0 Made, Anything;
    FunctionPointer "ldftn" 0xFE06 Method 0 Is(Native), Anything;
    VirtualPointer "ldvirtftn" 0xFE07 Method 1 Is(Native), Anything;

    Add "add" 0x58 Nothing 2 Number, Pure;
    Sub "sub" 0x59 Nothing 2 Number, Pure;
    Mul "mul" 0x5A Nothing 2 Number, Pure;
    Div "div" 0x5B Nothing 2 Number, Divides;
    DivUn "div.un" 0x5C Nothing 2 Number, Divides;
    Rem "rem" 0x5D Nothing 2 Number, Divides;
    RemUn "rem.un" 0x5E Nothing 2 Number, Divides;
    And "and" 0x5F Nothing 2 Number, Pure;
    Or "or" 0x60 Nothing 2 Number, Pure;
    Xor "xor" 0x61 Nothing 2 Number, Pure;
    Shl "shl" 0x62 Nothing 2 First, Pure;
    Shr "shr" 0x63 Nothing 2 First, Pure;
    ShrUn "shr.un" 0x64 Nothing 2 First, Pure;
    Neg "neg" 0x65 Nothing 1 First, Pure;
    Not "not" 0x66 Nothing 1 First, Pure;
    AddOvf "add.ovf" 0xD6 Nothing 2 Number, Throws;
    AddOvfUn "add.ovf.un" 0xD7 Nothing 2 Number, Throws;
    MulOvf "mul.ovf" 0xD8 Nothing 2 Number, Throws;
    MulOvfUn "mul.ovf.un" 0xD9 Nothing 2 Number, Throws;
    SubOvf "sub.ovf" 0xDA Nothing 2 Number, Throws;
    SubOvfUn "sub.ovf.un" 0xDB Nothing 2 Number, Throws;
    CheckFinite "ckfinite" 0xC3 Nothing 1 First, Throws;

    ConvI1 "conv.i1" 0x67 Nothing 1 Is(I8), Pure;
    ConvI2 "conv.i2" 0x68 Nothing 1 Is(I16), Pure;
    ConvI4 "conv.i4" 0x69 Nothing 1 Is(I32), Pure;
    ConvI8 "conv.i8" 0x6A Nothing 1 Is(I64), Pure;
    ConvR4 "conv.r4" 0x6B Nothing 1 Is(F32), Pure;
    ConvR8 "conv.r8" 0x6C Nothing 1 Is(F64), Pure;
    ConvU4 "conv.u4" 0x6D Nothing 1 Is(I32), Pure;
    ConvU8 "conv.u8" 0x6E Nothing 1 Is(I64), Pure;
    /// Runtimes round its result once if `conv.r4` follows, so it is never stored.
    ConvRUn "conv.r.un" 0x76 Nothing 1 Is(Kind::Unrounded), Pure;
    ConvU2 "conv.u2" 0xD1 Nothing 1 Is(U16), Pure;
    ConvU1 "conv.u1" 0xD2 Nothing 1 Is(U8), Pure;
    ConvI "conv.i" 0xD3 Nothing 1 Is(Native), Pure;
    ConvU "conv.u" 0xE0 Nothing 1 Is(Native), Pure;
    ConvOvfI1Un "conv.ovf.i1.un" 0x82 Nothing 1 Is(I8), Throws;
    ConvOvfI2Un "conv.ovf.i2.un" 0x83 Nothing 1 Is(I16), Throws;
    ConvOvfI4Un "conv.ovf.i4.un" 0x84 Nothing 1 Is(I32), Throws;
    ConvOvfI8Un "conv.ovf.i8.un" 0x85 Nothing 1 Is(I64), Throws;
    ConvOvfU1Un "conv.ovf.u1.un" 0x86 Nothing 1 Is(U8), Throws;
    ConvOvfU2Un "conv.ovf.u2.un" 0x87 Nothing 1 Is(U16), Throws;
    ConvOvfU4Un "conv.ovf.u4.un" 0x88 Nothing 1 Is(I32), Throws;
    ConvOvfU8Un "conv.ovf.u8.un" 0x89 Nothing 1 Is(I64), Throws;
    ConvOvfIUn "conv.ovf.i.un" 0x8A Nothing 1 Is(Native), Throws;
    ConvOvfUUn "conv.ovf.u.un" 0x8B Nothing 1 Is(Native), Throws;
    ConvOvfI1 "conv.ovf.i1" 0xB3 Nothing 1 Is(I8), Throws;
    ConvOvfU1 "conv.ovf.u1" 0xB4 Nothing 1 Is(U8), Throws;
    ConvOvfI2 "conv.ovf.i2" 0xB5 Nothing 1 Is(I16), Throws;
    ConvOvfU2 "conv.ovf.u2" 0xB6 Nothing 1 Is(U16), Throws;
    ConvOvfI4 "conv.ovf.i4" 0xB7 Nothing 1 Is(I32), Throws;
    ConvOvfU4 "conv.ovf.u4" 0xB8 Nothing 1 Is(I32), Throws;
    ConvOvfI8 "conv.ovf.i8" 0xB9 Nothing 1 Is(I64), Throws;
    ConvOvfU8 "conv.ovf.u8" 0xBA Nothing 1 Is(I64), Throws;
    ConvOvfI "conv.ovf.i" 0xD4 Nothing 1 Is(Native), Throws;
    ConvOvfU "conv.ovf.u" 0xD5 Nothing 1 Is(Native), Throws;

    LoadI1 "ldind.i1" 0x46 Nothing 1 Is(I8), Reads;
    LoadU1 "ldind.u1" 0x47 Nothing 1 Is(U8), Reads;
    LoadI2 "ldind.i2" 0x48 Nothing 1 Is(I16), Reads;
    LoadU2 "ldind.u2" 0x49 Nothing 1 Is(U16), Reads;
    LoadI4 "ldind.i4" 0x4A Nothing 1 Is(I32), Reads;
    LoadU4 "ldind.u4" 0x4B Nothing 1 Is(I32), Reads;
    LoadI8 "ldind.i8" 0x4C Nothing 1 Is(I64), Reads;
    LoadI "ldind.i" 0x4D Nothing 1 Is(Native), Reads;
    LoadR4 "ldind.r4" 0x4E Nothing 1 Is(F32), Reads;
    LoadR8 "ldind.r8" 0x4F Nothing 1 Is(F64), Reads;
    LoadRef "ldind.ref" 0x50 Nothing 1 Inner, Reads;
    StoreRef "stind.ref" 0x51 Nothing 2 Void, Writes;
    StoreI1 "stind.i1" 0x52 Nothing 2 Void, Writes;
    StoreI2 "stind.i2" 0x53 Nothing 2 Void, Writes;
    StoreI4 "stind.i4" 0x54 Nothing 2 Void, Writes;
    StoreI8 "stind.i8" 0x55 Nothing 2 Void, Writes;
    StoreR4 "stind.r4" 0x56 Nothing 2 Void, Writes;
    StoreR8 "stind.r8" 0x57 Nothing 2 Void, Writes;
    StoreI "stind.i" 0xDF Nothing 2 Void, Writes;
    CopyObject "cpobj" 0x70 Type 2 Void, Anything;
    LoadObject "ldobj" 0x71 Type 1 Named, Reads;
    StoreObject "stobj" 0x81 Type 2 Void, Writes;
    InitObject "initobj" 0xFE15 Type 1 Void, Writes;
    CopyBlock "cpblk" 0xFE17 Nothing 3 Void, Anything;
    InitBlock "initblk" 0xFE18 Nothing 3 Void, Writes;
    AllocaArray "alloca-array" 0xFE0F Nothing 1 Is(Native), Anything;

    LoadField "ldfld" 0x7B Field 1 Named, Reads;
    FieldAddress "ldflda" 0x7C Field 1 AddressOfNamed, Throws;
    StoreField "stfld" 0x7D Field 2 Void, Writes;
    LoadStatic "ldsfld" 0x7E Field 0 Named, Anything;
    StaticAddress "ldsflda" 0x7F Field 0 AddressOfNamed, Anything;
    StoreStatic "stsfld" 0x80 Field 1 Void, Anything;

    NewArray "newarr" 0x8D Type 1 VectorOfNamed, Anything;
    Length "ldlen" 0x8E Nothing 1 Is(Native), Throws;
    ElementAddress "ldelema" 0x8F Type 2 AddressOfNamed, Throws;
    ElementI1 "ldelem.i1" 0x90 Nothing 2 Is(I8), Reads;
    ElementU1 "ldelem.u1" 0x91 Nothing 2 Is(U8), Reads;
    ElementI2 "ldelem.i2" 0x92 Nothing 2 Is(I16), Reads;
    ElementU2 "ldelem.u2" 0x93 Nothing 2 Is(U16), Reads;
    ElementI4 "ldelem.i4" 0x94 Nothing 2 Is(I32), Reads;
    ElementU4 "ldelem.u4" 0x95 Nothing 2 Is(I32), Reads;
    ElementI8 "ldelem.i8" 0x96 Nothing 2 Is(I64), Reads;
    ElementI "ldelem.i" 0x97 Nothing 2 Is(Native), Reads;
    ElementR4 "ldelem.r4" 0x98 Nothing 2 Is(F32), Reads;
    ElementR8 "ldelem.r8" 0x99 Nothing 2 Is(F64), Reads;
    ElementRef "ldelem.ref" 0x9A Nothing 2 Inner, Reads;
    SetElementI "stelem.i" 0x9B Nothing 3 Void, Writes;
    SetElementI1 "stelem.i1" 0x9C Nothing 3 Void, Writes;
    SetElementI2 "stelem.i2" 0x9D Nothing 3 Void, Writes;
    SetElementI4 "stelem.i4" 0x9E Nothing 3 Void, Writes;
    SetElementI8 "stelem.i8" 0x9F Nothing 3 Void, Writes;
    SetElementR4 "stelem.r4" 0xA0 Nothing 3 Void, Writes;
    SetElementR8 "stelem.r8" 0xA1 Nothing 3 Void, Writes;
    SetElementRef "stelem.ref" 0xA2 Nothing 3 Void, Anything;
    Element "ldelem" 0xA3 Type 2 Named, Reads;
    SetElement "stelem" 0xA4 Type 3 Void, Anything;

    CastClass "castclass" 0x74 Type 1 Cast, Anything;
    IsInstance "isinst" 0x75 Type 1 Cast, Anything;
    Box "box" 0x8C Type 1 Is(Object), Boxes;
    /// Its result may only be read, which a local variable would not remember.
    Unbox "unbox" 0x79 Type 1 Is(Address), Anything;
    UnboxAny "unbox.any" 0xA5 Type 1 Named, Anything;
    MakeTypedReference "mkrefany" 0xC6 Type 1 TypedReference, Anything;
    TypedAddress "refanyval" 0xC2 Type 1 AddressOfNamed, Anything;
    TypedType "refanytype" 0xFE1D Nothing 1 Is(Value), Anything;
    Handle "ldtoken" 0xD0 Member 0 Is(Value), Anything;
    ArgumentList "arglist" 0xFE00 Nothing 0 Is(Value), Anything;
    SizeOf "sizeof" 0xFE1C Type 0 Is(I32), Throws;

    Throw "raise" 0x7A Nothing 1 Never, Anything;
    Rethrow "rethrow" 0xFE1A Nothing 0 Never, Anything;
    EndFinally "endfinally" 0xDC Nothing 0 Never, Anything;
    EndFilter "endfilter" 0xFE11 Nothing 1 Never, Anything;

    /// On floats, `.un` means "or unordered", and so does `ne`.
    Eq "eq" 0 Nothing 2 Is(I32), Pure;
    Ge "ge" 0 Nothing 2 Is(I32), Pure;
    Gt "gt" 0 Nothing 2 Is(I32), Pure;
    Le "le" 0 Nothing 2 Is(I32), Pure;
    Lt "lt" 0 Nothing 2 Is(I32), Pure;
    Ne "ne" 0 Nothing 2 Is(I32), Pure;
    GeUn "ge.un" 0 Nothing 2 Is(I32), Pure;
    GtUn "gt.un" 0 Nothing 2 Is(I32), Pure;
    LeUn "le.un" 0 Nothing 2 Is(I32), Pure;
    LtUn "lt.un" 0 Nothing 2 Is(I32), Pure;
    IsZero "eqz" 0 Nothing 1 Is(I32), Pure;
    /// Throws if its object is null, as `callvirt` does.
    CheckNull "check-null" 0 Nothing 1 Void, Throws;
    /// The same bits under another type. It takes no code.
    As "as" 0 Nothing 1 Declared, Pure;
    /// What a local variable of the type gives back, where only the runtime knows what that is.
    Through "through" 0 Nothing 1 Declared, Pure;
    /// The address of a local variable.
    Alloca "alloca" 0 Nothing 0 Is(Address), Allocates;
    /// The address of the argument that it is given.
    Argument "alloca-argument" 0 Nothing 1 Is(Address), Allocates;
    /// The whole of an `alloca`.
    Load "load" 0 Nothing 1 Declared, Reads;
    Store "store" 0 Nothing 2 Void, Writes;
    /// The object that a handler or a filter starts with.
    Capture "capture" 0 Nothing 1 Declared, Anything;
    /// A guard is the instruction of a `try` at the start of a protected region, and stands for all that throws there.
    GuardCatch "guard.catch" 0 Type 0 Void, Anything;
    GuardFinally "guard.finally" 0 Nothing 0 Void, Anything;
    GuardFault "guard.fault" 0 Nothing 0 Void, Anything;
    GuardFilter "guard.filter" 0 Nothing 0 Void, Anything;
    /// The handler of the filter before it.
    GuardFiltered "guard.filtered" 0 Nothing 0 Void, Anything;
}

/// In the order of CIL's branches, from `beq` on.
pub(crate) const COMPARISONS: [(Code, Comparison); 10] = [
    (Code::Eq, Comparison::Equal),
    (Code::Ge, Comparison::GreaterOrEqual { signed: true }),
    (Code::Gt, Comparison::Greater { signed: true }),
    (Code::Le, Comparison::LessOrEqual { signed: true }),
    (Code::Lt, Comparison::Less { signed: true }),
    (Code::Ne, Comparison::NotEqual),
    (Code::GeUn, Comparison::GreaterOrEqual { signed: false }),
    (Code::GtUn, Comparison::Greater { signed: false }),
    (Code::LeUn, Comparison::LessOrEqual { signed: false }),
    (Code::LtUn, Comparison::Less { signed: false }),
];

/// The operations on one kind of value, through a pointer and in an array.
pub(crate) struct KindCodes {
    pub kind: Kind,
    pub load: Code,
    pub store: Code,
    pub element: Code,
    pub set_element: Code,
}

pub(crate) const KIND_CODES: [KindCodes; 10] = {
    use Code::*;
    const fn row(kind: Kind, [load, store, element, set_element]: [Code; 4]) -> KindCodes {
        KindCodes { kind, load, store, element, set_element }
    }
    [
        row(Kind::I8, [LoadI1, StoreI1, ElementI1, SetElementI1]),
        row(Kind::U8, [LoadU1, StoreI1, ElementU1, SetElementI1]),
        row(Kind::I16, [LoadI2, StoreI2, ElementI2, SetElementI2]),
        row(Kind::U16, [LoadU2, StoreI2, ElementU2, SetElementI2]),
        row(Kind::I32, [LoadI4, StoreI4, ElementI4, SetElementI4]),
        row(Kind::I64, [LoadI8, StoreI8, ElementI8, SetElementI8]),
        row(Kind::Native, [LoadI, StoreI, ElementI, SetElementI]),
        row(Kind::F32, [LoadR4, StoreR4, ElementR4, SetElementR4]),
        row(Kind::F64, [LoadR8, StoreR8, ElementR8, SetElementR8]),
        row(Kind::Object, [LoadRef, StoreRef, ElementRef, SetElementRef]),
    ]
};

const fn opcode_index(opcode: u16) -> usize {
    opcode as usize & 0x1FF | if opcode > 0xFF { 0x100 } else { 0 }
}

impl Code {
    pub fn from_opcode(opcode: u16) -> Option<Code> {
        const BY_OPCODE: [Option<Code>; 0x200] = {
            let mut table = [None; 0x200];
            let mut index = 0;
            while index < Code::ALL.len() {
                table[opcode_index(Code::ALL[index].row().opcode)] = Some(Code::ALL[index]);
                index += 1;
            }
            table[0] = None;
            table
        };
        BY_OPCODE[opcode_index(opcode)]
    }

    /// The place of a comparison in [`COMPARISONS`].
    pub fn comparison_index(self) -> Option<usize> {
        (self as usize).checked_sub(Code::Eq as usize).filter(|&index| index < COMPARISONS.len())
    }

    pub fn comparison(self) -> Option<Comparison> {
        self.comparison_index().map(|index| COMPARISONS[index].1)
    }

    pub fn comparing(relation: Comparison) -> Code {
        COMPARISONS.iter().find(|entry| entry.1 == relation).expect("every relation is listed").0
    }

    pub fn is_guard(self) -> bool {
        self as usize >= Code::GuardCatch as usize
    }

    pub fn is_conversion(self) -> bool {
        (Code::ConvI1 as usize..=Code::ConvOvfU as usize).contains(&(self as usize))
    }

    /// Whether its first argument is an array, which it checks for null.
    pub fn takes_array(self) -> bool {
        (Code::Length as usize..=Code::SetElement as usize).contains(&(self as usize))
    }

    /// Whether it names a field of its first argument.
    pub fn takes_instance(self) -> bool {
        matches!(self, Code::LoadField | Code::StoreField | Code::FieldAddress)
    }

    /// The kind of number or reference that it loads from an array or stores in one, without naming a type.
    pub fn element_kind(self) -> Option<Kind> {
        let code = if self == Code::ElementU4 { Code::ElementI4 } else { self };
        KIND_CODES
            .iter()
            .find(|codes| codes.element == code || codes.set_element == code)
            .map(|codes| codes.kind)
    }

    /// The same, through a pointer.
    pub fn pointee_kind(self) -> Option<Kind> {
        let code = if self == Code::LoadU4 { Code::LoadI4 } else { self };
        KIND_CODES.iter().find(|codes| codes.load == code || codes.store == code).map(|codes| codes.kind)
    }

    pub fn is_alloca(self) -> bool {
        matches!(self, Code::Alloca | Code::Argument)
    }

    pub fn is_call(self) -> bool {
        matches!(self, Code::Call | Code::CallSelf | Code::CallVirtual | Code::CallIndirect)
    }
}
