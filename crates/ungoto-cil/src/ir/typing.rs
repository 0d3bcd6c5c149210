//! The arguments and the result of each operation.

use super::{Cil, Code, Gives, Names, Op, flags};
use crate::image::tables::{SIGNATURE, Token};
use crate::metadata::{Kind, Type};

impl Cil<'_> {
    /// Whether the tokens of `op` exist, and are of the kinds that it needs.
    pub fn has_tokens(&self, op: Op) -> bool {
        let metadata = self.metadata;
        let token = op.token;
        let is_type = |token: Token| metadata.named.get(&token).is_some();
        let is_callable = || metadata.callables.get(&token).is_some();
        let is_named = match op.code.row().names {
            Names::Nothing => token.0 == 0,
            Names::Type => is_type(token),
            Names::Field => metadata.fields.get(&token).is_some(),
            Names::Method => is_callable() && token.table() != SIGNATURE,
            Names::Signature => is_callable() && token.table() == SIGNATURE,
            Names::Member => is_type(token) || metadata.fields.get(&token).is_some() || is_callable(),
        };
        is_named && (op.constraint.0 == 0 || is_type(op.constraint))
    }

    pub fn arity(&self, op: Op) -> usize {
        let row = op.code.row();
        if !matches!(row.gives, Gives::Returned | Gives::Made) {
            return row.arity;
        }
        let callable = &self.metadata.callables[&op.token];
        row.arity + callable.params.len() + usize::from(callable.has_this && row.gives == Gives::Returned)
    }

    /// The type of the result as it is stored, which tells a byte from an `int32`; `None` if the arguments decide.
    pub fn stored_result(&self, op: Op) -> Option<Type> {
        let metadata = self.metadata;
        let row = op.code.row();
        let named = || metadata.named[&op.token];
        Some(match row.gives {
            Gives::Number | Gives::First | Gives::Inner => return None,
            Gives::Void | Gives::Never => Type::VOID,
            Gives::Is(kind) => Type::nameless(kind),
            Gives::Named if row.names == Names::Field => metadata.fields[&op.token].ty,
            Gives::Named => named().ty,
            Gives::AddressOfNamed if op.has(flags::READ_ONLY) => Type::ADDRESS,
            Gives::AddressOfNamed if row.names == Names::Field => metadata.fields[&op.token].address,
            Gives::AddressOfNamed => named().address,
            Gives::VectorOfNamed => named().vector,
            Gives::Cast => reference(named().ty),
            Gives::Returned => metadata.callables[&op.token].result,
            Gives::Made => {
                let owner = metadata.named.get(&metadata.callables[&op.token].owner);
                owner.map_or(Type::nameless(Kind::Unknown), |owner| owner.ty)
            }
            Gives::Declared => op.ty,
            Gives::TypedReference => metadata.typed_reference,
        })
    }

    /// The type of the result on the stack, or `void`.
    pub fn result_type(&self, op: Op, args: &[Type]) -> Result<Type, &'static str> {
        if args.len() != self.arity(op) {
            return Err("the operation has too few or too many arguments");
        } else if op.flags & (flags::INTEGER | flags::FLOAT) != domain(op.code, args) {
            return Err("the flags `integer` and `float` must say what the arguments are");
        } else if matches!(op.code, Code::Store | Code::Argument) && args.last() != Some(&op.ty.on_stack()) {
            return Err("the value does not have the variable's type");
        } else if op.ty == Type::ANY || args.contains(&Type::ANY) != (op.code == Code::Capture) {
            return Err("`capture` takes a value of type `any`, and nothing else does");
        } else if op.code == Code::CheckNull && !matches!(args[0].kind, Kind::Object | Kind::Unknown) {
            return Err("`check-null` takes an object");
        } else if op.code == Code::IsZero && !op.has(flags::INTEGER) {
            return Err("`eqz` takes an `i32` or an `i64`");
        }
        match (self.stored_result(op), op.code.row().gives) {
            (Some(ty), _) => Ok(ty.on_stack()),
            (None, Gives::Inner) => Ok(reference(self.metadata.types.inner(args[0]))),
            (None, Gives::First) => number(op.code, args[0], args[0]),
            (None, _) => number(op.code, args[0], args[1]),
        }
    }

    /// `op` with the flags that describe these arguments.
    pub fn described(op: Op, args: &[Type]) -> Op {
        Op { flags: op.flags | domain(op.code, args), ..op }
    }
}

fn reference(ty: Type) -> Type {
    if ty.kind == Kind::Object { ty } else { Type::OBJECT }
}

fn domain(code: Code, args: &[Type]) -> u8 {
    let is_integer = |ty: &Type| matches!(ty.kind, Kind::I32 | Kind::I64);
    let is_comparison = code.comparison().is_some();
    let holds = match (code.row().gives, args) {
        _ if (is_comparison || code.is_conversion()) && args.iter().any(|ty| ty.kind.is_float()) => {
            return flags::FLOAT;
        }
        (Gives::First, _) => args.iter().all(is_integer),
        (gives, [left, right]) if is_comparison || gives == Gives::Number => {
            left == right && is_integer(left)
        }
        (Gives::Is(kind), [arg]) if kind <= Kind::I64 => {
            (code.is_conversion() || code == Code::IsZero) && is_integer(arg)
        }
        _ => false,
    };
    if holds { flags::INTEGER } else { 0 }
}

fn number(code: Code, left: Type, right: Type) -> Result<Type, &'static str> {
    use Kind::*;
    let kind = match (left.kind, right.kind) {
        (Address, Address) if matches!(code, Code::Sub | Code::SubOvfUn) => Native,
        (Address, I32 | Native) | (I32 | Native, Address) => Address,
        (I32, I32) | (I32, Value | Unknown) | (Value | Unknown, I32) => I32,
        (I64, I64) | (I64, Value | Unknown) | (Value | Unknown, I64) => I64,
        (Native, I32 | Native) | (I32, Native) => Native,
        (F64, F32 | Unrounded | F64) | (F32 | Unrounded, F64) => F64,
        (F32, F32) if matches!(code, Code::Neg | Code::CheckFinite) => F32,
        (F32 | Unrounded, F32 | Unrounded) => Unrounded,
        (Value | Unknown, Value | Unknown) => Value,
        _ => return Err("arithmetic on operands of mismatched types"),
    };
    Ok(Type::nameless(kind))
}
