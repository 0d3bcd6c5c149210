//! CIL as an instruction set of the IR.
//!
//! A value has the type that CIL's verifier gives it, as far as this assembly's own metadata tells. Types must
//! match exactly where values meet, so each implicit conversion of CIL is an instruction: see [`coerce`].

pub(crate) mod build;
mod codes;
mod coerce;
mod effects;
mod fold;
pub(crate) mod hex;
mod notation;
mod regions;
mod set;
mod small_integers;
mod typing;

pub(crate) use codes::{COMPARISONS, Code, Does, Gives, KIND_CODES, Names};
pub(crate) use coerce::{coerce, retype, truncate};
pub(crate) use regions::{MAX_REGION_DEPTH, enclosing, is_handler_entry, tags, unseen_region};
use rustc_hash::FxHashMap;
pub(crate) use small_integers::narrowing;
use ungoto_ir::{Comparison, Inst, Value};

use crate::image::tables::Token;
use crate::metadata::{Kind, Metadata, Type};

pub(crate) struct Cil<'a> {
    pub metadata: &'a Metadata<'a>,
}

pub(crate) type Function<'a> = ungoto_ir::Function<Cil<'a>>;
pub(crate) type Builder<'b, 'a> = ungoto_ir::Builder<'b, Cil<'a>>;

/// An operation's prefixes, and what its arguments are known to be.
pub(crate) mod flags {
    /// The arguments are `int32`s or `int64`s, so that the generic passes understand it.
    pub const INTEGER: u8 = 1;
    pub const FLOAT: u8 = 2;
    pub const PINNED: u8 = 4;
    pub const VOLATILE: u8 = 8;
    pub const READ_ONLY: u8 = 16;
    /// Times the alignment, which is 1, 2 or 4.
    pub const UNALIGNED: u8 = 32;
    pub const NAMES: [&str; 8] =
        ["integer", "float", "pinned", "volatile", "readonly", "unaligned1", "unaligned2", "unaligned4"];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Op {
    pub code: Code,
    pub flags: u8,
    pub token: Token,
    /// The type of a `constrained.` prefix, or 0.
    pub constraint: Token,
    /// The type of a variable or of a cast, for the operations that are ours.
    pub ty: Type,
}

impl Op {
    pub fn new(code: Code) -> Self {
        Op { code, flags: 0, token: Token(0), constraint: Token(0), ty: Type::VOID }
    }

    pub fn on_integers(code: Code) -> Self {
        Op { flags: flags::INTEGER, ..Op::new(code) }
    }

    pub fn typed(code: Code, ty: Type) -> Self {
        Op { ty, ..Op::new(code) }
    }

    pub fn naming(code: Code, token: Token) -> Self {
        Op { token, ..Op::new(code) }
    }

    pub fn has(self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// The comparison that holds exactly when this one doesn't.
    pub fn negated(self) -> Option<Op> {
        use Comparison::*;
        let relation = match self.code.comparison()?.negated() {
            relation if !self.has(flags::FLOAT) => relation,
            Less { signed } => Less { signed: !signed },
            LessOrEqual { signed } => LessOrEqual { signed: !signed },
            Greater { signed } => Greater { signed: !signed },
            GreaterOrEqual { signed } => GreaterOrEqual { signed: !signed },
            equality => equality,
        };
        Some(Op { code: Code::comparing(relation), ..self })
    }
}

/// A number's bits, a string's token, or 0 for null. A foreign enum's constant is from 0 to 127.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Constant {
    pub ty: Type,
    pub bits: u64,
}

impl Constant {
    pub fn int(value: i32) -> Self {
        Constant { ty: Type::I32, bits: (value as u32).into() }
    }

    /// What a variable of type `ty` starts as, if a constant can say that.
    pub fn zero(ty: Type) -> Option<Self> {
        (ty.kind.is_number() || ty.kind == Kind::Object).then_some(Constant { ty: ty.on_stack(), bits: 0 })
    }

    /// The value of an integer, with its sign.
    pub fn signed(self) -> i64 {
        if self.ty == Type::I32 { (self.bits as i32).into() } else { self.bits as i64 }
    }
}

/// The operation that makes `value`, and its arguments.
pub(crate) fn source<'f>(func: &'f Function<'_>, value: Value) -> Option<(Op, &'f [Value])> {
    func.defining_inst(value).map(|inst| (func.op(inst), func.args(inst)))
}

pub(crate) fn is_alloca(func: &Function<'_>, value: Value) -> bool {
    source(func, value).is_some_and(|(op, _)| op.code.is_alloca())
}

/// Whether `value` is the integer 0 or null.
pub(crate) fn is_zero(func: &Function<'_>, value: Value) -> bool {
    func.constant(value).is_some_and(|constant| constant.bits == 0 && !constant.ty.kind.is_float())
}

/// `value`, and then what it is a cast of, through the nearest few casts that change nothing.
pub(crate) fn casts_of<'f>(func: &'f Function<'_>, value: Value) -> impl Iterator<Item = Value> + 'f {
    let inner =
        |&value: &Value| source(func, value).filter(|(op, _)| op.code == Code::As).map(|(_, args)| args[0]);
    std::iter::successors(Some(value), inner).take(8)
}

/// `value` without those casts.
pub(crate) fn uncast(func: &Function<'_>, value: Value) -> Value {
    casts_of(func, value).last().unwrap_or(value)
}

/// Every instruction of the reachable blocks, in reverse postorder.
pub(crate) fn all_insts(func: &Function<'_>) -> Vec<Inst> {
    func.cfg().blocks().iter().flat_map(|&block| func.all_insts(block)).collect()
}

/// Whether `func` names a row that the input does not have.
pub(crate) fn names_added_rows(metadata: &Metadata<'_>, func: &Function<'_>) -> bool {
    let is_added_type = |ty| metadata.tokens_in(ty).into_iter().any(|token| metadata.is_added(token));
    let is_added_value = |value: Value| match func.constant(value) {
        Some(string) if string.ty == metadata.string => metadata.is_added(Token(string.bits as u32)),
        _ => is_added_type(func.value_type(value)),
    };
    let is_added_inst = |inst: Inst| {
        let op = func.op(inst);
        metadata.is_added(op.token)
            || metadata.is_added(op.constraint)
            || is_added_type(op.ty)
            || func.args(inst).iter().copied().any(is_added_value)
    };
    func.cfg().blocks().iter().any(|&block| {
        func.all_insts(block).any(is_added_inst) || func.flow(block).values().any(is_added_value)
    })
}

/// Whether `new` calls some method less often than `old` does, constructors included.
pub(crate) fn has_lost_call<'a>(old: &Function<'a>, new: &Function<'a>) -> bool {
    let mut balance = FxHashMap::<Token, i32>::default();
    for (func, sign) in [(old, -1), (new, 1)] {
        let ops = all_insts(func).into_iter().map(|inst| func.op(inst));
        for op in ops.filter(|op| op.code.row().names == Names::Method) {
            *balance.entry(op.token).or_default() += sign;
        }
    }
    balance.into_values().any(i32::is_negative)
}
