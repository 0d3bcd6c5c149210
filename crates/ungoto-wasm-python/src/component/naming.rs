//! From WIT's names to Python's. They follow componentize-py, so that one way of writing serves guest and host.

use rustc_hash::{FxHashMap, FxHashSet};
use ungoto_component::{Entries, Entry, Kind, Plan, Type};

use crate::stubs::is_keyword;

/// The names that a module or its stubs have already. Users' code depends on what gains an underscore, so this
/// list never changes: a new global of the runtime starts with `_`, and so does the alias of a new import.
const RESERVED: &str = "\
    Any CodeType ContextVar CoroutineType Err Exception Exit Exports Function FunctionType Generic \
    Global IO Instance Iterable Iterator LinkError Literal Mapping Memory MethodType ModuleType \
    MutableMapping Ok OutOfFuel PathLike Self Some Struct TYPE_CHECKING Table Tag Timeout Trap TypeVar \
    Wasi WasmException WeakValueDictionary a2b_base64 annotations as_index bool bytes calcsize ceil \
    chain codecs copysign count count_from cycle deque errno float floor gc inf instantiate int io \
    length_hint make_dataclass marshal math monotonic nan normpath object operator os partial property \
    ref repeat select sleep sqrt stat str struct struct_error suppress sys time with_caller";

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

/// It never starts with `_`, so it can't be one of ours.
fn identifier(name: String) -> String {
    match name {
        _ if !name.starts_with(|letter: char| letter.is_ascii_alphabetic()) => format!("x{name}"),
        _ if is_keyword(&name) => name + "_",
        _ => name,
    }
}

pub(super) fn snake_case(name: &str) -> String {
    identifier(words(name).collect::<Vec<_>>().join("_").to_ascii_lowercase())
}

pub(super) fn upper_case(name: &str) -> String {
    identifier(words(name).collect::<Vec<_>>().join("_").to_ascii_uppercase())
}

pub(super) fn cap_words(name: &str) -> String {
    identifier(
        words(name).map(|word| word[..1].to_ascii_uppercase() + &word[1..].to_ascii_lowercase()).collect(),
    )
}

/// Names that must differ. A later one that doesn't gains underscores.
#[derive(Default)]
struct Distinct(FxHashSet<String>);

impl Distinct {
    fn take(&mut self, mut name: String) -> String {
        while !self.0.insert(name.clone()) {
            name.push('_');
        }
        name
    }
}

/// The fields of a record, the cases of a variant, or the like.
pub(super) fn all_of<'a>(
    names: impl IntoIterator<Item = &'a String>,
    spell: fn(&str) -> String,
) -> Vec<String> {
    let mut distinct = Distinct::default();
    names.into_iter().map(|name| distinct.take(spell(name))).collect()
}

/// What the name of a function says of it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role<'a> {
    Plain,
    /// Each with the name of its resource, and then its own.
    Constructor(&'a str),
    Method(&'a str, &'a str),
    Static(&'a str, &'a str),
}

impl<'a> Role<'a> {
    pub fn of(name: &'a str) -> Self {
        let member = |prefix| name.strip_prefix(prefix).and_then(|rest: &str| rest.split_once('.'));
        match name.strip_prefix("[constructor]") {
            Some(resource) => Role::Constructor(resource),
            _ if let Some((resource, method)) = member("[method]") => Role::Method(resource, method),
            _ if let Some((resource, function)) = member("[static]") => Role::Static(resource, function),
            _ => Role::Plain,
        }
    }

    pub fn resource(self) -> Option<&'a str> {
        match self {
            Role::Plain => None,
            Role::Constructor(resource) | Role::Method(resource, _) | Role::Static(resource, _) => {
                Some(resource)
            }
        }
    }
}

/// `books` of `bank:ledger/books@1.0.0`.
pub(super) fn short_name(name: &str) -> &str {
    let unversioned = without_version(name);
    unversioned.rsplit('/').next().unwrap_or(unversioned)
}

pub(super) fn without_version(name: &str) -> &str {
    name.split('@').next().unwrap_or(name)
}

