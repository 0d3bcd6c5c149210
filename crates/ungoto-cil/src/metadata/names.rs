//! Names for people to read.

use std::fmt::Write;

use ungoto_ir::Result;

use super::codes::{self, read_token};
use super::types::primitive;
use super::{Metadata, Type};
use crate::image::Reader;
use crate::image::tables::{TYPE_DEF, TYPE_REF, TYPE_SPEC, Token};

/// Past this many bytes, a type's name is left unfinished. That also bounds the recursion.
const MAX_LENGTH: usize = 120;
const MAX_DEPTH: u32 = 8;

impl Metadata<'_> {
    /// A type's name, or a member's with that of its type; empty for any other token.
    pub fn name(&self, token: Token) -> String {
        if let Some(class) = self.class_name(token) {
            class.name.into_owned()
        } else if let Some(named) = self.named.get(&token) {
            self.type_name(named.ty)
        } else if let Some(member) = self.member_name(token) {
            match member.owner.table() {
                TYPE_DEF | TYPE_REF | TYPE_SPEC => format!("{}.{}", self.name(member.owner), member.name),
                _ => member.name.into_owned(),
            }
        } else {
            String::new()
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
            codes::CLASS | codes::VALUE_TYPE | codes::UNKNOWN => {
                let token = read_token(reader)?;
                if token.table() != TYPE_SPEC {
                    out.push_str(&self.name(token));
                }
                return Ok(true);
            }
            codes::TYPE_PARAMETER | codes::METHOD_PARAMETER => {
                let mark = if code == codes::TYPE_PARAMETER { "!" } else { "!!" };
                return Ok(write!(out, "{mark}{}", reader.compressed()?).is_ok());
            }
            codes::INSTANCE => ">",
            codes::POINTER => "*",
            codes::BY_REF => "&",
            codes::VECTOR => "[]",
            _ => return Ok(primitive(code).inspect(|found| out.push_str(found.0)).is_some()),
        };

        if !self.write_name(reader, out, depth + 1)? {
            return Ok(false);
        }
        if code == codes::INSTANCE {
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
