//! Modules as `.uir` and `.uirb`.

use std::path::Path;

use ungoto_ir::stored::Document;
use ungoto_ir::{ErrorKind, Result};
use ungoto_modelverse::{Module, Options, parse};
use ungoto_opt::{Level, Pipeline};

const GOLDEN: &str = include_str!("sample.uir");

fn read(bytes: &[u8]) -> Result<Module> {
    Module::read(&Document::read(bytes)?)
}

fn python(mut module: Module) -> Result<String> {
    let (pipeline, options) = (Pipeline::for_level(Level::O2), Options::default());
    module.optimize(&pipeline, &options)?;
    module.into_python(&pipeline, &options)
}

#[test]
fn both_forms_keep_the_whole_module() {
    let graph = parse(Path::new("sample.alc"), include_bytes!("sample.alc")).unwrap();
    for pipeline in [Level::O0, Level::O1, Level::O2].map(Pipeline::for_level) {
        let mut module = Module::lift(&graph, &pipeline, &Options::default()).unwrap();
        module.optimize(&pipeline, &Options::default()).unwrap();
        let text = module.to_text();
        assert_eq!(read(text.as_bytes()).unwrap().to_text(), text);
        assert_eq!(read(&module.to_binary().unwrap()).unwrap().to_text(), text);
    }
}

#[test]
fn the_golden_file_is_still_read() {
    let module = read(GOLDEN.as_bytes()).unwrap();
    assert_eq!(module.to_text(), GOLDEN);
    assert!(python(module).unwrap().contains(" // 3"));
}

#[test]
fn text_that_lacks_a_line_or_a_character_is_refused_or_compiled() {
    let characters = GOLDEN.char_indices().map(|(start, character)| start..start + character.len_utf8());
    let lines = GOLDEN.match_indices('\n').map(|(end, _)| GOLDEN[..end].rfind('\n').unwrap_or(0)..end);
    for gap in characters.chain(lines) {
        match read([&GOLDEN[..gap.start], &GOLDEN[gap.end..]].concat().as_bytes()) {
            Ok(module) => drop(python(module).unwrap()),
            Err(error) => assert_eq!(error.kind(), ErrorKind::Invalid, "{error}"),
        }
    }
}
