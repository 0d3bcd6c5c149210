//! The whole way from a module to a smaller one.
//!
//! ```text
//! bytes ─decode─▶ Module ─encode─▶ Program ─BEFORE─▶ each function: lift, generic passes, write ─AFTER─▶ assemble
//! ```
//!
//! Bodies stay bytes, and are lifted one at a time on each thread, so that memory stays small.
//!
//! The tables serve this target. A back end that lifts the module's own bodies, as Python's does, gets `prune` and
//! `merge-duplicates` through the methods of [`Module`] below.

use ungoto_ir::{Error, Result};
use ungoto_opt::{Level, Levels, NO_PROGRESS, NamedPass, PassList, Pipeline, Progress};

use crate::asyncify::Plan;
use crate::encoded::{Fence, Program};
use crate::ir::Tracing;
use crate::lift::decode::check_valid;
use crate::listing::Census;
use crate::passes::{
    absorb, declarations, duplicates, fields, globals, locals, order, prune, signatures, similar,
};
use crate::patterns::Patterns;
use crate::required::{exnref, intrinsics, lowering, minify, post_emscripten};
use crate::to_wasm::{self, Packing, Required, WasmOptions, WasmOutput, custom, rewrite, unchanged};
use crate::{Module, debug};

type ModulePass = NamedPass<fn(&mut Program)>;

const PRUNE: ModulePass = NamedPass {
    name: "prune",
    summary: "Drops the functions, globals, types and segments that nothing reaches",
    levels: Levels::FromO1,
    run: prune::run,
};

const MERGE_DUPLICATES: ModulePass = NamedPass {
    name: "merge-duplicates",
    summary: "Merges functions that are the same",
    levels: Levels::FromO1,
    run: duplicates::merge,
};

/// What runs before each function is optimized.
const BEFORE: &[ModulePass] = &[
    // A declared function would otherwise count as escaping, and be neither pruned nor changed.
    NamedPass {
        name: "forget-declarations",
        summary: "Empties the segments that only declare functions",
        levels: Levels::FromO1,
        run: declarations::forget,
    },
    // What is pruned or merged need not be optimized, and its calls no longer hinder narrowing and absorbing.
    PRUNE,
    // After pruning, since a read in dead code would count. More functions may then be alike.
    NamedPass {
        name: "unread-fields",
        summary: "Removes the fields of structs that nothing reads, with `--closed-world`",
        levels: Levels::FromO2,
        run: fields::remove_unread,
    },
    MERGE_DUPLICATES,
    // It leaves constants in the callees and dead values in the callers, for the generic passes to use.
    NamedPass {
        name: "narrow-signatures",
        summary: "Removes constant and unread parameters, dropped results, and writes to unread globals",
        levels: Levels::FromO2,
        run: signatures::narrow,
    },
    // Last, since it only marks the functions that lifting is to splice in, by their final sizes.
    NamedPass {
        name: "absorb",
        summary: "Inlines each function that has one caller",
        levels: Levels::FromO2,
        run: absorb::choose,
    },
];

/// What runs after each function has been written again.
const AFTER: &[ModulePass] = &[
    // Inlining has left functions without callers, and optimizing has made others alike.
    PRUNE,
    MERGE_DUPLICATES,
    // After the exact merges, which need no thunks. It adds calls, so it is only for size.
    NamedPass {
        name: "merge-similar",
        summary: "Merges functions that differ only in constants",
        levels: Levels::ForSize,
        run: similar::merge,
    },
    // After optimizing, which looks into small initializers only.
    NamedPass {
        name: "nest-globals",
        summary: "Moves a constant object into the one other that names it",
        levels: Levels::FromO2,
        run: globals::nest,
    },
    // These two come after all that changes code. Locals are chosen by what stands before them in the output.
    NamedPass {
        name: "order-functions",
        summary: "Puts functions that resemble each other together, so that they compress better",
        levels: Levels::FromO2,
        run: order::by_similarity,
    },
    NamedPass {
        name: "choose-locals",
        summary: "Gives locals the indices that similar code had before, so that it compresses better",
        levels: Levels::FromO2,
        run: locals::choose,
    },
];

/// A choice in assembling, so it comes last.
const PACK: NamedPass<()> = NamedPass {
    name: "pack",
    summary: "Gives the shortest indices to what is named most, and drops zeros from the data",
    levels: Levels::FromO1,
    run: (),
};

/// The passes over a whole module.
pub fn passes() -> PassList {
    PassList::new("WebAssembly", BEFORE).and([&rewrite::INITIAL_STORES]).and(AFTER).and([&PACK])
}

impl Module {
    /// The module, optimized. It needs no feature that this one doesn't, unless the options require that.
    pub fn to_wasm(
        &self,
        pipeline: &Pipeline,
        options: &WasmOptions,
        progress: Progress<'_>,
    ) -> Result<WasmOutput> {
        custom::refuse_relocatable(&self.set)?;
        if let Some(map) = &options.source_map {
            map.check_length(self.bytes.len())?;
        }
        let may_stay = options.skips_optimizing && options.requires_nothing() && !self.has_ir();
        if may_stay && options.features.admits(&self.bytes) {
            return Ok(unchanged::copy(self, options));
        }

        let mut output = self.transform(pipeline, options, progress)?;
        if options.converges && !options.skips_optimizing {
            output = converge(output, pipeline, options)?;
        }
        if pipeline.verifies_each() {
            validate(&output.bytes)?;
        }
        options.features.check(&output.bytes)?;
        Ok(output)
    }

