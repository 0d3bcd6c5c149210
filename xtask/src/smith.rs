//! Seeded `wasm-smith` modules must behave the same before and after ungoto. `smith.py` runs them.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use arbitrary::Unstructured;
use serde::Deserialize;
use serde_json::json;
use ungoto::{Level, Options, Target};
use wasm_smith::{Config, InstructionKind, InstructionKinds};
use wasmparser::types::EntityType;

use crate::tools;

const LEVELS: [Level; 8] =
    [Level::O2, Level::Oz, Level::O2, Level::O0, Level::O3, Level::O2, Level::O1, Level::Os];
/// How many calls and turns of loops a module gets before it traps.
const FUEL: u32 = 300;

/// Compare random modules before and after ungoto, with wasmtime as the oracle
#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many modules
    #[arg(default_value = "300")]
    count: u64,

    /// The first module's seed
    #[arg(long, default_value = "0")]
    seed: u64,

    /// Compile to Python instead of WebAssembly
    #[arg(long)]
    to_python: bool,

    /// Save the modules that fail in this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Passed,
    Failed(String),
    Skipped(String),
}

/// The seed's low bits choose among mixes of features, so that the plain ones get deep coverage too.
fn config(seed: u64) -> Config {
    use InstructionKind::*;
    let (is_rich, is_integral) = (seed.is_multiple_of(3), seed % 3 == 1);
    let integral = InstructionKinds::new(&[NumericInt, Parametric, Variable, MemoryInt, Control]);
    Config {
        allowed_instructions: if is_integral { integral } else { InstructionKinds::all() },
        disallow_traps: !is_rich && seed % 5 < 3,
        export_everything: seed % 7 < 2,
        canonicalize_nans: true,
        max_imports: 0,
        min_types: 2,
        max_types: 8,
        min_funcs: 2,
        max_funcs: 6,
        min_exports: 4,
        max_exports: 10,
        min_globals: 2,
        max_globals: 6,
        max_tags: 3,
        max_instructions: 400,
        min_memories: 1,
        max_memories: if is_rich { 2 } else { 1 },
        max_tables: 2,
        max_data_segments: 3,
        max_element_segments: 3,
        max_elements: 8,
        max_memory32_bytes: 1 << 18,
        max_memory64_bytes: 1 << 18,
        memory_max_size_required: true,
        max_table_elements: 100,
        table_max_size_required: true,
        limit_arrays_in_const_exprs: true,
        gc_enabled: is_rich && seed.is_multiple_of(2),
        exceptions_enabled: is_rich,
        simd_enabled: is_rich,
        memory64_enabled: is_rich,
        tail_call_enabled: is_rich,
        extended_const_enabled: is_rich,
        // An engine may choose these results, and a shared memory could wait for ever.
        relaxed_simd_enabled: false,
        threads_enabled: false,
        compact_imports_enabled: false,
        wide_arithmetic_enabled: false,
        ..Config::default()
    }
}

fn generate(seed: u64) -> Result<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(seed);
    let entropy: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(6000).collect();
    let mut module = wasm_smith::Module::new(config(seed), &mut Unstructured::new(&entropy))?;
    module.ensure_termination(FUEL)?;
    Ok(module.to_bytes())
}

fn describe(seed: u64, module: &[u8], input: &Path, output: &Path) -> Result<serde_json::Value> {
    let types = wasmparser::Validator::new().validate_all(module)?;
    let (mut functions, mut globals, mut memories) = (Vec::new(), Vec::new(), Vec::new());
    for (name, entity) in types.as_ref().core_exports().context("it is a core module")? {
        match entity {
            EntityType::Func(id)
                if types[id].unwrap_func().params().iter().all(|param| param.is_defaultable()) =>
            {
                functions.push((
                    name,
                    types[id].unwrap_func().params().iter().map(ToString::to_string).collect::<Vec<_>>(),
                ));
            }
            EntityType::Global(_) => globals.push(name),
            EntityType::Memory(_) => memories.push(name),
            _ => {}
        }
    }
    functions.sort();
    Ok(
        json!({"seed": seed, "input": input, "output": output, "functions": functions, "globals": globals, "memories": memories}),
    )
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        let (target, extension) =
            if self.to_python { (Target::Python, "py") } else { (Target::Wasm, "wasm") };
        let mut driver = Command::new(tools::python()?)
            .arg(tools::script("smith.py"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let (mut requests, answers) =
            driver.stdin.take().zip(driver.stdout.take()).context("the pipes were asked for")?;
        let (mut answers, folder) = (BufReader::new(answers).lines(), tempfile::tempdir()?);
        let (mut passed, mut failed, mut skipped) = (0, 0, std::collections::BTreeMap::<String, u32>::new());
        for seed in self.seed..self.seed + self.count {
            let (level, input, output) = (
                LEVELS[seed as usize / 3 % LEVELS.len()],
                folder.path().join("in.wasm"),
                folder.path().join(format!("out{seed}.{extension}")),
            );
            let Ok(module) = generate(seed) else {
                *skipped.entry("wasm-smith made no module".into()).or_default() += 1;
                continue;
            };
            let verdict = match ungoto::compile(
                &module,
                &Options::new(target).level(level).verify_each(true).jobs(1),
            ) {
                Ok(compiled) => {
                    fs::write(&input, &module).and(fs::write(&output, compiled))?;
                    writeln!(requests, "{}", describe(seed, &module, &input, &output)?)?;
                    let answer =
                        answers.next().with_context(|| format!("the driver died on seed {seed}"))??;
                    fs::remove_file(&output)?;
                    serde_json::from_str(&answer)?
                }
                Err(error) if error.kind() == ungoto::ErrorKind::Unsupported => {
                    Verdict::Skipped("ungoto lacks a feature".into())
                }
                Err(error) => Verdict::Failed(error.to_string()),
            };
            match verdict {
                Verdict::Passed => passed += 1,
                Verdict::Skipped(why) => {
                    *skipped.entry(why.lines().next().unwrap_or("").into()).or_default() += 1
                }
                Verdict::Failed(why) => {
                    println!("FAIL seed {seed} at {level:?}: {why}");
                    failed += 1;
                    if let Some(keep) = &self.keep {
                        fs::create_dir_all(keep)
                            .and_then(|()| fs::write(keep.join(format!("{seed}.wasm")), &module))?;
                    }
                }
            }
        }
        drop(requests);
        driver.wait()?;
        skipped.iter().for_each(|(why, count)| println!("skipped {count}: {why}"));
        println!("smith: {passed} passed, {failed} failed, {} skipped", skipped.values().sum::<u32>());
        ensure!(failed == 0, "{failed} modules changed their behaviour");
        Ok(())
    }
}
