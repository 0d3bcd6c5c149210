//! A component as one Python module: its core modules, a class for each of its types, the canonical ABI for each of
//! those, and the script that connects them. `runtime/component/` has what these share.

mod abi;
mod classes;
mod exports;
mod naming;
mod signatures;
mod skeleton;
mod stubs;
mod wiring;

use std::collections::{BTreeMap, BTreeSet};

use naming::Naming;
pub use skeleton::import_skeleton;
pub use stubs::stubs;
use ungoto_component::{Component, Plan, Step};
use ungoto_ir::{Error, ErrorKind, Result};
use ungoto_opt::{Pipeline, Progress};
use ungoto_python::{Needs, identifiers};
use ungoto_wasm::Module;
use wasmparser::ExternalKind;
pub use wiring::is_built_in;

use crate::PythonOptions;
use crate::pipeline::compile_parts;
use crate::runtime::RUNTIME;
use crate::script::tuple;

/// What every generated component offers, beside `instantiate` and `Instance`.
const PUBLIC_NAMES: [&str; 10] =
    ["Exports", "Wasi", "Trap", "OutOfFuel", "Timeout", "LinkError", "Exit", "Ok", "Err", "Some"];

/// Writes all but the core modules. Each definition is written when it is first named.
struct Generator<'a> {
    plan: &'a Plan,
    naming: Naming,
    defined: BTreeSet<String>,
    /// Each comes after those that it names.
    definitions: Vec<String>,
    signatures: signatures::Table,
}

impl<'a> Generator<'a> {
    fn new(plan: &'a Plan) -> Self {
        Generator {
            plan,
            naming: Naming::new(plan),
            defined: BTreeSet::new(),
            definitions: Vec::new(),
            signatures: Default::default(),
        }
    }

    /// Gives `name` back, and adds what `write` gives for it unless that has been done.
    ///
    /// `write` recurses on the depth of a type, which validation bounds.
    fn define(&mut self, name: String, write: impl FnOnce(&mut Self, &str) -> String) -> String {
        if self.defined.insert(name.clone()) {
            let text = write(self, &name);
            self.definitions.push(text);
        }
        name
    }
}

fn function_text(name: &str, params: &[String], lines: &[String]) -> String {
    format!("def {name}({}):\n    {}\n", params.join(", "), lines.join("\n    "))
}

/// Whether wasmtime can run the module by itself. The others are glue, or share a table, and stay in Python.
fn is_worth_embedding(module: &Module) -> bool {
    let set = &module.set;
    let shares_table =
        set.imported.tables > 0 || set.exports.iter().any(|export| export.kind == ExternalKind::Table);
    set.imported.memories == 0 && !set.memories.is_empty() && !set.functions.is_empty() && !shares_table
}

/// The source of a Python module that needs only the standard library.
pub fn compile(
    component: &Component,
    pipeline: &Pipeline,
    options: &PythonOptions,
    progress: Progress<'_>,
) -> Result<String> {
    if options.resumable || options.cffi {
        return Err(Error::new(
            ErrorKind::Usage,
            "`--resumable` and `--cffi` apply to a core module, not to a component",
        ));
    }
    let plan = component.flatten()?;
    let is_used: BTreeSet<usize> = plan
        .steps
        .iter()
        .filter_map(|step| if let Step::Instantiate(module, _) = step { Some(*module) } else { None })
        .collect();

    let mut needs = Needs::default();
    let mut modules = BTreeMap::new();
    for index in 0..component.modules.len() {
        component.with_module(index, |mut module| {
            if is_used.contains(&index) {
                let embed_wasm = options.embed_wasm && is_worth_embedding(&module);
                let options = PythonOptions { is_in_component: true, embed_wasm, ..options.clone() };
                let parts = compile_parts(&mut module, pipeline, &options, progress)?;
                needs.merge(parts.needs);
                modules.insert(index, parts.text + &core_statement(index, parts.is_lazy, embed_wasm));
            }
            Ok(())
        })?;
    }

    let mut generator = Generator::new(&plan);
    let wire = generator.wire();
    let names = generator.public_names();
    let signatures = generator.signature_definitions();
    let (has_fuel, has_engines) =
        (crate::link::python_bool(options.fuel), crate::link::python_bool(options.embed_wasm));
    let mut glue = [&generator.definitions[..], &[signatures, wire, names]].concat().join("\n\n");
    glue += &format!("_HAS_FUEL = {has_fuel}\n_HAS_ENGINES = {has_engines}\n");
    glue += "instantiate, Instance, __getattr__, __dir__ = _instantiate_component, _ComponentInstance, _wit_name, _wit_names\n";
    if generator.command().is_some() {
        glue += "\nif __name__ == \"__main__\":\n    _main()\n";
    }

    let runtime =
        RUNTIME.bundle(needs.iter().chain(identifiers(&glue)).chain(PUBLIC_NAMES).chain(["_CoreModule"]));
    let version = env!("CARGO_PKG_VERSION");
    let mut out = format!(
        "\"\"\"A WebAssembly component, compiled by ungoto {version}. Call `instantiate`.\"\"\"\n\n{runtime}\n\n"
    );
    out.extend(modules.into_values());
    Ok(out + &glue)
}

/// Keeps what a core module has just defined, since the next uses the same names.
fn core_statement(index: usize, is_lazy: bool, is_embedded: bool) -> String {
    let sources = if is_lazy { "_SOURCES" } else { "()" };
    let native = if is_embedded { ", _EMBEDDED, _link_native" } else { "" };
    format!("\n\n_CORE_{index} = _CoreModule({index}, _import, _link, {sources}{native})\n\n\n")
}
