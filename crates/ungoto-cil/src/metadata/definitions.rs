//! The types that the assembly defines: their members, nesting and access rules.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashSet;
use ungoto_ir::Result;

use super::codes::FIELD_MARK;
use super::members::attributes::STATIC;
use super::types::Kind;
use super::types::{PRIMITIVES, primitive};
use crate::image::damaged;
use crate::image::tables::{
    ASSEMBLY, ASSEMBLY_REF, CLASS_LAYOUT, CUSTOM_ATTRIBUTE, FIELD, GENERIC_PARAM, INTERFACE_IMPL, MEMBER_REF,
    METHOD, METHOD_IMPL, NESTED_CLASS, TYPE_DEF, TYPE_REF, Tables, Token,
};

pub(super) const CORE_LIBRARIES: [&str; 4] =
    ["mscorlib", "netstandard", "System.Runtime", "System.Private.CoreLib"];
/// How far a chain of base or enclosing types is followed.
pub(super) const MAX_CHAIN: usize = 64;

const EXPLICIT_LAYOUT: u32 = 0x10;
const INTERFACE: u32 = 0x20;
const SEALED: u32 = 0x100;
const COM_IMPORT: u32 = 0x1000;
const BEFORE_FIELD_INIT: u32 = 0x10_0000;
const ALLOWS_BY_REF_LIKE: u32 = 0x20;

/// Who may name a type, given that they may name the type around it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Visibility {
    /// Private, or protected.
    #[default]
    Enclosed,
    Internal,
    Public,
}

#[derive(Clone, Default)]
pub(crate) struct Definition {
    pub enclosing: Option<Token>,
    pub(super) base: Token,
    pub(super) interfaces: Vec<Token>,
    /// The virtual methods that it overrides by name, each with its own method.
    pub(super) overrides: Vec<(Token, Token)>,
    pub generic_parameters: u32,
    pub is_interface: bool,
    pub is_sealed: bool,
    pub is_value_type: bool,
    /// The width of an enum.
    pub(super) underlying: Option<Kind>,
    /// Whether its fields may overlap.
    pub has_explicit_layout: bool,
    /// Whether an instance may be more than its fields, as a fixed buffer or a COM object is.
    pub(super) has_hidden_state: bool,
    pub has_static_constructor: bool,
    /// Whether a call of one of its methods may run that constructor.
    pub initializes_on_call: bool,
    pub(super) visibility: Visibility,
}

pub(crate) struct Definitions {
    types: Vec<Definition>,
    field_owners: Vec<Token>,
    method_owners: Vec<Token>,
    /// The types and methods with a generic parameter that `allows ref struct`.
    pub allowing_ref_structs: FxHashSet<Token>,
    /// The types and members that an attribute tells the runtime to replace or to guard.
    pub special: FxHashSet<Token>,
    /// Whether `System.Object` is among them.
    pub is_core_library: bool,
    /// Whether the assembly is only for compilers, with false bodies and private fields.
    pub(super) is_stub: bool,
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
            special: FxHashSet::default(),
            is_core_library: tables.tokens(TYPE_DEF).any(is_root),
            is_stub: false,
        };
        all.read_types(tables);
        all.read_nesting_and_generics(tables);
        all.read_inheritance(tables);
        all.read_attributes(tables);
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
                is_sealed: flags & SEALED != 0,
                has_hidden_state: flags & COM_IMPORT != 0,
                visibility: match flags & 7 {
                    1 | 2 => Visibility::Public,
                    0 | 5 | 7 => Visibility::Internal,
                    _ => Visibility::Enclosed,
                },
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

    fn read_inheritance(&mut self, tables: &Tables<'_>) {
        for row in tables.tokens(INTERFACE_IMPL).map(|token| tables.row(token)) {
            if let Some(definition) = self.of_mut(Token(row[0])) {
                definition.interfaces.push(Token(row[1]));
            }
        }
        for row in tables.tokens(METHOD_IMPL).map(|token| tables.row(token)) {
            if let Some(definition) = self.of_mut(Token(row[0])) {
                definition.overrides.push((Token(row[2]), Token(row[1])));
            }
        }
    }

    fn read_attributes(&mut self, tables: &Tables<'_>) {
        for row in tables.tokens(CLASS_LAYOUT).map(|token| tables.row(token)) {
            // A compiler gives an empty struct the size 1.
            if let Some(definition) = self.of_mut(Token(row[2])) {
                definition.has_hidden_state |= row[1] > 1;
            }
        }

        for row in tables.tokens(CUSTOM_ATTRIBUTE).map(|token| tables.row(token)) {
            let target = Token(row[0]);
            let name = self.attribute_name(tables, Token(row[1])).unwrap_or_default();
            if ["Intrinsic", "Security", "UnmanagedCallersOnly"].iter().any(|word| name.contains(word)) {
                self.special.insert(target);
            }
            if let Some(definition) = self.of_mut(target) {
                definition.has_hidden_state |= name == "InlineArrayAttribute";
            }
            self.is_stub |= target.table() == ASSEMBLY && name == "ReferenceAssemblyAttribute";
        }
    }

    fn attribute_name<'a>(&self, tables: &Tables<'a>, constructor: Token) -> Option<Cow<'a, str>> {
        let class = match constructor.table() {
            _ if !tables.has(constructor) => return None,
            MEMBER_REF => Token(tables.row(constructor)[0]),
            _ => self.owner(constructor),
        };
        let is_named = matches!(class.table(), TYPE_DEF | TYPE_REF) && tables.has(class);
        is_named.then(|| tables.text(tables.row(class)[1]))
    }

    /// Finds the static constructors, and the underlying type of each enum.
    fn read_members(&mut self, tables: &Tables<'_>) -> Result<()> {
        for method in tables.tokens(METHOD).filter(|&method| tables.text(tables.row(method)[3]) == ".cctor") {
            let owner = self.owner(method);
            let definition = &mut self.types[owner.row() as usize - 1];
            definition.has_static_constructor = true;
            definition.initializes_on_call = tables.row(owner)[0] & BEFORE_FIELD_INIT == 0;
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

    /// The fields or the methods of a defined type, as `table` says.
    pub fn members(&self, class: Token, table: u8) -> impl Iterator<Item = Token> + use<> {
        let owners = if table == FIELD { &self.field_owners } else { &self.method_owners };
        let rows: Range<usize> =
            owners.partition_point(|&it| it < class)..owners.partition_point(|&it| it <= class);
        rows.map(move |index| Token::new(table, index as u32 + 1))
    }

    /// The code of a type that signatures spell by a code.
    pub(super) fn primitive_code(&self, tables: &Tables<'_>, token: Token) -> Option<u8> {
        let name = self.system_name(tables, token)?;
        PRIMITIVES.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
    }

    /// The name of a type that the core library has in `System`.
    fn system_name<'a>(&self, tables: &Tables<'a>, token: Token) -> Option<Cow<'a, str>> {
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
