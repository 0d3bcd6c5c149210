//! Pastes into a generated module the parts of its runtime that it uses.
//!
//! A runtime is a package of real Python files whose top-level names are unique. Their top level has only
//! imports, `def`s, classes and assignments to one name. Relative imports, `from __future__`, docstrings and
//! `if TYPE_CHECKING:` are left out.

use rustc_hash::FxHashMap;
use ungoto_ir::SharedSort;

/// The top-level definitions of some Python files.
#[derive(Debug)]
pub struct Runtime {
    /// In the order of the files.
    definitions: Vec<TopLevel>,
    by_name: FxHashMap<String, usize>,
}

#[derive(Debug)]
struct TopLevel {
    text: String,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Import,
    Code,
}

impl Runtime {
    /// Cuts `files` up. A file comes after those whose names it needs while it is being imported.
    pub fn new(files: &[&str]) -> Self {
        let mut runtime = Runtime { definitions: Vec::new(), by_name: FxHashMap::default() };
        for statement in files.iter().flat_map(|file| top_level_statements(file)) {
            let head = statement.lines().find(|line| !line.starts_with(['@', ' ', ')'])).unwrap_or("");
            let words: Vec<&str> = identifiers(head).collect();
            match words[..] {
                [] | ["if", ..] | ["from", "__future__", ..] => {}
                ["from", ..] if head.starts_with("from .") => {}
                ["from", ..] => {
                    let (source, names) = statement.split_once(" import ").expect("`from` has an `import`");
                    for name in names.split([',', '(', ')']).map(str::trim).filter(|name| !name.is_empty()) {
                        runtime.define(
                            name.rsplit(' ').next().unwrap_or(name),
                            format!("{source} import {name}"),
                            Kind::Import,
                        );
                    }
                }
                ["import", .., "as", name] | ["import", name, ..] => {
                    runtime.define(name, statement.into(), Kind::Import)
                }
                ["def" | "class", name, ..] | ["async", "def", name, ..] | [name, ..] => {
                    runtime.define(name, statement.into(), Kind::Code)
                }
            }
        }
        runtime
    }

    fn define(&mut self, name: &str, text: String, kind: Kind) {
        if let Some(&earlier) = self.by_name.get(name) {
            let are_imports = kind == Kind::Import && self.definitions[earlier].kind == Kind::Import;
            assert!(are_imports, "the runtime defines `{name}` twice");
            return;
        }
        self.by_name.insert(name.to_owned(), self.definitions.len());
        self.definitions.push(TopLevel { text, kind });
    }

    /// Every top-level name, in no order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    /// Whether the runtime has a top-level `name`.
    pub fn defines(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// The imports and definitions that `roots` need. Names that the runtime lacks are passed over.
    pub fn bundle<'a>(&'a self, roots: impl IntoIterator<Item = &'a str>) -> String {
        let mut is_needed = vec![false; self.definitions.len()];
        let mut work: Vec<&str> = roots.into_iter().collect();
        while let Some(name) = work.pop() {
            if let Some(&index) = self.by_name.get(name).filter(|&&index| !is_needed[index]) {
                is_needed[index] = true;
                let definition = &self.definitions[index];
                if definition.kind == Kind::Code {
                    work.extend(identifiers(&definition.text));
                }
            }
        }

        let needed = |kind: Kind| {
            let flagged = self.definitions.iter().zip(&is_needed);
            flagged.filter(move |(it, is_needed)| **is_needed && it.kind == kind).map(|(it, _)| &*it.text)
        };
        let mut imports: Vec<&str> = needed(Kind::Import).collect();
        imports.shared_sort_by_key(|line| (line.starts_with("from"), *line));

        let mut out = String::from("from __future__ import annotations\n\n");
        for line in imports {
            out.extend([line, "\n"]);
        }
        for code in needed(Kind::Code) {
            out.extend(["\n\n", code, "\n"]);
        }
        out
    }
}

