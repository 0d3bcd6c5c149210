//! A `.pyi` for a generated component.
//!
//! A field or a method may have any name, so the stubs name nothing but by a private name or through `_builtins`.

use rustc_hash::FxHashSet;
use ungoto_component::{Component, Entries, Entry, Function, Kind, Primitive, Resource, Type};
use ungoto_ir::Result;
use ungoto_python::string_literal;

use super::Generator;
use super::exports::members;
use super::naming::{Public, Role, all_of, cap_words, entry_names, snake_case, upper_case};
use super::signatures::param_names;
use crate::stubs::INTERFACE;

const COMMON: &str = include_str!("common.pyi");

/// The type stubs of what [`compile`](super::compile) writes.
pub fn stubs(component: &Component) -> Result<String> {
    let plan = component.flatten()?;
    let mut generator = Generator::new(&plan);
    let exports = generator.exports_stub(&plan.exports, &mut FxHashSet::default());
    let public = std::mem::take(&mut generator.naming.public);
    let names = generator.names_stub(&public, "");

    let (_, rest) = INTERFACE.split_once("class Wasi:").expect("a module's stubs have the class");
    let wasi = rest.split("\nclass ").next().unwrap_or(rest);
    let common = COMMON.split("# The compiler replaces the rest").next().unwrap_or(COMMON);
    Ok(format!(
        "{common}class Wasi:{wasi}\n{}\nExports: _TypeAlias = {exports}\n{names}",
        generator.definitions.join("\n")
    ))
}

fn class_text(head: String, lines: Vec<String>) -> String {
    if lines.is_empty() {
        format!("{head}: ...\n")
    } else {
        format!("{head}:\n    {}\n", lines.join("\n    "))
    }
}

fn private(name: &str, index: usize) -> String {
    format!("_{}_{index}", name.replace('.', "_"))
}

