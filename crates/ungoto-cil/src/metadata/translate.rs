//! Says in this assembly's tokens what the code of any assembly names, with its generic arguments put in.

use super::assemblies::{ClassName, MemberName};
use super::codes;
use super::definitions::MAX_CHAIN;
use super::rows::{MAX_SIGNATURE, Row};
use super::signatures::{self, Arguments, Signatures};
use super::{Assembly, Class, Defined, Local, Member, Metadata, Type};
use crate::image::Reader;
use crate::image::tables::{
    ASSEMBLY, ASSEMBLY_REF, FIELD, MAX_NAME, MEMBER_REF, METHOD, METHOD_SPEC, SIGNATURE, TYPE_DEF, TYPE_REF,
    TYPE_SPEC, Token, USER_STRING,
};

/// The flag of a reference that has a whole public key, and not its hash.
const HAS_PUBLIC_KEY: u32 = 1;

#[derive(Clone, Copy)]
pub(crate) struct Translation<'m> {
    metadata: &'m Metadata<'m>,
    from: Assembly<'m>,
    arguments: Arguments<'m>,
}

impl<'m> Translation<'m> {
    pub(super) fn new(
        metadata: &'m Metadata<'m>,
        from: Assembly<'m>,
        of_type: &'m [Type],
        of_method: &'m [Type],
    ) -> Self {
        Translation { metadata, from, arguments: Arguments { of_type, of_method } }
    }

    /// For the body of `method`.
    pub fn within(metadata: &'m Metadata<'m>, method: &'m Member) -> Self {
        Self::new(
            metadata,
            metadata.assembly(method.defined.assembly),
            &method.class.arguments,
            &method.arguments,
        )
    }

    /// `None` if this assembly can't say it.
    pub fn token(&self, token: Token) -> Option<Token> {
        let Translation { metadata, from, arguments } = *self;
        let is_generic = !arguments.of_type.is_empty() || !arguments.of_method.is_empty();
        match token.table() {
            _ if !from.tables.has(token) => None,
            TYPE_SPEC | MEMBER_REF | METHOD_SPEC | SIGNATURE if from.number == 0 && !is_generic => {
                Some(token)
            }
            TYPE_DEF | TYPE_REF => self.class(token),
            TYPE_SPEC => {
                let mut blob = from.tables.blob(from.tables.row(token)[0]).ok()?;
                metadata.type_token(self.signatures().ty(&mut blob, arguments).ok()?)
            }
            FIELD | METHOD | MEMBER_REF => self.member(token),
            METHOD_SPEC => {
                let row = from.tables.row(token);
                let mut blob = from.tables.blob(row[1]).ok()?.skipped(1).ok()?;
                let arguments = self.signatures().list(&mut blob, arguments).ok()?;
                metadata.add(Row::Instance { method: self.member(Token(row[0]))?, arguments })
            }
            USER_STRING if from.number == 0 => Some(token),
            USER_STRING => metadata.add(Row::String(from.tables.user_string(token).collect())),
            _ => None,
        }
    }

    /// The variables of a signature, or none for the token 0.
    pub fn locals(&self, token: Token) -> Option<Vec<Local>> {
        if token.0 == 0 {
            return Some(Vec::new());
        }
        let tables = self.from.tables;
        let row = (token.table() == SIGNATURE && tables.has(token)).then(|| tables.row(token))?;
        let blob = tables.blob(row[0]).ok().filter(|blob| blob.rest().starts_with(&[codes::LOCALS_MARK]))?;
        self.signatures().locals(blob, self.arguments).ok()
    }

    /// The signature of a member, which keeps its generic parameters.
    pub(super) fn signature(&self, signature: &[u8]) -> Option<Vec<u8>> {
        if self.from.number == 0 {
            return Some(signature.to_vec());
        }
        self.signatures().member(Reader::new(signature, "a signature")).ok()
    }

