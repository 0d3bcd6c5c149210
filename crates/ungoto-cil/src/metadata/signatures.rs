//! Reads signatures (ECMA-335, II.23.2) into interned types, with generic arguments put in.

use rustc_hash::FxHashMap;
use ungoto_ir::{Error, Location, Result};

use super::types::{Kind, Type, Types};
use super::{Callable, Local};
use crate::image::Reader;
use crate::image::tables::{TYPE_DEF, TYPE_REF, TYPE_SPEC, Tables, Token};
pub(super) use crate::image::write_compressed as write_number;

pub(super) const STRING: u8 = 0x0E;
pub(super) const POINTER: u8 = 0x0F;
pub(super) const BY_REF: u8 = 0x10;
pub(super) const VALUE_TYPE: u8 = 0x11;
pub(super) const CLASS: u8 = 0x12;
pub(super) const TYPE_PARAMETER: u8 = 0x13;
pub(super) const ARRAY: u8 = 0x14;
pub(super) const INSTANCE: u8 = 0x15;
pub(super) const FUNCTION_POINTER: u8 = 0x1B;
pub(super) const OBJECT: u8 = 0x1C;
pub(super) const VECTOR: u8 = 0x1D;
pub(super) const METHOD_PARAMETER: u8 = 0x1E;
/// Our own mark, for a token that may be a class or a value type.
pub(super) const UNKNOWN: u8 = 0x00;
const MODIFIERS: [u8; 2] = [0x1F, 0x20];
const SENTINEL: u8 = 0x41;
const PINNED: u8 = 0x45;

pub(super) const FIELD_MARK: u8 = 0x06;
pub(super) const LOCALS_MARK: u8 = 0x07;
const VARARG: u8 = 0x05;
const GENERIC: u8 = 0x10;
const HAS_THIS: u8 = 0x20;
const EXPLICIT_THIS: u8 = 0x40;

/// The types that have a code of their own, with their names in `System`.
pub(super) const PRIMITIVES: [(u8, &str, Kind); 18] = [
    (0x01, "Void", Kind::Void),
    (0x02, "Boolean", Kind::U8),
    (0x03, "Char", Kind::U16),
    (0x04, "SByte", Kind::I8),
    (0x05, "Byte", Kind::U8),
    (0x06, "Int16", Kind::I16),
    (0x07, "UInt16", Kind::U16),
    (0x08, "Int32", Kind::I32),
    (0x09, "UInt32", Kind::I32),
    (0x0A, "Int64", Kind::I64),
    (0x0B, "UInt64", Kind::I64),
    (0x0C, "Single", Kind::F32),
    (0x0D, "Double", Kind::F64),
    (STRING, "String", Kind::Object),
    (0x16, "TypedReference", Kind::Value),
    (0x18, "IntPtr", Kind::Native),
    (0x19, "UIntPtr", Kind::Native),
    (OBJECT, "Object", Kind::Object),
];

const MAX_DEPTH: u32 = 256;
/// Signatures can share their bytes and their arguments, so their total is bounded apart from the file's size.
const BYTES_PER_FILE_BYTE: usize = 64;

/// The arguments of a generic type and of a generic method. A parameter without one stays as it is.
#[derive(Clone, Copy, Default)]
pub(super) struct Arguments<'a> {
    pub of_type: &'a [Type],
    pub of_method: &'a [Type],
}

pub(super) struct Signatures<'a> {
    tables: &'a Tables<'a>,
    pub types: Types,
    /// [`CLASS`] or [`VALUE_TYPE`] for each token that a signature has named.
    pub marks: FxHashMap<Token, u8>,
    /// The width of each enum defined here.
    pub enums: FxHashMap<Token, Kind>,
    budget: usize,
}

pub(super) fn primitive(code: u8) -> Option<(&'static str, Kind)> {
    PRIMITIVES.iter().find(|entry| entry.0 == code).map(|entry| (entry.1, entry.2))
}

pub(super) fn read_token(reader: &mut Reader<'_>) -> Result<Token> {
    let coded = reader.compressed()?;
    Ok(Token::new([TYPE_DEF, TYPE_REF, TYPE_SPEC, 0xFF][coded as usize & 3], (coded >> 2).min(0xFF_FFFF)))
}

/// The signature of a definition or a reference.
pub(super) fn marked(mark: u8, token: Token) -> Vec<u8> {
    let mut out = vec![mark];
    write_number(token.row() << 2 | u32::from(token.table() == TYPE_REF), &mut out);
    out
}

fn eat(reader: &mut Reader<'_>, byte: u8) -> bool {
    reader.rest().first() == Some(&byte) && reader.u8().is_ok()
}

fn skip_modifiers(reader: &mut Reader<'_>) -> Result<()> {
    while MODIFIERS.iter().any(|&modifier| eat(reader, modifier)) {
        reader.compressed()?;
    }
    Ok(())
}

fn copy_number(reader: &mut Reader<'_>, out: &mut Vec<u8>) -> Result<u32> {
    reader.compressed().inspect(|&number| write_number(number, out))
}

impl<'a> Signatures<'a> {
    pub fn new(tables: &'a Tables<'a>, file_size: usize) -> Self {
        let budget = file_size.saturating_mul(BYTES_PER_FILE_BYTE);
        Signatures {
            tables,
            types: Types::default(),
            marks: Default::default(),
            enums: Default::default(),
            budget,
        }
    }

    pub fn ty(&mut self, reader: &mut Reader<'_>, arguments: Arguments<'_>) -> Result<Type> {
        let mut signature = Vec::new();
        self.copy(reader, arguments, &mut signature, 0)?;
        Ok(self.intern(&signature))
    }

