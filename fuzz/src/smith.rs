//! A `wasm-smith` module must behave the same before and after ungoto. `smith.py` runs both.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use arbitrary::Unstructured;
use serde_json::json;
use ungoto::{ErrorKind, Level, Options, Target};
use wasm_smith::{Config, InstructionKind, InstructionKinds};
use wasmparser::types::EntityType;
use wasmparser::{Validator, WasmFeatures};

use crate::{Driver, Verdict, pauses};

/// How many calls and turns of loops a module gets before it traps.
const FUEL: u32 = 300;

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
        gc_enabled: has_gc(seed),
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

/// Whether the module of `seed` may have GC. It may then have exceptions too.
pub fn has_gc(seed: u64) -> bool {
    seed.is_multiple_of(6)
}

/// Enough random bytes for a module of a few functions.
pub fn entropy(seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    std::iter::repeat_with(|| random.u8(..)).take(6000).collect()
}

/// The module that `entropy` stands for, with the features of `seed`.
pub fn generate(seed: u64, entropy: &[u8]) -> Option<Vec<u8>> {
    let mut module = wasm_smith::Module::new(config(seed), &mut Unstructured::new(entropy)).ok()?;
    module.ensure_termination(FUEL).ok()?;
    Some(module.to_bytes())
}

fn describe(seed: u64, module: &[u8], input: &Path, output: &Path) -> Result<serde_json::Value> {
    let types = Validator::new().validate_all(module)?;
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

/// The name of a feature that `output` needs, and `input` doesn't.
fn added_feature(input: &[u8], output: &[u8]) -> Option<&'static str> {
    for (name, mut feature) in WasmFeatures::WASM3.iter_names() {
        // No engine has a feature without the one that it is built on.
        if feature == WasmFeatures::FUNCTION_REFERENCES {
            feature |= WasmFeatures::GC;
        } else if feature == WasmFeatures::BULK_MEMORY {
            feature |= WasmFeatures::REFERENCE_TYPES;
        }
        let is_valid =
            |module| Validator::new_with_features(WasmFeatures::WASM3 - feature).validate_all(module).is_ok();
        if !is_valid(output) && is_valid(input) {
            return Some(name);
        }
    }
    None
}

/// Compares modules with what they compile to, with wasmtime as the oracle.
pub struct Judge {
    driver: Driver,
    target: Target,
    /// Whether the module gets calls that unwind, and is asyncified.
    pub unwinds: bool,
}

impl Judge {
    pub fn start(target: Target) -> Result<Self> {
        Ok(Judge { driver: Driver::start("xtask/python/smith.py")?, target, unwinds: false })
    }

    /// The first verdict other than a pass, if there is one.
    pub fn compare_at_every_level(&mut self, seed: u64, module: &[u8]) -> Result<Verdict> {
        for level in [Level::O0, Level::O1, Level::O2, Level::O3, Level::Os, Level::Oz] {
            let options = crate::options(self.target, 0).level(level);
            let verdict = if self.unwinds {
                self.judge(seed, module, pauses::asyncified(seed, module, level), &options)?
            } else {
                self.compare(seed, module, &options)?
            };
            if !matches!(verdict, Verdict::Passed) {
                return Ok(verdict);
            }
        }
        Ok(Verdict::Passed)
    }

    /// `seed` chooses the arguments.
    fn compare(&mut self, seed: u64, module: &[u8], options: &Options) -> Result<Verdict> {
        let options = &options.clone().closed_world(seed.is_multiple_of(4));
        self.judge(seed, module, ungoto::compile(module, options), options)
    }

    fn judge(
        &mut self,
        seed: u64,
        module: &[u8],
        compiled: Result<Vec<u8>, ungoto::Error>,
        options: &Options,
    ) -> Result<Verdict> {
        let compiled = match compiled {
            Ok(compiled) => compiled,
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                return Ok(Verdict::Skipped("ungoto lacks a feature".into()));
            }
            Err(error) => return Ok(Verdict::Failed(format!("{error}, with {options:?}"))),
        };
        if self.target == Target::Wasm
            && !self.unwinds
            && let Some(feature) = added_feature(module, &compiled)
        {
            return Ok(Verdict::Failed(format!("only the output needs {feature}, with {options:?}")));
        }

        let folder = tempfile::tempdir()?;
        let name = if self.target == Target::Python { "out.py" } else { "out.wasm" };
        let (input, output) = (folder.path().join("in.wasm"), folder.path().join(name));
        fs::write(&input, module).and(fs::write(&output, compiled))?;
        let mut case = describe(seed, module, &input, &output)?;
        case["unwinds"] = self.unwinds.into();
        Ok(match self.driver.ask(&case)? {
            Verdict::Failed(why) => Verdict::Failed(format!("{why}, with {options:?}")),
            verdict => verdict,
        })
    }

    /// For a fuzzer, whose first byte is the seed. With `KEEP_MODULE` set, the module is saved under that name.
    pub fn fuzz(&mut self, data: &[u8]) {
        let Some((&seed, entropy)) = data.split_first() else { return };
        let Some(module) = generate(seed.into(), entropy) else { return };
        if let Some(path) = std::env::var_os("KEEP_MODULE") {
            fs::write(path, &module).expect("the module can be saved");
        }
        let options = crate::options(self.target, usize::from(seed) / 3);
        self.compare(seed.into(), &module, &options).expect("the driver answers").insist();
    }
}