impl Generator<'_> {
    fn annotation(&mut self, ty: Option<Type>) -> String {
        use Primitive::*;
        let index = match ty {
            None => return "None".into(),
            Some(Type::Defined(index)) => index,
            Some(Type::Primitive(Bool)) => return "_builtins.bool".into(),
            Some(Type::Primitive(F32 | F64)) => return "_builtins.float".into(),
            Some(Type::Primitive(Char | String)) => return "_builtins.str".into(),
            Some(Type::Primitive(_)) => return "_builtins.int".into(),
        };
        match self.plan.types.kind(index) {
            Kind::List(Type::Primitive(U8)) => "_builtins.bytes".into(),
            Kind::List(item) => format!("_builtins.list[{}]", self.annotation(Some(*item))),
            Kind::Tuple(items) => format!(
                "_builtins.tuple[{}]",
                items.iter().map(|&item| self.annotation(Some(item))).collect::<Vec<_>>().join(", ")
            ),
            Kind::Option(some) if self.is_option(*some) => {
                format!("Some[{}] | None", self.annotation(Some(*some)))
            }
            Kind::Option(some) => format!("{} | None", self.annotation(Some(*some))),
            Kind::Result(ok, error) => {
                format!("Ok[{}] | Err[{}]", self.annotation(*ok), self.annotation(*error))
            }
            Kind::Own(resource) | Kind::Borrow(resource) => self.resource_stub_name(*resource),
            _ => self.class_stub(index),
        }
    }

    /// One that the host implements is whatever the host likes.
    fn resource_stub_name(&self, resource: usize) -> String {
        self.naming
            .resources
            .get(&resource)
            .map_or("Any".into(), |name| private(&format!("{name}_resource"), resource))
    }

    fn case_stub_name(&self, index: usize, place: usize) -> String {
        let Kind::Variant(cases) = self.plan.types.kind(index) else {
            unreachable!("only a variant has cases")
        };
        format!("{}_{}_{place}", private(&self.naming.of_type(index), index), cap_words(&cases[place].0))
    }

    fn dataclass(&mut self, name: &str, fields: Vec<(String, Type)>) -> String {
        let lines =
            fields.into_iter().map(|(field, ty)| format!("{field}: {}", self.annotation(Some(ty)))).collect();
        class_text(format!("@_dataclass\nclass {name}"), lines)
    }

    fn class_stub(&mut self, index: usize) -> String {
        self.define(private(&self.naming.of_type(index), index), |this, name| {
            let constants = |names: &Vec<String>, value: fn(u64) -> u64| {
                all_of(names, upper_case)
                    .iter()
                    .zip(0..)
                    .map(|(name, place)| format!("{name} = {}", value(place)))
                    .collect()
            };
            match this.plan.types.kind(index) {
                Kind::Record(fields) => {
                    let names = all_of(fields.iter().map(|field| &field.0), snake_case);
                    this.dataclass(name, names.into_iter().zip(fields.iter().map(|field| field.1)).collect())
                }
                Kind::Enum(cases) => {
                    class_text(format!("class {name}(_Enum)"), constants(cases, |place| place))
                }
                Kind::Flags(flags) => {
                    class_text(format!("class {name}(_Flag)"), constants(flags, |place| 1 << place))
                }
                Kind::Variant(cases) => {
                    let classes: Vec<String> =
                        (0..cases.len()).map(|place| this.case_stub_name(index, place)).collect();
                    let payload = |case: &(String, Option<Type>)| {
                        case.1.map(|ty| ("value".to_owned(), ty)).into_iter().collect()
                    };
                    let text: String = classes
                        .iter()
                        .zip(cases)
                        .map(|(class, case)| this.dataclass(class, payload(case)) + "\n")
                        .collect();
                    format!("{text}{name}: _TypeAlias = {}\n", classes.join(" | "))
                }
                _ => unreachable!("other types are Python's own"),
            }
        })
    }

    /// `receiver` comes before the parameters. A method's is its own first.
    fn function_stub(&mut self, name: &str, receiver: Option<&str>, function: &Function) -> String {
        let signature = &function.signature;
        let typed = param_names(signature).into_iter().zip(&signature.params);
        let mut params: Vec<String> =
            typed.map(|(name, param)| format!("{name}: {}", self.annotation(Some(param.1)))).collect();
        params.splice(..0, receiver.map(String::from));
        let result = match signature.result {
            Some(Type::Defined(index)) if let Kind::Result(ok, _) = self.plan.types.kind(index) => *ok,
            result => result,
        };
        format!("def {name}({}) -> {}: ...", params.join(", "), self.annotation(result))
    }

    /// The name of the class for these exports. `classes` has the resources whose classes have been written.
    fn exports_stub(&mut self, entries: &Entries, classes: &mut FxHashSet<usize>) -> String {
        let mut lines = Vec::new();
        let mut subscripts = Vec::new();
        for ((wit_name, entry), name) in entries.iter().zip(entry_names(entries)) {
            match entry {
                Entry::Function(function) if Role::of(wit_name) == Role::Plain => {
                    lines.push(self.function_stub(&name, Some("_self"), function))
                }
                Entry::Interface(inner) => {
                    let class = self.exports_stub(inner, classes);
                    lines.push(format!("{name}: {class}"));
                    subscripts.push(format!(
                        "def __getitem__(self, name: Literal[{}]) -> {class}: ...",
                        string_literal(wit_name)
                    ));
                }
                Entry::Resource(resource) if self.plan.resources[*resource] != Resource::Host => {
                    if classes.insert(*resource) {
                        self.resource_stub(*resource, members(entries, wit_name));
                    }
                    lines.push(format!("{name}: _builtins.type[{}]", self.resource_stub_name(*resource)));
                }
                _ => {}
            }
        }

        subscripts.push("def __getitem__(self, name: _builtins.str) -> Any: ...".into());
        let is_overloaded = subscripts.len() > 1;
        lines.extend(
            subscripts
                .into_iter()
                .flat_map(|line| is_overloaded.then(|| "@_overload".to_owned()).into_iter().chain([line])),
        );
        let class = format!("_Exports{}", self.definitions.len());
        self.definitions.push(class_text(format!("class {class}(_ExportNames)"), lines));
        class
    }

    fn resource_stub(&mut self, resource: usize, members: Vec<(String, Role<'_>, &Function)>) {
        let mut lines = Vec::new();
        for (name, role, function) in members {
            if matches!(role, Role::Static(..)) {
                lines.push("@_builtins.classmethod".into());
            }
            lines.push(self.function_stub(
                &name,
                (!matches!(role, Role::Method(..))).then_some("_class"),
                function,
            ));
        }
        self.definitions
            .push(class_text(format!("class {}(_Resource)", self.resource_stub_name(resource)), lines));
    }

    fn names_stub(&mut self, members: &[(String, Public)], indent: &str) -> String {
        let mut text = String::new();
        for (name, member) in members {
            let class = match member {
                Public::Type(index) => self.class_stub(*index),
                Public::Case(index, place) => self.case_stub_name(*index, *place),
                Public::Resource(resource) => self.resource_stub_name(*resource),
                Public::Interface(inner) => {
                    text += &format!(
                        "\n{indent}class {name}:\n{}\n",
                        self.names_stub(inner, &format!("{indent}    "))
                    );
                    continue;
                }
            };
            text += &format!("{indent}{name}: _TypeAlias = {class}\n");
        }
        text
    }
}
