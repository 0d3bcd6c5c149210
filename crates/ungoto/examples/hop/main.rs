//! Compiles Hop, a small language with `goto` and exceptions, to Python. `docs/own-language.md` explains it.
//!
//! `cargo run --example hop -- crates/ungoto/examples/hop/sample.hop`

mod lift;
mod set;

use std::error::Error;
use std::process::ExitCode;

use ungoto::Level;
use ungoto::opt::{Pipeline, optimize_module};
use ungoto::python::{FunctionStyle, write_function};

fn compile(source: &str, level: Level) -> Result<String, Box<dyn Error>> {
    let (hop, functions) = lift::lift(source)?;
    let mut functions: Vec<_> = functions.into_iter().map(Some).collect();
    optimize_module(&hop, &mut functions, &Pipeline::for_level(level).verify_each(true))?;
    let mut python = String::new();
    for (index, mut func) in functions.into_iter().flatten().enumerate() {
        python +=
            &write_function(&hop, &mut func, &mut &hop, &hop.python_name(index), &FunctionStyle::default());
        python += "\n";
    }
    let main = hop.functions.iter().position(|function| function.0 == "main" && function.1 == 0);
    Ok(python + &hop.python_name(main.ok_or("there is no `def main`")?) + "()\n")
}

fn main() -> ExitCode {
    let run = || {
        let path = std::env::args_os().nth(1).ok_or("give a .hop file")?;
        compile(&std::fs::read_to_string(path)?, Level::O2)
    };
    match run() {
        Ok(python) => print!("{python}"),
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = include_str!("sample.hop");

    #[test]
    fn the_sample_runs_alike_at_each_level() {
        for level in [Level::O0, Level::O1, Level::O2, Level::O3] {
            let python = compile(SAMPLE, level).unwrap();
            let output = std::process::Command::new("python3").args(["-c", &python]).output().unwrap();
            let printed = String::from_utf8_lossy(&output.stdout).replace('\r', "");
            assert_eq!(
                printed,
                "111\n25\n0\n7\n10\n9\n",
                "{python}{}",
                String::from_utf8_lossy(&output.stderr)
            );
        }
    }

    #[test]
    fn the_page_shows_what_the_compiler_writes() {
        let page = include_str!("../../../../docs/own-language.md");
        let shown = page.split("```python\n").nth(1).unwrap().split("```").next().unwrap();
        let python = compile(SAMPLE, Level::O2).unwrap();
        assert!(python.contains(shown), "{python}");
    }

    #[test]
    fn a_mistake_is_reported_with_its_line() {
        let error = |source| compile(source, Level::O2).unwrap_err().to_string();
        assert_eq!(error("def main\nx = 1 ^ 2"), "line 2: this is no expression");
        assert_eq!(error("def main\ngoto out"), "line 1: the function has no label `out`");
    }
}
