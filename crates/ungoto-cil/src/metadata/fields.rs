//! Which tokens are known to name a field of an instance.
//!
//! `ldfld`, `ldflda` and `stfld` may also name a static field (ECMA-335, III.4.10). They then ignore their object,
//! and may run a static constructor. A reference doesn't say which kind it names, so its definition must be here.

use rustc_hash::{FxHashMap, FxHashSet};

use super::members::STATIC;
use super::types::Types;
use super::{Definitions, Field, Named, signatures};
use crate::image::Reader;
use crate::image::tables::{FIELD, MEMBER_REF, TYPE_DEF, TYPE_SPEC, Tables, Token};

pub(super) fn instance_fields(
    tables: &Tables<'_>,
    definitions: &Definitions,
    fields: &FxHashMap<Token, Field>,
    named: &FxHashMap<Token, Named>,
    types: &Types,
) -> FxHashSet<Token> {
    let mut found = FxHashSet::default();

    // Fields of different types may share a name, so one that is static counts for all.
    let mut is_static_by_name = FxHashMap::default();
    for field in tables.tokens(FIELD) {
        let row = tables.row(field);
        let is_static = row[0] & STATIC != 0;
        *is_static_by_name.entry((definitions.owner(field), tables.text(row[1]))).or_insert(false) |=
            is_static;
        if !is_static {
            found.insert(field);
        }
    }

    for reference in tables.tokens(MEMBER_REF) {
        let Some(field) = fields.get(&reference) else { continue };
        let owner = match named.get(&field.owner) {
            Some(instance) if field.owner.table() == TYPE_SPEC => generic_type(types.signature(instance.ty)),
            _ => Some(field.owner),
        };
        let name = tables.text(tables.row(reference)[1]);
        if let Some(owner) = owner
            && owner.table() == TYPE_DEF
            && is_static_by_name.get(&(owner, name)) == Some(&false)
        {
            found.insert(reference);
        }
    }
    found
}

/// The generic type that `signature` is an instance of.
pub(super) fn generic_type(signature: &[u8]) -> Option<Token> {
    let [signatures::INSTANCE, signatures::CLASS | signatures::VALUE_TYPE, rest @ ..] = signature else {
        return None;
    };
    signatures::read_token(&mut Reader::new(rest, "a signature")).ok()
}
