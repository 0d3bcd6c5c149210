//! The `ungoto` command. It is public for the programs that embed it, and is not part of the API.

mod action_flags;
mod check;
mod compile;
mod explain;
mod files;
mod flags;
mod inspect;
mod interpret;
mod interrupt;
mod manual;
mod overwrite;
mod passes;
mod pdb;
mod progress;
mod run;
mod run_cache;
mod source_map;
mod wasm_opt;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;

use clap::{Parser, Subcommand};
use ungoto_ir::{Error, ErrorKind};

use manual::examples;

const FAILURE: u8 = 1;
const BAD_USAGE: u8 = 2;

/// Compiles WebAssembly and Modelverse action code to fast, pure Python, and optimizes WebAssembly and .NET
/// assemblies.
#[derive(Parser)]
#[command(name = "ungoto", bin_name = "ungoto", version, args_override_self = true)]
#[command(after_help = examples(&[
    ("Run a WASI program", "ungoto run hello.wat"),
    ("Make a Python module of a library", "ungoto compile lib.wasm -o lib_wasm.py"),
    ("Shrink a module", "ungoto compile lib.wasm -o small.wasm -Oz"),
    ("See what the passes do", "ungoto explain lib.wasm -o lib.html"),
]))]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Compile(compile::Args),
    Run(run::Args),
    Check(check::Args),
    Inspect(inspect::Args),
    Explain(explain::Args),
    /// List the passes that --passes takes
    Passes,
    WasmOpt(wasm_opt::Args),
    /// Print a script that completes this command in a shell
    #[command(after_help = examples(&[
        ("Complete in this session of bash", "source <(ungoto completions bash)"),
    ]))]
    Completions {
        shell: clap_complete::Shell,
    },
    /// Print the manual page, in roff
    #[command(after_help = examples(&[
        ("Write the page, which `man -l ungoto.1` then shows", "ungoto man > ungoto.1"),
    ]))]
    Man,
}

/// Where the first panic was. Its message comes back as an internal error.
static PANIC_PLACE: OnceLock<String> = OnceLock::new();

/// Runs the command line `args`, which starts with the program's name, and returns the exit status.
///
/// `build` is the executable or the library that holds this code. It tells one build's cache from another's.
pub fn main(args: impl IntoIterator<Item = OsString>, build: &Path) -> u8 {
    let words = wasm_opt::name_subcommand(args);
    let cli = match Cli::try_parse_from(flags::spell_out_bare_level(words.iter().cloned())) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { BAD_USAGE } else { 0 };
        }
    };
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        let backtrace = std::backtrace::Backtrace::capture();
        PANIC_PLACE.get_or_init(|| match backtrace.status() {
            std::backtrace::BacktraceStatus::Captured => format!("{place}\n{backtrace}"),
            _ => place,
        });
    }));
    // Without it, a signal only ends the process less tidily.
    let _ = interrupt::watch();
    let outcome = crate::workers::catch_panic(|| match cli.command {
        Command::Compile(args) => args.execute().map(|()| 0),
        Command::Run(args) => args.execute(&words, build),
        Command::Check(args) => args.execute().map(|()| 0),
        Command::Inspect(args) => args.execute().map(|()| 0),
        Command::Explain(args) => args.execute().map(|()| 0),
        Command::Completions { shell } => manual::print_completions(shell).map(|()| 0),
        Command::Man => manual::print_page().map(|()| 0),
        Command::Passes => passes::list().map(|()| 0),
        Command::WasmOpt(args) => args.execute().map(|()| 0),
    });
    outcome.unwrap_or_else(|error| report(&error))
}

fn report(error: &Error) -> u8 {
    let note = PANIC_PLACE.get().map(|place| format!("\n  = note: raised at {place}")).unwrap_or_default();
    // If standard error is closed too, the status is all that can be said.
    let _ = writeln!(io::stderr(), "error: {error}{note}");
    if error.kind() == ErrorKind::Usage { BAD_USAGE } else { FAILURE }
}