/// The Python name of each entry. An interface has its full name where its short one would be ambiguous.
pub(super) fn entry_names(entries: &Entries) -> Vec<String> {
    // The user's interfaces don't give way to WASI's.
    let is_wasi = |name: &str| name.starts_with("wasi:");
    let mut counts = FxHashMap::<(String, bool), usize>::default();
    for (name, _) in
        entries.iter().filter(|entry| matches!(entry.1, Entry::Function(_) | Entry::Interface(_)))
    {
        *counts.entry((snake_case(short_name(name)), is_wasi(name))).or_default() += 1;
    }

    let mut distinct = Distinct::default();
    let spell = |(name, entry): &(String, Entry)| {
        let short = snake_case(short_name(name));
        let count = |is_wasi| counts.get(&(short.clone(), is_wasi)).copied().unwrap_or(0);
        let rivals = count(false) + if is_wasi(name) { count(true) } else { 0 };
        distinct.take(match entry {
            Entry::Type(_) | Entry::Resource(_) => cap_words(name),
            _ if rivals > 1 => snake_case(without_version(name)),
            _ => short,
        })
    };
    entries.iter().map(spell).collect()
}

/// What a name of the generated module stands for.
pub(super) enum Public {
    /// A record, a variant, an enum or flags, by its index.
    Type(usize),
    /// One of a variant's cases.
    Case(usize, usize),
    /// One that the component implements.
    Resource(usize),
    Interface(Vec<(String, Public)>),
}

pub(super) struct Naming {
    pub public: Vec<(String, Public)>,
    /// The first dotted name of each type and resource that has one.
    pub types: FxHashMap<usize, String>,
    pub resources: FxHashMap<usize, String>,
}

impl Naming {
    pub fn new(plan: &Plan) -> Self {
        let mut naming =
            Naming { public: Vec::new(), types: FxHashMap::default(), resources: FxHashMap::default() };
        let mut distinct = Distinct(RESERVED.split(' ').map(String::from).collect());
        naming.public = naming.namespace(plan, &plan.exports, "", &mut distinct);
        let imported = naming.namespace(plan, &plan.imports, "", &mut distinct);
        naming.public.extend(imported);
        naming
    }

    fn namespace(
        &mut self,
        plan: &Plan,
        entries: &Entries,
        prefix: &str,
        distinct: &mut Distinct,
    ) -> Vec<(String, Public)> {
        let mut members = Vec::new();
        for ((wit_name, entry), name) in entries.iter().zip(entry_names(entries)) {
            match entry {
                Entry::Interface(inner) if has_classes(plan, inner) => {
                    let name = distinct.take(if wit_name.starts_with("wasi:") {
                        snake_case(without_version(wit_name))
                    } else {
                        name
                    });
                    let inner =
                        self.namespace(plan, inner, &format!("{prefix}{name}."), &mut Distinct::default());
                    members.push((name, Public::Interface(inner)));
                }
                Entry::Resource(resource) if is_class(plan, entry) => {
                    let name = distinct.take(name);
                    self.resources.entry(*resource).or_insert(format!("{prefix}{name}"));
                    members.push((name, Public::Resource(*resource)));
                }
                Entry::Type(Type::Defined(index)) if is_class(plan, entry) => {
                    let name = distinct.take(name);
                    self.types.entry(*index).or_insert(format!("{prefix}{name}"));
                    if let Kind::Variant(cases) = plan.types.kind(*index) {
                        let cases =
                            all_of(cases.iter().map(|case| &case.0), cap_words).into_iter().enumerate();
                        members.extend(cases.map(|(place, case)| {
                            (distinct.take(format!("{name}_{case}")), Public::Case(*index, place))
                        }));
                    }
                    members.push((name, Public::Type(*index)));
                }
                _ => {}
            }
        }
        members
    }

    pub fn of_type(&self, index: usize) -> String {
        self.types.get(&index).cloned().unwrap_or_else(|| format!("Type{index}"))
    }
}

fn is_class(plan: &Plan, entry: &Entry) -> bool {
    match entry {
        Entry::Resource(resource) => plan.resources[*resource] != ungoto_component::Resource::Host,
        Entry::Type(Type::Defined(index)) => {
            matches!(
                plan.types.kind(*index),
                Kind::Record(_) | Kind::Variant(_) | Kind::Enum(_) | Kind::Flags(_)
            )
        }
        _ => false,
    }
}

fn has_classes(plan: &Plan, entries: &Entries) -> bool {
    entries.iter().any(|(_, entry)| match entry {
        Entry::Interface(inner) => has_classes(plan, inner),
        _ => is_class(plan, entry),
    })
}

#[cfg(test)]
mod tests {
    use super::RESERVED;
    use crate::runtime::RUNTIME;

    #[test]
    fn the_runtime_takes_no_name_that_wit_may_have() {
        let is_free = |name: &&str| !name.starts_with('_') && !RESERVED.split(' ').any(|it| it == *name);
        assert_eq!(RUNTIME.names().filter(is_free).collect::<Vec<_>>(), [""; 0]);
    }
}
