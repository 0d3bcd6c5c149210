//! The keys of `--pass-arg=KEY@VALUE`.

use std::ffi::OsStr;
use std::path::Path;

use ungoto_ir::{Result, without_mark};

use super::flags::set;
use super::request::{Given, Request};
use super::usage;
use crate::cli::files;

pub(super) struct Key {
    /// Divided by white space.
    pub names: &'static str,
    /// The name of its value in the help; empty if it takes none.
    pub value: &'static str,
    pub meaning: &'static str,
    apply: fn(&mut Request, Given<'_>) -> Result<()>,
}

const fn key(
    names: &'static str,
    value: &'static str,
    meaning: &'static str,
    apply: fn(&mut Request, Given<'_>) -> Result<()>,
) -> Key {
    Key { names, value, meaning, apply }
}

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    key("asyncify-imports", "LIST", "The imports that may unwind, as `module.name`. By default all may",
        |request, given| set(&mut request.asyncify.imports, Some(list(given)?).filter(|list| !list.is_empty()))),
    key("asyncify-ignore-imports", "", "No import unwinds",
        |request, _| {
        request.asyncify.imports.get_or_insert_default();
        Ok(())
    }),
    key("asyncify-ignore-indirect", "", "No indirect call unwinds, except in the functions of the next two lists",
        |request, _| set(&mut request.asyncify.ignores_indirect, true)),
    key("asyncify-addlist", "LIST", "Functions to instrument too", |request, given| set(&mut request.asyncify.added, list(given)?)),
    key("asyncify-onlylist asyncify-whitelist", "LIST", "The only functions to instrument",
        |request, given| set(&mut request.asyncify.only, list(given)?)),
    key("asyncify-removelist asyncify-blacklist", "LIST", "Functions that never unwind",
        |request, given| set(&mut request.asyncify.removed, list(given)?)),
    key("asyncify-propagate-addlist", "", "Instruments the callers of the added functions too",
        |request, _| set(&mut request.asyncify.propagates_added, true)),
    key("asyncify-asserts", "", "Traps where a function that is not instrumented is unwound",
        |request, _| set(&mut request.asyncify.asserts, true)),
    key("asyncify-ignore-unwind-from-catch", "", "Goes on, rather than trap, when a call in a legacy `catch` unwinds",
        |request, _| set(&mut request.asyncify.ignores_unwind_from_catch, true)),
    key("asyncify-verbose", "", "Prints why each function may unwind", |request, _| set(&mut request.asyncify.is_verbose, true)),
    key("asyncify-import-globals asyncify-relocatable", "", "Imports `__asyncify_state` and `__asyncify_data` from `env`",
        |request, _| set(&mut request.asyncify.imports_globals, true)),
    key("asyncify-export-globals", "", "Exports them", |request, _| set(&mut request.asyncify.exports_globals, true)),
    key("asyncify-memory", "EXPORT", "The memory for saved stacks, if there are several",
        |request, given| set(&mut request.asyncify.memory, Some(given.text()))),
    key("asyncify-in-secondary-memory", "", "Saves stacks in a new memory",
        |request, _| set(&mut request.asyncify.uses_secondary_memory, true)),
    key("asyncify-secondary-memory-size", "PAGES", "Its size. The default is 1",
        |request, given| set(&mut request.asyncify.secondary_pages, Some(given.number()?))),
    key("post-emscripten-side-module", "", "Keeps the JavaScript that a main module will read",
        |request, _| set(&mut request.is_side_module, true)),
    key("no-inline no-full-inline", "PATTERN", "As `--no-inline=PATTERN`", |request, given| {
        request.wasm.never_inlined.push(given.text());
        Ok(())
    }),
    key("symbolmap", "FILE", "As `--symbolmap=FILE`", |request, given| set(&mut request.function_map, given.path())),
    key("directize-initial-contents-immutable no-partial-inline", "", "Accepted, and not used", |_, _| Ok(())),
];

pub(super) fn apply(request: &mut Request, given: Given<'_>) -> Result<()> {
    let text = given.text();
    let (name, value) = text.split_once('@').unwrap_or((&text, ""));
    let key = KEYS.iter().find(|key| key.names.split_whitespace().any(|known| known == name));
    let key = key.ok_or_else(|| usage(format!("ungoto cannot honour the `--pass-arg` {name:?}")))?;
    (key.apply)(request, Given { name, value: OsStr::new(value) })
}

/// Names that commas or line ends divide, or `@FILE` for those of a file. A comma in brackets is part of a C++ name.
fn list(given: Given<'_>) -> Result<Vec<String>> {
    let mut text = given.text();
    if let Some(path) = text.strip_prefix('@') {
        text = String::from_utf8_lossy(without_mark(&files::read(Path::new(path))?)).into_owned();
    }

    let mut names = Vec::new();
    for line in text.lines() {
        let mut depth = 0u32;
        let is_divider = |letter| {
            match letter {
                '(' | '<' | '[' | '{' => depth += 1,
                ')' | '>' | ']' | '}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            letter == ',' && depth == 0
        };
        names.extend(line.split(is_divider).map(str::trim).filter(|name| !name.is_empty()).map(String::from));
    }
    Ok(names)
}
