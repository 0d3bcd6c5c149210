//! Replaces the provisional tokens in new code by those that the output has.

use std::cell::RefCell;

use crate::image::Reader;
use crate::image::tables::Token;
use crate::ir::Cil;
use crate::lift::decode::decode_renamed;
use crate::metadata::Metadata;

pub(super) fn linked<'a>(
    metadata: &'a Metadata<'a>,
    code: &[u8],
    mut real: impl FnMut(Token) -> Token,
) -> Vec<u8> {
    let found = RefCell::new(Vec::new());
    let note = |offset, token| {
        found.borrow_mut().push((offset, token));
        Some(token)
    };
    decode_renamed(&Cil { metadata }, Reader::new(code, "a new body"), &note)
        .expect("what is written can be read");

    let mut linked = code.to_vec();
    for (offset, token) in found.take() {
        linked[offset..offset + 4].copy_from_slice(&real(token).0.to_le_bytes());
    }
    linked
}
