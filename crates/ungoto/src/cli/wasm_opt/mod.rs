//! `ungoto wasm-opt`, and `ungoto` through a link of that name: Binaryen's command line, as build tools use it.
//!
//! Its single-dash flags don't fit the usual rules, so they are read here, by the table in `flags.rs`.

mod flags;
mod help;
mod pass_args;
mod request;

use std::ffi::OsString;
use std::fmt::Write;
use std::path::Path;

use request::{Answer, Request};
use ungoto_ir::{Error, ErrorKind, Result};
use ungoto_wasm::{WasmOutput, feature_flags, on_one_line, source_map_url};

use super::flags::print_warning;
use super::{files, overwrite, source_map};
use crate::input::wasm;
use crate::{Options, Target};

/// Tools read the third word. This is the release whose output is followed.
const VERSION: &str = concat!("wasm-opt version 123 (ungoto ", env!("CARGO_PKG_VERSION"), ")\n");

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

fn usage(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Usage, message)
        .with_help("`wasm-opt --help` lists what ungoto accepts under that name")
}

fn print(text: &str) -> Result<()> {
    files::write(Path::new("-"), text.as_bytes())
}

impl Args {
    pub(super) fn execute(self) -> Result<()> {
        let request = Request::parse(self.words)?;
        match request.answer {
            Some(Answer::Version) => print(VERSION),
            Some(Answer::Help) => print(&help::text()),
            None => run(&request),
        }
    }
}

fn run(request: &Request) -> Result<()> {
    let input = request.input.as_ref().ok_or_else(|| usage("there is no input file"))?;
    let is_text = request.emits_text;
    let destination = request.output.as_deref().or(is_text.then_some(Path::new("-")));
    if destination.is_none() && !request.prints() && !request.is_quiet {
        return Err(usage("there is no output file; add `-o OUT`"));
    }

    let cores = std::env::var("BINARYEN_CORES").ok().and_then(|cores| cores.parse().ok());
    let mut options = Options::new(Target::Wasm).level(request.level()).jobs(cores.unwrap_or(0));
    options = options.file_name(files::input_name(input));
    if !request.is_quiet {
        options = options.on_warning(print_warning);
    }
    options.wasm = request.wasm_options()?;

    let module = files::read(input)?;
    if let Some(destination) = destination {
        overwrite::check(
            input,
            &module,
            destination,
            Some(if is_text { Target::Wat } else { Target::Wasm }),
        )?;
    }
    if let Some((map, destination)) = request.output_map.as_ref().zip(destination) {
        source_map::check_destination(input, &module, destination, map)?;
        if options.wasm.source_map_url.is_none()
            && !options.wasm.stripped_sections.iter().any(|name| name == "sourceMappingURL")
        {
            options.wasm.source_map_url =
                source_map_url(&module).map(|old| source_map::url(Some(old), destination, map));
        }
    }
    let output = crate::to_wasm(&module, &options)?;

    let text = if is_text { Some(wasm::to_text(&output.bytes)?) } else { None };
    let map = output.source_map.as_ref().map(crate::SourceMap::to_json);
    let function_map = request.function_map.as_ref().map(|path| (path.as_path(), function_map(&output)));

    let mut written: Vec<(&Path, &[u8])> = Vec::new();
    written.extend(request.output_map.as_deref().zip(map.as_ref().map(String::as_bytes)));
    written.extend(function_map.iter().map(|(path, text)| (*path, text.as_bytes())));
    written.extend(destination.map(|path| (path, text.as_ref().map_or(&output.bytes[..], String::as_bytes))));
    let report = report(request, &output)?;
    files::write_together(&written)?;
    if destination.is_some_and(files::is_standard_stream) {
        eprint!("{report}");
        return Ok(());
    }
    print(&report)
}

fn function_map(output: &WasmOutput) -> String {
    let line = |(index, name): (usize, &Option<String>)| {
        format!("{index}:{}\n", name.as_deref().map_or(index.to_string(), on_one_line))
    };
    output.function_names.iter().enumerate().map(line).collect()
}

/// What the flags print.
fn report(request: &Request, output: &WasmOutput) -> Result<String> {
    let mut report = output.report.clone();
    if request.prints_features {
        for flag in feature_flags(&output.bytes) {
            let _ = writeln!(report, "--enable-{flag}");
        }
    }
    if request.prints_module {
        report += &wasm::to_text(&output.bytes)?;
    }
    Ok(report)
}
