//! Writes the statement that makes `ffi` and `lib`. Every name from the input is a string literal in it.

use ungoto_python::string_literal;

use super::Library;
use super::types::{Layout, Member, Type};
use crate::link::python_bool;
use crate::script::{list, tuple};

impl Library<'_> {
    /// The runtime's function that the statement calls.
    pub const MAKER: &'static str = "_cffi_library";

    pub fn statement(&self) -> String {
        let functions = self.functions.iter().map(|(name, function)| {
            let parameters = tuple(self.parameter_names(function).iter().map(|name| string_literal(name)));
            (
                *name,
                format!(
                    "({}, {parameters}, {})",
                    function.ty,
                    tuple(function.borrowed.iter().map(usize::to_string))
                ),
            )
        });
        let variables = self.variables.iter().map(|(name, variable)| {
            (*name, format!("({}, {}, {})", variable.ty, variable.address, python_bool(variable.is_mutable)))
        });
        let arguments = [
            list(self.types.iter().map(|(ty, layout)| row(ty, layout))),
            dict(self.named.iter().map(|(name, ty)| (name.as_str(), ty.to_string()))),
            dict(functions),
            dict(variables),
            dict(self.constants.iter().map(|(name, value)| (*name, value.to_string()))),
            list(self.untyped.iter().map(|name| string_literal(name))),
            optional(self.errno_address),
        ];
        format!("ffi, lib = {}(\n    {},\n)\n", Self::MAKER, arguments.join(",\n    "))
    }
}

/// What `_CTypes` in `runtime/cffi/names.py` makes a type of.
fn row(ty: &Type<'_>, layout: &Layout) -> String {
    match ty {
        Type::Primitive(name) => format!("(\"primitive\", \"{name}\")"),
        Type::Typedef(name, meant) => format!("(\"typedef\", {}, {meant})", string_literal(name)),
        Type::Pointer(item) => format!("(\"pointer\", {item})"),
        Type::Array(item, length) => format!("(\"array\", {item}, {})", optional(*length)),
        Type::Function { result, params, is_variadic } => {
            let params = tuple(params.iter().map(ToString::to_string));
            format!("(\"function\", {result}, {params}, {})", python_bool(*is_variadic))
        }
        Type::Enum { name, base, enumerators } => {
            let enumerators =
                enumerators.iter().map(|(name, value)| format!("({}, {value})", string_literal(name)));
            format!("(\"enum\", {}, \"{base}\", {})", string_literal(name), tuple(enumerators))
        }
        Type::Record { is_union, name, size, members } => {
            let kind = if *is_union { "union" } else { "struct" };
            let members = members.iter().map(|Member { name, ty, first_bit, bit_size }| {
                format!("({}, {ty}, {first_bit}, {bit_size})", string_literal(name))
            });
            let name = string_literal(name);
            format!("(\"{kind}\", {name}, {}, {}, {})", optional(*size), layout.alignment, tuple(members))
        }
    }
}

fn dict<'a>(entries: impl Iterator<Item = (&'a str, String)>) -> String {
    let listed = list(entries.map(|(key, value)| format!("{}: {value}", string_literal(key))));
    format!("{{{}}}", &listed[1..listed.len() - 1])
}

fn optional(number: Option<u64>) -> String {
    number.map_or("None".into(), |number| number.to_string())
}
