//! Names for people to read. Nothing is looked up by them.

use std::fmt::Write;

use ungoto_ir::Result;

use super::signatures::{self, primitive, read_token};
use super::{Metadata, Type};
use crate::image::Reader;
use crate::image::tables::{FIELD, MEMBER_REF, METHOD, METHOD_SPEC, TYPE_DEF, TYPE_REF, TYPE_SPEC, Token};

/// Past this many bytes, a type's name is left unfinished. That also bounds the recursion.
const MAX_LENGTH: usize = 120;
const MAX_DEPTH: u32 = 8;

impl Metadata<'_> {
    /// A type's name, or a member's with that of its type; empty for any other token.
    pub fn name(&self, token: Token) -> String {
        let tables = &self.image.tables;
        let Some(row) = tables.has(token).then(|| tables.row(token)) else { return String::new() };
        let member = |owner: Token, name| match owner.table() {
            TYPE_DEF | TYPE_REF | TYPE_SPEC => format!("{}.{}", self.name(owner), tables.text(name)),
            _ => tables.text(name).into_owned(),
        };
        match token.table() {
            TYPE_DEF | TYPE_REF => tables.text(row[1]).into_owned(),
            TYPE_SPEC => self.type_name(self.named[&token].ty),
            FIELD => member(self.definitions.owner(token), row[1]),
            METHOD => member(self.definitions.owner(token), row[3]),
            MEMBER_REF => member(Token(row[0]), row[1]),
            METHOD_SPEC => self.name(Token(row[0])),
            _ => String::new(),
        }
    }

    pub fn type_name(&self, ty: Type) -> String {
        let mut name = String::new();
        if !matches!(
            self.write_name(&mut Reader::new(self.types.signature(ty), "a type"), &mut name, 0),
            Ok(true)
        ) {
            name.push_str("...");
        }
        name
    }

    /// Whether the whole type was read.
    fn write_name(&self, reader: &mut Reader<'_>, out: &mut String, depth: u32) -> Result<bool> {
        if depth > MAX_DEPTH || out.len() > MAX_LENGTH {
            return Ok(false);
        }

        let code = reader.u8()?;
        let suffix = match code {
            signatures::CLASS | signatures::VALUE_TYPE | signatures::UNKNOWN => {
                let token = read_token(reader)?;
                if token.table() != TYPE_SPEC {
                    out.push_str(&self.name(token));
                }
                return Ok(true);
            }
            signatures::TYPE_PARAMETER | signatures::METHOD_PARAMETER => {
                let mark = if code == signatures::TYPE_PARAMETER { "!" } else { "!!" };
                return Ok(write!(out, "{mark}{}", reader.compressed()?).is_ok());
            }
            signatures::INSTANCE => ">",
            signatures::POINTER => "*",
            signatures::BY_REF => "&",
            signatures::VECTOR => "[]",
            _ => return Ok(primitive(code).inspect(|found| out.push_str(found.0)).is_some()),
        };

        if !self.write_name(reader, out, depth + 1)? {
            return Ok(false);
        }
        if code == signatures::INSTANCE {
            for index in 0..reader.compressed()? {
                out.push_str(if index == 0 { "<" } else { ", " });
                if !self.write_name(reader, out, depth + 1)? {
                    return Ok(false);
                }
            }
        }
        out.push_str(suffix);
        Ok(true)
    }
}
