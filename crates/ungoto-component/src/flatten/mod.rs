//! Instantiates a component at compile time. A nested one is evaluated anew for each instance of it.

mod items;
mod typing;

use std::rc::Rc;

use items::{Exports, Item, Scope, TypeItem};
use ungoto_ir::{Error, Result};
use wasmparser::{
    CanonicalFunction, CanonicalOption, ComponentAlias, ComponentExternalKind, ComponentInstance,
    ComponentOuterAliasKind, ExternalKind, Instance, Parser, Payload, SectionLimited,
};

use crate::Component;
use crate::decode::VALID;
use crate::plan::{
    Builtin, CoreInstance, CoreItem, Encoding, Entries, Entry, Function, Options, Plan, Source, Step,
};

const MAX_DEPTH: usize = 100;
/// Nesting lets a few bytes ask for any number of instances.
const MAX_EVALUATIONS: usize = 1_000_000;

enum Section<'a> {
    /// By its index among all core modules, or among all definitions.
    Module(usize),
    Component(usize),
    Other(Payload<'a>),
}

impl Section<'_> {
    /// About how many definitions it has.
    fn weight(&self) -> usize {
        const BYTES_OF_A_DEFINITION: usize = 16;
        match self {
            Section::Other(Payload::CustomSection(_)) | Section::Module(_) | Section::Component(_) => 0,
            Section::Other(payload) => {
                payload.as_section().map_or(0, |(_, range)| range.count() / BYTES_OF_A_DEFINITION)
            }
        }
    }
}

struct Flattener<'a> {
    /// The sections of each component. The outermost is first.
    definitions: Rc<Vec<Vec<Section<'a>>>>,
    scopes: Vec<Scope<'a>>,
    evaluations: usize,
    plan: Plan,
}

fn definitions(bytes: &[u8]) -> Vec<Vec<Section<'_>>> {
    let mut all = vec![Vec::new()];
    // `None` stands for a core module.
    let mut open = vec![Some(0)];
    let mut modules = 0..;
    for payload in Parser::new(0).parse_all(bytes) {
        let parent = open.last().copied().flatten();
        let section = match payload.expect(VALID) {
            Payload::End(_) => {
                open.pop();
                continue;
            }
            Payload::ModuleSection { .. } => {
                open.push(None);
                Section::Module(modules.next().expect("the range has no end"))
            }
            Payload::ComponentSection { .. } => {
                open.push(Some(all.len()));
                all.push(Vec::new());
                Section::Component(all.len() - 1)
            }
            other => Section::Other(other),
        };
        if let Some(parent) = parent {
            all[parent].push(section);
        }
    }
    all
}

fn each<'a, T: wasmparser::FromReader<'a>>(
    section: &SectionLimited<'a, T>,
) -> impl Iterator<Item = T> + use<'a, T> {
    section.clone().into_iter().map(|item| item.expect(VALID))
}

fn named<T: Clone>(list: &[(impl AsRef<str>, T)], name: &str) -> T {
    list.iter().find(|entry| entry.0.as_ref() == name).expect(VALID).1.clone()
}

impl Component {
    pub fn flatten(&self) -> Result<Plan> {
        let definitions = Rc::new(definitions(&self.bytes));
        let mut flattener =
            Flattener { definitions, scopes: Vec::new(), evaluations: 0, plan: Plan::default() };
        let exports = flattener.instantiate(0, None, &[], 0)?;
        flattener.plan.exports = flattener.entries(&exports, 0)?;
        Ok(flattener.plan)
    }
}

impl<'a> Flattener<'a> {
    fn check_limits(&mut self, depth: usize) -> Result<()> {
        self.evaluations += 1;
        if depth <= MAX_DEPTH && self.evaluations <= MAX_EVALUATIONS {
            return Ok(());
        }
        let message = format!(
            "the component's instances nest more than {MAX_DEPTH} deep, or have more than {MAX_EVALUATIONS} parts"
        );
        Err(Error::unsupported(message).with_help("split it into components that Python connects"))
    }

