//! The types that the assembly defines: their members, nesting and access rules.

use rustc_hash::FxHashSet;
use ungoto_ir::Result;

use super::members::STATIC;
use super::signatures::{FIELD_MARK, PRIMITIVES, primitive};
use super::types::Kind;
use crate::image::damaged;
use crate::image::tables::{
    ASSEMBLY_REF, FIELD, GENERIC_PARAM, METHOD, NESTED_CLASS, TYPE_DEF, TYPE_REF, Tables, Token,
};

const CORE_LIBRARIES: [&str; 4] = ["mscorlib", "netstandard", "System.Runtime", "System.Private.CoreLib"];
/// How far a chain of base or enclosing types is followed.
const MAX_CHAIN: usize = 64;

const EXPLICIT_LAYOUT: u32 = 0x10;
const INTERFACE: u32 = 0x20;
const BEFORE_FIELD_INIT: u32 = 0x10_0000;
const ALLOWS_BY_REF_LIKE: u32 = 0x20;

#[derive(Clone, Default)]
pub(crate) struct Definition {
    pub enclosing: Option<Token>,
    base: Token,
    pub generic_parameters: u32,
    pub is_interface: bool,
    pub(super) is_value_type: bool,
    /// The width of an enum.
    pub(super) underlying: Option<Kind>,
    /// Whether its fields may overlap.
    pub has_explicit_layout: bool,
    /// Whether a call of one of its methods may run its static constructor.
    pub initializes_on_call: bool,
    /// Whether all of the assembly may name it, given that it may name the enclosing type.
    is_internal: bool,
}

pub(crate) struct Definitions {
    types: Vec<Definition>,
    field_owners: Vec<Token>,
    method_owners: Vec<Token>,
    /// The types and methods with a generic parameter that `allows ref struct`.
    pub allowing_ref_structs: FxHashSet<Token>,
    /// Whether `System.Object` is among them.
    pub is_core_library: bool,
}

impl Definitions {
    pub(super) fn read(tables: &Tables<'_>) -> Result<Self> {
        let is_root = |token| {
            let row = tables.row(token);
            Token(row[3]).row() == 0 && tables.text(row[1]) == "Object" && tables.text(row[2]) == "System"
        };
        let mut all = Definitions {
            types: Vec::new(),
            field_owners: owners(tables, FIELD, 4)?,
            method_owners: owners(tables, METHOD, 5)?,
            allowing_ref_structs: FxHashSet::default(),
            is_core_library: tables.tokens(TYPE_DEF).any(is_root),
        };
        all.read_types(tables);
        all.read_nesting_and_generics(tables);
        all.read_members(tables)?;
        Ok(all)
    }

    fn read_types(&mut self, tables: &Tables<'_>) {
        for token in tables.tokens(TYPE_DEF) {
            let flags = tables.row(token)[0];
            let base = Token(tables.row(token)[3]);
            let is_value_type =
                matches!(self.system_name(tables, base).as_deref(), Some("ValueType" | "Enum"))
                    && self.system_name(tables, token).as_deref() != Some("Enum");
            self.types.push(Definition {
                base,
                is_interface: flags & INTERFACE != 0,
                is_value_type,
                has_explicit_layout: flags & EXPLICIT_LAYOUT != 0,
                is_internal: matches!(flags & 7, 0 | 1 | 2 | 5 | 7),
                ..Definition::default()
            });
        }
    }

    fn read_nesting_and_generics(&mut self, tables: &Tables<'_>) {
        for row in tables.tokens(NESTED_CLASS).map(|token| tables.row(token)) {
            if let (Some(nested), enclosing) = (self.of_mut(Token(row[0])), Token(row[1])) {
                nested.enclosing = tables.has(enclosing).then_some(enclosing);
            }
        }

        for row in tables.tokens(GENERIC_PARAM).map(|token| tables.row(token)) {
            let owner = Token(row[2]);
            if let Some(definition) = self.of_mut(owner) {
                definition.generic_parameters += 1;
            }
            if row[1] & ALLOWS_BY_REF_LIKE != 0 {
                self.allowing_ref_structs.insert(owner);
            }
        }
    }

