//! Writes the added rows that the new bodies name, in the order in which they first do.

use rustc_hash::FxHashMap;

use super::codes;
use super::rows::Row;
use super::signatures::{self, Arguments, Signatures};
use super::{Metadata, Type};
use crate::image::tables::Token;
use crate::image::{Cell, Reader, Writer};

pub(crate) struct Linker<'m> {
    metadata: &'m Metadata<'m>,
    /// The real token for each provisional one.
    written: FxHashMap<Token, Token>,
}

impl<'m> Linker<'m> {
    pub fn new(metadata: &'m Metadata<'m>) -> Self {
        Linker { metadata, written: FxHashMap::default() }
    }

    /// The token that the output has for `token`. Recurses as deep as types nest in each other, which is bounded.
    pub fn token(&mut self, writer: &mut Writer<'_>, token: Token) -> Token {
        let Some(row) = self.metadata.added_row(token) else { return token };
        if let Some(&real) = self.written.get(&token) {
            return real;
        }

        let table = row.table();
        let real = match row {
            Row::Assembly { name, version, flags, key, culture } => {
                let mut cells = Vec::from(version.map(Cell::Number));
                cells.extend([
                    Cell::Number(*flags),
                    Cell::Blob(key),
                    Cell::Text(name),
                    Cell::Text(culture),
                    Cell::Blob(&[]),
                ]);
                writer.add_row(table, &cells)
            }
            Row::Class { scope, namespace, name } => {
                let scope = self.token(writer, *scope);
                writer.add_row(table, &[Cell::Row(scope), Cell::Text(name), Cell::Text(namespace)])
            }
            &Row::Type(ty) => {
                let signature = self.signature(writer, ty);
                writer.add_row(table, &[Cell::Blob(&signature)])
            }
            Row::Member { owner, name, signature } => {
                let owner = self.token(writer, *owner);
                let types = &self.metadata.types;
                let signature = Signatures::new(types, |token| Some(self.token(writer, token)), usize::MAX)
                    .member(Reader::new(signature, "a signature"))
                    .expect("the signature was read when its row was added");
                writer.add_row(table, &[Cell::Row(owner), Cell::Text(name), Cell::Blob(&signature)])
            }
            Row::Instance { method, arguments } => {
                let method = self.token(writer, *method);
                let mut signature = vec![codes::ARGUMENTS_MARK];
                signatures::write_number(arguments.len() as u32, &mut signature);
                for &argument in arguments {
                    signature.extend(self.signature(writer, argument));
                }
                writer.add_row(table, &[Cell::Row(method), Cell::Blob(&signature)])
            }
            Row::String(units) => writer.add_user_string(units),
        };
        self.written.insert(token, real);
        real
    }

    /// The signature of `ty` in the output's tokens.
    pub fn signature(&mut self, writer: &mut Writer<'_>, ty: Type) -> Vec<u8> {
        let types = &self.metadata.types;
        let mut reader = Reader::new(types.signature(ty), "a signature");
        Signatures::new(types, |token| Some(self.token(writer, token)), usize::MAX)
            .bytes(&mut reader, Arguments::default())
            .expect("only a type with a whole signature is written")
    }
}
