//! Operations, types and constants as text. A token or a signature says what is meant; a name only comments.

use std::fmt::Write;

use ungoto_ir::stored::{Notation, function_name, words};
use ungoto_ir::{Definition, Flow, Inst, Value};

use super::hex::{from_hex, write_hex};
use super::{Cil, Code, Constant, Function, Gives, Op, flags, is_alloca, source};
use crate::image::tables::{Token, USER_STRING};
use crate::metadata::{Kind, Metadata, Type};

const KIND_NAMES: [&str; 16] = [
    "void",
    "i8",
    "u8",
    "i16",
    "u16",
    "i32",
    "i64",
    "native",
    "f32",
    "unrounded",
    "f64",
    "object",
    "address",
    "value",
    "unknown",
    "any",
];

pub(super) fn write_op(metadata: &Metadata<'_>, op: Op, out: &mut String) {
    out.push_str(op.code.row().name);
    let set = flags::NAMES.iter().enumerate().filter(|(bit, _)| op.has(1 << bit));
    for (index, (_, name)) in set.enumerate() {
        out.extend([if index == 0 { " flags=" } else { "+" }, name]);
    }
    if op.ty != Type::VOID {
        out.push_str(" type=");
        write_type(metadata, op.ty, out);
    }
    for (key, token) in
        [("constrained", op.constraint), ("token", op.token)].into_iter().filter(|it| it.1.0 != 0)
    {
        let _ = write!(out, " {key}={:#010x} {}", token.0, function_name(&metadata.name(token)));
    }
}

pub(super) fn write_type(metadata: &Metadata<'_>, ty: Type, out: &mut String) {
    out.push_str(KIND_NAMES[ty.kind as usize]);
    if !ty.is_nameless() {
        out.push('[');
        write_hex(metadata.types.signature(ty), out);
        write_comment(&metadata.type_name(ty), out);
    }
}

/// Ends what is in brackets. The comment keeps only the characters that no reader takes for syntax.
fn write_comment(text: &str, out: &mut String) {
    let is_plain = |&it: &char| it.is_ascii_alphanumeric() || "_.<>`&*! ".contains(it);
    out.push(' ');
    out.extend(text.replace("[]", " array").chars().filter(is_plain));
    out.push(']');
}

pub(super) fn write_constant(metadata: &Metadata<'_>, constant: Constant, out: &mut String) {
    let Constant { ty, bits } = constant;
    let _ = match ty.kind {
        Kind::I32 => write!(out, "{}", constant.signed()),
        Kind::I64 | Kind::Native => write!(out, "{}{}", constant.signed(), KIND_NAMES[ty.kind as usize]),
        Kind::Object if bits != 0 => {
            let _ = write!(out, "string[{bits:#x}");
            let start: Vec<u16> = metadata.image.tables.user_string(Token(bits as u32)).take(40).collect();
            return write_comment(&String::from_utf16_lossy(&start), out);
        }
        Kind::F32 | Kind::F64 => {
            let number =
                if ty.kind == Kind::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
            write!(out, "{}[{bits:#x} {number:?}]", KIND_NAMES[ty.kind as usize])
        }
        _ => {
            let _ = if ty.kind == Kind::Object { write!(out, "null.") } else { write!(out, "{bits}.") };
            return write_type(metadata, ty, out);
        }
    };
}

/// The word before the brackets, and the first word in them.
fn bracketed(text: &str) -> Option<(&str, &str)> {
    let (head, inside) = text.strip_suffix(']')?.split_once('[')?;
    Some((head, inside.split(' ').next()?))
}

fn hexadecimal(text: &str) -> Option<u64> {
    u64::from_str_radix(text.strip_prefix("0x")?, 16).ok()
}

impl Cil<'_> {
    fn constant(&self, text: &str) -> Option<Constant> {
        let numbered = |kind, bits: i64| Constant { ty: Type::nameless(kind), bits: bits as u64 };
        if let Ok(number) = text.parse() {
            return Some(Constant::int(number));
        } else if let Some(number) = text.strip_suffix("i64").and_then(|it| it.parse().ok()) {
            return Some(numbered(Kind::I64, number));
        } else if let Some(number) = text.strip_suffix("native").and_then(|it| it.parse::<i8>().ok()) {
            return (number >= 0).then(|| numbered(Kind::Native, number.into()));
        }
        match bracketed(text).map(|(head, bits)| (head, hexadecimal(bits))) {
            Some(("f32", bits)) => Some(numbered(Kind::F32, u32::try_from(bits?).ok()?.into())),
            Some(("f64", bits)) => Some(numbered(Kind::F64, bits? as i64)),
            Some(("string", bits)) => {
                let token = Token(u32::try_from(bits?).ok()?);
                let exists = token.table() == USER_STRING && self.metadata.image.tables.has(token);
                exists.then_some(Constant { ty: self.metadata.string, bits: bits? })
            }
            _ => match text.split_once('.').map(|(bits, ty)| (bits, self.parse_type(ty)))? {
                ("null", Ok(ty)) if ty.kind == Kind::Object => Some(Constant { ty, bits: 0 }),
                (bits, Ok(ty)) if ty.kind.is_opaque() => {
                    Some(Constant { ty, bits: bits.parse().ok().filter(|&it| it < 0x80)? })
                }
                _ => None,
            },
        }
    }
}