    /// What the host sees of some items. It has no use for modules, components, or their types.
    fn entries(&mut self, items: &[(&str, Item<'a>)], depth: usize) -> Result<Entries> {
        let mut entries = Entries::new();
        for (name, item) in items {
            self.check_limits(depth)?;
            let entry = match item {
                Item::Function(function) => Entry::Function(function.clone()),
                Item::Instance(exports) => Entry::Interface(self.entries(exports, depth + 1)?),
                Item::Type(TypeItem::Value(ty)) => Entry::Type(*ty),
                Item::Type(TypeItem::Resource(resource)) => Entry::Resource(*resource),
                _ => continue,
            };
            entries.push((name.to_string(), entry));
        }
        Ok(entries)
    }

    /// At depth 0, the host gives the imports.
    fn instantiate(
        &mut self,
        definition: usize,
        outer: Option<usize>,
        args: &[(&'a str, Item<'a>)],
        depth: usize,
    ) -> Result<Exports<'a>> {
        let scope = self.scopes.len();
        self.scopes.push(Scope::inside(outer, self.plan.instance_count));
        self.plan.instance_count += 1;

        let mut exports = Vec::new();
        for section in &Rc::clone(&self.definitions)[definition] {
            self.check_limits(depth)?;
            match section {
                Section::Module(module) => self.scopes[scope].add(Item::Module(*module)),
                Section::Component(nested) => self.scopes[scope].add(Item::Component(*nested, scope)),
                Section::Other(Payload::ComponentImportSection(imports)) => {
                    for import in each(imports) {
                        let name = import.name.name;
                        let item = if depth == 0 {
                            self.host_item(scope, vec![name.into()], import.ty)?
                        } else {
                            named(args, name)
                        };
                        if depth == 0 {
                            let entries = self.entries(&[(name, item.clone())], 0)?;
                            self.plan.imports.extend(entries);
                        }
                        self.scopes[scope].add(item);
                    }
                }
                Section::Other(Payload::ComponentExportSection(list)) => {
                    for export in each(list) {
                        let item = self.ascribed(
                            scope,
                            self.scopes[scope].get(export.kind, export.index),
                            export.ty,
                        );
                        self.scopes[scope].add(item.clone());
                        exports.push((export.name.name, item));
                    }
                }
                Section::Other(Payload::ComponentInstanceSection(instances)) => {
                    for instance in each(instances) {
                        let exports = self.instance(scope, instance, depth)?;
                        self.scopes[scope].add(Item::Instance(exports));
                    }
                }
                Section::Other(Payload::ComponentTypeSection(types)) => {
                    each(types).for_each(|ty| self.define_type(scope, ty))
                }
                Section::Other(Payload::ComponentAliasSection(aliases)) => {
                    each(aliases).for_each(|alias| self.alias(scope, alias))
                }
                Section::Other(Payload::InstanceSection(list)) => {
                    each(list).for_each(|instance| self.core_instance(scope, instance))
                }
                Section::Other(Payload::ComponentCanonicalSection(list)) => {
                    each(list).for_each(|function| self.canonical(scope, function))
                }
                Section::Other(_) => {}
            }
            self.evaluations += section.weight();
        }
        Ok(Rc::new(exports))
    }

    fn instance(
        &mut self,
        scope: usize,
        instance: ComponentInstance<'a>,
        depth: usize,
    ) -> Result<Exports<'a>> {
        let here = &self.scopes[scope];
        match instance {
            ComponentInstance::FromExports(exports) => Ok(Rc::new(
                exports
                    .iter()
                    .map(|export| (export.name.name, here.get(export.kind, export.index)))
                    .collect(),
            )),
            ComponentInstance::Instantiate { component_index, args } => {
                let Item::Component(definition, outer) =
                    here.get(ComponentExternalKind::Component, component_index)
                else {
                    unreachable!("it is among the components")
                };
                let args: Vec<_> = args.iter().map(|arg| (arg.name, here.get(arg.kind, arg.index))).collect();
                self.instantiate(definition, Some(outer), &args, depth + 1)
            }
        }
    }

    fn add_step(&mut self, step: Step) -> usize {
        self.plan.steps.push(step);
        self.plan.steps.len() - 1
    }

