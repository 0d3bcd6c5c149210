//! `cargo xtask component-spec`: turns each script into JSON and components, for `component_spec.py` to run.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::tools;

#[derive(clap::Args)]
pub struct Args {
    /// The folder `test` of the Component Model's repository, or any other that has folders of scripts
    folder: PathBuf,

    /// Fail if more assertions than this need async or another gated feature
    #[arg(long, value_name = "N")]
    max_skipped: Option<u32>,

    /// The command to test [default: build it]
    #[arg(long, value_name = "EXE")]
    ungoto: Option<PathBuf>,
}

fn convert(script: &Path, folder: &Path) -> Result<()> {
    let source = fs::read_to_string(script)?;
    let buffer = wast::parser::ParseBuffer::new_with_lexer(ungoto_wasm::lexer(&source))?;
    let name = script.file_name().context("a script needs a name")?.to_string_lossy();
    let wast = json_from_wast::Wast::from_ast(&name, &source, wast::parser::parse(&buffer)?)?;

    fs::create_dir(folder)?;
    for (file_name, bytes) in &wast.wasms {
        fs::write(folder.join(file_name), bytes)?;
    }
    Ok(fs::write(folder.join("script.json"), serde_json::to_vec(&wast)?)?)
}

impl Args {
    pub fn run(self) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        for group in
            fs::read_dir(&self.folder).with_context(|| format!("cannot list {}", self.folder.display()))?
        {
            let group = group?;
            for script in fs::read_dir(group.path()).into_iter().flatten() {
                let script = script?;
                if script.path().extension().is_some_and(|extension| extension == "wast") {
                    let name = format!("{}-{}", group.file_name().display(), script.file_name().display());
                    convert(&script.path(), &scratch.path().join(&name))
                        .with_context(|| format!("in {name}"))?;
                }
            }
        }

        let ungoto = self.ungoto.map_or_else(|| tools::build_ungoto("dev"), Ok)?;
        let mut command = Command::new(tools::python()?);
        command.arg(tools::script("component_spec.py")).arg(scratch.path()).env("UNGOTO", ungoto);
        tools::run(command.args(self.max_skipped.map(|most| most.to_string())))
    }
}
