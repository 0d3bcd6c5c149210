//! The files of `passes/`. `UPDATE_EXPECT=1` rewrites what follows `; expect`, and never a `; run` line.

use std::fs;

use ungoto::interpreter::{self, Stop, Store};
use ungoto::{Options, Target};

use crate::{is_updating, plain, test_path};

const EXPECT: &str = "; expect\n";

fn directives<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| line.strip_prefix("; ")?.strip_prefix(name)?.strip_prefix(": "))
}

/// The functions after `passes`, and the whole module.
///
/// With `; target: wasm`, the passes run on the way to WebAssembly, which is then lifted again.
fn optimized(input: &str, passes: &[&str]) -> Result<(String, Vec<u8>), String> {
    let compile = |input: &[u8], options: Options, passes: &[&str]| {
        ungoto::compile(input, &options.passes(passes.iter().copied())).map_err(|error| error.to_string())
    };
    let module = if directives(input, "target").any(|target| target == "wasm") {
        let wasm = compile(input.as_bytes(), plain(Target::Wasm).keep_names(true), passes)?;
        compile(&wasm, plain(Target::TextIr), &[])?
    } else {
        compile(input.as_bytes(), plain(Target::TextIr), passes)?
    };
    Ok((String::from_utf8_lossy(&module).split_once("\n}\n\n").unwrap().1.to_owned(), module))
}

/// The calls run in order, on one instance.
fn check_runs(module: &[u8], runs: &[&str], when: &str) -> Result<(), String> {
    let mut store = Store::default();
    let prepared = interpreter::prepare(module, &plain(Target::TextIr)).map_err(|error| error.to_string())?;
    let instance = store.instantiate(&prepared, &|_, _| None).unwrap();
    for run in runs {
        let (call, wanted) = run.split_once(") ").unwrap();
        let (name, args) = call[1..].split_once('(').unwrap();
        let function = instance.export(name).unwrap();
        let args: Vec<&str> = args.split(", ").filter(|arg| !arg.is_empty()).collect();
        store.fuel = Some(10_000_000);
        let got = match store.call(function, &store.parse_arguments(function, &args).unwrap()) {
            Ok(results) => {
                format!("= {}", results.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
            }
            Err(Stop::Trap(why)) => format!("traps {why:?}"),
            Err(Stop::Exception) => "throws".into(),
            Err(other) => other.to_string(),
        };
        if got != wanted {
            return Err(format!("{when} the passes, {call}) {got}"));
        }
    }
    Ok(())
}

/// Gives the file as it should be.
fn check(text: &str) -> Result<String, String> {
    let input = text.split(EXPECT).next().unwrap();
    let passes: Vec<&str> = directives(input, "passes").flat_map(|list| list.split(", ")).collect();
    let runs: Vec<&str> = directives(input, "run").collect();
    let (functions, module) = optimized(input, &passes)?;
    if runs.is_empty() || functions == optimized(input, &[])?.0 {
        return Err("a test needs a `; run` line, and passes that change something".into());
    }
    check_runs(input.as_bytes(), &runs, "before")?;
    check_runs(&module, &runs, "after")?;
    Ok(format!("{input}{EXPECT}{functions}"))
}

fn files() -> Vec<(std::path::PathBuf, String)> {
    let paths = fs::read_dir(test_path("passes")).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap().replace('\r', ""))).collect()
}

#[test]
fn each_file_gives_what_it_expects() {
    let mut failures = Vec::new();
    for (path, text) in files() {
        match check(&text) {
            Ok(wanted) if wanted == text => {}
            Ok(wanted) if is_updating() => fs::write(path, wanted).unwrap(),
            Ok(wanted) => failures.push(format!("{} should be:\n{wanted}", path.display())),
            Err(why) => failures.push(format!("{}: {why}", path.display())),
        }
    }
    assert!(failures.is_empty(), "{}\nUPDATE_EXPECT=1 rewrites expectations", failures.join("\n"));
}

#[test]
fn each_pass_has_a_file() {
    let files = files();
    for (name, _) in ungoto::opt::passes() {
        assert!(files.iter().any(|file| directives(&file.1, "passes").any(|list| list == name)), "{name}");
    }
}
