//! Reads every signature that an instruction can name, once, so that threads share the result.

use rustc_hash::FxHashMap;
use ungoto_ir::Result;

use super::assemblies::Referenced;
use super::codes;
use super::rows::Rows;
use super::signatures::{self, Arguments, Rename, Signatures};
use super::types::Types;
use super::{Callable, Definitions, Field, Local, Meanings, Metadata, Named, Storage, Type};
use crate::image::tables::{
    FIELD, MEMBER_REF, METHOD, METHOD_SPEC, SIGNATURE, TYPE_DEF, TYPE_REF, TYPE_SPEC, Tables, Token,
};
use crate::image::{Image, Reader, damaged};
use crate::references::References;

/// Signatures can share their bytes and their arguments, so their total is bounded apart from the file's size.
const BYTES_PER_FILE_BYTE: usize = 64;

/// Checks each token in a signature, and notes whether it names a class or a value type.
struct Marks<'a> {
    tables: &'a Tables<'a>,
    seen: FxHashMap<Token, u8>,
}

impl Rename for Marks<'_> {
    fn rename(&mut self, mark: u8, token: Token) -> Option<Token> {
        self.seen.insert(token, mark);
        self.tables.has(token).then_some(token)
    }
}

struct Loader<'a> {
    tables: &'a Tables<'a>,
    definitions: &'a Definitions,
    types: &'a Types,
    signatures: Signatures<'a, Marks<'a>>,
    named: FxHashMap<Token, Named>,
    /// The arguments of each instance of a generic type.
    instances: FxHashMap<Token, Vec<Type>>,
    fields: FxHashMap<Token, Field>,
    callables: FxHashMap<Token, Callable>,
    locals: FxHashMap<Token, Vec<Local>>,
}

impl<'a> Metadata<'a> {
    pub fn load(bytes: &'a [u8], references: &'a References) -> Result<Self> {
        let image = Image::read(bytes)?;
        let tables = &image.tables;
        let definitions = Definitions::read(tables)?;
        let enums =
            tables.tokens(TYPE_DEF).filter_map(|token| Some((token, definitions.of(token).underlying?)));
        let types = Types::new(enums.collect());

        let marks = Marks { tables, seen: FxHashMap::default() };
        let mut loader = Loader {
            tables,
            definitions: &definitions,
            types: &types,
            signatures: Signatures::new(&types, marks, bytes.len().saturating_mul(BYTES_PER_FILE_BYTE)),
            named: FxHashMap::default(),
            instances: FxHashMap::default(),
            fields: FxHashMap::default(),
            callables: FxHashMap::default(),
            locals: FxHashMap::default(),
        };
        loader.run()?;

        let Loader { named, fields, callables, locals, .. } = loader;
        let [string, object, typed_reference] =
            [codes::STRING, codes::OBJECT, 0x16].map(|code| types.intern(&[code]));
        let mut metadata = Metadata {
            references: Referenced::load(references)?,
            rows: Rows::new(tables),
            image,
            types,
            definitions,
            named: Meanings::new(named),
            fields: Meanings::new(fields),
            callables: Meanings::new(callables),
            locals,
            string,
            object,
            typed_reference,
            resolved: Default::default(),
            layouts: Default::default(),
            watches_exceptions: Default::default(),
            edited: Default::default(),
        };
        metadata.find_storage();
        Ok(metadata)
    }

    fn find_storage(&mut self) {
        let tables = &self.image.tables;
        let fields = tables.tokens(FIELD).chain(tables.tokens(MEMBER_REF));
        let found: Vec<_> = fields
            .filter(|&token| self.fields.is_loaded(token))
            .map(|token| (token, self.storage(token)))
            .collect();
        for (token, storage) in found {
            self.fields.loaded.entry(token).and_modify(|field| field.storage = storage);
        }
    }
}

