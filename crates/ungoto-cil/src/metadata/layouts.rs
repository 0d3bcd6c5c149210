//! The fields of the structs and classes whose instances are nothing but those fields.

use super::attributes::STATIC;
use super::{Class, Kind, Metadata, Type};
use crate::image::tables::{FIELD, Token};

/// An aggregate with more fields is not worth taking apart.
const MAX_FIELDS: usize = 16;

impl Metadata<'_> {
    /// Each instance field of `ty`, if values of them can stand for an instance.
    pub fn layout(&self, ty: Type) -> Option<&[Token]> {
        if !matches!(ty.kind, Kind::Object | Kind::Value) {
            return None;
        }
        self.layouts.get(ty, || self.find_layout(ty)).as_deref()
    }

    /// The place in `layout` of the field that `token` names.
    pub fn place_in(&self, layout: &[Token], token: Token) -> Option<usize> {
        layout.iter().position(|&field| field == token).or_else(|| {
            let wanted = self.member(token)?;
            let is_same = |&field: &Token| {
                self.member(field).is_some_and(|it| it.defined == wanted.defined && it.class == wanted.class)
            };
            layout.iter().position(is_same)
        })
    }

    fn find_layout(&self, ty: Type) -> Option<Box<[Token]>> {
        let root = if ty.kind == Kind::Value { "ValueType" } else { "Object" };
        let mut fields = Vec::new();
        for class in self.bases(&self.class(ty)?) {
            if self.is_system(class.token, root) {
                let is_storable = |field: &Token| self.fields[field].ty.kind != Kind::Address;
                return (fields.len() <= MAX_FIELDS && fields.iter().all(is_storable)).then(|| fields.into());
            }
            fields.extend(self.own_fields(&class)?);
        }
        None
    }

    fn own_fields(&self, class: &Class) -> Option<Vec<Token>> {
        let defined = self.class_definition(class.token)?;
        let assembly = self.assembly(defined.assembly);
        let definition = self.definition(defined);
        let overrides_finalizer = |&(declared, _): &(Token, Token)| {
            assembly.member_name(declared).is_none_or(|member| member.name == "Finalize")
        };
        let is_plain = assembly.is_shipped
            && !assembly.definitions.is_core_library
            && !assembly.definitions.special.contains(&defined.token)
            && !definition.has_explicit_layout
            && !definition.has_hidden_state
            && assembly.find_members(defined.token, "Finalize").is_empty()
            && !definition.overrides.iter().any(overrides_finalizer);
        if !is_plain {
            return None;
        }

        let fields = assembly.definitions.members(defined.token, FIELD).map(|field| assembly.defined(field));
        let fields = fields.filter(|&field| self.attributes(field) & STATIC == 0).take(MAX_FIELDS + 1);
        fields.map(|field| self.member_token(field, class)).collect()
    }
}