    /// A count, and that many types.
    pub fn list(&mut self, reader: &mut Reader<'_>) -> Result<Vec<Type>> {
        (0..reader.compressed()?).map(|_| self.ty(reader, Arguments::default())).collect()
    }

    pub fn locals(&mut self, mut reader: Reader<'_>) -> Result<Vec<Local>> {
        reader.u8()?;
        let count = reader.compressed()?;
        let local = |_| {
            skip_modifiers(&mut reader)?;
            let is_pinned = eat(&mut reader, PINNED);
            Ok(Local { is_pinned, ty: self.ty(&mut reader, Arguments::default())? })
        };
        (0..count).map(local).collect()
    }

    pub fn callable(
        &mut self,
        mut reader: Reader<'_>,
        arguments: Arguments<'_>,
        owner: Token,
    ) -> Result<Callable> {
        let convention = reader.u8()?;
        if convention & GENERIC != 0 {
            reader.compressed()?;
        }
        let count = reader.compressed()?;
        let result = self.ty(&mut reader, arguments)?;
        let param = |_| {
            eat(&mut reader, SENTINEL);
            self.ty(&mut reader, arguments)
        };
        Ok(Callable {
            owner,
            has_this: convention & (HAS_THIS | EXPLICIT_THIS) == HAS_THIS,
            is_plain: convention & GENERIC == 0 && convention & 0x0F != VARARG,
            params: (0..count).map(param).collect::<Result<_>>()?,
            result,
        })
    }

    /// The type that `code` makes of `inner`.
    pub fn wrapped(&mut self, code: u8, inner: Type) -> Type {
        self.intern(&[&[code], self.types.signature(inner)].concat())
    }

    pub fn intern(&mut self, signature: &[u8]) -> Type {
        if let Some(ty) = self.types.find(signature) {
            return ty;
        }
        // The innermost first, so that nothing recurses.
        let wrappers =
            signature.iter().take_while(|&&code| matches!(code, VECTOR | BY_REF)).take(MAX_DEPTH as usize);
        (0..=wrappers.count()).rev().fold(Type::VOID, |inner, start| {
            let signature = &signature[start..];
            self.types
                .find(signature)
                .unwrap_or_else(|| self.types.add(signature, self.kind(signature), inner))
        })
    }

    fn kind(&self, signature: &[u8]) -> Kind {
        match *signature {
            [CLASS | VECTOR | ARRAY, ..] | [INSTANCE, CLASS, ..] => Kind::Object,
            [POINTER | FUNCTION_POINTER, ..] => Kind::Native,
            [BY_REF, ..] => Kind::Address,
            [INSTANCE, ..] => Kind::Value,
            [VALUE_TYPE, ref token @ ..] => {
                let token = read_token(&mut Reader::new(token, "a signature")).unwrap_or_default();
                self.enums.get(&token).copied().unwrap_or(Kind::Value)
            }
            [code] => primitive(code).map_or(Kind::Unknown, |found| found.1),
            _ => Kind::Unknown,
        }
    }

    /// Recurses at most [`MAX_DEPTH`] deep.
    fn copy(
        &mut self,
        reader: &mut Reader<'_>,
        arguments: Arguments<'_>,
        out: &mut Vec<u8>,
        depth: u32,
    ) -> Result<()> {
        let start = *reader;
        skip_modifiers(reader)?;
        self.budget = self.budget.saturating_sub(1 + reader.offset() - start.offset());
        if depth > MAX_DEPTH || self.budget == 0 {
            let excess = if self.budget == 0 {
                "expand to more than 64 times the file"
            } else {
                "nest more than 256 deep"
            };
            return Err(Error::unsupported(format!("the assembly's types {excess}"))
                .at(Location::Offset(start.offset() as u64)));
        }

        let code = reader.u8()?;
        if let TYPE_PARAMETER | METHOD_PARAMETER = code {
            let given = if code == TYPE_PARAMETER { arguments.of_type } else { arguments.of_method };
            if let Some(&argument) = given.get({ *reader }.compressed()? as usize) {
                out.extend(self.types.signature(argument));
                self.budget = self.budget.saturating_sub(self.types.signature(argument).len());
                return reader.compressed().map(drop);
            }
        }

        out.push(code);
        match code {
            TYPE_PARAMETER | METHOD_PARAMETER => _ = copy_number(reader, out)?,
            POINTER | BY_REF | VECTOR => self.copy(reader, arguments, out, depth + 1)?,
            CLASS | VALUE_TYPE => {
                let token = read_token(&mut { *reader })?;
                if !self.tables.has(token) {
                    return Err(reader.error("a signature names a type that does not exist"));
                }
                self.marks.insert(token, code);
                copy_number(reader, out)?;
            }
            ARRAY => {
                self.copy(reader, arguments, out, depth + 1)?;
                copy_number(reader, out)?;
                // The sizes, then the lower bounds.
                for _ in 0..2 {
                    let count = copy_number(reader, out)?;
                    self.budget = self.budget.saturating_sub(count as usize);
                    for _ in 0..count {
                        copy_number(reader, out)?;
                    }
                }
            }
            INSTANCE => {
                self.copy(reader, arguments, out, depth + 1)?;
                for _ in 0..copy_number(reader, out)? {
                    self.copy(reader, arguments, out, depth + 1)?;
                }
            }
            FUNCTION_POINTER => {
                out.push(reader.u8()?);
                for _ in 0..=copy_number(reader, out)? {
                    eat(reader, SENTINEL);
                    self.copy(reader, arguments, out, depth + 1)?;
                }
            }
            _ if primitive(code).is_some() => {}
            _ => return Err(start.error(format!("a signature has the unknown type code {code:#04x}"))),
        }
        Ok(())
    }
}
