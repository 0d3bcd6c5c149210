//! Compiles Hop, a small language with `goto` and exceptions. `docs/own-language.md` explains it.
//!
//! `cargo run --example hop -- crates/ungoto/examples/hop/sample.hop [--javascript]`

mod javascript;
mod lift;
mod python;
mod set;

use std::error::Error;
use std::process::ExitCode;

use ungoto::Level;
use ungoto::ir::FuncId;
use ungoto::opt::{Context, Pipeline, optimize_module};
use ungoto::python::{FunctionStyle, write_function};

#[derive(Clone, Copy)]
enum Target {
    Python,
    JavaScript,
}

fn compile(source: &str, level: Level, target: Target) -> Result<String, Box<dyn Error>> {
    let (hop, functions) = lift::lift(source)?;
    let main = hop.functions.iter().position(|(name, params)| name == "main" && *params == 0);
    let main = main.ok_or("there is no `def main`")?;

    let pipeline = Pipeline::for_level(level).verify_each(true);
    let mut functions: Vec<_> = functions.into_iter().map(Some).collect();
    optimize_module(&hop, &mut functions, &pipeline)?;

    let mut out = String::new();
    for (index, mut func) in functions.into_iter().flatten().enumerate() {
        // As a phase, the work is timed, and a panic in it becomes an error that names the function.
        let cx = Context::new(&hop, FuncId::from_u32(index as u32));
        out += &pipeline.phase("write", &cx, || {
            Ok(match target {
                Target::Python => {
                    let name = hop.python_name(index);
                    Ok(write_function(&hop, &mut func, &mut &hop, &name, &FunctionStyle::default()))
                }
                Target::JavaScript => javascript::write_function(&hop, &mut func, index),
            })
        })??;
        out += "\n";
    }
    Ok(match target {
        Target::Python => format!("{out}{}()\n", hop.python_name(main)),
        Target::JavaScript => format!("{}\n{out}f{main}();\n", javascript::RUNTIME),
    })
}

fn run() -> Result<String, Box<dyn Error>> {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    let (path, target) = match &args[..] {
        [path] => (path, Target::Python),
        [path, flag] if flag == "--javascript" => (path, Target::JavaScript),
        _ => return Err("give a .hop file, and then `--javascript` or nothing".into()),
    };
    compile(&std::fs::read_to_string(path)?, Level::O2, target)
}

fn main() -> ExitCode {
    match run() {
        Ok(program) => print!("{program}"),
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    const SAMPLE: &str = include_str!("sample.hop");

    /// Swaps in a loop, divides negative numbers, and recurses in tail position.
    const HAZARDS: &str = "
        def swap a b n
        again:
            t = a
            a = b
            b = t
            n = n - 1
            if 0 < n goto again
            a = a * 10
            a = a + b
            return a
        def count n sum
            if n == 0 goto done
            sum = sum + n
            n = n - 1
            sum = call count n sum
            return sum
        done:
            return sum
        def main
            x = call swap 1 2 3
            print x
            y = 0 - x
            x = y / 4
            print x
            x = y % 4
            print x
            x = call count DEPTH 0
            print x";

    fn assert_prints(source: &str, level: Level, expected: &str) {
        for (target, engine, flag) in [(Target::Python, "python3", "-c"), (Target::JavaScript, "node", "-e")]
        {
            let program = compile(source, level, target).unwrap();
            let output = match Command::new(engine).args([flag, &program]).output() {
                Err(error) if engine == "node" && error.kind() == std::io::ErrorKind::NotFound => {
                    eprintln!("skipped JavaScript: there is no node");
                    continue;
                }
                ended => ended.unwrap(),
            };
            let printed = String::from_utf8_lossy(&output.stdout).replace('\r', "");
            assert_eq!(printed, expected, "{program}{}", String::from_utf8_lossy(&output.stderr));
        }
    }

    #[test]
    fn programs_run_alike_at_each_level_on_both_targets() {
        for level in [Level::O0, Level::O1, Level::O2, Level::O3] {
            assert_prints(SAMPLE, level, "111\n25\n0\n7\n10\n9\n");
            assert_prints(&HAZARDS.replace("DEPTH", "100"), level, "21\n-6\n3\n5050\n");
        }
    }

    #[test]
    fn recursion_in_tail_position_becomes_a_loop() {
        assert_prints(&HAZARDS.replace("DEPTH", "100000"), Level::O2, "21\n-6\n3\n5000050000\n");
    }

    #[test]
    fn the_page_shows_what_the_compiler_writes() {
        let page = include_str!("../../../../docs/own-language.md");
        let shown = page.split("```python\n").nth(1).unwrap().split("```").next().unwrap();
        let python = compile(SAMPLE, Level::O2, Target::Python).unwrap();
        assert!(python.contains(shown), "{python}");
    }

    #[test]
    fn a_mistake_is_reported_with_its_line() {
        let error = |source| compile(source, Level::O2, Target::Python).unwrap_err().to_string();
        assert_eq!(error("def main\nx = 1 ^ 2"), "line 2: this is no expression");
        assert_eq!(error("def main\ngoto out"), "line 1: the function has no label `out`");
    }
}
