//! From action language source to the instruction graph.
//!
//! There is no syntax tree. A first reading collects the globals, which are visible everywhere; a second
//! checks the code and builds its instructions as it goes, so that long chains of operators or of `elif`s
//! are loops. Only nesting recurses, and it is bounded.

mod cursor;
mod declared;
mod excerpts;
mod expressions;
mod outline;
mod program;
mod source;
mod statements;

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use ungoto_ir::{Error, Result};

use self::cursor::Cursor;
use self::declared::Declared;
use self::outline::{Definition, Item, Outline};
use self::program::{Binding, Header, Program};
use self::statements::{Chain, Code};
use crate::graph::{Content, Graph, INITIALIZER};
use crate::primitives::Primitive;

/// Reads and checks a program. `path` names it in messages, and is where its includes start from.
pub fn parse(path: &Path, source: &[u8]) -> Result<Graph> {
    let outline = Outline::read(path, source)?;
    let mut program =
        Program { graph: Graph::new(), globals: FxHashMap::default(), operators: FxHashMap::default() };
    program.bind_globals(&outline)?;

    // Every cell exists before the first initializer runs.
    let mut initializer = Chain::default();
    for item in outline.items.iter().filter(|item| matches!(item.definition, Definition::Variable(_))) {
        let variable = program.globals[outline.name(item)].variable;
        let declaration = program.graph.add_action("global", &[("var", variable)]);
        initializer.push(&mut program.graph, declaration);
    }
    for item in &outline.items {
        program.define(&outline, item, &mut initializer)?;
    }
    let finish = program.graph.add_action("return", &[]);
    initializer.push(&mut program.graph, finish);
    let function = program.add_function(INITIALIZER, &[], true);
    program.graph.link(function, "body", initializer.first());

    program.check_main(&outline)?;
    Ok(program.graph.restricted(|_| true))
}

/// The files that [`parse`] would read besides the program's own.
pub fn included_files(path: &Path, source: &[u8]) -> Result<Vec<PathBuf>> {
    let sources = Outline::read(path, source)?.sources;
    Ok(sources.into_iter().skip(1).map(|source| source.path).collect())
}

impl<'a> Program<'a> {
    fn bind(&mut self, name: &'a str, ty: Declared, header: Option<Header>) -> Option<Binding> {
        let variable = self.graph.add_string(name);
        self.globals.insert(name, Binding { variable, ty, header })
    }

    fn bind_globals(&mut self, outline: &'a Outline) -> Result<()> {
        for item in &outline.items {
            let name = outline.name(item);
            let earlier = match item.definition {
                Definition::Prototype => None,
                Definition::Variable(_) => self.bind(name, item.ty, None),
                _ => self.bind(name, Declared::Element, Some(Header::of_item(item))),
            };
            if earlier.is_some() {
                return Err(outline.error(item, format!("`{name}` is defined twice")));
            }
        }
        for &primitive in Primitive::ALL {
            if outline.has_built_ins && !self.globals.contains_key(primitive.name()) {
                self.bind(primitive.name(), Declared::Element, Some(Header::of_primitive(primitive)));
                self.add_primitive(primitive.name(), primitive);
            }
        }
        Ok(())
    }

    fn define(&mut self, outline: &'a Outline, item: &Item, initializer: &mut Chain) -> Result<()> {
        let name = outline.name(item);
        let at = |index| Cursor { source: &outline.sources[item.source], index };
        let function = match item.definition {
            Definition::Variable(None) => return Ok(()),
            Definition::Variable(Some(start)) => {
                let assignment = Code::new(self, at(start), Declared::Void).initializer(item)?;
                initializer.push(&mut self.graph, assignment);
                return Ok(());
            }
            Definition::Prototype => {
                return match self.globals.get(name) {
                    Some(global) if global.header == Some(Header::of_item(item)) => Ok(()),
                    Some(_) => Err(outline.error(item, format!("`{name}` is defined with another header"))),
                    None => Err(outline.error(item, format!("`{name}` is declared, but never defined"))),
                };
            }
            Definition::Primitive(primitive) => self.add_primitive(name, primitive),
            Definition::Body(start) => Code::new(self, at(start), item.ty).function(item)?,
        };
        if item.is_mutable {
            let truth = self.graph.add(Content::Boolean(true), &[]);
            self.graph.link(function, "mutable", truth);
        }
        Ok(())
    }

    fn check_main(&self, outline: &Outline) -> Result<()> {
        let header = self.globals.get("main").and_then(|main| main.header.as_ref());
        let error = match outline.items.iter().find(|item| outline.name(item) == "main") {
            _ if header.is_some_and(|header| header.params.is_empty()) => return Ok(()),
            Some(item) => outline.error(item, "`main` must be a function without parameters"),
            None => Error::invalid("the program has no function `main`").in_file(&outline.sources[0].path),
        };
        Err(error.with_help("a program starts at `Void function main():`"))
    }
}
