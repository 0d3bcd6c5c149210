//! Reads every signature that an instruction can name, once, so that threads share the result without locks.

use rustc_hash::FxHashMap;
use ungoto_ir::Result;

use super::fields::instance_fields;
use super::signatures::{self, Arguments, Signatures};
use super::{Callable, Definitions, Field, Metadata, Named, Type};
use crate::image::tables::{
    FIELD, MEMBER_REF, METHOD, METHOD_SPEC, SIGNATURE, TYPE_DEF, TYPE_REF, TYPE_SPEC, Tables, Token,
};
use crate::image::{Image, Reader, damaged};

struct Loader<'a> {
    tables: &'a Tables<'a>,
    definitions: &'a Definitions,
    signatures: Signatures<'a>,
    named: FxHashMap<Token, Named>,
    /// The arguments of each instance of a generic type.
    instances: FxHashMap<Token, Vec<Type>>,
    fields: FxHashMap<Token, Field>,
    callables: FxHashMap<Token, Callable>,
}

impl<'a> Metadata<'a> {
    pub fn load(bytes: &'a [u8]) -> Result<Self> {
        let image = Image::read(bytes)?;
        let tables = &image.tables;
        let definitions = Definitions::read(tables)?;
        let mut loader = Loader {
            tables,
            definitions: &definitions,
            signatures: Signatures::new(tables, bytes.len()),
            named: FxHashMap::default(),
            instances: FxHashMap::default(),
            fields: FxHashMap::default(),
            callables: FxHashMap::default(),
        };

        let enums =
            tables.tokens(TYPE_DEF).filter_map(|token| Some((token, definitions.of(token).underlying?)));
        loader.signatures.enums.extend(enums);
        tables.tokens(TYPE_SPEC).try_for_each(|token| loader.specification(token))?;
        for table in [FIELD, METHOD, MEMBER_REF, METHOD_SPEC] {
            tables.tokens(table).try_for_each(|token| loader.member(token))?;
        }

        let mut locals = FxHashMap::default();
        for token in tables.tokens(SIGNATURE) {
            let blob = tables.blob(tables.row(token)[0])?;
            match blob.rest().first() {
                Some(&signatures::LOCALS_MARK) => _ = locals.insert(token, loader.signatures.locals(blob)?),
                // Debug information keeps the types of constants here.
                Some(&signatures::FIELD_MARK) | None => {}
                Some(_) => loader.signature(token, Token(0), blob, &[])?,
            }
        }

        // Last, since only signatures tell a referenced class from a value type.
        for token in tables.tokens(TYPE_DEF).chain(tables.tokens(TYPE_REF)) {
            loader.name(token);
        }

        let Loader { mut signatures, named, fields, callables, .. } = loader;
        let [string, object, typed_reference] =
            [signatures::STRING, signatures::OBJECT, 0x16].map(|code| signatures.intern(&[code]));
        let types = signatures.types;
        let instance_fields = instance_fields(tables, &definitions, &fields, &named, &types);
        Ok(Metadata {
            image,
            types,
            definitions,
            named,
            fields,
            instance_fields,
            callables,
            locals,
            string,
            object,
            typed_reference,
        })
    }
}

impl Loader<'_> {
    fn add_type(&mut self, token: Token, ty: Type) {
        let [address, vector] =
            [signatures::BY_REF, signatures::VECTOR].map(|code| self.signatures.wrapped(code, ty));
        self.named.insert(token, Named { ty, address, vector });
    }

    fn specification(&mut self, token: Token) -> Result<()> {
        let mut blob = self.tables.blob(self.tables.row(token)[0])?;
        let ty = self.signatures.ty(&mut { blob }, Arguments::default())?;
        self.add_type(token, ty);
        if blob.u8()? == signatures::INSTANCE {
            self.signatures.ty(&mut blob, Arguments::default())?;
            self.instances.insert(token, self.signatures.list(&mut blob)?);
        }
        Ok(())
    }

    fn name(&mut self, token: Token) {
        let signature = if let Some(code) = self.definitions.primitive_code(self.tables, token) {
            vec![code]
        } else if token.table() == TYPE_REF {
            signatures::marked(
                self.signatures.marks.get(&token).copied().unwrap_or(signatures::UNKNOWN),
                token,
            )
        } else {
            let definition = self.definitions.of(token);
            let mark = if definition.is_value_type { signatures::VALUE_TYPE } else { signatures::CLASS };
            let mut signature = signatures::marked(mark, token);
            if definition.generic_parameters > 0 {
                signature.insert(0, signatures::INSTANCE);
                signatures::write_number(definition.generic_parameters, &mut signature);
                for index in 0..definition.generic_parameters {
                    signature.push(signatures::TYPE_PARAMETER);
                    signatures::write_number(index, &mut signature);
                }
            }
            signature
        };
        let ty = self.signatures.intern(&signature);
        self.add_type(token, ty);
    }

    fn member(&mut self, token: Token) -> Result<()> {
        let tables = self.tables;
        let mut member = token;
        let mut arguments = Vec::new();
        if token.table() == METHOD_SPEC {
            member = Token(tables.row(token)[0]);
            if !tables.has(member) {
                return Err(damaged(tables.offset(token), "an instance of a generic method names no method"));
            }
            arguments = self.signatures.list(&mut tables.blob(tables.row(token)[1])?.skipped(1)?)?;
        }
        let row = tables.row(member);
        let (owner, blob) = match member.table() {
            MEMBER_REF => (Token(row[0]), row[2]),
            table => (self.definitions.owner(member), row[if table == FIELD { 2 } else { 4 }]),
        };
        let blob = tables.blob(blob)?;
        let is_field = blob.rest().first() == Some(&signatures::FIELD_MARK);
        if token.table() != MEMBER_REF && is_field != (token.table() == FIELD) {
            return Err(blob.error("a field has the signature of a method, or a method that of a field"));
        }
        self.signature(token, owner, blob, &arguments)
    }

    fn signature(&mut self, token: Token, owner: Token, blob: Reader<'_>, of_method: &[Type]) -> Result<()> {
        let arguments =
            Arguments { of_type: self.instances.get(&owner).map_or(&[], Vec::as_slice), of_method };
        if blob.rest().first() == Some(&signatures::FIELD_MARK) {
            let ty = self.signatures.ty(&mut blob.skipped(1)?, arguments)?;
            self.fields
                .insert(token, Field { owner, ty, address: self.signatures.wrapped(signatures::BY_REF, ty) });
        } else {
            self.callables.insert(token, self.signatures.callable(blob, arguments, owner)?);
        }
        Ok(())
    }
}