    fn signatures(&self) -> Signatures<'m, impl FnMut(Token) -> Option<Token>> {
        Signatures::new(&self.metadata.types, |token| self.class(token), MAX_SIGNATURE)
    }

    fn member(&self, token: Token) -> Option<Token> {
        let MemberName { owner, name, signature } = self.from.member_name(token)?;
        let is_definition = token.table() != MEMBER_REF;
        match owner.table() {
            // Runtimes disagree on which instance of a generic type a definition stands for.
            TYPE_DEF
                if self.from.tables.has(owner) && self.from.definitions.of(owner).generic_parameters > 0 =>
            {
                None
            }
            TYPE_DEF if is_definition && self.from.number == 0 => Some(token),
            TYPE_DEF | TYPE_REF | TYPE_SPEC => {
                let signature = self.signature(signature)?;
                self.metadata.add(Row::Member { owner: self.token(owner)?, name: exact(&name)?, signature })
            }
            _ => None,
        }
    }

    fn class(&self, token: Token) -> Option<Token> {
        let Translation { metadata, from, .. } = *self;
        if from.number == 0 {
            return from.class_name(token).map(|_| token);
        }

        let names = std::iter::successors(from.class_name(token), |inner| from.class_name(inner.scope));
        let names: Vec<_> = names.take(MAX_CHAIN).collect();
        let mut scope = self.assembly(names.last()?.scope)?;
        for ClassName { namespace, name, .. } in names.iter().rev() {
            scope = metadata.add(Row::Class { scope, namespace: exact(namespace)?, name: exact(name)? })?;
            // Two assemblies may name one type by way of different ones.
            if let Some(known) =
                metadata.class_definition(scope).and_then(|class| metadata.loaded_token(class))
            {
                scope = known;
            }
        }
        Some(scope)
    }

    /// The reference to the assembly that `scope` names, or to the source itself for the token 0.
    fn assembly(&self, scope: Token) -> Option<Token> {
        let tables = self.from.tables;
        let (cells, flags) = match scope.table() {
            ASSEMBLY_REF if tables.has(scope) => (tables.row(scope), tables.row(scope)[4]),
            _ if scope.0 == 0 => {
                // After its first cell, the row is as that of a reference.
                let cells = &tables.row(tables.tokens(ASSEMBLY).next()?)[1..];
                (cells, cells[4] & HAS_PUBLIC_KEY)
            }
            _ => return None,
        };
        let name = exact(&tables.text(cells[6]))?;

        let metadata = self.metadata;
        let has_name =
            |&own: &Token| metadata.assembly_name(own).is_some_and(|own| own.eq_ignore_ascii_case(&name));
        if let Some(own) = metadata.image.tables.tokens(ASSEMBLY_REF).find(has_name) {
            return Some(own);
        }
        metadata.add(Row::Assembly {
            name,
            version: [cells[0], cells[1], cells[2], cells[3]],
            flags,
            key: tables.blob(cells[5]).ok()?.rest().to_vec(),
            culture: exact(&tables.text(cells[7]))?,
        })
    }
}

/// `name`, unless reading may have cut or mended it.
fn exact(name: &str) -> Option<String> {
    (name.len() < MAX_NAME && !name.contains(char::REPLACEMENT_CHARACTER)).then(|| name.to_owned())
}

impl Metadata<'_> {
    /// The token by which an instruction names `ty`.
    pub fn type_token(&self, ty: Type) -> Option<Token> {
        match self.types.signature(ty) {
            [] | [codes::BY_REF, ..] => None,
            [_] | [codes::CLASS | codes::VALUE_TYPE | codes::UNKNOWN, ..] => self.class_token(ty),
            _ => self.add(Row::Type(ty)),
        }
    }

    /// The token of a field or a method that `class` defines.
    pub fn member_token(&self, member: Defined, class: &Class) -> Option<Token> {
        if member.assembly == 0 && class.arguments.is_empty() {
            return Some(member.token);
        }
        let assembly = self.assembly(member.assembly);
        let MemberName { name, signature, .. } = assembly.member_name(member.token)?;
        let signature = Translation::new(self, assembly, &[], &[]).signature(signature)?;
        self.add(Row::Member { owner: self.owner_token(class)?, name: exact(&name)?, signature })
    }

    fn owner_token(&self, class: &Class) -> Option<Token> {
        if class.arguments.is_empty() {
            return Some(class.token);
        }
        let is_value_type = self.definition(self.class_definition(class.token)?).is_value_type;
        let mark = if is_value_type { codes::VALUE_TYPE } else { codes::CLASS };
        self.type_token(self.instance_type(mark, class.token, &class.arguments))
    }

    pub(super) fn instance_type(&self, mark: u8, generic: Token, arguments: &[Type]) -> Type {
        let arguments: Vec<_> = arguments.iter().map(|&ty| self.types.signature(ty)).collect();
        self.types.intern(&signatures::marked(mark, generic, &arguments))
    }
}