    fn transform(
        &self,
        pipeline: &Pipeline,
        options: &WasmOptions,
        progress: Progress<'_>,
    ) -> Result<WasmOutput> {
        let required = &options.required;
        let tracing = debug::tracing(self, options);
        self.show_lengths(pipeline);
        let mut program = to_wasm::encode(self, tracing)?;
        program.is_closed_world = options.closed_world;
        program.promises = options.promises;
        let mut notes = WasmOutput::default();

        // These make work for the optimizer, or take it away.
        if let Some(module) = required.post_emscripten {
            post_emscripten::run(&mut program, module);
        }
        if required.lowers_intrinsics {
            intrinsics::lower(&mut program)?;
        }
        if required.emits_exnref {
            exnref::translate(&mut program)?;
        }
        lowering::run(&mut program, options.features);
        self.raise_fences(&mut program, options);
        let asyncify = required
            .asyncify
            .as_ref()
            .map(|options| Plan::new(&mut program, options, &mut notes))
            .transpose()?;

        if !options.skips_optimizing {
            run_table(pipeline, BEFORE, &mut program)?;
            rewrite::functions(&mut program, pipeline, progress)?;
        }
        // After inlining, there are fewer frames to save and fewer calls to check.
        if let Some(plan) = asyncify {
            run_table(pipeline, &[PRUNE], &mut program)?;
            plan.run(&mut program, pipeline.level(), &mut notes.report)?;
        }
        run_table(pipeline, AFTER, &mut program)?;
        if let Some(extent) = required.minify {
            minify::run(&mut program, extent, &mut notes.report)?;
        }

        let assemble = |packing| to_wasm::assemble(self, &program, options, packing);
        let mut output = run(pipeline, &PACK, || assemble(Packing::Packed))?
            .unwrap_or_else(|| assemble(Packing::Plain))?;
        output.report = notes.report;
        output.warnings.extend(notes.warnings);

        // Mostly it is a tiny module that would grow, or one that has been through ungoto before.
        let may_stay = options.requires_nothing() && tracing != Tracing::Lines && !self.has_ir();
        if may_stay && pipeline.level().favors_size() && !pipeline.is_cut_short() {
            pipeline.module_step("compare-downloads", || {
                to_wasm::choose_smaller_download(self, options, &mut output)
            })?;
        }
        Ok(output)
    }

    /// DWARF gives each function one range of code, so then none is inlined or merged.
    fn raise_fences(&self, program: &mut Program, options: &WasmOptions) {
        let keeps_all = debug::carries_dwarf(self, options);
        let patterns = Patterns::new(&options.never_inlined);
        for function in self.defined_functions() {
            if keeps_all
                || !patterns.is_empty()
                    && self.set.name_of(function).is_some_and(|name| patterns.matches(name))
            {
                program.raise_fence(function, Fence::Distinct);
            }
        }
    }

    /// Runs `merge-duplicates`, if it is chosen, for a back end that lifts the module's own bodies.
    pub fn merge_duplicates(&mut self, pipeline: &Pipeline) -> Result<()> {
        run(pipeline, &MERGE_DUPLICATES, || duplicates::redirect_calls(self))?;
        Ok(())
    }

    /// The defined functions that `prune` leaves to such a back end, given what each one calls.
    pub fn functions_to_keep<'a>(
        &self,
        pipeline: &Pipeline,
        callees: impl Fn(u32) -> &'a [u32],
    ) -> Result<Vec<u32>> {
        let is_reached = run(pipeline, &PRUNE, || prune::reachable_functions(&self.set, callees))?;
        let is_kept =
            |&function: &u32| is_reached.as_ref().is_none_or(|is_reached| is_reached[function as usize]);
        self.show_pruned(pipeline, is_kept)?;
        Ok(self.defined_functions().filter(is_kept).collect())
    }

    /// Lifts and verifies every function.
    pub fn check(&self) -> Result<()> {
        let pipeline = Pipeline::for_level(Level::O0).verify_each(true);
        self.for_each_function(self.defined_functions(), NO_PROGRESS, |function| {
            let cx = self.set.context(function);
            let body = pipeline.phase("lift", &cx, || self.lifted(function))?;
            pipeline.inspect(Some("lift"), &body, &cx)
        })?;
        Ok(())
    }
}

/// Optimizes `output` again for as long as it shrinks, up to a limit.
fn converge(mut output: WasmOutput, pipeline: &Pipeline, options: &WasmOptions) -> Result<WasmOutput> {
    const MAX_ROUNDS: usize = 8;
    let mut options = WasmOptions { required: Required::default(), ..options.clone() };
    for _ in 0..MAX_ROUNDS {
        let mut module = Module::decode(&output.bytes)?;
        let named =
            (0..).zip(&output.function_names).filter_map(|(function, name)| Some((function, name.clone()?)));
        module.set.function_names = named.collect();
        options.source_map = output.source_map.clone();

        let next = module.transform(pipeline, &options, NO_PROGRESS)?;
        if next.bytes.len() >= output.bytes.len() {
            break;
        }
        output = WasmOutput { report: output.report, warnings: output.warnings, ..next };
    }
    Ok(output)
}

/// `None` if the pass is not chosen, or the limit has been reached.
fn run<Run, T>(pipeline: &Pipeline, pass: &NamedPass<Run>, work: impl FnOnce() -> T) -> Result<Option<T>> {
    if pipeline.selects(pass) { pipeline.module_step(pass.name, work) } else { Ok(None) }
}

fn run_table(pipeline: &Pipeline, table: &[ModulePass], program: &mut Program) -> Result<()> {
    let mut census = Census::take(pipeline, program)?;
    for pass in table {
        run(pipeline, pass, || (pass.run)(program))?;
        census.update(pass.name, program)?;
    }
    Ok(())
}

fn validate(output: &[u8]) -> Result<()> {
    check_valid(output).map_err(|error| Error::internal(format!("the output is invalid: {error}")))
}