impl<'a> Notation for Cil<'a> {
    fn parse_op(&self, text: &str) -> Result<Op, String> {
        let mut words = words(text);
        let name = words.next().unwrap_or_default();
        let code = Code::ALL.iter().find(|code| code.row().name == name);
        let mut op = Op::new(*code.ok_or_else(|| format!("there is no operation {name:?}"))?);

        for word in words.filter(|word| !word.starts_with('@')) {
            let wrong = || format!("{word:?} is not an immediate of `{name}`");
            let token =
                |text| hexadecimal(text).and_then(|it| u32::try_from(it).ok()).map(Token).ok_or_else(wrong);
            match word.split_once('=').ok_or_else(wrong)? {
                ("token", text) => op.token = token(text)?,
                ("constrained", text) => op.constraint = token(text)?,
                ("type", text) => op.ty = self.parse_type(text)?,
                ("flags", text) => {
                    for flag in text.split('+') {
                        op.flags |=
                            1 << flags::NAMES.iter().position(|&name| name == flag).ok_or_else(wrong)?;
                    }
                }
                _ => return Err(wrong()),
            }
        }

        let needs_type =
            op.code.row().gives == Gives::Declared || op.code.is_alloca() || op.code == Code::Store;
        if needs_type == (op.ty.kind == Kind::Void) {
            return Err(format!("`{name}` {} a `type`", if needs_type { "needs" } else { "can't have" }));
        }
        let is_loaded = !self.metadata.is_added(op.token) && !self.metadata.is_added(op.constraint);
        (is_loaded && self.has_tokens(op))
            .then_some(op)
            .ok_or_else(|| format!("the token names nothing that `{name}` can use"))
    }

    fn parse_type(&self, text: &str) -> Result<Type, String> {
        let found = match bracketed(text) {
            Some((_, signature)) => {
                from_hex(signature.as_bytes()).and_then(|it| self.metadata.read_type(&it))
            }
            None => {
                KIND_NAMES.iter().position(|&name| name == text).map(|index| Type::nameless(Kind::ALL[index]))
            }
        };
        found.ok_or_else(|| format!("the assembly has no type {text:?}"))
    }

    fn parse_constant(&self, text: &str) -> Result<Constant, String> {
        self.constant(text).ok_or_else(|| format!("{text:?} is not a constant"))
    }

    fn check_inst(&self, func: &Function<'a>, inst: Inst) -> Result<(), String> {
        let op = func.op(inst);
        let args = func.args(inst);
        let block = func.block_of(inst);
        let flow = Some(func.flow(block)).filter(|flow| flow.inst() == Some(inst));
        let is_placed = match flow {
            Some(Flow::Try { .. }) => op.code.is_guard(),
            Some(Flow::Throw(_)) => op.code.row().gives == Gives::Never,
            Some(_) => op.code.is_call(),
            None => !op.code.is_guard() && op.code.row().gives != Gives::Never,
        };

        let is_variable =
            || is_alloca(func, args[0]) && source(func, args[0]).is_some_and(|it| it.0.ty == op.ty);
        let type_of = |&value: &Value| func.value_type(value);
        let is_exception = |arg: &Value| matches!(func.definition(*arg), Definition::Exception(_));
        let is_caught = || {
            func.params(block) == args
                && func
                    .cfg()
                    .predecessors(block)
                    .iter()
                    .all(|&edge| func.branch(edge).args.iter().all(is_exception))
        };

        match op.code {
            Code::Capture if !is_caught() => {
                Err("it needs what a guard catches, as its block's one parameter".into())
            }
            _ if !is_placed => Err("the operation does not go with this kind of flow".into()),
            Code::Load | Code::Store if !is_variable() => Err("it needs an `alloca` of its own type".into()),
            Code::Argument if !func.params(func.entry()).contains(&args[0]) => {
                Err("it needs a parameter".into())
            }
            code if code.is_alloca() && block != func.entry() => {
                Err("an `alloca` must be in the first block".into())
            }
            Code::CallSelf if !func.params(func.entry()).iter().map(type_of).eq(args.iter().map(type_of)) => {
                Err("its arguments must have the types of the function's parameters".into())
            }
            Code::ConvI8 if func.value_type(args[0]) == Type::I64 => {
                Err("the argument is an `i64` already".into())
            }
            _ => Ok(()),
        }
    }
}
