//! The one table of operations. WebAssembly's names are regular, so each row is worked out from the name.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use ungoto_ir::{Arithmetic, Comparison};

use super::code::{LISTINGS, Listing};
use super::{Code, Type};

/// How an operation gets its types and effects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Its result depends on its arguments alone, though it may trap.
    Numeric,
    /// These three take an address before the arguments that the table lists.
    Load,
    Store,
    Atomic,
    /// Its types depend on the module, or it is no operation at all.
    Other,
}

#[derive(Debug)]
pub struct Info {
    pub code: Code,
    /// As in the text format.
    pub name: String,
    /// The proposal that brought it, as `wasmparser` spells it.
    pub proposal: &'static str,
    /// The names of its immediates, such as `memarg` or `global_index`.
    pub immediates: &'static [&'static str],
    pub kind: Kind,
    pub params: SmallVec<[Type; 3]>,
    pub result: Option<Type>,
    /// How many bytes of memory it touches.
    pub width: u32,
    /// Whether the name ends in `_s`.
    pub is_signed: bool,
    pub may_trap: bool,
    pub arithmetic: Option<Arithmetic>,
}

static TABLE: LazyLock<Vec<Info>> = LazyLock::new(|| LISTINGS.iter().map(describe).collect());

static BY_ARITHMETIC: LazyLock<FxHashMap<(Arithmetic, Type), Code>> = LazyLock::new(|| {
    // These two don't name their result's width, and a sign extension may need a feature that the input lacks.
    let is_plain = |arithmetic| !matches!(arithmetic, Arithmetic::Resize | Arithmetic::SignExtend(_));
    TABLE
        .iter()
        .filter_map(|info| {
            Some(((info.arithmetic.filter(|&found| is_plain(found))?, *info.params.first()?), info.code))
        })
        .collect()
});

static NARROW_FORMS: LazyLock<Vec<Option<Code>>> = LazyLock::new(|| {
    let by_name: FxHashMap<&str, Code> = TABLE.iter().map(|info| (&*info.name, info.code)).collect();
    let narrow = |info: &Info| {
        by_name.get(&*info.name.replacen("64.", "32.", 1)).copied().filter(|&code| code != info.code)
    };
    TABLE.iter().map(narrow).collect()
});

impl Code {
    /// For an `i64` or `f64` operation, the `i32` or `f32` one of the same name.
    pub fn narrow_form(self) -> Option<Code> {
        NARROW_FORMS[self as usize]
    }

    #[inline]
    pub fn info(self) -> &'static Info {
        &TABLE[self as usize]
    }

    pub fn for_arithmetic(arithmetic: Arithmetic, ty: Type) -> Option<Code> {
        BY_ARITHMETIC.get(&(arithmetic, ty)).copied()
    }
}

fn scalar(name: &str) -> Option<Type> {
    [("i32", Type::I32), ("i64", Type::I64), ("f32", Type::F32), ("f64", Type::F64)]
        .into_iter()
        .find(|pair| pair.0 == name)
        .map(|pair| pair.1)
}

fn lane_type(shape: &str) -> Option<Type> {
    let (lane, _) = shape.split_once('x').filter(|(_, count)| count.parse::<u8>().is_ok())?;
    Some(scalar(lane).unwrap_or(Type::I32))
}

fn text_name(snake: &str) -> String {
    const SPACES: [&str; 14] = [
        "v128", "local", "global", "memory", "table", "data", "elem", "ref", "struct", "array", "i31", "any",
        "extern", "exn",
    ];
    let (head, rest) = snake.split_once('_').unwrap_or((snake, ""));
    let is_dotted = scalar(head).or(lane_type(head)).is_some() || SPACES.contains(&head) || head == "atomic";
    let name = if is_dotted { format!("{head}.{rest}") } else { snake.to_owned() };
    match name.split_once("atomic_") {
        Some((before, after)) if after.starts_with("rmw") => {
            format!("{before}atomic.{}", after.replacen('_', ".", 1))
        }
        Some((before, after)) => format!("{before}atomic.{after}"),
        None => name,
    }
}

