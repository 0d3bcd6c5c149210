//! The type stubs of `ffi` and `lib`.

use super::types::{Type, TypeId, is_integer};
use super::{Function, Library};
use crate::stubs::{Identifiers, is_attribute};

const COMMON_PART: &str = include_str!("ffi.pyi");

/// Whether a value goes to C or comes from it. More is accepted than is given back.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    In,
    Out,
}

impl Library<'_> {
    /// What follows the stubs of the module's own interface.
    pub fn stubs(&self) -> String {
        let is_shown = |name: &str| is_attribute(name) && !name.starts_with("_C");
        let mut members = String::new();
        for (name, function) in self.functions.iter().filter(|(name, _)| is_shown(name)) {
            members += &self.function_stub(name, function);
        }
        for (name, variable) in self.variables.iter().filter(|(name, _)| is_shown(name)) {
            members += &format!("    {name}: {}\n", self.annotation(variable.ty, Way::Out));
        }
        for name in self.constants.keys().filter(|name| is_shown(name)) {
            members += &format!("    {name}: _CInt\n");
        }
        let (_, common) = COMMON_PART
            .split_once("# The compiler appends the rest to the module's stubs.\n")
            .unwrap_or_default();
        format!(
            "{common}\nclass _CLib:\n{members}    def __dir__(self) -> _CNames: ...\n\nffi: _CFfi\nlib: _CLib\n"
        )
    }

    /// As Python can spell them.
    pub(super) fn parameter_names(&self, function: &Function<'_>) -> Vec<String> {
        let mut identifiers = Identifiers::without(&["self", "more"]);
        let named = function.parameters.iter().enumerate();
        named
            .map(|(place, &name)| {
                identifiers.fresh(&if name.is_empty() { format!("p{place}") } else { name.into() })
            })
            .collect()
    }

    fn function_stub(&self, name: &str, function: &Function<'_>) -> String {
        let Type::Function { result, params, is_variadic } = &self.types[function.ty].0 else {
            return String::new();
        };
        let mut listed = vec!["self".to_owned()];
        for (name, &ty) in self.parameter_names(function).iter().zip(params) {
            listed.push(format!("{name}: {}", self.annotation(ty, Way::In)));
        }
        if *is_variadic {
            listed.push("*more: _CData".into());
        }
        format!("    def {name}({}) -> {}: ...\n", listed.join(", "), self.annotation(*result, Way::Out))
    }

    /// The names are aliases, since a C function may be called `int` or `bytes`.
    fn annotation(&self, ty: TypeId, way: Way) -> &'static str {
        let primitive = self.primitive_behind(ty);
        match (self.meant(ty), way) {
            _ if is_wide(primitive) => "_CStr",
            (Type::Primitive("void"), _) => "None",
            (Type::Primitive("_Bool"), Way::Out) => "_CBool",
            (Type::Primitive("char"), _) => "_CBytes",
            (Type::Primitive(name), _) if name.ends_with("_Complex") => "_CComplex",
            (Type::Primitive(name), _) if !is_integer(name) => "_CFloat",
            (Type::Primitive(_) | Type::Enum { .. }, _) => "_CInt",
            (&Type::Pointer(item), Way::In) => match self.meant(item) {
                _ if is_wide(self.primitive_behind(item)) => "_CData | _CStr | _CItems",
                Type::Function { .. } => "_CData | _CFunction",
                Type::Primitive(_) => "_CData | _CBuffer | _CItems",
                _ => "_CData | _CItems",
            },
            (Type::Record { .. }, Way::In) => "_CData | _CItems | _CFields",
            _ => "_CData",
        }
    }

    fn meant(&self, mut ty: TypeId) -> &Type<'_> {
        while let Type::Typedef(_, meant) = self.types[ty].0 {
            ty = meant;
        }
        &self.types[ty].0
    }

    /// The name of the primitive that cffi sees: a typedef such as `wchar_t` hides the integer behind it.
    fn primitive_behind(&self, mut ty: TypeId) -> &str {
        loop {
            match self.types[ty].0 {
                Type::Typedef(name, meant) if !is_wide(name) => ty = meant,
                Type::Typedef(name, _) | Type::Primitive(name) => return name,
                _ => return "",
            }
        }
    }
}

fn is_wide(primitive: &str) -> bool {
    matches!(primitive, "wchar_t" | "char16_t" | "char32_t")
}