/// The length of the string literal or the comment that `rest` begins with.
fn opaque_length(rest: &[u8]) -> Option<usize> {
    let closer: &[u8] = match rest {
        [b'#', ..] => return Some(rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len())),
        [b'"', b'"', b'"', ..] | [b'\'', b'\'', b'\'', ..] => &rest[..3],
        [b'"' | b'\'', ..] => &rest[..1],
        _ => return None,
    };
    let mut at = closer.len();
    while at < rest.len() && !(rest[at] == closer[0] && rest[at..].starts_with(closer)) {
        at += if rest[at] == b'\\' { 2 } else { 1 };
    }
    Some(rest.len().min(at + closer.len()))
}

/// How far `rest` goes without a bracket, a string, a comment or a new line.
fn plain_length(rest: &[u8]) -> usize {
    let is_special =
        |byte: &u8| matches!(byte, b'(' | b'[' | b'{' | b')' | b']' | b'}' | b'#' | b'"' | b'\'' | b'\n');
    rest.iter().position(is_special).unwrap_or(rest.len())
}

/// The names in Python source, but for attributes, and for those in comments and in strings other than f-strings.
pub fn identifiers(source: &str) -> impl Iterator<Item = &str> {
    let bytes = source.as_bytes();
    let mut at = 0;
    let mut format_end = 0;
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    std::iter::from_fn(move || {
        while at < bytes.len() {
            let start = at;
            at += bytes[start..].iter().take_while(|byte| is_word(byte)).count();
            if at == start {
                at += if at < format_end { 1 } else { opaque_length(&bytes[at..]).unwrap_or(1) };
            } else if &source[start..at] == "f"
                && at >= format_end
                && matches!(bytes.get(at), Some(b'"' | b'\''))
            {
                format_end = at + opaque_length(&bytes[at..]).unwrap_or(0);
            } else if !bytes[start].is_ascii_digit() && (start == 0 || bytes[start - 1] != b'.') {
                return Some(&source[start..at]);
            }
        }
        None
    })
}

/// Each top-level statement with its decorators, without the comments and blank lines after it.
fn top_level_statements(file: &str) -> Vec<&str> {
    let bytes = file.as_bytes();
    let mut at = 0;
    let mut brackets = 0;
    let mut statements = Vec::new();
    let mut start = 0;
    let mut end = 0;
    let mut is_decorated = false;
    while at < bytes.len() {
        let byte = bytes[at];
        if brackets == 0 && (at == 0 || bytes[at - 1] == b'\n') && !byte.is_ascii_whitespace() && byte != b'#'
        {
            if !is_decorated {
                statements.push(&file[start..end]);
                start = at;
            }
            is_decorated = byte == b'@';
        }

        let length = match byte {
            b'(' | b'[' | b'{' => {
                brackets += 1;
                1
            }
            b')' | b']' | b'}' => {
                brackets -= 1;
                1
            }
            b'\n' => 1,
            _ => opaque_length(&bytes[at..]).unwrap_or_else(|| plain_length(&bytes[at..])),
        };
        let code = bytes[at..at + length].trim_ascii_end();
        if byte != b'#' && !code.is_empty() {
            end = at + code.len();
        }
        at += length;
    }
    statements.push(&file[start..end]);
    statements
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bundle_has_only_what_its_roots_reach() {
        let first = "\"\"\"Doc.\n\nmore = 1\n\"\"\"\nimport os\nimport sys\nfrom math import inf, nan\n\nA = inf\n# on B\nB = os.sep\n";
        let second = "from .first import A\n\n@staticmethod\ndef f(\n    x,\n):\n    \"B\"\n    return f\"{A}\", x.B  # B\n";
        assert_eq!(
            Runtime::new(&[first, second]).bundle(["f", "missing"]),
            "from __future__ import annotations\n\nfrom math import inf\n\n\nA = inf\n\n\n\
             @staticmethod\ndef f(\n    x,\n):\n    \"B\"\n    return f\"{A}\", x.B\n"
        );
    }
}
