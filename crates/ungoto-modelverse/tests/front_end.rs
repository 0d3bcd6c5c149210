//! Source and serialized graphs, good and bad.

use std::path::Path;

use ungoto_ir::{ErrorKind, Location, Result};
use ungoto_modelverse::{Graph, Options, compile, parse};
use ungoto_opt::{Level, Pipeline};

const SAMPLE: &str = include_str!("sample.alc");

fn graph(source: &str) -> Result<Graph> {
    parse(Path::new("sample.alc"), source.as_bytes())
}

fn python(graph: &Graph, level: Level) -> Result<String> {
    compile(graph, &Pipeline::for_level(level).verify_each(true), &Options::default())
}

#[test]
fn line_ends_a_byte_order_mark_and_spaces_change_nothing() {
    let expected = python(&graph(SAMPLE).unwrap(), Level::O2).unwrap();
    let variants = [
        SAMPLE.replace('\n', "\r\n"),
        format!("\u{feff}{SAMPLE}"),
        SAMPLE.replace('\t', "   "),
        SAMPLE.replace('\n', " \t\n"),
        SAMPLE.trim_end().to_owned(),
    ];
    for variant in variants {
        assert_eq!(python(&graph(&variant).unwrap(), Level::O2).unwrap(), expected, "{variant:?}");
    }
}

#[test]
fn the_serialized_graph_is_stable() {
    let golden = include_str!("sample.graph.json");
    assert_eq!(graph(SAMPLE).unwrap().to_json(), golden);
    assert_eq!(Graph::from_json(golden).unwrap(), graph(SAMPLE).unwrap());
}

/// `^` marks where the error starts.
const MISTAKES: &[(&str, &str)] = &[
    ("\toutput(^missing)", "`missing` is not defined"),
    ("\tInteger n = ^1.5", "expected `Integer`, found `Float`"),
    ("\toutput(1.5 ^% 2)", "`%` does not apply to `Float`"),
    ("\toutput(input() ^+ input())", "`+` has no typed operand to go by"),
    ("\toutput(1 < 2 ^< 3)", "comparisons cannot be chained"),
    ("\toutput(1 + ^not True)", "expected an expression, found `not`"),
    ("\toutput(^main())", "this call gives no value: it is `Void`"),
    ("\t^main(1)", "`main` takes 0 arguments, not 1"),
    ("\t^main = 1", "only a `mutable` function's name can be assigned"),
    ("\t^main", "this does nothing: only a call or `input()` can stand alone"),
    ("\tif ^1:\n\t\tmain()", "expected `Boolean`, found `Integer`"),
    ("\t^break!", "this `break` is outside every loop"),
    ("\t^return 1!", "a `Void` function returns no value"),
    ("\treturn^", "expected `!`, found the end of the line"),
    ("\tInteger n\n\tFloat ^n", "`n` is already declared in this block"),
    ("\tif True:\n\t\tInteger n\n\toutput(^n)", "`n` is not defined"),
    ("\tVoid ^n", "only a function's result can be `Void`"),
    ("\tmain()\n^ main()", "this line's indentation matches no open block"),
    ("\tmain^(", "this bracket is never closed"),
    ("\toutput(^\"open)", "this string is not closed on its line"),
    ("\toutput(\"^\\é\")", "this escape is unknown"),
    ("\tmain() // ^\r\tmain()", "this carriage return has no line feed after it"),
    ("\toutput(^1.)", "this is not a number"),
    ("\tmain()\nInteger ^main", "`main` is defined twice"),
    ("\tmain()\nInteger function ^main()", "`main` is defined with another header"),
    ("\tmain()\nVoid function ^later()", "`later` is declared, but never defined"),
    ("\tmain()\nVoid function f() = ^?primitives/log", "`log` takes 1 argument, but the header has 0"),
];

#[test]
fn a_mistake_is_reported_at_its_place() {
    for (body, message) in MISTAKES {
        let marked = format!("Void function main():\n{body}\n");
        let (source, at) = (marked.replace('^', ""), marked.find('^').unwrap());
        let error = graph(&source).unwrap_err();
        let start = |location: &Location| match *location {
            Location::Text { line, column, .. } => (line, column),
            _ => unreachable!(),
        };
        assert_eq!(error.message(), *message);
        assert_eq!(start(error.location().unwrap()), start(&Location::in_text(&source, at..at)), "{message}");
    }
}

#[test]
fn deep_nesting_is_refused() {
    for (open, close) in [("(", ")"), ("-", ""), ("not ", ""), ("input()[1 + ", "]")] {
        let source =
            format!("Void function main():\n\toutput({}1{})\n", open.repeat(50_000), close.repeat(50_000));
        assert!(graph(&source).unwrap_err().message().contains("nested"));
    }
}

#[test]
fn source_that_lacks_any_one_part_never_panics() {
    for (start, character) in SAMPLE.char_indices() {
        for source in
            [SAMPLE[..start].to_owned(), [&SAMPLE[..start], &SAMPLE[start + character.len_utf8()..]].concat()]
        {
            match graph(&source) {
                Ok(graph) => drop(python(&graph, Level::O2).unwrap()),
                Err(error) => assert_eq!(error.kind(), ErrorKind::Invalid),
            }
        }
    }
}

#[test]
fn a_rewired_graph_is_compiled_or_declined() {
    let golden: serde_json::Value = serde_json::from_str(include_str!("sample.graph.json")).unwrap();
    let count = golden["nodes"].as_array().unwrap().len();
    for node in 0..count {
        for entry in 0..golden["nodes"][node][2].as_array().unwrap().len() {
            for target in [node, (node * 7 + entry * 13) % count] {
                let mut rewired = golden.clone();
                rewired["nodes"][node][2][entry][1] = target.into();
                if let Err(error) = python(&Graph::from_json(&rewired.to_string()).unwrap(), Level::O2) {
                    assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
                }
            }
        }
    }
}
