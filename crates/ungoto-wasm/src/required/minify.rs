//! Gives imports and exports the shortest names. The host's JavaScript is then renamed by what this reports.

use std::fmt::Write;

use rustc_hash::FxHashMap;
use ungoto_ir::{Error, Result};
use wasmparser::ExternalKind;

use crate::analysis::needs::Needs;
use crate::encoded::Program;
use crate::encoded::code::Space;
use crate::to_wasm::Minify;

/// The one module that everything is imported from, if those are minified too.
const MODULE: &str = "a";
const FIRST: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_$";
const LATER: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_$0123456789";
const RESERVED: [&str; 18] = [
    "do", "if", "in", "for", "let", "new", "try", "var", "env", "case", "else", "enum", "eval", "null",
    "this", "true", "void", "with",
];

/// JavaScript's identifiers, shortest first.
fn identifiers() -> impl Iterator<Item = String> {
    let spelled = |number: usize| {
        let mut name = String::from(FIRST[number % FIRST.len()] as char);
        let mut rest = number / FIRST.len();
        while rest > 0 {
            name.push(LATER[(rest - 1) % LATER.len()] as char);
            rest = (rest - 1) / LATER.len();
        }
        name
    };
    (0..).map(spelled).filter(|name| !RESERVED.contains(&name.as_str()))
}

/// Adds a line `OLD => NEW` to `report` for each name.
pub(crate) fn run(program: &mut Program, extent: Minify, report: &mut String) -> Result<()> {
    let needs = Needs::compute(program, program.keep);
    let mut fresh = identifiers();
    let mut renamed = FxHashMap::<String, String>::default();
    let mut rename = |name: &mut String| {
        let new = renamed.entry(std::mem::take(name)).or_insert_with_key(|old| {
            let new = fresh.next().expect("there is no last identifier");
            let _ = writeln!(report, "{} => {new}", crate::on_one_line(old));
            new
        });
        name.clone_from(new);
    };

    let mut modules = FxHashMap::<String, String>::default();
    for import in &mut program.set.imports {
        let is_written = match import.kind {
            ExternalKind::Func => needs.counts(Space::Function)[import.index as usize] > 0,
            ExternalKind::Global => needs.counts(Space::Global)[import.index as usize] > 0,
            _ => true,
        };
        if is_written && extent == Minify::Modules {
            let module = std::mem::replace(&mut import.module, MODULE.into());
            if let Some(other) =
                modules.insert(import.name.clone(), module.clone()).filter(|other| *other != module)
            {
                let message = format!(
                    "{:?} is imported from both {other:?} and {module:?}, which would become one module",
                    import.name
                );
                return Err(Error::unsupported(message).with_help("use `--minify-imports-and-exports`"));
            }
            rename(&mut import.name);
        } else if is_written && (import.module == "env" || import.module.starts_with("wasi_")) {
            rename(&mut import.name);
        }
    }
    if extent >= Minify::Exports {
        for export in &mut program.set.exports {
            rename(&mut export.name);
        }
    }
    Ok(())
}