fn describe(listing: &Listing) -> Info {
    let snake = listing.visitor.trim_start_matches("visit_");
    let (head, rest) = snake.split_once('_').unwrap_or((snake, ""));
    let arity = listing.arity.split_whitespace().find_map(|word| word.parse().ok()).unwrap_or(0);
    let mut info = Info {
        code: listing.code,
        name: text_name(snake),
        proposal: listing.proposal,
        immediates: listing.immediates,
        kind: Kind::Other,
        params: SmallVec::new(),
        result: None,
        width: 0,
        is_signed: snake.ends_with("_s"),
        may_trap: false,
        arithmetic: matches!(listing.code, Code::Select | Code::TypedSelect).then_some(Arithmetic::Select),
    };

    if listing.immediates.first() == Some(&"memarg") {
        describe_access(&mut info, head, rest, arity);
    } else if rest == "const" || listing.proposal == "wide_arithmetic" {
        // These stay `Kind::Other`, although their names begin with a type.
    } else if let Some(ty) = scalar(head) {
        describe_scalar(&mut info, ty, rest, arity);
    } else if head == "v128" || lane_type(head).is_some() {
        let lane = lane_type(head).unwrap_or(Type::I32);
        info.kind = Kind::Numeric;
        (info.params, info.result) = match rest.trim_end_matches("_s").trim_end_matches("_u") {
            "splat" => (smallvec![lane], Some(Type::V128)),
            "extract_lane" => (smallvec![Type::V128], Some(lane)),
            "replace_lane" => (smallvec![Type::V128, lane], Some(Type::V128)),
            "shl" | "shr" => (smallvec![Type::V128, Type::I32], Some(Type::V128)),
            "any_true" | "all_true" | "bitmask" => (smallvec![Type::V128], Some(Type::I32)),
            _ => (smallvec![Type::V128; arity], Some(Type::V128)),
        };
    }
    info
}

fn describe_access(info: &mut Info, head: &str, rest: &str, arity: usize) {
    let ty = scalar(head).unwrap_or(if head == "v128" {
        Type::V128
    } else if rest.ends_with("64") {
        Type::I64
    } else {
        Type::I32
    });
    let numbers = rest
        .split(|character: char| !character.is_ascii_digit())
        .filter_map(|digits| digits.parse::<u32>().ok());
    let natural = match ty {
        Type::V128 => 128,
        Type::I64 | Type::F64 => 64,
        _ => 32,
    };
    info.width = numbers.reduce(|bits, lanes| bits * lanes).unwrap_or(natural) / 8;
    info.may_trap = true;
    info.params = smallvec![ty; arity - 1];
    info.result = (!rest.contains("store")).then_some(if head == "memory" { Type::I32 } else { ty });
    info.kind = match info.result {
        _ if rest.starts_with("atomic") => Kind::Atomic,
        Some(_) => Kind::Load,
        None => Kind::Store,
    };
    if rest.starts_with("atomic_wait") {
        info.params[1] = Type::I64;
    }
}

fn describe_scalar(info: &mut Info, ty: Type, rest: &str, arity: usize) {
    use Arithmetic::*;
    let source = rest.split('_').find_map(scalar);
    let stem = rest.split('_').next().unwrap_or(rest);
    let signed = info.is_signed;
    let relation = match stem {
        "eq" => Some(Comparison::Equal),
        "ne" => Some(Comparison::NotEqual),
        "lt" => Some(Comparison::Less { signed }),
        "le" => Some(Comparison::LessOrEqual { signed }),
        "gt" => Some(Comparison::Greater { signed }),
        "ge" => Some(Comparison::GreaterOrEqual { signed }),
        _ => None,
    };

    info.kind = Kind::Numeric;
    info.params = smallvec![source.unwrap_or(ty); arity];
    info.result = Some(if relation.is_some() || stem == "eqz" { Type::I32 } else { ty });

    if matches!(ty, Type::I32 | Type::I64) {
        info.may_trap = matches!(stem, "div" | "rem" | "trunc") && !rest.contains("sat");
        info.arithmetic = match (stem, signed) {
            ("add", _) => Some(Add),
            ("sub", _) => Some(Sub),
            ("mul", _) => Some(Mul),
            ("div", _) => Some(if signed { DivSigned } else { DivUnsigned }),
            ("rem", _) => Some(if signed { RemSigned } else { RemUnsigned }),
            ("and", _) => Some(And),
            ("or", _) => Some(Or),
            ("xor", _) => Some(Xor),
            ("shl", _) => Some(ShiftLeft),
            ("shr", _) => Some(if signed { ShiftRightSigned } else { ShiftRightUnsigned }),
            ("eqz", _) => Some(IsZero),
            ("wrap" | "extend", false) => Some(Resize),
            ("extend" | "extend32", true) => Some(SignExtend(32)),
            ("extend16", _) => Some(SignExtend(16)),
            ("extend8", _) => Some(SignExtend(8)),
            _ => relation.map(Compare),
        };
    }
}