    fn core_instance(&mut self, scope: usize, instance: Instance<'a>) {
        let here = &self.scopes[scope];
        let made = match instance {
            Instance::FromExports(exports) => CoreInstance::Gathered(Rc::new(
                exports
                    .iter()
                    .map(|export| (export.name.into(), here.core(export.kind, export.index)))
                    .collect(),
            )),
            Instance::Instantiate { module_index, args } => {
                let Item::Module(module) = here.get(ComponentExternalKind::Module, module_index) else {
                    unreachable!("it is among the modules")
                };
                let imports = args
                    .iter()
                    .map(|arg| (arg.name.into(), here.core_instances[arg.index as usize].clone()))
                    .collect();
                CoreInstance::Made(self.add_step(Step::Instantiate(module, imports)))
            }
        };
        self.scopes[scope].core_instances.push(made);
    }

    fn alias(&mut self, scope: usize, alias: ComponentAlias<'a>) {
        let here = &self.scopes[scope];
        let item = match alias {
            ComponentAlias::CoreInstanceExport { kind, instance_index, name } => {
                let item = match &here.core_instances[instance_index as usize] {
                    CoreInstance::Made(step) => CoreItem::Export(*step, name.into()),
                    CoreInstance::Gathered(items) => named(items, name),
                };
                return self.scopes[scope].add_core(kind, item);
            }
            ComponentAlias::InstanceExport { instance_index, name, .. } => {
                match here.get(ComponentExternalKind::Instance, instance_index) {
                    Item::Instance(exports) => named(&exports, name),
                    _ => unreachable!("it is among the instances"),
                }
            }
            ComponentAlias::Outer { kind, count, index } => {
                let outer = (0..count).fold(here, |inner, _| &self.scopes[inner.outer.expect(VALID)]);
                match kind {
                    ComponentOuterAliasKind::CoreType => return,
                    ComponentOuterAliasKind::CoreModule => outer.get(ComponentExternalKind::Module, index),
                    ComponentOuterAliasKind::Type => outer.get(ComponentExternalKind::Type, index),
                    ComponentOuterAliasKind::Component => outer.get(ComponentExternalKind::Component, index),
                }
            }
        };
        self.scopes[scope].add(item);
    }

    fn canonical(&mut self, scope: usize, function: CanonicalFunction) {
        let here = &self.scopes[scope];
        let builtin = match function {
            CanonicalFunction::Lift { core_func_index, type_index, options } => {
                let signature = here.signature(type_index);
                let step =
                    Step::Lift(here.core(ExternalKind::Func, core_func_index), options_of(here, &options));
                let source = Source::Lifted(self.add_step(step));
                return self.scopes[scope].add(Item::Function(Function { signature, source }));
            }
            CanonicalFunction::Lower { func_index, options } => {
                match here.get(ComponentExternalKind::Func, func_index) {
                    Item::Function(function) => Builtin::Lower(function, options_of(here, &options)),
                    _ => unreachable!("it is among the functions"),
                }
            }
            CanonicalFunction::ResourceNew { resource } => Builtin::ResourceNew(here.resource(resource)),
            CanonicalFunction::ResourceDrop { resource } => Builtin::ResourceDrop(here.resource(resource)),
            CanonicalFunction::ResourceRep { resource } => Builtin::ResourceRep(here.resource(resource)),
            _ => unreachable!("validation refuses gated features"),
        };
        let step = self.add_step(Step::Builtin(here.instance, builtin));
        self.scopes[scope].add_core(ExternalKind::Func, CoreItem::Builtin(step));
    }
}

fn options_of(scope: &Scope<'_>, list: &[CanonicalOption]) -> Options {
    let mut options = Options { instance: scope.instance, ..Options::default() };
    for option in list {
        match *option {
            CanonicalOption::UTF16 => options.encoding = Encoding::Utf16,
            CanonicalOption::CompactUTF16 => options.encoding = Encoding::Latin1OrUtf16,
            CanonicalOption::Memory(index) => options.memory = Some(scope.core(ExternalKind::Memory, index)),
            CanonicalOption::Realloc(index) => options.realloc = Some(scope.core(ExternalKind::Func, index)),
            CanonicalOption::PostReturn(index) => {
                options.post_return = Some(scope.core(ExternalKind::Func, index))
            }
            _ => {}
        }
    }
    options
}
