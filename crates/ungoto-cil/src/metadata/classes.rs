//! Classes, interfaces and structs with their generic arguments, and what they derive from.

use super::codes::{CLASS, INSTANCE, UNKNOWN, VALUE_TYPE, read_token};
use super::definitions::MAX_CHAIN;
use super::signatures::{self, Arguments};
use super::types;
use super::{Class, Metadata, Translation, Type};
use crate::image::Reader;
use crate::image::tables::{TYPE_DEF, TYPE_REF, Token};

impl Metadata<'_> {
    /// `None` for an array, a pointer or a generic parameter.
    pub fn class(&self, ty: Type) -> Option<Class> {
        Some(Class { token: self.class_token(ty)?, arguments: self.type_arguments(ty) })
    }

    /// The class that a type's token names.
    pub fn class_of(&self, token: Token) -> Option<Class> {
        match token.table() {
            TYPE_REF => Some(Class { token, arguments: Vec::new() }),
            TYPE_DEF => Some(Class { token, arguments: self.type_arguments(self.named.get(&token)?.ty) }),
            _ => self.class(self.named.get(&token)?.ty),
        }
    }

    /// The definition or reference in `ty`, without its generic arguments.
    pub fn class_token(&self, ty: Type) -> Option<Token> {
        let token = match self.types.signature(ty) {
            &[code] => return self.system_class(types::primitive(code)?.0),
            [CLASS | VALUE_TYPE | UNKNOWN, token @ ..] | [INSTANCE, CLASS | VALUE_TYPE, token @ ..] => token,
            _ => return None,
        };
        let token = read_token(&mut Reader::new(token, "a signature")).ok()?;
        matches!(token.table(), TYPE_DEF | TYPE_REF).then_some(token)
    }

    pub fn type_arguments(&self, ty: Type) -> Vec<Type> {
        let [INSTANCE, rest @ ..] = self.types.signature(ty) else { return Vec::new() };
        let mut reader = Reader::new(rest, "a signature");
        // The type exists, so its size needs no bound.
        let mut signatures = signatures::Signatures::new(&self.types, Some, usize::MAX);
        let generic = signatures.ty(&mut reader, Arguments::default());
        generic.and_then(|_| signatures.list(&mut reader, Arguments::default())).unwrap_or_default()
    }

    /// `class`, and then each class that it derives from, as far as they are known.
    pub fn bases(&self, class: &Class) -> impl Iterator<Item = Class> {
        let base = |class: &Class| {
            let defined = self.class_definition(class.token)?;
            self.class_within(class, self.definition(defined).base)
        };
        std::iter::successors(Some(class.clone()), base).take(MAX_CHAIN)
    }

    /// The interfaces that `class` itself lists. One that can't be named is `None`.
    pub(super) fn interfaces(&self, class: &Class) -> impl Iterator<Item = Option<Class>> {
        let listed = self.class_definition(class.token).map(|defined| &self.definition(defined).interfaces);
        listed.into_iter().flatten().map(|&token| self.class_within(class, token))
    }

    /// How the definition of `class` names things.
    pub(super) fn translation<'m>(&'m self, class: &'m Class) -> Option<Translation<'m>> {
        let assembly = self.assembly(self.class_definition(class.token)?.assembly);
        Some(Translation::new(self, assembly, &class.arguments, &[]))
    }

    fn class_within(&self, class: &Class, token: Token) -> Option<Class> {
        self.class_of(self.translation(class)?.token(token)?)
    }

    /// Whether an object of just the class `exact` is a `target`; `None` if that can't be told.
    pub fn is_instance(&self, exact: &Class, target: &Class) -> Option<bool> {
        let bases: Vec<Class> = self.bases(exact).collect();
        let lists_target = |base: &Class| self.interfaces(base).any(|listed| listed.as_ref() == Some(target));
        if self.is_system(target.token, "Object") || bases.contains(target) || bases.iter().any(lists_target)
        {
            return Some(true);
        }

        // Only a class of this assembly can derive from another, and the rest of the chain can't come back here.
        let wanted = self.class_definition(target.token)?;
        let definition = self.definition(wanted);
        let is_whole = bases.last().is_some_and(|root| self.is_system(root.token, "Object"));
        let differs = |base: &Class| self.class_definition(base.token) != Some(wanted);
        let is_apart = if definition.is_interface {
            let is_fixed = |base: &Class| self.is_system(base.token, "Object") || self.is_shipped(base);
            is_whole && bases.iter().all(|base| is_fixed(base) && self.interfaces(base).next().is_none())
        } else {
            (is_whole
                || wanted.assembly == 0 && bases.last().is_some_and(|root| self.is_framework(root.token)))
                && bases.iter().all(differs)
        };
        is_apart.then_some(false)
    }

    /// Whether the definition of `class` is the one that the output will run with.
    pub fn is_shipped(&self, class: &Class) -> bool {
        self.class_definition(class.token).is_some_and(|defined| self.assembly(defined.assembly).is_shipped)
    }

    pub fn is_sealed(&self, class: &Class) -> bool {
        self.class_definition(class.token).is_some_and(|defined| self.definition(defined).is_sealed)
    }

    /// Whether an object of `class` has just the methods and interfaces that it declares, as a proxy or a COM object
    /// does not.
    pub fn is_ordinary(&self, class: &Class) -> bool {
        let is_imported = |base: Class| {
            self.class_definition(base.token)
                .map(|it| self.definition(it))
                .is_some_and(|it| it.has_hidden_state && !it.is_value_type)
        };
        self.is_never_proxy(class) && !self.bases(class).any(is_imported)
    }

    /// Whether `class` is one of the framework's exceptions.
    pub fn is_framework_exception(&self, class: &Class) -> bool {
        self.is_framework(class.token) && self.name(class.token).ends_with("Exception")
    }

    /// Whether an instance of `class` is certainly no remoting proxy, which answers calls but has no fields.
    pub fn is_never_proxy(&self, class: &Class) -> bool {
        if !self.has_remoting() {
            return true;
        }
        let is_root = |base: &Class| {
            if !self.is_framework(base.token) {
                return false;
            }
            let Some(class) = self.class_name(base.token) else { return false };
            let mut roots = ["ValueType", "Enum", "MarshalByRefObject"]
                .into_iter()
                .chain(types::PRIMITIVES.map(|it| it.1));
            class.namespace == "System" && roots.any(|name| class.name == name)
                || self.is_framework_exception(base)
        };
        self.bases(class).find(is_root).is_some_and(|root| !self.is_system(root.token, "MarshalByRefObject"))
    }

    /// The definitions and references in the signature of `ty`.
    pub fn tokens_in(&self, ty: Type) -> Vec<Token> {
        let mut core = ty;
        while self.types.inner(core) != Type::VOID {
            core = self.types.inner(core);
        }
        let signature = self.types.signature(core);
        if signature.len() <= 1 {
            return Vec::new();
        } else if signature[0] == UNKNOWN {
            return Vec::from_iter(self.class_token(core));
        }

        let mut tokens = Vec::new();
        let note = |token| {
            tokens.push(token);
            Some(token)
        };
        let mut reader = Reader::new(signature, "a signature");
        let read =
            signatures::Signatures::new(&self.types, note, usize::MAX).ty(&mut reader, Arguments::default());
        if read.is_err() {
            // No one may name this token.
            tokens.push(Token(0));
        }
        tokens
    }
}
