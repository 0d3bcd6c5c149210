//! The bytes that signatures are made of (ECMA-335, II.23.1.16).

use ungoto_ir::Result;

use crate::image::Reader;
use crate::image::tables::{TYPE_DEF, TYPE_REF, TYPE_SPEC, Token};

pub(super) const VOID: u8 = 0x01;
pub(super) const BOOLEAN: u8 = 0x02;
pub(super) const INT32: u8 = 0x08;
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
pub(super) const MODIFIERS: [u8; 2] = [0x1F, 0x20];
pub(super) const SENTINEL: u8 = 0x41;
pub(super) const PINNED: u8 = 0x45;

pub(super) const FIELD_MARK: u8 = 0x06;
pub(super) const LOCALS_MARK: u8 = 0x07;
/// Before the arguments of a generic method.
pub(super) const ARGUMENTS_MARK: u8 = 0x0A;
pub(super) const VARARG: u8 = 0x05;
pub(super) const GENERIC: u8 = 0x10;
pub(super) const HAS_THIS: u8 = 0x20;
pub(super) const EXPLICIT_THIS: u8 = 0x40;

/// How deep types may nest in a signature.
pub(super) const MAX_DEPTH: u32 = 256;

pub(super) fn read_token(reader: &mut Reader<'_>) -> Result<Token> {
    let coded = reader.compressed()?;
    Ok(Token::new([TYPE_DEF, TYPE_REF, TYPE_SPEC, 0xFF][coded as usize & 3], (coded >> 2).min(0xFF_FFFF)))
}
