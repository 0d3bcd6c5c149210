//! Python for a user to fill in: a stub of each import that no built-in host provides.

use std::collections::BTreeMap;

use ungoto_python::string_literal;
use ungoto_wasm::Module;
use ungoto_wasm::ir::{Import, Type, Wasm};
use wasmparser::ExternalKind;

use crate::link::{limits, memory_details, python_bool, table_details};
use crate::names::Names;
use crate::stubs::{Identifiers, annotation, result_annotation};

const HEAD: &str = r#""""The imports that a WebAssembly module needs from its host.

Fill in the functions, and pass them as `mod.instantiate(imports=make_imports(mod))`. One that needs the
instance's memory can be given as `mod.with_caller(function)`, and then takes the instance first.
"""

from typing import Any
"#;

/// The names that the text itself uses.
const TAKEN: [&str; 9] =
    ["Any", "int", "float", "tuple", "dict", "str", "mod", "make_imports", "NotImplementedError"];

/// A Python module with a typed stub for each import that the host has to give.
pub fn import_skeleton(module: &Module) -> String {
    let set = &module.set;
    let names = Names::new(set);
    let mut identifiers = Identifiers::without(&TAKEN);
    let mut out = String::from(HEAD);
    let mut given: BTreeMap<&str, BTreeMap<&str, String>> = BTreeMap::new();

    for (import, provider) in set.imports.iter().zip(crate::host::providers(module)) {
        if provider.is_some() || given.get(&*import.module).is_some_and(|had| had.contains_key(&*import.name))
        {
            continue;
        }
        let value = object(set, &names, import).unwrap_or_else(|| {
            let name = identifiers.fresh(&import.name);
            out += &function(set, import, &name);
            name
        });
        given.entry(&import.module).or_default().insert(&import.name, value);
    }

    out += "\n\ndef make_imports(mod: Any) -> dict[str, dict[str, Any]]:\n    return {\n";
    for (source, values) in given {
        out += &format!("        {}: {{\n", string_literal(source));
        for (name, value) in values {
            out += &format!("            {}: {value},\n", string_literal(name));
        }
        out += "        },\n";
    }
    out + "    }\n"
}

fn function(set: &Wasm, import: &Import, name: &str) -> String {
    let ty = set.signature_of(import.index);
    let params = ty.params().iter().enumerate().map(|(index, &ty)| format!("p{index}: {}", annotation(ty)));
    format!(
        "\n\ndef {name}({}) -> {}:\n    raise NotImplementedError({})\n",
        Vec::from_iter(params).join(", "),
        result_annotation(ty),
        string_literal(&format!("{}.{}", import.module, import.name))
    )
}

/// What makes an import that is no function.
fn object(set: &Wasm, names: &Names, import: &Import) -> Option<String> {
    let index = import.index as usize;
    Some(match import.kind {
        ExternalKind::Func | ExternalKind::FuncExact => return None,
        ExternalKind::Memory => {
            let ty = &set.memories[index];
            format!("mod.Memory({}, {})", limits(ty.initial, ty.maximum), memory_details(ty))
        }
        ExternalKind::Table => {
            let ty = &set.tables[index].ty;
            format!("mod.Table({}, {})", limits(ty.initial, ty.maximum), table_details(names, ty))
        }
        ExternalKind::Global => {
            let ty = set.globals[index].ty;
            let value = if matches!(ty.content_type, Type::Ref(_)) { "None" } else { "0" };
            let kind = names.types.literal(ty.content_type);
            format!("mod.Global({kind}, {value}, mutable={})", python_bool(ty.mutable))
        }
        ExternalKind::Tag => {
            let params = set.func_type(set.tags[index]).into_iter().flat_map(|ty| ty.params());
            format!("mod.Tag({})", Vec::from_iter(params.map(|&ty| names.types.literal(ty))).join(", "))
        }
    })
}
