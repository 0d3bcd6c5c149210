//! What an assembly holds and needs, for people to read.

use std::collections::BTreeSet;

use ungoto_ir::Result;

use crate::Module;
use crate::image::tables::{ASSEMBLY_REF, CUSTOM_ATTRIBUTE, TYPE_DEF, TYPE_REF, Token};
use crate::metadata::Metadata;

const IMPLEMENTATION_MAP: u8 = 0x1C;
const VISIBILITY: u32 = 7;
const PUBLIC: u32 = 1;

/// A summary of an assembly.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Contents {
    /// What its `TargetFrameworkAttribute` says.
    pub framework: Option<String>,
    /// The name and the size of each section, and of each stream of the metadata.
    pub parts: Vec<(String, usize)>,
    /// The name and the size of each method's body.
    pub methods: Vec<(String, usize)>,
    pub public_types: Vec<String>,
    /// Each type that it takes from another assembly, after the name of that.
    pub used_types: BTreeSet<(String, String)>,
    /// Each function that it takes from a native library, after the name of that.
    pub native_functions: BTreeSet<(String, String)>,
}

impl Module<'_> {
    /// Reads the metadata, and lifts nothing.
    pub fn contents(&self) -> Result<Contents> {
        let metadata = self.metadata()?;
        let tables = &metadata.image.tables;
        let mut contents = Contents {
            framework: framework(&metadata),
            parts: metadata.image.parts(),
            ..Contents::default()
        };

        for method in self.methods(&metadata)?.iter() {
            contents.methods.push((metadata.name(method.token), method.body.span.len()));
        }
        for class in tables.tokens(TYPE_DEF).filter(|&class| tables.row(class)[0] & VISIBILITY == PUBLIC) {
            contents.public_types.push(full_name(&metadata, class));
        }
        for class in tables.tokens(TYPE_REF) {
            let scope = Token(tables.row(class)[0]);
            if scope.table() == ASSEMBLY_REF && tables.has(scope) {
                contents
                    .used_types
                    .insert((tables.text(tables.row(scope)[6]).into(), full_name(&metadata, class)));
            }
        }
        for entry in tables.tokens(IMPLEMENTATION_MAP) {
            if let &[_, _, name, library] = tables.row(entry)
                && tables.has(Token(library))
            {
                let library = tables.text(tables.row(Token(library))[0]);
                contents.native_functions.insert((library.into(), tables.text(name).into()));
            }
        }
        Ok(contents)
    }
}

fn full_name(metadata: &Metadata<'_>, class: Token) -> String {
    match metadata.class_name(class) {
        Some(class) if !class.namespace.is_empty() => format!("{}.{}", class.namespace, class.name),
        _ => metadata.name(class),
    }
}

fn framework(metadata: &Metadata<'_>) -> Option<String> {
    let tables = &metadata.image.tables;
    let is_wanted = |&attribute: &Token| {
        metadata.name(Token(tables.row(attribute)[1])) == "TargetFrameworkAttribute..ctor"
    };
    let attribute = tables.tokens(CUSTOM_ATTRIBUTE).find(is_wanted)?;

    // Its first argument follows a prologue of two bytes.
    let mut value = tables.blob(tables.row(attribute)[2]).ok()?.skipped(2).ok()?;
    let length = value.compressed().ok()?;
    Some(String::from_utf8_lossy(value.take(length as usize).ok()?).into())
}
