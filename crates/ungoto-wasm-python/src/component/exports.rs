//! What the user calls: a function with named parameters for each export, and a class for each resource.

use rustc_hash::FxHashSet;
use ungoto_component::{Entries, Entry, Function, Resource, Source};
use ungoto_python::string_literal;

use super::naming::{Role, entry_names, snake_case, without_version};
use super::signatures::param_names;
use super::wiring::Wiring;
use super::{Generator, function_text, tuple};

/// The functions among `entries` that belong to the resource `name`, each with its Python name.
pub(super) fn members<'a>(entries: &'a Entries, name: &str) -> Vec<(String, Role<'a>, &'a Function)> {
    let member = |(full_name, entry): &'a (String, Entry)| {
        let (Entry::Function(function), role) = (entry, Role::of(full_name)) else { return None };
        let python = match role {
            Role::Method(_, own) | Role::Static(_, own) => snake_case(own),
            _ => "__new__".into(),
        };
        (role.resource() == Some(name)).then_some((python, role, function))
    };
    entries.iter().filter_map(member).collect()
}

impl Generator<'_> {
    /// The name of the interface `wasi:cli/run`, if that is exported.
    pub(super) fn command(&self) -> Option<&str> {
        let has_run = |inner: &Entries| {
            inner.iter().any(|(name, entry)| {
                name == "run" && matches!(entry, Entry::Function(run) if run.signature.params.is_empty())
            })
        };
        let is_run = |(name, entry): &&(String, Entry)| {
            without_version(name) == "wasi:cli/run"
                && matches!(entry, Entry::Interface(inner) if has_run(inner))
        };
        self.plan.exports.iter().find(is_run).map(|export| export.0.as_str())
    }

    pub(super) fn write_exports(&mut self, wiring: &mut Wiring) {
        let exports = self.exports(wiring, &self.plan.exports, &mut FxHashSet::default());
        wiring.lines.push(match self.command() {
            Some(name) => format!("return _as_command({exports}, {})", string_literal(name)),
            None => format!("return {exports}"),
        });
    }

    /// Gives the number by which the host calls `function`.
    fn callable(&mut self, wiring: &mut Wiring, function: &Function) -> usize {
        let signature =
            self.signature(&function.signature, matches!(function.source, Source::Lifted(_)), false);
        let number = wiring.lines.len();
        wiring
            .lines
            .push(format!("component.callable[{number}] = {signature}, {}", wiring.source(&function.source)));
        number
    }

    /// An expression for the `Exports`. `classes` has the resources whose classes have been written.
    fn exports(&mut self, wiring: &mut Wiring, entries: &Entries, classes: &mut FxHashSet<usize>) -> String {
        let mut rows = Vec::new();
        for ((name, entry), python) in entries.iter().zip(entry_names(entries)) {
            let value = match entry {
                Entry::Interface(inner) => self.exports(wiring, inner, classes),
                Entry::Function(function) if Role::of(name) == Role::Plain => {
                    let number = self.callable(wiring, function);
                    let params = param_names(&function.signature);
                    let call = format!("return _component.call({number}, {})", tuple(params.clone()));
                    let name = format!("_export_{number}");
                    self.definitions.push(function_text(
                        &name,
                        &[vec!["_component".into()], params].concat(),
                        &[call],
                    ));
                    format!("_bound({name}, {}, component)", string_literal(&python))
                }
                Entry::Resource(resource) if self.plan.resources[*resource] != Resource::Host => {
                    if classes.insert(*resource) {
                        self.resource_class(wiring, *resource, members(entries, name));
                    }
                    format!("component.classes[{resource}]")
                }
                _ => continue,
            };
            rows.push(format!("({}, {}, {value})", string_literal(name), string_literal(&python)));
        }
        format!("_exports_of({})", tuple(rows))
    }

    fn resource_class(
        &mut self,
        wiring: &mut Wiring,
        resource: usize,
        members: Vec<(String, Role<'_>, &Function)>,
    ) {
        let mut text = format!(
            "@_named({})\nclass _RESOURCE_{resource}(_Resource):\n    __slots__ = ()\n",
            string_literal(&self.naming.resources[&resource])
        );
        for (name, role, function) in members {
            let number = self.callable(wiring, function);
            let params = param_names(&function.signature);
            let (decorator, receiver, own) = match role {
                Role::Method(..) => ("", params[0].as_str(), params.clone()),
                Role::Static(..) => {
                    ("    @classmethod\n", "_class", [vec!["_class".into()], params.clone()].concat())
                }
                _ => ("", "_class", [vec!["_class".into()], params.clone()].concat()),
            };
            let call = format!("return {receiver}._component.call({number}, {})", tuple(params.clone()));
            text += &format!("\n{decorator}    def {name}({}):\n        {call}\n", own.join(", "));
        }
        self.definitions.push(text);
        wiring.lines.push(format!("component.adopt({resource}, _RESOURCE_{resource})"));
    }
}
