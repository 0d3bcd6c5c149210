//! The Modelverse's action language as input.

use std::path::Path;

use ungoto_ir::Result;
use ungoto_modelverse::{Engine, Graph, Module};
use ungoto_opt::{Level, Pipeline};

use super::offers::not_offered;
use crate::{Options, Target};

/// Source opens with a comment, an `include` or a type.
pub(super) fn is_source(text: &[u8]) -> bool {
    let text = text.trim_ascii_start();
    let word = text.split(u8::is_ascii_whitespace).next().unwrap_or_default();
    text.starts_with(b"//")
        || matches!(word, b"include" | b"Integer" | b"Float" | b"Boolean" | b"String" | b"Element" | b"Void")
}

fn path(options: &Options) -> &Path {
    options.file_name.as_deref().unwrap_or(Path::new("<input>"))
}

fn parse(input: &[u8], options: &Options) -> Result<Graph> {
    ungoto_modelverse::parse(path(options), input)
}

pub(super) fn check(input: &[u8], options: &Options) -> Result<()> {
    Module::lift(&parse(input, options)?, &Pipeline::for_level(Level::O2), &Default::default())?.verify()
}

pub(super) fn compile(input: &[u8], options: &Options, pipeline: &Pipeline) -> Result<Vec<u8>> {
    let graph = parse(input, options)?;
    if options.action_code.engine == Engine::Graph && options.target == Target::Python {
        return ungoto_modelverse::compile(&graph, pipeline, &options.action_code).map(String::into_bytes);
    }
    let module = Module::lift(&graph, pipeline, &options.action_code)?;
    module.show_source(path(options), input, pipeline)?;
    compile_module(module, options, pipeline)
}

pub(super) fn compile_module(mut module: Module, options: &Options, pipeline: &Pipeline) -> Result<Vec<u8>> {
    module.optimize(pipeline, &options.action_code)?;
    match options.target {
        Target::Python => module.into_python(pipeline, &options.action_code).map(String::into_bytes),
        Target::TextIr => Ok(module.to_text().into_bytes()),
        Target::BinaryIr => module.to_binary(),
        Target::Wasm | Target::Wat | Target::Assembly => Err(not_offered("action code", options.target)),
    }
}
