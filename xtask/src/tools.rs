//! Finding, building and running the programs that the tasks need.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

pub(crate) const SYSTEM_PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

pub(crate) fn script(name: &str) -> PathBuf {
    root().join("xtask/python").join(name)
}

pub(crate) fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot start {:?}", command.get_program()))?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}

pub(crate) fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(root());
    command
}

/// Runs a command of cargo's, and gives the first file that `find` sees in its messages.
pub(crate) fn artifact(cargo: &mut Command, find: fn(&serde_json::Value) -> Option<&str>) -> Result<PathBuf> {
    let build = cargo.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit()).output()?;
    ensure!(build.status.success(), "{cargo:?} failed");
    serde_json::Deserializer::from_slice(&build.stdout)
        .into_iter::<serde_json::Value>()
        .find_map(|message| find(&message.ok()?).map(PathBuf::from))
        .context("cargo did not name what it built")
}

/// Builds the command, and returns where cargo put it.
pub(crate) fn build_ungoto(profile: &str) -> Result<PathBuf> {
    let mut build = cargo();
    build.args(["build", "--bin", "ungoto", "--profile", profile]);
    if profile == "release" {
        // With only the features that users get.
        build.args(["--package", "ungoto"]);
    }
    artifact(&mut build, |message| message["executable"].as_str())
}

/// The Python of `.venv`, which is made, or brought in line with `requirements-dev.txt`, if need be.
pub(crate) fn python() -> Result<PathBuf> {
    let venv = root().join(".venv");
    let python = venv.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    let wanted = root().join("requirements-dev.txt");
    let installed = venv.join("installed.txt");
    if !python.exists() || fs::read(&installed).ok() != Some(fs::read(&wanted)?) {
        eprintln!("Installing the Python tools into {}", venv.display());
        run(Command::new(SYSTEM_PYTHON).args(["-m", "venv"]).arg(&venv))?;
        let install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--requirement"];
        run(Command::new(&python).args(install).arg(&wanted))?;
        fs::copy(wanted, installed)?;
    }
    Ok(python)
}

pub(crate) fn python_module(name: &str) -> Result<Command> {
    let mut command = Command::new(python()?);
    command.current_dir(root()).args(["-m", name]);
    Ok(command)
}

/// That Python, with a release build of the package on its path.
pub(crate) fn python_with_package() -> Result<Command> {
    let folder = root().join("target/python-package");
    eprintln!("Building the Python package, which takes some minutes");
    run(python_module("pip")?.args(["install", "--quiet", "--upgrade", ".", "--target"]).arg(&folder))?;
    let mut command = Command::new(python()?);
    command.env("PYTHONPATH", folder);
    Ok(command)
}
