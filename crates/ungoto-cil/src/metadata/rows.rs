//! The rows by which code names types and members, and those that optimizing adds.
//!
//! An added row has a provisional token, whose number depends on which thread came first. Most are only asked
//! about. [`Linker`](super::Linker) writes those that some body ends up with, and gives them their real tokens.

use std::sync::{Mutex, OnceLock, PoisonError};

use elsa::sync::FrozenVec;
use rustc_hash::FxHashMap;

use super::assemblies::{ClassName, MemberName};
use super::codes;
use super::signatures::{self, Arguments, Signatures};
use super::types;
use super::{Field, Metadata, Named, Type};
use crate::image::Reader;
use crate::image::tables::{
    ASSEMBLY_REF, MEMBER_REF, METHOD_SPEC, TYPE_REF, TYPE_SPEC, Tables, Token, USER_STRING,
};

/// The most bytes of a signature that is made while optimizing. Generic code can double them at each call.
pub(super) const MAX_SIGNATURE: usize = 2048;
/// From here on each token takes four bytes in a signature, so no length depends on a provisional number.
const FIRST_WIDE_ROW: u32 = 0x1000;
const MAX_ROW: u32 = 0xFF_FFFF;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Row {
    Assembly {
        name: String,
        version: [u32; 4],
        flags: u32,
        key: Vec<u8>,
        culture: String,
    },
    Class {
        scope: Token,
        namespace: String,
        name: String,
    },
    /// An array, a generic parameter, or an instance of a generic type.
    Type(Type),
    Member {
        owner: Token,
        name: String,
        signature: Vec<u8>,
    },
    Instance {
        method: Token,
        arguments: Vec<Type>,
    },
    String(Vec<u16>),
}

impl Row {
    pub fn table(&self) -> u8 {
        match self {
            Row::Assembly { .. } => ASSEMBLY_REF,
            Row::Class { .. } => TYPE_REF,
            Row::Type(_) => TYPE_SPEC,
            Row::Member { .. } => MEMBER_REF,
            Row::Instance { .. } => METHOD_SPEC,
            Row::String(_) => USER_STRING,
        }
    }
}

pub(super) struct Rows {
    /// The provisional tokens of all tables count on from this row.
    first_added: u32,
    added: FrozenVec<Box<Row>>,
    added_tokens: Mutex<FxHashMap<Row, Token>>,
    loaded_tokens: OnceLock<FxHashMap<Row, Token>>,
}

impl Rows {
    pub fn new(tables: &Tables<'_>) -> Self {
        Rows {
            first_added: tables.first_free_row().max(FIRST_WIDE_ROW),
            added: FrozenVec::new(),
            added_tokens: Mutex::default(),
            loaded_tokens: OnceLock::new(),
        }
    }
}

