//! The files of `passes/`. `UPDATE_EXPECT=1` rewrites what follows `expect`, and nothing before it.
//!
//! | Files | Hold | Must hold before and after the passes |
//! |---|---|---|
//! | `*.uir` | A WebAssembly module | Each `run` line |
//! | `python/*.wat` | A WebAssembly module, shown as Python | Each `run` line |
//! | `action/*.alc` | A program, whose function `subject` is shown | Its `prints` line |
//! | `cil/*.uir` | One function of `cil/fixture/` | What the program prints. `tests/cil/test_passes.py` runs it |

use std::fs;
use std::path::PathBuf;

use ungoto::interpreter::{self, Stop, Store};
use ungoto::{ErrorKind, Options, Target};

use crate::{is_updating, plain, run_python, test_path};

/// The files of one instruction set.
struct Folder {
    path: &'static str,
    /// What starts a comment.
    comment: &'static str,
    /// Gives what is to be expected of a file's input.
    check: fn(&str) -> Result<String, String>,
}

const FOLDERS: [Folder; 4] = [
    Folder { path: "passes", comment: ";", check: check_wasm },
    Folder { path: "passes/python", comment: ";;", check: check_python },
    Folder { path: "passes/action", comment: "//", check: check_action_code },
    Folder { path: "passes/cil", comment: ";", check: check_cil },
];

impl Folder {
    fn files(&self) -> Vec<(PathBuf, String)> {
        let paths = fs::read_dir(test_path(self.path)).unwrap().map(|entry| entry.unwrap().path());
        let read = |path: PathBuf| (path.clone(), fs::read_to_string(path).unwrap().replace('\r', ""));
        paths.filter(|path| path.is_file()).map(read).collect()
    }

    /// Gives the file as it should be.
    fn updated(&self, text: &str) -> Result<String, String> {
        let mark = format!("{} expect\n", self.comment);
        let input = text.split(&mark).next().unwrap();
        Ok(format!("{input}{mark}{}", (self.check)(input)?))
    }
}

fn directives<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    let comments =
        text.lines().filter_map(|line| ["; ", ";; ", "// "].iter().find_map(|mark| line.strip_prefix(mark)));
    comments.filter_map(move |comment| comment.strip_prefix(name)?.strip_prefix(": "))
}

fn passes_of(input: &str) -> Vec<&str> {
    directives(input, "passes").flat_map(|list| list.split(", ")).collect()
}

fn compile(input: &[u8], options: Options, passes: &[&str]) -> Result<String, String> {
    let output = ungoto::compile(input, &options.passes(passes.iter().copied()));
    Ok(String::from_utf8(output.map_err(|error| error.to_string())?).unwrap())
}

fn to_ir(input: &str, passes: &[&str]) -> Result<String, String> {
    compile(input.as_bytes(), plain(Target::TextIr), passes)
}

/// `after`, if the passes have made it of something else.
fn changed<'a>(before: &str, after: &'a str) -> Result<&'a str, String> {
    if before == after { Err("the passes change nothing".into()) } else { Ok(after) }
}

/// The first function of a module whose head has `name` in it.
fn function<'a>(module: &'a str, name: &str) -> &'a str {
    let mut functions = module.match_indices("\nfunc ").map(|(start, _)| &module[start + 1..]);
    let rest = functions.find(|rest| rest.lines().next().unwrap().contains(name)).unwrap();
    rest.split_inclusive("\n}\n").next().unwrap()
}

