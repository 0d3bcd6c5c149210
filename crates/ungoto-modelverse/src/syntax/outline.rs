//! The first reading: follows includes and collects every global's header, skipping all code.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use ungoto_ir::limits::{read_at_most, too_large};
use ungoto_ir::{Error, Location, Result};

use super::cursor::Cursor;
use super::declared::Declared;
use super::source::{Kind, PRIMITIVE_PREFIX, Source, Token, unescape};
use crate::graph::MAX_ARITY;
use crate::primitives::Primitive;

const BUILT_IN_HEADER: &str = "primitives.alh";
/// Of a program and all that it includes.
const MAX_SOURCE_BYTES: usize = 16 << 20;

pub(super) enum Definition {
    /// A variable, with the index of its initializer's first token.
    Variable(Option<usize>),
    /// A function, with the index of its body's first token.
    Body(usize),
    Primitive(Primitive),
    Prototype,
}

pub(super) struct Item {
    pub source: usize,
    pub name: Token,
    pub ty: Declared,
    pub is_mutable: bool,
    pub params: Vec<(Token, Declared)>,
    pub definition: Definition,
}

/// A program's items, in the order that copying its includes in would give.
pub(super) struct Outline {
    pub sources: Vec<Source>,
    pub items: Vec<Item>,
    pub has_built_ins: bool,
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn too_much_source() -> Error {
    too_large("the program's source", MAX_SOURCE_BYTES)
}

fn read_included(path: &Path, room: usize) -> std::io::Result<Option<Vec<u8>>> {
    let metadata = path.metadata()?;
    // A device or a pipe might never end.
    if !metadata.is_file() {
        return Err(std::io::Error::other("it is not a file"));
    }
    read_at_most(std::fs::File::open(path)?, metadata.len(), room)
}

impl Outline {
    pub fn read(path: &Path, bytes: &[u8]) -> Result<Self> {
        let mut room = MAX_SOURCE_BYTES.checked_sub(bytes.len()).ok_or_else(too_much_source)?;
        let main = Source::new(path, bytes)?;
        let mut seen = FxHashSet::from_iter([identity(&main.path)]);
        let mut outline = Outline { sources: vec![main], items: Vec::new(), has_built_ins: false };

        // The files that are being read, innermost last, each with its next token.
        let mut open = vec![(0, 0)];
        while let Some((source, index)) = open.pop() {
            let mut cursor = Cursor { source: &outline.sources[source], index };
            if cursor.peek().kind == Kind::End {
                continue;
            }
            if !cursor.accept("include") {
                outline.items.push(item(&mut cursor, source)?);
                open.push((source, cursor.index));
                continue;
            }

            let token = cursor.expect(Kind::String, "a file's name in quotes")?;
            cursor.end_line()?;
            open.push((source, cursor.index));
            let name = unescape(cursor.text(token));
            let path = cursor.source.path.parent().unwrap_or(Path::new("")).join(&name);
            if name == BUILT_IN_HEADER {
                outline.has_built_ins = true;
            } else if seen.insert(identity(&path)) {
                let bytes = read_included(&path, room).map_err(|why| {
                    let error = cursor.error(token, format!("cannot include {path:?}: {why}"));
                    error.with_help("the name is relative to the including file")
                })?;
                let place = || Location::in_text(&cursor.source.text, token.start..token.end);
                let bytes =
                    bytes.ok_or_else(|| too_much_source().at(place()).in_file(&cursor.source.path))?;
                room -= bytes.len();
                open.push((outline.sources.len(), 0));
                outline.sources.push(Source::new(&path, &bytes)?);
            }
        }
        Ok(outline)
    }

    pub fn name(&self, item: &Item) -> &str {
        &self.sources[item.source].text[item.name.start..item.name.end]
    }

    pub fn error(&self, item: &Item, message: impl Into<String>) -> Error {
        self.sources[item.source].error(item.name.start..item.name.end, message)
    }
}

fn item(cursor: &mut Cursor, source: usize) -> Result<Item> {
    let ty =
        cursor.declared_type().ok_or_else(|| cursor.unexpected("`include`, a variable or a function"))?;
    let is_mutable = cursor.accept("mutable");
    if is_mutable {
        cursor.require("function")?;
    } else if !cursor.accept("function") {
        let name = cursor.expect(Kind::Name, "a name or `function`")?;
        cursor.check_variable(ty, name)?;
        let initializer = cursor.accept("=").then_some(cursor.index);
        while initializer.is_some() && !matches!(cursor.peek().kind, Kind::Newline | Kind::End) {
            cursor.advance();
        }
        cursor.end_line()?;
        let definition = Definition::Variable(initializer);
        return Ok(Item { source, name, ty, is_mutable, params: Vec::new(), definition });
    }

    let name = cursor.expect(Kind::Name, "the function's name")?;
    let params = parameters(cursor)?;
    let definition = if cursor.accept("=") {
        Definition::Primitive(primitive(cursor, params.len())?)
    } else if cursor.eat(Kind::Newline).is_some() {
        if cursor.peek().kind == Kind::Indent {
            return Err(cursor.error(name, "this header has a body, so it needs a `:` at its end"));
        }
        Definition::Prototype
    } else {
        cursor.open_block()?;
        let body = cursor.index;
        cursor.skip_block();
        Definition::Body(body)
    };
    Ok(Item { source, name, ty, is_mutable, params, definition })
}

fn parameters(cursor: &mut Cursor) -> Result<Vec<(Token, Declared)>> {
    cursor.require("(")?;
    let mut params = Vec::new();
    while !cursor.accept(")") {
        if !params.is_empty() && !cursor.accept(",") {
            return Err(cursor.unexpected("`,` or `)`"));
        }
        let name = cursor.expect(Kind::Name, "a parameter, such as `n : Integer`")?;
        cursor.require(":")?;
        let ty = cursor.declared_type().ok_or_else(|| cursor.unexpected("a type"))?;
        cursor.check_variable(ty, name)?;
        if params.len() == MAX_ARITY {
            return Err(cursor.error(name, format!("a function has at most {MAX_ARITY} parameters")));
        }
        params.push((name, ty));
    }
    Ok(params)
}

fn primitive(cursor: &mut Cursor, arity: usize) -> Result<Primitive> {
    let token = cursor.expect(Kind::Primitive, "a primitive, such as `?primitives/integer_addition`")?;
    let name = &cursor.text(token)[PRIMITIVE_PREFIX.len()..];
    let primitive = Primitive::named(name)
        .ok_or_else(|| cursor.error(token, format!("there is no primitive `{name}`")))?;
    let wanted = primitive.operands().len();
    if wanted != arity {
        let takes = super::declared::count_arguments(wanted);
        return Err(cursor.error(token, format!("`{name}` takes {takes}, but the header has {arity}")));
    }
    cursor.end_line()?;
    Ok(primitive)
}