impl Metadata<'_> {
    /// Whether `token` is provisional.
    pub fn is_added(&self, token: Token) -> bool {
        token.row() >= self.rows.first_added
    }

    pub(super) fn added_row(&self, token: Token) -> Option<&Row> {
        let row = self.rows.added.get(token.row().checked_sub(self.rows.first_added)? as usize)?;
        (row.table() == token.table()).then_some(row)
    }

    /// The token of `row`: the file's own, if it has one. `None` if the row makes no sense, or no token is left.
    pub(super) fn add(&self, row: Row) -> Option<Token> {
        if let Some(&token) = self.rows.loaded_tokens.get_or_init(|| self.loaded_rows()).get(&row) {
            return Some(token);
        }

        let mut tokens = self.rows.added_tokens.lock().unwrap_or_else(PoisonError::into_inner);
        let token = match tokens.get(&row) {
            Some(&token) => token,
            None => {
                let number = self.rows.first_added + self.rows.added.len() as u32;
                let token = (number <= MAX_ROW).then(|| Token::new(row.table(), number))?;
                self.rows.added.push(Box::new(row.clone()));
                tokens.insert(row.clone(), token);
                token
            }
        };
        drop(tokens);

        let has_meaning = self.named.get(&token).is_some()
            || self.fields.get(&token).is_some()
            || self.callables.get(&token).is_some();
        if !has_meaning {
            self.define(token, &row)?;
        }
        Some(token)
    }

    fn loaded_rows(&self) -> FxHashMap<Row, Token> {
        let tables = &self.image.tables;
        let row = |token: Token| match token.table() {
            TYPE_REF => {
                let ClassName { scope, namespace, name } = self.class_name(token)?;
                Some(Row::Class { scope, namespace: namespace.into(), name: name.into() })
            }
            TYPE_SPEC => Some(Row::Type(self.named[&token].ty)),
            MEMBER_REF => {
                let MemberName { owner, name, signature } = self.member_name(token)?;
                Some(Row::Member { owner, name: name.into(), signature: signature.into() })
            }
            _ => self.instance(token).map(|(method, arguments)| Row::Instance { method, arguments }),
        };
        let tokens =
            [TYPE_REF, TYPE_SPEC, MEMBER_REF, METHOD_SPEC].into_iter().flat_map(|it| tables.tokens(it));
        tokens.filter_map(|token| Some((row(token)?, token))).collect()
    }

    /// Records what the added `token` means.
    fn define(&self, token: Token, row: &Row) -> Option<()> {
        match row {
            Row::Assembly { .. } | Row::String(_) => {}
            Row::Class { .. } => self.named.add(token, Named::new(&self.types, self.added_class_type(token))),
            &Row::Type(ty) => self.named.add(token, Named::new(&self.types, ty)),
            Row::Member { .. } => self.define_member(token, &[])?,
            Row::Instance { arguments, .. } => self.define_member(token, arguments)?,
        }
        Some(())
    }

    fn added_class_type(&self, token: Token) -> Type {
        if let Some(&(code, ..)) = types::PRIMITIVES.iter().find(|entry| self.is_system(token, entry.1)) {
            return self.types.intern(&[code]);
        }
        let mark = match self.class_definition(token) {
            Some(class) if self.definition(class).is_value_type => codes::VALUE_TYPE,
            Some(_) => codes::CLASS,
            None => codes::UNKNOWN,
        };
        self.types.intern(&signatures::marked(mark, token, &[]))
    }

    fn define_member(&self, token: Token, of_method: &[Type]) -> Option<()> {
        let MemberName { owner, signature, .. } = self.member_name(token)?;
        let of_type = self.type_arguments(self.named.get(&owner)?.ty);
        let arguments = Arguments { of_type: &of_type, of_method };
        let mut reader = Reader::new(signature, "a signature");
        if signature.starts_with(&[codes::FIELD_MARK]) {
            reader.u8().ok()?;
            let ty = self.signatures().ty(&mut reader, arguments).ok()?;
            let address = self.types.address_of(ty);
            self.fields.add(token, Field { owner, ty, address, storage: self.storage(token) });
        } else {
            self.callables.add(token, self.signatures().callable(reader, arguments, owner).ok()?);
        }
        Some(())
    }

    /// Reads signatures that are in this assembly's tokens already.
    pub(super) fn signatures(&self) -> Signatures<'_, fn(Token) -> Option<Token>> {
        Signatures::new(&self.types, Some, MAX_SIGNATURE)
    }

    /// The type that stored IR spells as `signature`.
    pub fn read_type(&self, signature: &[u8]) -> Option<Type> {
        self.types.find(signature).or_else(|| {
            let loaded = |token| self.named.is_loaded(token).then_some(token);
            let mut reader = Reader::new(signature, "a signature");
            let ty =
                Signatures::new(&self.types, loaded, MAX_SIGNATURE).ty(&mut reader, Arguments::default());
            if reader.rest().is_empty() { ty.ok() } else { None }
        })
    }

    /// The generic method that `token` is an instance of, and its arguments.
    pub fn instance(&self, token: Token) -> Option<(Token, Vec<Type>)> {
        if let Some(Row::Instance { method, arguments }) = self.added_row(token) {
            return Some((*method, arguments.clone()));
        }
        let tables = &self.image.tables;
        if token.table() != METHOD_SPEC || !tables.has(token) {
            return None;
        }
        let row = tables.row(token);
        let mut blob = tables.blob(row[1]).ok()?.skipped(1).ok()?;
        Some((Token(row[0]), self.signatures().list(&mut blob, Arguments::default()).ok()?))
    }

    /// The name of a type's definition or reference.
    pub fn class_name(&self, token: Token) -> Option<ClassName<'_>> {
        match self.added_row(token) {
            Some(Row::Class { scope, namespace, name }) => {
                Some(ClassName { scope: *scope, namespace: namespace.into(), name: name.into() })
            }
            _ => self.assembly(0).class_name(token),
        }
    }

    /// The name of a field or a method, or of the generic method that `token` is an instance of.
    pub fn member_name(&self, token: Token) -> Option<MemberName<'_>> {
        let tables = &self.image.tables;
        let member = match self.added_row(token) {
            Some(Row::Instance { method, .. }) => *method,
            _ if token.table() == METHOD_SPEC && tables.has(token) => Token(tables.row(token)[0]),
            _ => token,
        };
        match self.added_row(member) {
            Some(Row::Member { owner, name, signature }) => {
                Some(MemberName { owner: *owner, name: name.into(), signature })
            }
            _ => self.assembly(0).member_name(member),
        }
    }

    /// The name of the assembly that `token` refers to.
    pub(super) fn assembly_name(&self, token: Token) -> Option<std::borrow::Cow<'_, str>> {
        let tables = &self.image.tables;
        match self.added_row(token) {
            Some(Row::Assembly { name, .. }) => Some(name.into()),
            _ if token.table() == ASSEMBLY_REF && tables.has(token) => {
                Some(tables.text(tables.row(token)[6]))
            }
            _ => None,
        }
    }
}
