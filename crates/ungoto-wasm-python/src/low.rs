//! Python's own operations, on unbounded integers, as an instruction set.
//!
//! WebAssembly is first rewritten into these. Masks and conversions are then instructions like any other,
//! which the generic passes can share, hoist and remove.

use smallvec::smallvec;
use ungoto_ir::{Effects, Function, Inst, InstructionSet, Types};
use ungoto_python::Operator;
use ungoto_wasm::ir::Constant;

use crate::templates::Template;

pub(crate) struct Low;

pub(crate) type LowBody = Function<Low>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Literal {
    Integer(i128),
    /// The bits of an f64.
    Float(u64),
    /// A name, or other text that is cheap and always means the same object.
    Name(String),
    /// A name that the runtime defines, or a built-in one.
    Runtime(String),
}

impl Literal {
    pub fn of(constant: Constant) -> Literal {
        match constant {
            Constant::I32(bits) => Literal::Integer(bits.into()),
            Constant::I64(bits) => Literal::Integer(bits.into()),
            Constant::F32(bits) if constant.is_nan() => {
                Literal::Float(u64::from(bits >> 31) << 63 | 0x7FF << 52 | u64::from(bits & 0x7F_FFFF) << 29)
            }
            Constant::F32(bits) => Literal::Float(f64::from(f32::from_bits(bits)).to_bits()),
            Constant::F64(bits) => Literal::Float(bits),
            Constant::V128(bytes) => Literal::Name(format!("{:#X}", u128::from_le_bytes(bytes))),
            Constant::Null(_) => Literal::Name("None".into()),
        }
    }
}

/// The numbers of one memory, of one format, at one static offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct View {
    /// `U`, `S` or `F`.
    pub letter: char,
    pub bits: u32,
    pub memory: u32,
    pub offset: u32,
}

/// Brings an integer into the signed or unsigned range of a width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Wrap {
    pub bits: u32,
    pub signed: bool,
    /// Which ends to test first, so that small values skip the arithmetic. With neither, none skips it.
    pub tests_low: bool,
    pub tests_high: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    /// On integers, or on anything for `is`.
    Binary(Operator),
    /// Its comparisons have no opposite, because of NaN.
    FloatBinary(Operator),
    Not,
    /// The first argument if the third is true, else the second.
    Select,
    /// Whether the first argument is from the second to the third, which are constants.
    Within,
    Wrap(Wrap),
    Template(&'static Template),
    /// A template that can't fail, whatever integers it is given.
    Formula(&'static Template),
    /// Calls the first argument with the others.
    Call,
    /// The same, of a WebAssembly function that may pause.
    LongCall,
    Tuple,
    Raise,
    Load(View),
    /// An f32 load that keeps a NaN's bits.
    LoadExactly(View),
    /// Takes the address, then the value.
    Store(View),
    StoreExactly(View),
    /// Stores its argument in the first one-element view, and loads it from the second.
    Through(&'static str, &'static str),
    GetGlobal(u32),
    SetGlobal(u32),
    /// The template as a statement.
    Statement(&'static Template),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LowOp {
    pub action: Action,
    pub effects: Effects,
    pub result_count: u16,
}

impl InstructionSet for Low {
    type Op = LowOp;
    type Type = ();
    type Constant = Literal;

    fn result_types(&self, op: LowOp, _: &[()]) -> Result<Types<Self>, String> {
        Ok(smallvec![(); op.result_count.into()])
    }

    fn effects(&self, func: &LowBody, inst: Inst) -> Effects {
        func.op(inst).effects
    }

    fn constant_type(&self, _: &Literal) {}

    fn as_integer(&self, constant: &Literal) -> Option<u64> {
        if let Literal::Integer(value) = constant { Some(*value as u64) } else { None }
    }

    fn selector(&self, index: u32) -> Literal {
        Literal::Integer(index.into())
    }

    fn exception_type(&self) -> Option<()> {
        Some(())
    }

    fn write_op(&self, op: LowOp, out: &mut String) {
        let view = |View { letter, bits, memory, offset }| {
            let memory = if memory == 0 { String::new() } else { format!(" memory={memory}") };
            format!("{}{bits}{memory} offset={offset}", letter.to_ascii_lowercase())
        };
        out.push_str(&match op.action {
            Action::Binary(operator) => format!("{operator:?}").to_lowercase(),
            Action::FloatBinary(operator) => format!("float.{operator:?}").to_lowercase(),
            Action::Wrap(Wrap { bits, signed, .. }) => {
                format!("wrap.{}{bits}", if signed { 's' } else { 'u' })
            }
            Action::Template(Template { text, .. })
            | Action::Formula(Template { text, .. })
            | Action::Statement(Template { text, .. }) => format!("{text:?}"),
            Action::Load(place) | Action::LoadExactly(place) => format!("load.{}", view(place)),
            Action::Store(place) | Action::StoreExactly(place) => format!("store.{}", view(place)),
            Action::Through(from, to) => format!("reinterpret from={from} to={to}"),
            Action::GetGlobal(global) => format!("global.get index={global}"),
            Action::SetGlobal(global) => format!("global.set index={global}"),
            plain => format!("{plain:?}").to_lowercase(),
        });
    }

    fn write_type(&self, _: (), out: &mut String) {
        out.push_str("object");
    }

    fn write_constant(&self, constant: &Literal, out: &mut String) {
        match constant {
            Literal::Integer(value) => out.push_str(&value.to_string()),
            Literal::Float(bits) => out.push_str(&format!("{:?}", f64::from_bits(*bits))),
            Literal::Name(name) | Literal::Runtime(name) => out.push_str(name),
        }
    }
}
