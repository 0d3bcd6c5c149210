//! `ungoto compile`.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use ungoto_ir::{Error, ErrorKind, Result};

use super::flags::CompilerFlags;
use super::manual::examples;
use super::{files, overwrite, pdb, source_map};
use crate::input::OFFERED_PAIRS;
use crate::{PdbFile, StrongNameKey, Target};

/// Compile a module to a file
#[derive(clap::Args)]
#[command(after_help = examples(&[
    ("Make a Python module, with type stubs", "ungoto compile lib.wasm -o lib_wasm.py --stubs"),
    ("Make one whose calls can be limited", "ungoto compile lib.wasm -o lib_wasm.py --fuel"),
    ("Shrink a module", "ungoto compile lib.wasm -o small.wasm -Oz"),
    ("Print the IR after two passes", "ungoto compile lib.wasm --passes fold,dce -o - --emit uir"),
]))]
pub(super) struct Args {
    /// A .wasm, .wat, .alc, .dll, .exe, .uir or .uirb file, or - for standard input
    input: PathBuf,

    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// The kind of output [default: by the extension of OUT]
    #[arg(long, value_name = "KIND")]
    emit: Option<OutputKind>,

    /// Also write type stubs for the Python module, as a .pyi beside OUT
    #[arg(long)]
    stubs: bool,

    /// Sign an assembly's strong name again, with the key pair in this .snk file
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,

    /// The source map of a WebAssembly input, to be carried through
    #[arg(long, value_name = "FILE", requires = "output_source_map", conflicts_with = "stubs")]
    input_source_map: Option<PathBuf>,

    /// Where to write the source map of the WebAssembly output
    #[arg(long, value_name = "FILE", requires = "input_source_map")]
    output_source_map: Option<PathBuf>,

    #[command(flatten)]
    compiler: CompilerFlags,
}

/// Each is named by its extension.
#[derive(Clone, Copy, ValueEnum)]
pub(super) enum OutputKind {
    #[value(alias = "python")]
    Py,
    Wasm,
    Wat,
    #[value(alias = "exe", alias = "cil")]
    Dll,
    Uir,
    Uirb,
}

impl OutputKind {
    pub(super) fn target(self) -> Target {
        match self {
            OutputKind::Py => Target::Python,
            OutputKind::Wasm => Target::Wasm,
            OutputKind::Wat => Target::Wat,
            OutputKind::Dll => Target::Assembly,
            OutputKind::Uir => Target::TextIr,
            OutputKind::Uirb => Target::BinaryIr,
        }
    }
}

impl Args {
    pub(super) fn execute(self) -> Result<()> {
        let target = self.output_kind()?.target();
        if self.key.is_some() && target != Target::Assembly {
            return Err(Error::new(ErrorKind::Usage, "`--key` applies only when an assembly is written"));
        } else if let (Some(old), Some(new)) = (&self.input_source_map, &self.output_source_map) {
            return self.write_with_source_map(target, old, new);
        } else if self.stubs {
            return self.write_with_stubs(target);
        } else if target == Target::Assembly {
            return self.write_assembly();
        }

        let (output, _) = self.compiler.compile_with(&self.input, target, |input, options| {
            overwrite::check(&self.input, input, &self.output, Some(target))?;
            crate::compile(input, options)
        })?;
        files::write(&self.output, &output)
    }

    fn write_with_source_map(&self, target: Target, old_path: &Path, new_path: &Path) -> Result<()> {
        if target != Target::Wasm {
            return Err(Error::new(
                ErrorKind::Usage,
                "a source map applies only when a `.wasm` file is written",
            ));
        }

        let old = source_map::read(old_path)?;
        let ((module, map), _) = self.compiler.compile_with(&self.input, target, |input, options| {
            overwrite::check(&self.input, input, &self.output, Some(target))?;
            source_map::check_destination(&self.input, input, &self.output, new_path)?;
            let url = source_map::url(ungoto_wasm::source_map_url(input), &self.output, new_path);
            crate::compile_with_source_map(input, &old, &url, options)
        })?;
        files::write_together(&[(new_path, map.to_json().as_bytes()), (&self.output, &module)])
    }

    fn write_assembly(&self) -> Result<()> {
        let read_key =
            |path: &PathBuf| StrongNameKey::read(&files::read(path)?).map_err(|error| error.in_file(path));
        let key = self.key.as_ref().map(read_key).transpose()?;

        let ((assembly, pdb), _) =
            self.compiler.compile_with(&self.input, Target::Assembly, |input, options| {
                overwrite::check(&self.input, input, &self.output, Some(Target::Assembly))?;
                let options = key.into_iter().fold(options.clone(), crate::Options::key);
                let Some(pdb) = pdb::find(&self.input, input, &self.output)? else {
                    return Ok((crate::compile(input, &options)?, None));
                };
                let file = PdbFile { bytes: &pdb.old, new_name: &pdb.new_name };
                let (assembly, new) = crate::compile_with_pdb(input, file, &options)?;
                Ok((assembly, new.map(|bytes| (pdb.new_path, bytes))))
            })?;
        match pdb {
            Some((path, pdb)) => files::write_together(&[(&path, &pdb), (&self.output, &assembly)]),
            None => files::write(&self.output, &assembly),
        }
    }

    fn write_with_stubs(&self, target: Target) -> Result<()> {
        if target != Target::Python || self.output.extension().is_none_or(|extension| extension != "py") {
            return Err(Error::new(ErrorKind::Usage, "`--stubs` applies only when a `.py` file is written")
                .with_help("name one, as in `-o lib.py`, and the stubs go in `lib.pyi`"));
        }

        let stubs_path = self.output.with_extension("pyi");
        let ((python, stubs), _) = self.compiler.compile_with(&self.input, target, |input, options| {
            overwrite::check(&self.input, input, &self.output, Some(target))?;
            overwrite::check(&self.input, input, &stubs_path, None)?;
            crate::compile_with_stubs(input, options)
        })?;
        files::write(&self.output, python.as_bytes())?;
        files::write(&stubs_path, stubs.as_bytes())
    }

    fn output_kind(&self) -> Result<OutputKind> {
        if let Some(kind) = self.emit {
            return Ok(kind);
        }
        let Some(extension) = self.output.extension().map(|extension| extension.to_string_lossy()) else {
            let message = format!("cannot tell the kind of output from `{}`", self.output.display());
            return Err(Error::new(ErrorKind::Usage, message)
                .with_help(format!("give it an extension, or add `--emit py`; {OFFERED_PAIRS}")));
        };
        OutputKind::from_str(&extension, true).map_err(|_| {
            Error::new(ErrorKind::Usage, format!("cannot write a `.{extension}` file"))
                .with_help(OFFERED_PAIRS)
        })
    }
}
