//! Writes `_wire`, which finds a component's imports, makes its core instances, and gives its exports.

use rustc_hash::FxHashMap;
use ungoto_component::{
    Builtin, CoreInstance, CoreItem, Encoding, Entries, Entry, Options, Resource, Source, Step,
};
use ungoto_python::string_literal;

use super::naming::{Role, cap_words, entry_names, short_name, snake_case, without_version};
use super::{Generator, function_text};
use crate::runtime::RUNTIME;

const WASI_PACKAGES: [&str; 7] = ["cli", "io", "clocks", "random", "filesystem", "sockets", "http"];

/// Whether the import of this name is an interface of WASI 0.2, which the runtime provides.
pub fn is_built_in(name: &str) -> bool {
    let package = name.strip_prefix("wasi:").and_then(|rest| rest.split_once('/')).map(|parts| parts.0);
    let version = name.split_once('@').map_or("0.2.", |parts| parts.1);
    package.is_some_and(|package| WASI_PACKAGES.contains(&package)) && version.starts_with("0.2.")
}

/// What `runtime/preview2/` has under `name`, or else `None`, which traps if it is used.
fn from_runtime(name: String) -> String {
    if RUNTIME.defines(&name) { name } else { "None".into() }
}

pub(super) fn core_item(item: &CoreItem) -> String {
    match item {
        CoreItem::Export(step, name) => format!("s{step}[{}]", string_literal(name)),
        CoreItem::Builtin(step) => format!("s{step}"),
    }
}

fn dictionary(entries: impl Iterator<Item = (String, String)>) -> String {
    format!(
        "{{{}}}",
        entries
            .map(|(key, value)| format!("{}: {value}", string_literal(&key)))
            .collect::<Vec<_>>()
            .join(", ")
    )
}

fn core_instance(instance: &CoreInstance) -> String {
    match instance {
        CoreInstance::Made(step) => format!("s{step}"),
        CoreInstance::Gathered(items) => {
            dictionary(items.iter().map(|(name, item)| (name.clone(), core_item(item))))
        }
    }
}

fn side(options: &Options, callee: Option<&CoreItem>) -> String {
    let encoding = match options.encoding {
        Encoding::Utf8 => "utf8",
        Encoding::Utf16 => "utf16",
        Encoding::Latin1OrUtf16 => "latin1+utf16",
    };
    let items = [options.memory.as_ref(), options.realloc.as_ref(), callee, options.post_return.as_ref()];
    format!(
        "_Side(component, {}, '{encoding}', {})",
        options.instance,
        items.map(|item| item.map_or("None".into(), core_item)).join(", ")
    )
}

/// The lines of `_wire` so far.
#[derive(Default)]
pub(super) struct Wiring {
    pub lines: Vec<String>,
    /// The variable of each imported function, by its path.
    imported: FxHashMap<Vec<String>, String>,
    /// The variable of each resource that the host implements, once it has been found.
    classes: FxHashMap<usize, String>,
}

impl Wiring {
    fn assign(&mut self, value: String) -> String {
        let variable = format!("v{}", self.lines.len());
        self.lines.push(format!("{variable} = {value}"));
        variable
    }

    pub fn source(&self, source: &Source) -> String {
        match source {
            Source::Lifted(step) => format!("s{step}"),
            Source::Imported(path) => self.imported[path].clone(),
        }
    }
}

