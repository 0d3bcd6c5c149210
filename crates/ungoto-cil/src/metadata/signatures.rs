//! Reads signatures (ECMA-335, II.23.2) into interned types, with generic arguments put in.

use ungoto_ir::{Error, Location, Result};

use super::codes::*;
use super::types::{Type, Types, primitive};
use super::{Callable, Local};
use crate::image::Reader;
use crate::image::tables::{TYPE_DEF, TYPE_REF, Token};
pub(super) use crate::image::write_compressed as write_number;

/// The arguments of a generic type and of a generic method. A parameter without one stays as it is.
#[derive(Clone, Copy, Default)]
pub(super) struct Arguments<'a> {
    pub of_type: &'a [Type],
    pub of_method: &'a [Type],
}

/// What becomes of the tokens in a signature that is read.
pub(super) trait Rename {
    /// `mark` is the code before `token`. `None` refuses the signature.
    fn rename(&mut self, mark: u8, token: Token) -> Option<Token>;
}

impl<F: FnMut(Token) -> Option<Token>> Rename for F {
    fn rename(&mut self, _: u8, token: Token) -> Option<Token> {
        self(token)
    }
}

pub(super) struct Signatures<'a, R> {
    types: &'a Types,
    pub tokens: R,
    keeps_modifiers: bool,
    /// How many more bytes may be read or put in.
    budget: usize,
}

fn write_token(token: Token, out: &mut Vec<u8>) {
    let tag = match token.table() {
        TYPE_DEF => 0,
        TYPE_REF => 1,
        _ => 2,
    };
    write_number(token.row() << 2 | tag, out);
}

/// The signature of a definition or a reference, or of its instance over `arguments`.
pub(super) fn marked(mark: u8, token: Token, arguments: &[&[u8]]) -> Vec<u8> {
    let mut out = if arguments.is_empty() { vec![mark] } else { vec![INSTANCE, mark] };
    write_token(token, &mut out);
    if !arguments.is_empty() {
        write_number(arguments.len() as u32, &mut out);
        out.extend(arguments.concat());
    }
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

impl<'a, R: Rename> Signatures<'a, R> {
    pub fn new(types: &'a Types, tokens: R, budget: usize) -> Self {
        Signatures { types, tokens, keeps_modifiers: false, budget }
    }

    pub fn ty(&mut self, reader: &mut Reader<'_>, arguments: Arguments<'_>) -> Result<Type> {
        Ok(self.types.intern(&self.bytes(reader, arguments)?))
    }

    /// The signature of one type.
    pub fn bytes(&mut self, reader: &mut Reader<'_>, arguments: Arguments<'_>) -> Result<Vec<u8>> {
        let mut signature = Vec::new();
        self.copy(reader, arguments, &mut signature, 0)?;
        Ok(signature)
    }

    /// A count, and that many types.
    pub fn list(&mut self, reader: &mut Reader<'_>, arguments: Arguments<'_>) -> Result<Vec<Type>> {
        (0..reader.compressed()?).map(|_| self.ty(reader, arguments)).collect()
    }

    pub fn locals(&mut self, mut reader: Reader<'_>, arguments: Arguments<'_>) -> Result<Vec<Local>> {
        reader.u8()?;
        let count = reader.compressed()?;
        let local = |_| {
            skip_modifiers(&mut reader)?;
            let is_pinned = eat(&mut reader, PINNED);
            Ok(Local { is_pinned, ty: self.ty(&mut reader, arguments)? })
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

    /// The whole signature of a field or a method. A runtime finds a member by it, so its modifiers stay.
    pub fn member(mut self, mut reader: Reader<'_>) -> Result<Vec<u8>> {
        self.keeps_modifiers = true;
        let convention = reader.u8()?;
        let mut out = vec![convention];
        if convention & GENERIC != 0 {
            copy_number(&mut reader, &mut out)?;
        }
        let params = if convention == FIELD_MARK { 0 } else { copy_number(&mut reader, &mut out)? };
        for _ in 0..=params {
            self.copy(&mut reader, Arguments::default(), &mut out, 0)?;
        }
        Ok(out)
    }

    fn copy_token(&mut self, mark: u8, reader: &mut Reader<'_>, out: &mut Vec<u8>) -> Result<()> {
        let start = *reader;
        let token = self.tokens.rename(mark, read_token(reader)?);
        write_token(token.ok_or_else(|| start.error("a signature names a type that does not exist"))?, out);
        Ok(())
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
        while self.keeps_modifiers && reader.rest().first().is_some_and(|code| MODIFIERS.contains(code)) {
            let modifier = reader.u8()?;
            out.push(modifier);
            self.copy_token(modifier, reader, out)?;
        }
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
            CLASS | VALUE_TYPE => self.copy_token(code, reader, out)?,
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
