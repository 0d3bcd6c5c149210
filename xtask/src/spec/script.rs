//! Turns a `.wast` file into what the driver reads.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use ungoto::{ErrorKind, Options};
use wasmparser::{Parser, Payload, TypeRef};
use wast::parser::{self, ParseBuffer};

use super::engine::Engine;
use super::trip::{Trip, travel};

#[derive(Serialize)]
struct Script<'a> {
    commands: &'a [json_from_wast::Command<'a>],
    /// By the `filename` that commands give.
    modules: BTreeMap<&'a str, Module<'a>>,
}

#[derive(Serialize)]
struct Module<'a> {
    #[serde(flatten)]
    translation: Translation,
    imports: Vec<Import<'a>>,
    /// Whether the optimizer removed imports that nothing uses.
    lost_imports: bool,
}

#[derive(Serialize)]
#[serde(tag = "status", content = "detail", rename_all = "lowercase")]
enum Translation {
    Compiled(PathBuf),
    Invalid(String),
    Unsupported(String),
    Crashed(String),
}

#[derive(Serialize)]
struct Import<'a> {
    module: &'a str,
    /// Whether the importer can change the exporter's state through it.
    is_state: bool,
}

pub(super) fn tokens(source: &str) -> parser::Result<ParseBuffer<'_>> {
    ParseBuffer::new_with_lexer(ungoto_wasm::lexer(source))
}

/// Writes the script's modules, their translations and a JSON file into `folder`. Returns the last.
pub(super) fn prepare(
    path: &Path,
    folder: &Path,
    engine: Engine,
    trips: &[Trip],
    options: &Options,
) -> Result<PathBuf> {
    let source = super::unfold::unfold_tries(&fs::read_to_string(path)?);
    let name = path.file_name().context("a script needs a name")?.to_string_lossy();
    let buffer = tokens(&source)?;
    let ast = parser::parse(&buffer).map_err(|mut error| {
        error.set_text(&source);
        error
    })?;
    let wast = json_from_wast::Wast::from_ast(&name, &source, ast)?;

    let mut modules = BTreeMap::new();
    for (file_name, bytes) in &wast.wasms {
        let file = folder.join(file_name);
        fs::write(&file, bytes)?;
        let mut lost_imports = false;
        let options = options.clone().file_name(file_name);
        let translation =
            match travel(bytes, trips, &options).and_then(|module| engine.translate(&module, &options)) {
                Ok((extension, output)) => {
                    let translated = file.with_added_extension(extension);
                    lost_imports = extension == "wasm" && imports(&output).len() < imports(bytes).len();
                    fs::write(&translated, output)?;
                    Translation::Compiled(translated)
                }
                Err(error) => match error.kind() {
                    ErrorKind::Invalid => Translation::Invalid(error.to_string()),
                    ErrorKind::Unsupported => Translation::Unsupported(error.message().to_owned()),
                    _ => Translation::Crashed(error.to_string()),
                },
            };
        modules.insert(file_name.as_str(), Module { translation, imports: imports(bytes), lost_imports });
    }
    let json = folder.join(format!("{name}.json"));
    fs::write(&json, serde_json::to_vec(&Script { commands: &wast.commands, modules })?)?;
    Ok(json)
}

/// As many as can be read: the module may be malformed.
fn imports(module: &[u8]) -> Vec<Import<'_>> {
    let section = Parser::new(0).parse_all(module).map_while(Result::ok).find_map(|payload| match payload {
        Payload::ImportSection(section) => Some(section),
        _ => None,
    });
    let imports = section.into_iter().flat_map(|section| section.into_imports().map_while(Result::ok));
    imports
        .map(|import| Import {
            module: import.module,
            is_state: match import.ty {
                TypeRef::Memory(_) | TypeRef::Table(_) => true,
                TypeRef::Global(global) => global.mutable,
                _ => false,
            },
        })
        .collect()
}
