//! A `.pyi` for a generated module: `interface.pyi`, and a class for each type that is exported.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use ungoto_ir::Result;
use ungoto_python::string_literal;
use ungoto_wasm::Module;
use ungoto_wasm::ir::{Export, Type, Wasm};
use wasmparser::{ExternalKind, FuncType};

use crate::PythonOptions;
use crate::cffi::Library;
use crate::host::{Guest, emscripten};

pub(crate) const INTERFACE: &str = include_str!("interface.pyi");
const END_OF_COMMON_PART: &str = "# The compiler replaces the rest";

const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield";
const METHODS_OF_EXPORTS: [&str; 2] = ["keys", "items"];

/// The type stubs of what [`compile`](crate::compile) writes.
pub fn stubs(module: &Module, options: &PythonOptions) -> Result<String> {
    let library = if options.cffi { Library::read(module)?.stubs() } else { String::new() };
    Ok(interface(module) + &library)
}

fn interface(module: &Module) -> String {
    let mut names_by_class: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for export in &module.set.exports {
        names_by_class.entry(class_of(&module.set, export)).or_default().push(&export.name);
    }
    if emscripten::main(&Guest::new(module)).is_some() {
        names_by_class.entry(("Function", Some(call(&FuncType::new([], []))))).or_default().push("_start");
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
        for name in names.iter().filter(|name| is_attribute(name) && !METHODS_OF_EXPORTS.contains(name)) {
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
    format!("def __call__(self, {params}/) -> {}: ...", result_annotation(ty))
}

pub(crate) fn result_annotation(ty: &FuncType) -> String {
    match ty.results() {
        [] => "None".into(),
        &[only] => annotation(only).into(),
        several => format!("tuple[{}]", Vec::from_iter(several.iter().map(|&ty| annotation(ty))).join(", ")),
    }
}

pub(crate) fn annotation(ty: Type) -> &'static str {
    match ty {
        Type::I32 | Type::I64 | Type::V128 => "int",
        Type::F32 | Type::F64 => "float",
        Type::Ref(_) => "Any",
    }
}

/// Any other name is typed only as a subscript.
pub(crate) fn is_attribute(name: &str) -> bool {
    let is_special = name.starts_with("_Export") || name.starts_with("__") && name.ends_with("__");
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !is_special
        && !is_keyword(name)
}

/// Gives out Python names that are all different.
#[derive(Clone)]
pub(crate) struct Identifiers {
    /// Each name that is taken, with the last number that was tried after it.
    taken: FxHashMap<String, u32>,
}

impl Identifiers {
    pub fn without(taken: &[&str]) -> Self {
        Identifiers { taken: taken.iter().map(|&name| (name.to_owned(), 1)).collect() }
    }

    /// A name that resembles `wanted`.
    pub fn fresh(&mut self, wanted: &str) -> String {
        let mut stem = wanted.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        if stem.starts_with("__") {
            stem = stem.trim_start_matches('_').into();
        }
        if stem.is_empty() || stem.starts_with(|first: char| first.is_ascii_digit()) {
            stem.insert(0, '_');
        } else if is_keyword(&stem) {
            stem.push('_');
        }

        let mut name = stem.clone();
        while self.taken.contains_key(&name) {
            let number = self.taken.entry(stem.clone()).or_insert(1);
            *number += 1;
            name = format!("{stem}_{number}");
        }
        self.taken.insert(name.clone(), 1);
        name
    }
}

pub(crate) fn is_keyword(name: &str) -> bool {
    KEYWORDS.split(' ').any(|word| word == name)
}
