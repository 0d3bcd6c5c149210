//! `ungoto wasm-opt`, and `ungoto` through a link of that name: Binaryen's command line, as build tools use it.
//!
//! Its single-dash flags don't fit the usual rules, so they are read here.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use ungoto_ir::{Error, ErrorKind, Result};

use super::{files, flags, overwrite};
use crate::{Level, Options, Target};

/// Tools read the third word. This is the release whose command line is followed.
const VERSION: &str = concat!("wasm-opt version 121 (ungoto ", env!("CARGO_PKG_VERSION"), ")\n");

const HELP: &str = "\
Usage: wasm-opt [OPTIONS] IN -o OUT

  -o, --output OUT         The file to write, which may be a binary IN
  -O0 ... -O4, -Os, -Oz    The level; -O is -Os [default: -O0]
  -g, --debuginfo          Keep function names
  --closed-world           Promise that no other module looks into private GC types
  --enable-FEATURE         Accepted for each feature of WebAssembly 3.0; all are always read
  --strip-debug, --strip-dwarf, --strip-producers, --strip-target-features
  --version
";

/// The features that `--enable-` may name. The output needs none that the input doesn't.
const FEATURES: [&str; 18] = [
    "sign-ext",
    "threads",
    "mutable-globals",
    "nontrapping-float-to-int",
    "simd",
    "bulk-memory",
    "bulk-memory-opt",
    "call-indirect-overlong",
    "exception-handling",
    "tail-call",
    "reference-types",
    "multivalue",
    "gc",
    "memory64",
    "relaxed-simd",
    "extended-const",
    "multimemory",
    "typed-function-references",
];

/// Optimize WebAssembly with the command line of Binaryen's wasm-opt
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub(super) struct Args {
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<OsString>,
}

/// Inserts the subcommand if the program was called by its name.
pub(super) fn name_subcommand(args: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut args: Vec<OsString> = args.into_iter().collect();
    if args
        .first()
        .is_some_and(|program| Path::new(program).file_stem().is_some_and(|name| name == "wasm-opt"))
    {
        args.insert(1, "wasm-opt".into());
    }
    args
}

fn usage(message: String) -> Error {
    Error::new(ErrorKind::Usage, message)
        .with_help("`wasm-opt --help` lists what ungoto accepts under that name")
}

impl Args {
    pub(super) fn execute(self) -> Result<()> {
        let mut options = Options::new(Target::Wasm).level(Level::O0).on_warning(flags::print_warning);
        let (mut input, mut output): (Option<PathBuf>, Option<PathBuf>) = (None, None);
        let mut words = self.words.into_iter();
        while let Some(word) = words.next() {
            match &*word.to_string_lossy() {
                "--version" => return files::write(Path::new("-"), VERSION.as_bytes()),
                "--help" | "-h" => return files::write(Path::new("-"), HELP.as_bytes()),
                "-o" | "--output" => {
                    output = Some(words.next().ok_or_else(|| usage("`-o` needs a file".into()))?.into())
                }
                flag if let Some(path) = flag.strip_prefix("--output=").or(flag.strip_prefix("-o=")) => {
                    output = Some(path.into())
                }
                flag if flag.starts_with('-') && flag != "-" => options = apply(options, flag)?,
                _ if input.is_some() => return Err(usage(format!("{word:?} is a second input"))),
                _ => input = Some(word.into()),
            }
        }
        let input = input.ok_or_else(|| usage("there is no input file".into()))?;
        let output = output.ok_or_else(|| usage("there is no output file; add `-o OUT`".into()))?;
        let cores = std::env::var("BINARYEN_CORES").ok().and_then(|cores| cores.parse().ok());
        let options = options.file_name(files::input_name(&input)).jobs(cores.unwrap_or(0));
        let module = files::read(&input)?;
        overwrite::check(&input, &module, &output, Some(Target::Wasm))?;
        files::write(&output, &crate::compile(&module, &options)?)
    }
}

fn apply(options: Options, flag: &str) -> Result<Options> {
    Ok(match flag {
        "-g" | "--debuginfo" => options.keep_names(true),
        "--closed-world" | "-cw" => options.closed_world(true),
        "--strip-debug" | "--strip" => {
            options.keep_names(false).strip_section(".debug_info").strip_section("sourceMappingURL")
        }
        "--strip-dwarf" => options.strip_section(".debug_info"),
        "--strip-producers" => options.strip_section("producers"),
        "--strip-target-features" => options.strip_section("target_features"),
        "--all-features" | "-all" | "--detect-features" | "--quiet" | "-q" => options,
        _ if flag.strip_prefix("--enable-").is_some_and(|feature| FEATURES.contains(&feature)) => options,
        _ if let Some(Ok(level)) = flag.strip_prefix("-O").map(str::parse) => options.level(level),
        _ => return Err(usage(format!("ungoto cannot honour the wasm-opt flag {flag:?}"))),
    })
}
