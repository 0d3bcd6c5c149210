//! Writes a fuzz target's first inputs: `seed TARGET FOLDER`, from the root of the checkout.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use ungoto::{Level, Options, Target};
use ungoto_fuzz::smith;

/// The contents of the checkout's files that end in one of `extensions`.
fn samples(extensions: &[&str]) -> Result<Vec<Vec<u8>>> {
    let mut work = ["benches", "crates", "examples", "tests"].map(PathBuf::from).to_vec();
    let mut found = Vec::new();
    while let Some(path) = work.pop() {
        if path.is_dir() {
            work.extend(
                fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<PathBuf>>>()?,
            );
        } else if path.extension().is_some_and(|extension| extensions.iter().any(|it| *it == extension)) {
            found.push(fs::read(path)?);
        }
    }
    Ok(found)
}

/// The samples and some random modules as IR, before and after optimizing.
fn stored(form: Target) -> Result<Vec<Vec<u8>>> {
    let mut sources = samples(&["uir", "wat", "alc"])?;
    let module = |seed| smith::generate(seed, &smith::entropy(seed)[..1000]);
    sources.extend((0..60).filter_map(module));
    let store = |source: &[u8], level| ungoto::compile(source, &Options::new(form).level(level)).ok();
    Ok(sources.iter().flat_map(|it| [Level::O0, Level::O2].map(|level| store(it, level))).flatten().collect())
}

/// The stored assemblies, and the C# programs of the tests if there is a compiler for them.
fn assemblies() -> Result<Vec<Vec<u8>>> {
    let options = Options::new(Target::Assembly).level(Level::O0);
    let mut found: Vec<_> =
        samples(&["uir"])?.iter().filter_map(|it| ungoto::compile(it, &options).ok()).collect();
    let folder = tempfile::tempdir()?;
    for source in samples(&["cs"])? {
        fs::write(folder.path().join("seed.cs"), source)?;
        let built = Command::new("mcs").args(["-unsafe", "-warn:0", "seed.cs"]).current_dir(&folder).status();
        if built.is_ok_and(|status| status.success()) {
            found.push(fs::read(folder.path().join("seed.exe"))?);
        }
    }
    Ok(found)
}

/// Small C libraries, with both versions of DWARF.
fn libraries() -> Result<Vec<Vec<u8>>> {
    let mut found = Vec::new();
    for flags in [["-O0", "-gdwarf-4"], ["-O2", "-gdwarf-4"], ["-O2", "-gdwarf-5"]] {
        let mut clang = Command::new("clang");
        clang.args([
            "--target=wasm32",
            "-nostdlib",
            "-undef",
            "-fdebug-macro",
            "-Wl,--no-entry,--export-all",
        ]);
        let built =
            clang.args(flags).args(["fuzz/dwarf_seed.c", "-o", "-"]).output().context("it needs clang")?;
        anyhow::ensure!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        found.push(built.stdout);
    }
    Ok(found)
}

fn seeds(target: &str) -> Result<Vec<Vec<u8>>> {
    match target {
        "text_ir" => stored(Target::TextIr),
        "binary_ir" => stored(Target::BinaryIr),
        "assembly" => assemblies(),
        "dwarf" => libraries(),
        "action_source" => samples(&["alc"]),
        _ => Ok((0..100).map(smith::entropy).collect()),
    }
}

fn main() -> Result<()> {
    let (target, folder) =
        env::args().nth(1).zip(env::args().nth(2)).context("give a target and a folder")?;
    fs::create_dir_all(&folder)?;
    for (index, seed) in seeds(&target)?.into_iter().enumerate() {
        fs::write(Path::new(&folder).join(format!("seed{index}")), seed)?;
    }
    Ok(())
}
