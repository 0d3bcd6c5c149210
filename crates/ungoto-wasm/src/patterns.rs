//! Lists of names from a command line, in which `*` stands for any text.

use rustc_hash::FxHashSet;
use ungoto_ir::SharedSort;
use wildmatch::WildMatchPattern;

/// A name has no `\0`, so a `?` stands for itself.
type Pattern = WildMatchPattern<'*', '\0'>;

pub(crate) struct Patterns<'a> {
    /// There may be thousands of these.
    exact: FxHashSet<&'a str>,
    wild: Vec<Pattern>,
}

impl<'a> Patterns<'a> {
    pub fn new(list: &'a [String]) -> Self {
        let (wild, exact): (Vec<&str>, Vec<&str>) =
            list.iter().map(String::as_str).partition(|entry| entry.contains('*'));
        Patterns { exact: exact.into_iter().collect(), wild: wild.into_iter().map(Pattern::new).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.exact.is_empty() && self.wild.is_empty()
    }

    pub fn matches(&self, name: &str) -> bool {
        self.exact.contains(name) || self.wild.iter().any(|pattern| pattern.matches(name))
    }

    /// The entries that match none of `names`, sorted.
    pub fn unmatched(&self, names: &FxHashSet<&str>) -> Vec<String> {
        let exact = self.exact.iter().filter(|&entry| !names.contains(entry)).map(ToString::to_string);
        let wild = self.wild.iter().filter(|pattern| !names.iter().any(|name| pattern.matches(name)));
        let mut all: Vec<String> = exact.chain(wild.map(ToString::to_string)).collect();
        all.shared_sort();
        all
    }
}
