//! The assemblies that were read: the one that is optimized, and its references.

use std::borrow::Cow;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use ungoto_ir::{Error, ErrorKind, Result};

use super::definitions::Definition;
use super::{Definitions, Metadata};
use crate::image::Image;
use crate::image::tables::{
    ASSEMBLY, ASSEMBLY_REF, EXPORTED_TYPE, FIELD, MEMBER_REF, METHOD, TYPE_DEF, TYPE_REF, Tables, Token,
};
use crate::references::{File, References};

/// A row of a table of definitions, in any assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Defined {
    /// 0 for the one that is optimized.
    pub assembly: usize,
    pub token: Token,
}

/// The name of a class, with tokens of the assembly that names it.
pub(crate) struct ClassName<'m> {
    /// The assembly or the type that it is in. Row 0 stands for a definition at the top level.
    pub scope: Token,
    pub namespace: Cow<'m, str>,
    pub name: Cow<'m, str>,
}

/// The name of a field or a method, with tokens of the assembly that names it.
pub(crate) struct MemberName<'m> {
    pub owner: Token,
    pub name: Cow<'m, str>,
    pub signature: &'m [u8],
}

/// What has a name within a scope or a class.
type ByName<T> = OnceLock<FxHashMap<(Token, String), T>>;

#[derive(Default)]
struct Index {
    /// The types by their scope and full name. A type that has moved to another assembly gives a reference to that.
    classes: ByName<Token>,
    members: ByName<SmallVec<[Token; 1]>>,
}

struct Loaded<'a> {
    image: Image<'a>,
    definitions: Definitions,
    index: Index,
    is_shipped: bool,
}

pub(super) struct Referenced<'a> {
    own_index: Index,
    others: Vec<Loaded<'a>>,
    /// By name, in lower case.
    numbers: FxHashMap<String, usize>,
}

impl<'a> Referenced<'a> {
    pub fn load(references: &'a References) -> Result<Self> {
        let mut all =
            Referenced { own_index: Index::default(), others: Vec::new(), numbers: FxHashMap::default() };
        for file in references.files() {
            all.others.push(Loaded::read(file).map_err(|error| error.in_file(&file.path))?);
            all.numbers.insert(file.name.clone(), all.others.len());
        }
        Ok(all)
    }
}

impl<'a> Loaded<'a> {
    fn read(file: &'a File) -> Result<Self> {
        let image = Image::read_reference(&file.bytes)?;
        let definitions = Definitions::read(&image.tables)?;
        if file.is_shipped && definitions.is_stub {
            let error =
                Error::new(ErrorKind::Usage, "this is a reference assembly, which has no code to ship");
            return Err(error.with_help("name the assembly that the program runs with"));
        }
        Ok(Loaded { image, definitions, index: Index::default(), is_shipped: file.is_shipped })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Assembly<'m> {
    pub number: usize,
    pub image: &'m Image<'m>,
    pub tables: &'m Tables<'m>,
    pub definitions: &'m Definitions,
    /// Whether the output will run with just this file, so that its code and its private fields can be relied on.
    pub is_shipped: bool,
    index: &'m Index,
}

impl Metadata<'_> {
    pub fn assembly(&self, number: usize) -> Assembly<'_> {
        let (image, definitions, index, is_shipped) = match number.checked_sub(1) {
            None => (&self.image, &self.definitions, &self.references.own_index, true),
            Some(other) => {
                let other = &self.references.others[other];
                (&other.image, &other.definitions, &other.index, other.is_shipped)
            }
        };
        Assembly { number, image, tables: &image.tables, definitions, is_shipped, index }
    }

    pub(super) fn assembly_named(&self, name: &str) -> Option<Assembly<'_>> {
        let tables = &self.image.tables;
        let is_own =
            tables.tokens(ASSEMBLY).any(|own| tables.text(tables.row(own)[7]).eq_ignore_ascii_case(name));
        let number = if is_own { 0 } else { *self.references.numbers.get(&name.to_lowercase())? };
        Some(self.assembly(number))
    }

    /// What is known of a defined type.
    pub fn definition(&self, class: Defined) -> &Definition {
        self.assembly(class.assembly).definitions.of(class.token)
    }

    /// The type that defines a field or a method.
    pub fn owner(&self, member: Defined) -> Defined {
        Defined { token: self.assembly(member.assembly).definitions.owner(member.token), ..member }
    }

    /// The [flags](super::attributes) of a field or a method.
    pub fn attributes(&self, member: Defined) -> u32 {
        let row = self.assembly(member.assembly).tables.row(member.token);
        if member.token.table() == METHOD { row[2] } else { row[0] }
    }
}

impl<'m> Assembly<'m> {
    pub fn defined(self, token: Token) -> Defined {
        Defined { assembly: self.number, token }
    }

    pub(super) fn class_name(self, token: Token) -> Option<ClassName<'m>> {
        let scope = match token.table() {
            _ if !self.tables.has(token) => return None,
            TYPE_DEF => self.definitions.of(token).enclosing.unwrap_or_default(),
            TYPE_REF => Token(self.tables.row(token)[0]),
            _ => return None,
        };
        let row = self.tables.row(token);
        Some(ClassName { scope, namespace: self.tables.text(row[2]), name: self.tables.text(row[1]) })
    }

    pub(super) fn member_name(self, token: Token) -> Option<MemberName<'m>> {
        let row = self.tables.has(token).then(|| self.tables.row(token))?;
        let (owner, name, signature) = match token.table() {
            FIELD => (self.definitions.owner(token), row[1], row[2]),
            METHOD => (self.definitions.owner(token), row[3], row[4]),
            MEMBER_REF => (Token(row[0]), row[1], row[2]),
            _ => return None,
        };
        let signature = self.tables.blob(signature).ok()?.rest();
        Some(MemberName { owner, name: self.tables.text(name), signature })
    }

    /// The type of this name in `scope`, or else the reference to the assembly that it has moved to.
    pub(super) fn find_class(self, scope: Token, namespace: &str, name: &str) -> Option<Token> {
        let tables = self.tables;
        let classes = self.index.classes.get_or_init(|| {
            let mut classes = FxHashMap::default();
            for row in tables.tokens(EXPORTED_TYPE).map(|token| tables.row(token)) {
                let home = Token(row[4]);
                if home.table() == ASSEMBLY_REF && tables.has(home) {
                    classes
                        .insert((Token(0), format!("{}.{}", tables.text(row[3]), tables.text(row[2]))), home);
                }
            }
            for token in tables.tokens(TYPE_DEF) {
                if let Some(ClassName { scope, namespace, name }) = self.class_name(token) {
                    classes.insert((scope, format!("{namespace}.{name}")), token);
                }
            }
            classes
        });
        classes.get(&(scope, format!("{namespace}.{name}"))).copied()
    }

    /// The fields and methods of this name that `class` itself defines.
    pub fn find_members(self, class: Token, name: &str) -> &'m [Token] {
        let members = self.index.members.get_or_init(|| {
            let mut members = FxHashMap::<_, SmallVec<_>>::default();
            for token in self.tables.tokens(FIELD).chain(self.tables.tokens(METHOD)) {
                if let Some(MemberName { owner, name, .. }) = self.member_name(token) {
                    members.entry((owner, name.into_owned())).or_default().push(token);
                }
            }
            members
        });
        members.get(&(class, name.to_owned())).map_or(&[], SmallVec::as_slice)
    }
}
