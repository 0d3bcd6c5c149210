//! The report on a component. Its sections are its core modules.

use ungoto_component::{Component, Entries, Entry, Plan};
use ungoto_ir::{Result, SharedSort};
use ungoto_wasm_python::component::is_built_in;

use super::{Export, Import, Part, Report, largest, module};

pub(super) fn report(component: &Component) -> Result<Report> {
    let mut report = Report { kind: "component", ..Report::default() };
    let mut largest_module = 0;
    for (index, range) in component.modules.iter().enumerate() {
        let inner = component.with_module(index, |inner| Ok(module::report(&inner)))?;
        report.sections.push(Part { name: format!("core module {index}"), size: range.len() });
        report.features.extend(inner.features);
        report.largest_functions.extend(inner.largest_functions);
        if range.len() > largest_module {
            (largest_module, report.toolchain, report.producers) =
                (range.len(), inner.toolchain, inner.producers);
        }
    }
    report.features.shared_sort();
    report.features.dedup();
    report.largest_functions = largest(report.largest_functions);

    let plan = match component.flatten() {
        Ok(plan) => plan,
        Err(error) => return Ok(Report { notes: vec![error.message().into()], ..report }),
    };
    for (interface, name, kind, ty) in rows(&plan, &plan.exports, "") {
        report.exports.push(Export {
            name: if interface.is_empty() { name } else { format!("{interface}#{name}") },
            kind,
            ty,
        });
    }
    for (module, name, kind, ty) in rows(&plan, &plan.imports, "") {
        let provider = is_built_in(&module).then(|| "WASI".into());
        report.imports.push(Import { module, name, kind, ty, provider });
    }
    Ok(report)
}

/// The interface, the name, the kind and the type of each function and resource.
fn rows(plan: &Plan, entries: &Entries, interface: &str) -> Vec<(String, String, &'static str, String)> {
    let mut all = Vec::new();
    for (name, entry) in entries {
        match entry {
            Entry::Interface(inner) => all.extend(rows(plan, inner, name)),
            Entry::Function(function) => all.push((
                interface.into(),
                name.clone(),
                "function",
                plan.wit_signature(&function.signature),
            )),
            Entry::Resource(_) => all.push((interface.into(), name.clone(), "resource", String::new())),
            Entry::Type(_) => {}
        }
    }
    all
}
