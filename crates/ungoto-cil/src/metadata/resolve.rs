//! Finds the definition that a token names, in whichever assembly has it.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::attributes::{HAS_DATA, INIT_ONLY, STATIC};
use super::codes::METHOD_PARAMETER;
use super::definitions::MAX_CHAIN;
use super::{Defined, Member, Memo, Metadata, Storage, Translation, Type};
use crate::image::tables::{ASSEMBLY_REF, FIELD, METHOD, TYPE_DEF, TYPE_REF, Token};

/// How many members of one name are compared with a reference.
const MAX_OVERLOADS: usize = 256;
/// A field's [number](Storage) has its assembly above its row.
const ROW_BITS: u32 = 24;

#[derive(Default)]
pub(super) struct Resolved {
    classes: Memo<Token, Option<Defined>>,
    members: Memo<Token, Option<Member>>,
    /// The file's own reference to each type that it names.
    references: OnceLock<FxHashMap<Defined, Token>>,
}

impl Metadata<'_> {
    /// The definition of the type that a definition or a reference names.
    pub fn class_definition(&self, token: Token) -> Option<Defined> {
        match token.table() {
            TYPE_DEF => self.image.tables.has(token).then_some(Defined { assembly: 0, token }),
            TYPE_REF => *self.resolved.classes.get(token, || self.find_class(token)),
            _ => None,
        }
    }

    fn find_class(&self, token: Token) -> Option<Defined> {
        let names = std::iter::successors(self.class_name(token), |inner| self.class_name(inner.scope));
        let mut names: Vec<_> = names.take(MAX_CHAIN).collect();

        let outermost = names.pop()?;
        let mut assembly = self.assembly_named(&self.assembly_name(outermost.scope)?)?;
        let mut found = assembly.find_class(Token(0), &outermost.namespace, &outermost.name)?;
        for _ in 0..MAX_CHAIN {
            if found.table() != ASSEMBLY_REF {
                break;
            }
            assembly = self.assembly_named(&assembly.tables.text(assembly.tables.row(found)[6]))?;
            found = assembly.find_class(Token(0), &outermost.namespace, &outermost.name)?;
        }

        for inner in names.iter().rev() {
            found = assembly.find_class(found, &inner.namespace, &inner.name)?;
        }
        (found.table() == TYPE_DEF).then(|| assembly.defined(found))
    }

    /// The token that the file has for `class`.
    pub(super) fn loaded_token(&self, class: Defined) -> Option<Token> {
        if class.assembly == 0 {
            return Some(class.token);
        }
        let references = self.resolved.references.get_or_init(|| {
            let tokens = self.image.tables.tokens(TYPE_REF);
            tokens.filter_map(|token| Some((self.class_definition(token)?, token))).collect()
        });
        references.get(&class).copied()
    }

    /// What a field's or a method's token names. `None` also if the type that it names only inherits the member.
    pub fn member(&self, token: Token) -> Option<&Member> {
        self.resolved.members.get(token, || self.find_member(token)).as_ref()
    }

    fn find_member(&self, token: Token) -> Option<Member> {
        let (member, arguments) = self.instance(token).unwrap_or((token, Vec::new()));
        let wanted = self.member_name(member)?;
        let class = self.class_of(wanted.owner)?;
        if matches!(member.table(), FIELD | METHOD) {
            return Some(Member { defined: Defined { assembly: 0, token: member }, class, arguments });
        }

        let owner = self.class_definition(class.token)?;
        let assembly = self.assembly(owner.assembly);
        let translation = Translation::new(self, assembly, &[], &[]);
        let has_signature = |&&candidate: &&Token| {
            let own = assembly.member_name(candidate).and_then(|name| translation.signature(name.signature));
            own.is_some_and(|own| own == wanted.signature)
        };
        let mut candidates = assembly.find_members(owner.token, &wanted.name).iter().take(MAX_OVERLOADS);
        Some(Member { defined: assembly.defined(*candidates.find(has_signature)?), class, arguments })
    }

    /// Whether `token` names the method `definition` with the generic arguments that its own code has.
    pub fn is_own_instance(&self, token: Token, definition: Token) -> bool {
        let Some((called, own)) = self.member(token).zip(self.member(definition)) else { return false };
        let is_own =
            |(index, &ty): (usize, &Type)| self.types.signature(ty) == [METHOD_PARAMETER, index as u8];
        called.defined == own.defined
            && called.class == own.class
            && own.arguments.is_empty()
            && called.arguments.iter().enumerate().all(is_own)
    }

    pub(super) fn storage(&self, field: Token) -> Storage {
        let defined = match field.table() {
            FIELD => Some(Defined { assembly: 0, token: field }),
            _ => self.member(field).map(|member| member.defined),
        };
        let Some(defined) = defined else { return Storage::MayInitialize };

        let attributes = self.attributes(defined);
        let owner = self.definition(self.owner(defined));
        let is_numbered =
            self.assembly(defined.assembly).is_shipped && defined.assembly >> (31 - ROW_BITS) == 0;
        let number = (defined.assembly as u32) << ROW_BITS | defined.token.row();
        if attributes & STATIC == 0 {
            return if is_numbered && !owner.has_explicit_layout {
                Storage::Separate(number)
            } else {
                Storage::Instance
            };
        }

        if attributes & INIT_ONLY != 0 && self.member_name(field).is_some_and(|it| it.name == "<>9") {
            Storage::LambdaTarget
        } else if is_numbered
            && attributes & HAS_DATA == 0
            && !owner.has_static_constructor
            && owner.generic_parameters == 0
        {
            Storage::Static(number)
        } else {
            Storage::MayInitialize
        }
    }
}