impl Generator<'_> {
    pub(super) fn wire(&mut self) -> String {
        let mut wiring = Wiring::default();
        let implementers = self.plan.resources.iter().map(|resource| match resource {
            Resource::Host => "None".to_owned(),
            Resource::Guest(instance) => instance.to_string(),
        });
        wiring.lines.push(format!(
            "component.prepare({}, {})",
            self.plan.instance_count,
            super::tuple(implementers)
        ));
        self.find_imports(&mut wiring, "imports", &self.plan.imports, None);
        wiring.lines.push("imports.check()".into());

        for (index, step) in self.plan.steps.iter().enumerate() {
            let value = match step {
                Step::Instantiate(module, imports) => {
                    let imports = dictionary(
                        imports.iter().map(|(name, instance)| (name.clone(), core_instance(instance))),
                    );
                    format!("component.make_core(_CORE_{module}, {imports})")
                }
                Step::Lift(callee, options) => side(options, Some(callee)),
                Step::Destructor(resource, function) => {
                    format!("component.destructors[{resource}] = {}._function", core_item(function))
                }
                Step::Builtin(_, Builtin::Lower(function, options)) => {
                    let signature = self.signature(
                        &function.signature,
                        matches!(function.source, Source::Lifted(_)),
                        true,
                    );
                    let (source, ty) = (wiring.source(&function.source), self.core_type(&function.signature));
                    format!("_lowered({}, {signature}, {source}, {ty})", side(options, None))
                }
                Step::Builtin(instance, Builtin::ResourceNew(resource)) => {
                    format!("_resource_new(component, {instance}, {resource})")
                }
                Step::Builtin(instance, Builtin::ResourceDrop(resource)) => {
                    format!("_resource_drop(component, {instance}, {resource})")
                }
                Step::Builtin(instance, Builtin::ResourceRep(resource)) => {
                    format!("_resource_rep(component, {instance}, {resource})")
                }
            };
            wiring.lines.push(format!("s{index} = {value}"));
        }

        self.write_exports(&mut wiring);
        function_text("_wire", &["component".into(), "imports".into()], &wiring.lines)
    }

    /// `holder` is the variable of an `_Imports`. `wasi` names the interface, if the runtime has it too.
    fn find_imports(&mut self, wiring: &mut Wiring, holder: &str, entries: &Entries, wasi: Option<&str>) {
        for ((name, entry), python) in entries.iter().zip(entry_names(entries)) {
            let keys = [name, without_version(name), &python].map(string_literal).join(", ");
            match entry {
                Entry::Type(_) => {}
                Entry::Interface(inner) => {
                    let is_wasi = holder == "imports" && is_built_in(name);
                    let variable = wiring.assign(format!(
                        "{holder}.interface(({keys}), {})",
                        crate::link::python_bool(is_wasi)
                    ));
                    self.find_imports(wiring, &variable, inner, is_wasi.then(|| short_name(name)));
                }
                Entry::Resource(resource) if !wiring.classes.contains_key(resource) => {
                    let built_in =
                        wasi.map_or("None".into(), |_| from_runtime(format!("_Preview2{}", cap_words(name))));
                    let variable =
                        wiring.assign(format!("{holder}.resource({resource}, ({keys}), {built_in})"));
                    wiring.classes.insert(*resource, variable);
                }
                Entry::Resource(_) => {}
                Entry::Function(function) => {
                    let Source::Imported(path) = &function.source else { continue };
                    let role = Role::of(name);
                    let class = entries.iter().find_map(|(name, entry)| match entry {
                        Entry::Resource(resource) if role.resource() == Some(name) => {
                            wiring.classes.get(resource)
                        }
                        _ => None,
                    });
                    let value = match (role, class) {
                        (Role::Constructor(_), Some(class)) => format!("{class}.constructor()"),
                        (Role::Method(_, method), Some(class)) => {
                            format!("{class}.method({})", string_literal(&snake_case(method)))
                        }
                        (Role::Static(_, function), Some(class)) => {
                            format!("{class}.static({})", string_literal(&snake_case(function)))
                        }
                        _ => {
                            let built_in = wasi.map(|interface| {
                                format!("_preview2_{}_{}", snake_case(interface), snake_case(name))
                            });
                            format!(
                                "{holder}.function(({keys}), {})",
                                built_in.map_or("None".into(), from_runtime)
                            )
                        }
                    };
                    let variable = wiring.assign(value);
                    wiring.imported.insert(path.clone(), variable);
                }
            }
        }
    }
}
