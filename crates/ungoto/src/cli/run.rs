//! `ungoto run`: compiles to a temporary folder, and hands over to Python and `run_driver.py`.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use ungoto_ir::{Error, ErrorKind, Result};

use super::flags::CompilerFlags;
use super::manual::examples;
use super::run_cache::Entry;
use super::{files, interrupt};
use crate::input::InputKind;
use crate::{Options, Target};

const DRIVER: &str = include_str!("run_driver.py");
const DEFAULT_PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// Compile a module to Python and run it
#[derive(clap::Args)]
#[command(after_help = examples(&[
    ("Run a WASI program that may use one folder", "ungoto run hello.wat --dir .::/data -- --verbose"),
    ("Call an export", "ungoto run lib.wasm --invoke add -- 1 -2"),
    ("The same, without Python", "ungoto run --engine interp lib.wasm --invoke add 1 2"),
]))]
pub(super) struct Args {
    /// A .wasm, .wat, .alc, .uir or .uirb file
    input: PathBuf,

    /// The program's arguments, or the function's with --invoke; all after the first are too. Put -- before a first that starts with -
    #[arg(allow_negative_numbers = true, trailing_var_arg = true)]
    args: Vec<OsString>,

    /// Call this export instead of `_start`, and print its results
    #[arg(long, value_name = "NAME")]
    invoke: Option<String>,

    /// Grant a directory, which the program sees as GUEST
    #[arg(long = "dir", value_name = "HOST[::GUEST]")]
    dirs: Vec<String>,

    /// Set a variable for the program; with no value, pass on this process's
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,

    /// The Python to run
    #[arg(long, value_name = "EXE", default_value = DEFAULT_PYTHON)]
    python: PathBuf,

    #[command(flatten)]
    compiler: CompilerFlags,
}

impl Args {
    /// `words` is the whole command line, as it was typed.
    pub(super) fn execute(mut self, words: &[OsString], build: &Path) -> Result<u8> {
        self.args = program_arguments(words, self.args.len());
        if self.compiler.interprets_ir() {
            return self.interpret();
        }
        let mut settings = self.driver_settings()?;
        let compile = |input: &[u8], options: &Options| self.compile(input, options, build);
        let ((program, entry), kind) = self.compiler.compile_with(&self.input, Target::Python, compile)?;
        if let Some(entry) = entry {
            settings.push([OsStr::new("cache"), entry.prefix().as_os_str()].join(OsStr::new("=")));
        }
        if !kind.is_wasm() {
            if self.invoke.is_some() || !self.dirs.is_empty() || !self.env.is_empty() {
                let message = "`--invoke`, `--dir` and `--env` apply only to WebAssembly";
                return Err(Error::new(ErrorKind::Usage, message));
            }
            settings.push("script=".into());
        }
        let stage = |name: &Path, error| files::io_error("write", name, &error);
        let make = || tempfile::Builder::new().prefix("ungoto-").tempdir();
        let folder = interrupt::make_draft(make, |folder| folder.path())
            .map_err(|error| stage(&env::temp_dir(), error))?;
        let (driver_path, program_path) = (folder.path().join("driver.py"), folder.path().join("program.py"));
        fs::write(&driver_path, DRIVER).map_err(|error| stage(&driver_path, error))?;
        fs::write(&program_path, program).map_err(|error| stage(&program_path, error))?;
        hand_over(Command::new(&self.python).arg(driver_path).arg(program_path).args(settings)).map_err(
            |error| {
                files::io_error("run", &self.python, &error)
                    .with_help("install Python 3.10 or later, or name one with `--python EXE`")
            },
        )
    }

    /// Action code is never cached, since it includes other files.
    fn compile(&self, input: &[u8], options: &Options, build: &Path) -> Result<(Vec<u8>, Option<Entry>)> {
        let is_wasm = InputKind::detect(input, Some(&self.input)).is_ok_and(InputKind::is_wasm);
        let entry = match self.compiler.python_settings() {
            Some(settings) if is_wasm => Entry::of(input, &settings, build)?,
            _ => None,
        };
        if let Some(program) = entry.as_ref().and_then(Entry::read) {
            return Ok((program, entry));
        }

        let program = crate::compile(input, options)?;
        if let Some(entry) = &entry {
            entry.write(&program);
        }
        Ok((program, entry))
    }

    fn interpret(&self) -> Result<u8> {
        if !self.dirs.is_empty() {
            return Err(Error::new(ErrorKind::Usage, "the IR interpreter can't be granted a directory")
                .with_help("leave out `--engine interp`, or give the file on standard input"));
        }
        let (program, _) = self.compiler.process(&self.input, Target::TextIr, crate::interpreter::prepare)?;
        let args = [&[self.input.file_name().unwrap_or_default().to_owned()], &self.args[..]].concat();
        super::interpret::run(&program, self.invoke.as_deref(), &args, &self.env)
    }

    /// The driver's `KEY=VALUE` arguments.
    fn driver_settings(&self) -> Result<Vec<OsString>> {
        let mut settings = Vec::new();
        let mut set = |key: &str, value: &OsStr| settings.push([key.as_ref(), value].join(OsStr::new("=")));
        set("arg", self.input.file_name().unwrap_or_default());
        self.args.iter().for_each(|arg| set("arg", arg));
        self.invoke.iter().for_each(|name| set("invoke", name.as_ref()));
        self.env.iter().for_each(|variable| set("env", variable.as_ref()));
        for grant in &self.dirs {
            let host = Path::new(grant.split_once("::").map_or(grant.as_str(), |(host, _)| host));
            if !host.is_dir() {
                let message = format!("cannot grant `{}`: it is not a directory", host.display());
                return Err(Error::new(ErrorKind::Io, message).with_help("the form is `--dir HOST[::GUEST]`"));
            }
            set("dir", grant.as_ref());
        }
        Ok(settings)
    }
}

/// The last `count` words as they were typed, since the parser saw each `-O` spelled out.
fn program_arguments(words: &[OsString], count: usize) -> Vec<OsString> {
    let start = words.len() - count;
    let mut arguments = words[start..].to_vec();

    // The first `--` is ours, also where the program's arguments have begun.
    if let Some(separator) = words.iter().position(|word| word == "--")
        && separator >= start
    {
        arguments.remove(separator - start);
    }
    arguments
}

/// Python takes this process's place, so that signals and the exit status need no passing on.
#[cfg(unix)]
fn hand_over(command: &mut Command) -> io::Result<u8> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

#[cfg(not(unix))]
fn hand_over(command: &mut Command) -> io::Result<u8> {
    Ok(command.status()?.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(super::FAILURE))
}
