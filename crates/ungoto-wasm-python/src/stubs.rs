//! A `.pyi` for a generated module: `interface.pyi`, and a class for each type that is exported.

use std::collections::BTreeMap;

use ungoto_python::string_literal;
use ungoto_wasm::Module;
use ungoto_wasm::ir::{Export, Type, Wasm};
use wasmparser::{ExternalKind, FuncType};

const INTERFACE: &str = include_str!("interface.pyi");
const END_OF_COMMON_PART: &str = "# The compiler replaces the rest";

/// Python's keywords, and the methods of `Exports`.
const RESERVED: &str = "False None True and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield keys items";

/// The type stubs of what [`compile`](crate::compile) writes.
pub fn stubs(module: &Module) -> String {
    let mut names_by_class: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for export in &module.set.exports {
        names_by_class.entry(class_of(&module.set, export)).or_default().push(&export.name);
    }
    let mut out = INTERFACE.split(END_OF_COMMON_PART).next().unwrap_or(INTERFACE).to_owned();

    // The attributes have a class to themselves, where they can hide no name that the stubs use.
    let mut attributes = String::new();
    let mut subscripts = String::new();
    for (index, ((base, member), names)) in names_by_class.iter().enumerate() {
        let class = format!("_Export{index}");
        out += &match member {
            Some(member) => format!("class {class}({base}):\n    {member}\n\n"),
            None => format!("{class} = {base}\n\n"),
        };
        for name in names.iter().filter(|name| is_attribute(name)) {
            attributes += &format!("    {name}: {class}\n");
        }
        let literals = Vec::from_iter(names.iter().map(|name| string_literal(name))).join(", ");
        subscripts +=
            &format!("    @overload\n    def __getitem__(self, name: Literal[{literals}]) -> {class}: ...\n");
    }

    out.extend(["class _ExportAttributes:\n", if attributes.is_empty() { "    ...\n" } else { &attributes }]);
    out.extend(["\nclass Exports(_ExportAttributes, _ExportNames):\n", &subscripts]);
    if !subscripts.is_empty() {
        out.push_str("    @overload\n");
    }
    out + "    def __getitem__(self, name: str) -> Any: ...\n"
}

/// The export's class in the runtime, and the member of it that has a more exact type.
fn class_of(set: &Wasm, export: &Export) -> (&'static str, Option<String>) {
    match export.kind {
        ExternalKind::Func | ExternalKind::FuncExact => {
            ("Function", Some(call(set.signature_of(export.index))))
        }
        ExternalKind::Global => {
            let ty = set.globals[export.index as usize].ty.content_type;
            ("Global", Some(format!("value: {}", annotation(ty))))
        }
        ExternalKind::Memory => ("Memory", None),
        ExternalKind::Table => ("Table", None),
        ExternalKind::Tag => ("Tag", None),
    }
}

fn call(ty: &FuncType) -> String {
    let params: String = ty
        .params()
        .iter()
        .enumerate()
        .map(|(index, &ty)| format!("p{index}: {}, ", annotation(ty)))
        .collect();
    let result = match ty.results() {
        [] => "None".into(),
        &[only] => annotation(only).into(),
        several => format!("tuple[{}]", Vec::from_iter(several.iter().map(|&ty| annotation(ty))).join(", ")),
    };
    format!("def __call__(self, {params}/) -> {result}: ...")
}

fn annotation(ty: Type) -> &'static str {
    match ty {
        Type::I32 | Type::I64 | Type::V128 => "int",
        Type::F32 | Type::F64 => "float",
        Type::Ref(_) => "Any",
    }
}

/// Any other name is typed only as a subscript.
fn is_attribute(name: &str) -> bool {
    let is_special = name.starts_with("_Export") || name.starts_with("__") && name.ends_with("__");
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !is_special
        && !RESERVED.split(' ').any(|word| word == name)
}
