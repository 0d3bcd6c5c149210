//! The source of each function, for `ungoto explain`.

use std::path::Path;

use rustc_hash::FxHashMap;
use ungoto_ir::{FuncId, Listing, Position, Result};
use ungoto_opt::watch::Sight;
use ungoto_opt::{Context, Pipeline};

use super::outline::{Definition, Item, Outline};
use super::source::{Kind, Source};
use crate::graph::INITIALIZER;
use crate::ir::Module;

/// The line on which `item` ends.
fn last_line(source: &Source, item: &Item) -> usize {
    let first = source.tokens.partition_point(|token| token.start < item.name.start);
    let mut depth = 0;
    let mut last = item.name.line;
    for pair in source.tokens[first..].windows(2) {
        match pair[0].kind {
            Kind::Indent => depth += 1,
            Kind::Dedent if depth == 1 => break,
            Kind::Dedent => depth -= 1,
            Kind::Newline if depth == 0 && pair[1].kind != Kind::Indent => break,
            Kind::Newline => {}
            _ => last = pair[0].line,
        }
    }
    last
}

impl Module {
    /// Shows whoever watches `pipeline` the text of each function, given what this module was parsed from.
    pub fn show_source(&self, path: &Path, source: &[u8], pipeline: &Pipeline) -> Result<()> {
        let contexts =
            (0..self.bodies.len() as u32).map(|index| Context::new(&self.set, FuncId::from_u32(index)));
        let watched: Vec<_> = contexts.filter(|cx| pipeline.is_watched(cx)).collect();
        if watched.is_empty() {
            return Ok(());
        }

        let outline = Outline::read(path, source)?;
        let texts: Vec<Vec<&str>> =
            outline.sources.iter().map(|source| source.text.lines().collect()).collect();
        let places = self.set.places.iter().zip(1..);
        let positions: FxHashMap<_, _> =
            places.map(|(place, number)| ((&*place.file, place.line as usize), Position(number))).collect();

        let mut listings = FxHashMap::default();
        for item in &outline.items {
            let function = match item.definition {
                Definition::Variable(_) => INITIALIZER,
                Definition::Body(_) => outline.name(item),
                Definition::Primitive(_) | Definition::Prototype => continue,
            };
            let listing = listings.entry(function).or_insert_with(|| Listing::new("action code"));
            let source = &outline.sources[item.source];
            for line in item.name.line..=last_line(source, item) {
                let position = positions.get(&(&*source.path.to_string_lossy(), line)).copied();
                listing.push(texts[item.source][line - 1], position.unwrap_or_default());
            }
        }

        for cx in &watched {
            if let Some(listing) = listings.remove(&*self.set.signatures[cx.id.index()].name) {
                pipeline.show(cx, || Sight::Input(listing));
            }
        }
        Ok(())
    }
}