/// With a `target` line, the passes run on the way to WebAssembly, in a closed world.
///
/// For `wasm` that is then lifted again, and for `wat` it is printed.
fn optimized_wasm(input: &str, passes: &[&str]) -> Result<String, String> {
    let Some(target) = directives(input, "target").next() else { return to_ir(input, passes) };
    let options = plain(Target::Wasm).keep_names(true).closed_world(true).passes(passes.iter().copied());
    let wasm = ungoto::compile(input.as_bytes(), &options).map_err(|error| error.to_string())?;
    match target {
        "wat" => Ok(wasmprinter::print_bytes(wasm).unwrap()),
        _ => compile(&wasm, plain(Target::TextIr), &[]),
    }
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

fn check_wasm(input: &str) -> Result<String, String> {
    let runs: Vec<&str> = directives(input, "run").collect();
    if runs.is_empty() {
        return Err("a test needs a `; run` line".into());
    }
    let before = optimized_wasm(input, &[])?;
    let after = optimized_wasm(input, &passes_of(input))?;
    check_runs(input.as_bytes(), &runs, "before")?;
    check_runs(after.as_bytes(), &runs, "after")?;

    // A pass over the whole module may change its declarations too.
    let shows_all = directives(input, "target").next().is_some();
    let [before, after] = [&before, &after]
        .map(|module| if shows_all { module } else { module.split_once("\n}\n\n").unwrap().1 });
    changed(before, after).map(String::from)
}

/// Gives the functions as Python. Each `run` line has one result.
fn check_python(input: &str) -> Result<String, String> {
    let [before, after] =
        [&[][..], &passes_of(input)].map(|passes| compile(input.as_bytes(), plain(Target::Python), passes));
    let (before, after) = (before?, after?);
    for run in directives(input, "run") {
        let (call, wanted) = run.split_once(" = ").unwrap();
        for (module, when) in [(&before, "before"), (&after, "after")] {
            let printed = run_python(&format!("{module}print(instantiate().exports.{})", &call[1..]));
            if printed.trim() != wanted {
                return Err(format!("{when} the passes, {call} = {printed}"));
            }
        }
    }

    let functions = |module: &str| {
        let link = module.split_once("def _link(").unwrap().1;
        link[link.find("    def ").unwrap()..link.find("\n    linker.define").unwrap()].to_owned()
    };
    changed(&functions(&before), &functions(&after)).map(String::from)
}

/// Each `// first:` line has passes that prepare the input.
fn check_action_code(input: &str) -> Result<String, String> {
    let mut before = to_ir(input, &[])?;
    for list in directives(input, "first") {
        before = to_ir(&before, &list.split(", ").collect::<Vec<_>>())?;
    }
    let after = to_ir(&before, &passes_of(input))?;

    let wanted = directives(input, "prints").next().ok_or("a test needs a `// prints` line")?;
    for (module, when) in [(&before, "before"), (&after, "after")] {
        let output = run_python(&compile(module.as_bytes(), plain(Target::Python), &[])?);
        let printed = output.lines().collect::<Vec<_>>().join(", ");
        if printed != wanted {
            return Err(format!("{when} the passes, it prints {printed}"));
        }
    }

    let lines = changed(function(&before, "subject"), function(&after, "subject"))?.lines();
    Ok(lines.map(|line| format!("// {line}\n")).collect())
}

fn check_cil(input: &str) -> Result<String, String> {
    let module = fs::read_to_string(test_path("passes/cil/fixture/image.uir")).unwrap() + input;
    let name = function(input, "").split_inclusive('(').next().unwrap();
    let before = to_ir(&module, &[])?;
    let after = to_ir(&module, &passes_of(input))?;
    changed(function(&before, name), function(&after, name)).map(String::from)
}

#[test]
fn each_file_gives_what_it_expects() {
    let mut failures = Vec::new();
    for folder in &FOLDERS {
        for (path, text) in folder.files() {
            match folder.updated(&text) {
                Ok(wanted) if wanted == text => {}
                Ok(wanted) if is_updating() => fs::write(path, wanted).unwrap(),
                Ok(wanted) => failures.push(format!("{} should be:\n{wanted}", path.display())),
                Err(why) => failures.push(format!("{}: {why}", path.display())),
            }
        }
    }
    assert!(failures.is_empty(), "{}\nUPDATE_EXPECT=1 rewrites expectations", failures.join("\n"));
}

#[test]
fn each_pass_has_a_file() {
    let files: Vec<_> = FOLDERS.iter().flat_map(Folder::files).collect();
    let lists = ungoto::pass_lists();
    for (name, _) in ungoto::opt::passes().chain(lists.iter().flat_map(|list| list.passes())) {
        assert!(files.iter().any(|(_, text)| passes_of(text) == [name]), "{name}");
    }
}

#[test]
fn no_pass_of_a_set_is_hidden_by_a_generic_one() {
    for list in ungoto::pass_lists() {
        assert_eq!(ungoto::opt::passes().find(|(name, _)| list.has(name)), None);
    }
}

#[test]
fn a_pass_of_another_set_is_refused() {
    let error = ungoto::compile(b"(module)", &plain(Target::TextIr).passes(["dce", "boxes"])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Usage);
    assert_eq!(error.message(), "the pass \"boxes\" applies only to .NET assemblies");
}

#[test]
fn a_pass_of_action_code_is_refused_on_ir_of_another_form() {
    let source = "Void function main():\n\toutput(1)\n";
    let literal =
        String::from_utf8(ungoto::compile(source.as_bytes(), &plain(Target::TextIr)).unwrap()).unwrap();
    assert!(to_ir(&literal, &["reads"]).unwrap_err().contains("was written at -O0"));
    for earlier in ["unbox", "reads"] {
        let unboxed = to_ir(source, &[earlier]).unwrap();
        assert!(to_ir(&unboxed, &["unbox"]).unwrap_err().contains("has been unboxed already"));
    }
}
