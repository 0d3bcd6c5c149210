//! The types and methods of .NET's own libraries that the passes know by name.

use super::codes::{BOOLEAN, CLASS, HAS_THIS, INT32, OBJECT, TYPE_PARAMETER, VALUE_TYPE, VOID};
use super::definitions::CORE_LIBRARIES;
use super::rows::Row;
use super::signatures::marked;
use super::{Metadata, Type};
use crate::image::tables::{ASSEMBLY_REF, MEMBER_REF, TYPE_DEF, TYPE_REF, Token};

/// Where the known types may be, beside the core library.
const LIBRARIES: [&str; 5] =
    ["System", "System.Core", "System.Linq", "System.Collections", "System.Runtime.Extensions"];
const STATIC: u8 = 0;

/// Those of one `List<T>`.
pub(crate) struct ListMethods {
    pub new: Token,
    pub with_capacity: Token,
    pub add: Token,
    pub count: Token,
    pub item: Token,
    pub get_enumerator: Token,
    pub move_next: Token,
    pub current: Token,
}

impl Metadata<'_> {
    /// Whether `token` is a definition of the core library, or a reference into .NET's libraries.
    pub fn is_framework(&self, token: Token) -> bool {
        let Some(class) = self.class_name(token) else { return false };
        if token.table() == TYPE_DEF {
            return self.definitions.is_core_library;
        }
        self.assembly_name(class.scope)
            .is_some_and(|name| CORE_LIBRARIES.contains(&&*name) || LIBRARIES.contains(&&*name))
    }

    /// Whether `token` is that type of .NET's libraries.
    pub fn is_known(&self, token: Token, namespace: &str, name: &str) -> bool {
        self.class_name(token).is_some_and(|class| class.name == name && class.namespace == namespace)
            && self.is_framework(token)
    }

    pub fn is_system(&self, token: Token, name: &str) -> bool {
        self.is_known(token, "System", name)
    }

    /// The reference to the core library.
    fn core_library(&self) -> Option<Token> {
        let is_core =
            |&token: &Token| self.assembly_name(token).is_some_and(|name| CORE_LIBRARIES.contains(&&*name));
        self.image.tables.tokens(ASSEMBLY_REF).find(is_core)
    }

    /// Whether the assembly can run on a runtime that has remoting. What is built for .NET Core can't.
    pub(super) fn has_remoting(&self) -> bool {
        let is_modern = |token: Token| {
            self.assembly_name(token).is_some_and(|name| name == "System.Runtime")
                && self.image.tables.row(token)[0] >= 5
        };
        !self.core_library().is_some_and(is_modern)
    }

    /// Whether the assembly asks to be told of each exception as it is thrown.
    pub fn watches_exceptions(&self) -> bool {
        *self.watches_exceptions.get_or_init(|| {
            let mut members =
                self.image.tables.tokens(MEMBER_REF).filter_map(|token| self.member_name(token));
            members.any(|member| member.name == "add_FirstChanceException")
        })
    }

    /// The type of the core library that has this name in `System`.
    pub fn system_class(&self, name: &str) -> Option<Token> {
        if self.definitions.is_core_library {
            return self.assembly(0).find_class(Token(0), "System", name).filter(|it| it.table() == TYPE_DEF);
        }
        self.add(Row::Class { scope: self.core_library()?, namespace: "System".into(), name: name.into() })
    }

    fn method(
        &self,
        owner: Token,
        name: &str,
        convention: u8,
        result: &[u8],
        params: &[&[u8]],
    ) -> Option<Token> {
        let signature = [&[convention, params.len() as u8], result, &params.concat()].concat();
        self.add(Row::Member { owner, name: name.into(), signature })
    }

    /// `Invoke` of a `Func`.
    pub fn invoke_method(&self, func: Type) -> Option<Token> {
        let generics: Vec<[u8; 2]> =
            (0..self.type_arguments(func).len() as u8).map(|it| [TYPE_PARAMETER, it]).collect();
        let (result, params) = generics.split_last()?;
        let params: Vec<&[u8]> = params.iter().map(|param| &param[..]).collect();
        self.method(self.type_token(func)?, "Invoke", HAS_THIS, result, &params)
    }

    pub fn string_length_method(&self) -> Option<Token> {
        self.method(self.system_class("String")?, "get_Length", HAS_THIS, &[INT32], &[])
    }

    /// `Array.Copy(Array, Array, int)`.
    pub fn array_copy_method(&self) -> Option<Token> {
        let class = self.system_class("Array")?;
        let array = marked(CLASS, class, &[]);
        self.method(class, "Copy", STATIC, &[VOID], &[&array, &array, &[INT32]])
    }

    /// `Object.GetType()` and `Type.GetTypeFromHandle(RuntimeTypeHandle)`.
    pub fn type_methods(&self) -> Option<[Token; 2]> {
        let class = self.system_class("Type")?;
        let ty = marked(CLASS, class, &[]);
        let handle = marked(VALUE_TYPE, self.system_class("RuntimeTypeHandle")?, &[]);
        Some([
            self.method(self.type_token(self.types.intern(&[OBJECT]))?, "GetType", HAS_THIS, &ty, &[])?,
            self.method(class, "GetTypeFromHandle", STATIC, &ty, &[&handle])?,
        ])
    }

    /// The type of the elements, if `ty` is a `List<T>`.
    pub fn list_element_type(&self, ty: Type) -> Option<Type> {
        let class = self.class(ty)?;
        let is_list = class.token.table() == TYPE_REF
            && self.is_known(class.token, "System.Collections.Generic", "List`1");
        if is_list { class.arguments.first().copied() } else { None }
    }

    pub fn list_methods(&self, list: Type) -> Option<ListMethods> {
        let class = self.class(list)?;
        let owner = self.type_token(list)?;
        let generic_enumerator =
            self.add(Row::Class { scope: class.token, namespace: String::new(), name: "Enumerator".into() })?;
        let enumerator =
            self.type_token(self.instance_type(VALUE_TYPE, generic_enumerator, &class.arguments))?;

        let element: &[u8] = &[TYPE_PARAMETER, 0];
        let own_enumerator = marked(VALUE_TYPE, generic_enumerator, &[element]);
        Some(ListMethods {
            new: self.method(owner, ".ctor", HAS_THIS, &[VOID], &[])?,
            with_capacity: self.method(owner, ".ctor", HAS_THIS, &[VOID], &[&[INT32]])?,
            add: self.method(owner, "Add", HAS_THIS, &[VOID], &[element])?,
            count: self.method(owner, "get_Count", HAS_THIS, &[INT32], &[])?,
            item: self.method(owner, "get_Item", HAS_THIS, element, &[&[INT32]])?,
            get_enumerator: self.method(owner, "GetEnumerator", HAS_THIS, &own_enumerator, &[])?,
            move_next: self.method(enumerator, "MoveNext", HAS_THIS, &[BOOLEAN], &[])?,
            current: self.method(enumerator, "get_Current", HAS_THIS, element, &[])?,
        })
    }
}