    /// Finds the static constructors, and the underlying type of each enum.
    fn read_members(&mut self, tables: &Tables<'_>) -> Result<()> {
        for method in tables.tokens(METHOD).filter(|&method| tables.text(tables.row(method)[3]) == ".cctor") {
            let owner = self.owner(method);
            self.types[owner.row() as usize - 1].initializes_on_call =
                tables.row(owner)[0] & BEFORE_FIELD_INIT == 0;
        }

        for field in tables.tokens(FIELD).filter(|&field| tables.row(field)[0] & STATIC == 0) {
            let owner = self.owner(field);
            if self.system_name(tables, self.of(owner).base).as_deref() == Some("Enum")
                && let &[FIELD_MARK, code] = tables.blob(tables.row(field)[2])?.rest()
            {
                let kind = primitive(code).map(|found| found.1).filter(|kind| kind.is_number());
                self.types[owner.row() as usize - 1].underlying = kind;
            }
        }
        Ok(())
    }

    pub fn of(&self, token: Token) -> &Definition {
        &self.types[token.row() as usize - 1]
    }

    fn of_mut(&mut self, token: Token) -> Option<&mut Definition> {
        self.types.get_mut((token.row() as usize).wrapping_sub(1)).filter(|_| token.table() == TYPE_DEF)
    }

    /// The type that defines a field or a method.
    pub fn owner(&self, member: Token) -> Token {
        let owners = if member.table() == FIELD { &self.field_owners } else { &self.method_owners };
        owners[member.row() as usize - 1]
    }

    /// A defined type, then each type around it.
    pub fn nesting(&self, token: Token) -> impl Iterator<Item = Token> {
        std::iter::successors(Some(token), |&token| self.of(token).enclosing).take(MAX_CHAIN)
    }

    /// Whether the methods of `user` may name the defined `field`.
    pub fn can_access(&self, tables: &Tables<'_>, user: Token, field: Token) -> bool {
        let owner = self.owner(field);
        let access = tables.row(field)[0] & 7;
        let is_visible = || self.nesting(owner).all(|token| self.of(token).is_internal);
        access != 0 && self.nesting(user).any(|token| token == owner)
            || matches!(access, 3 | 5 | 6) && is_visible()
    }

    /// Whether an instance of a defined type is certainly no remoting proxy, which answers calls but has no fields.
    pub fn is_never_proxy(&self, tables: &Tables<'_>, token: Token) -> bool {
        let base =
            |&token: &Token| (token.table() == TYPE_DEF && tables.has(token)).then(|| self.of(token).base);
        let names = std::iter::successors(Some(token), base)
            .take(MAX_CHAIN)
            .filter_map(|it| self.system_name(tables, it));
        let mut roots = names
            .filter(|name| matches!(&**name, "Object" | "ValueType" | "Exception" | "MarshalByRefObject"));
        roots.next().is_some_and(|root| root != "MarshalByRefObject")
    }

    /// The code of a type that signatures spell by a code.
    pub(super) fn primitive_code(&self, tables: &Tables<'_>, token: Token) -> Option<u8> {
        let name = self.system_name(tables, token)?;
        PRIMITIVES.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
    }

    /// The name of a type that the core library has in `System`.
    fn system_name<'a>(&self, tables: &Tables<'a>, token: Token) -> Option<std::borrow::Cow<'a, str>> {
        let row = tables.has(token).then(|| tables.row(token))?;
        let is_core = match (token.table(), Token(row[0])) {
            (TYPE_DEF, _) => self.is_core_library,
            (TYPE_REF, scope) if scope.table() == ASSEMBLY_REF && tables.has(scope) => {
                CORE_LIBRARIES.contains(&&*tables.text(tables.row(scope)[6]))
            }
            _ => false,
        };
        (is_core && tables.text(row[2]) == "System").then(|| tables.text(row[1]))
    }
}

/// The type of each row of `table`, whose runs start in `column` of the types.
fn owners(tables: &Tables<'_>, table: u8, column: usize) -> Result<Vec<Token>> {
    let mut owners = Vec::new();
    for token in tables.tokens(TYPE_DEF) {
        let next = Token(token.0 + 1);
        let end = if tables.has(next) { tables.row(next)[column] } else { tables.count(table) + 1 };
        if tables.row(token)[column] as usize != owners.len() + 1 || (end as usize) <= owners.len() {
            return Err(damaged(
                tables.offset(token),
                "a type's members do not follow those of the type before",
            ));
        }
        owners.resize(end as usize - 1, token);
    }
    if owners.len() != tables.count(table) as usize {
        return Err(damaged(tables.offset(Token::new(table, 1)), "a member belongs to no type"));
    }
    Ok(owners)
}