impl Loader<'_> {
    fn run(&mut self) -> Result<()> {
        let tables = self.tables;
        for token in tables.tokens(TYPE_SPEC) {
            self.specification(token)?;
        }
        for table in [FIELD, METHOD, MEMBER_REF, METHOD_SPEC] {
            for token in tables.tokens(table) {
                self.member(token)?;
            }
        }

        for token in tables.tokens(SIGNATURE) {
            let blob = tables.blob(tables.row(token)[0])?;
            match blob.rest().first() {
                Some(&codes::LOCALS_MARK) => {
                    self.locals.insert(token, self.signatures.locals(blob, Arguments::default())?);
                }
                // Debug information keeps the types of constants here.
                Some(&codes::FIELD_MARK) | None => {}
                Some(_) => self.signature(token, Token(0), blob, &[])?,
            }
        }

        // Last, since only signatures tell a referenced class from a value type.
        for token in tables.tokens(TYPE_DEF).chain(tables.tokens(TYPE_REF)) {
            self.name(token);
        }
        Ok(())
    }

    fn specification(&mut self, token: Token) -> Result<()> {
        let mut blob = self.tables.blob(self.tables.row(token)[0])?;
        let ty = self.signatures.ty(&mut { blob }, Arguments::default())?;
        self.named.insert(token, Named::new(self.types, ty));
        if blob.u8()? == codes::INSTANCE {
            self.signatures.ty(&mut blob, Arguments::default())?;
            self.instances.insert(token, self.signatures.list(&mut blob, Arguments::default())?);
        }
        Ok(())
    }

    fn name(&mut self, token: Token) {
        let signature = if let Some(code) = self.definitions.primitive_code(self.tables, token) {
            vec![code]
        } else if token.table() == TYPE_REF {
            let mark = self.signatures.tokens.seen.get(&token).copied();
            signatures::marked(mark.unwrap_or(codes::UNKNOWN), token, &[])
        } else {
            let definition = self.definitions.of(token);
            let mark = if definition.is_value_type { codes::VALUE_TYPE } else { codes::CLASS };
            let parameter = |index| {
                let mut signature = vec![codes::TYPE_PARAMETER];
                signatures::write_number(index, &mut signature);
                signature
            };
            let parameters: Vec<_> = (0..definition.generic_parameters).map(parameter).collect();
            signatures::marked(mark, token, &Vec::from_iter(parameters.iter().map(Vec::as_slice)))
        };
        self.named.insert(token, Named::new(self.types, self.types.intern(&signature)));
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
            let mut blob = tables.blob(tables.row(token)[1])?.skipped(1)?;
            arguments = self.signatures.list(&mut blob, Arguments::default())?;
        }
        let row = tables.row(member);
        let (owner, blob) = match member.table() {
            MEMBER_REF => (Token(row[0]), row[2]),
            table => (self.definitions.owner(member), row[if table == FIELD { 2 } else { 4 }]),
        };
        let blob = tables.blob(blob)?;
        let is_field = blob.rest().first() == Some(&codes::FIELD_MARK);
        if token.table() != MEMBER_REF && is_field != (token.table() == FIELD) {
            return Err(blob.error("a field has the signature of a method, or a method that of a field"));
        }
        self.signature(token, owner, blob, &arguments)
    }

    fn signature(&mut self, token: Token, owner: Token, blob: Reader<'_>, of_method: &[Type]) -> Result<()> {
        let arguments =
            Arguments { of_type: self.instances.get(&owner).map_or(&[], Vec::as_slice), of_method };
        if blob.rest().first() == Some(&codes::FIELD_MARK) {
            let ty = self.signatures.ty(&mut blob.skipped(1)?, arguments)?;
            let address = self.types.address_of(ty);
            self.fields.insert(token, Field { owner, ty, address, storage: Storage::MayInitialize });
        } else {
            self.callables.insert(token, self.signatures.callable(blob, arguments, owner)?);
        }
        Ok(())
    }
}
