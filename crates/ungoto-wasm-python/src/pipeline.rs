//! The whole way from a module to Python.
//!
//! | Step | On | Why here |
//! |---|---|---|
//! | `merge-duplicates`, `prune` | The module | What they remove need not be compiled. Imports stay, so each is still checked |
//! | `conventions` | The module | Callers and callees are compiled apart, and must agree |
//! | Lifting, and the generic passes | Each function | |
//! | `lanes` | Each function | After inlining, since a call takes vectors whole. The generic passes then tidy up |
//! | `anchors` | Each function | It hides the sums that the generic passes compare addresses by |
//! | `select` | Each function | From here on the operations are Python's own |
//! | `CLEANUP` | Each function | Masks and conversions are now instructions, which can be shared and hoisted |
//! | `write` | Each function | |
//! | `prune` | The module | Inlining has left functions without callers |
//! | `assemble` | The module | Only now is it known what the functions need of the runtime |

use rustc_hash::FxHashMap;
use ungoto_ir::Result;
use ungoto_opt::watch::Sight;
use ungoto_opt::{Context, Goal, Level, Levels, NamedPass, Optimizer, PassList, Pipeline, Progress};
use ungoto_wasm::Module;
use ungoto_wasm::analysis::duration::Durations;
use ungoto_wasm::ir::{Body, Wasm};

use crate::assemble::{Parts, assemble};
use crate::cffi::{self, Library};
use crate::low::Low;
use crate::names::Names;
use crate::options::{Loading, PythonOptions};
use crate::passes::conventions::Conventions;
use crate::passes::{anchors, lanes};
use crate::select::{self, Effort, Selected, Surroundings};
use crate::write::{Writer, Written};

/// From this many bytes of code, byte-compiling all of it would be felt at each start.
const LAZY_FROM: usize = 24 << 10;

const CONVENTIONS: NamedPass<fn(&Module) -> Conventions> = NamedPass {
    name: "conventions",
    summary: "To Python: passes as signed numbers the parameters that are compared so",
    levels: Levels::FromO1,
    run: Conventions::choose,
};

const LANES: NamedPass<fn(&Wasm, &mut Body) -> bool> = NamedPass {
    name: "lanes",
    summary: "To Python: keeps the lanes of vectors in variables, where that is faster",
    levels: Levels::FromO1,
    run: lanes::split,
};

/// The generic passes that run once vectors have been split.
const AFTER_LANES: &[&str] = &["params", "simplify", "dce", "ranges", "simplify", "licm", "dce"];

const ANCHORS: NamedPass<fn(&Wasm, &mut Body) -> bool> = NamedPass {
    name: "anchors",
    summary: "To Python: reaches addresses by static offsets from one that has been accessed",
    levels: Levels::FromO1,
    run: anchors::run,
};

/// The generic passes that run on Python's own operations.
const CLEANUP: &[&str] = &["dce", "cse", "licm"];

/// The passes over WebAssembly, with those that only this back end has.
pub fn passes() -> PassList {
    ungoto_wasm::passes().and([&CONVENTIONS]).and([&LANES, &ANCHORS])
}

/// The source of a Python module that needs only the standard library.
pub fn compile(
    module: &mut Module,
    pipeline: &Pipeline,
    options: &PythonOptions,
    progress: Progress<'_>,
) -> Result<String> {
    Ok(compile_parts(module, pipeline, options, progress)?.with_runtime())
}

pub(crate) fn compile_parts(
    module: &mut Module,
    pipeline: &Pipeline,
    options: &PythonOptions,
    progress: Progress<'_>,
) -> Result<Parts> {
    let is_large = module.sources.iter().map(|source| source.range.len()).sum::<usize>() >= LAZY_FROM;
    let loading = if options.lazy.unwrap_or(is_large) { Loading::Lazy } else { Loading::Eager };

    if options.cffi {
        cffi::open_table(module);
    }
    module.merge_duplicates(pipeline)?;
    let module = &*module;
    let reachable = module.functions_to_keep(pipeline, |function| &module.source(function).usage.callees)?;

    let compiler = Compiler::new(module, pipeline, options, loading)?;
    let compile = |function| Ok((function, compiler.function(function)?));
    let mut compiled = FxHashMap::from_iter(module.for_each_function(reachable, progress, compile)?);

    let callees = |function| compiled.get(&function).map_or(&[][..], |compiled| &compiled.callees);
    let called = module.functions_to_keep(pipeline, callees)?;
    let functions =
        called.into_iter().filter_map(|function| Some((function, compiled.remove(&function)?.python)));
    assemble(&compiler.surroundings, loading, functions)
}

pub(crate) struct Compiled {
    pub python: Written,
    /// The functions that it still calls directly.
    callees: Vec<u32>,
}

/// Compiles one function at a time.
pub(crate) struct Compiler<'a> {
    pub surroundings: Surroundings<'a>,
    loading: Loading,
    optimizer: Optimizer<'a, Wasm>,
    cleanup: Pipeline,
    /// What removes the sums that anchors made needless.
    sweep: Pipeline,
}

impl<'a> Compiler<'a> {
    pub fn new(
        module: &'a Module,
        pipeline: &'a Pipeline,
        options: &PythonOptions,
        loading: Loading,
    ) -> Result<Self> {
        let mut conventions = None;
        if pipeline.selects(&CONVENTIONS) {
            conventions = pipeline.module_step(CONVENTIONS.name, || (CONVENTIONS.run)(module))?;
        }
        let mut durations = Durations::default();
        if options.fuel || options.resumable {
            durations = Durations::new(module, &module.call_graph());
        }

        let surroundings = Surroundings {
            module,
            names: Names::new(&module.set),
            conventions: conventions.unwrap_or_else(Conventions::unsigned),
            durations,
            cffi: options.cffi.then(|| Library::read(module)).transpose()?.map(|library| library.statement()),
            options: options.clone(),
        };
        Ok(Compiler {
            surroundings,
            loading,
            optimizer: Optimizer::new(module, pipeline, Goal::Speed),
            cleanup: pipeline.with_passes(if pipeline.level() == Level::O0 { &[] } else { CLEANUP })?,
            sweep: pipeline.with_passes(&["dce"])?,
        })
    }

    pub fn function(&self, function: u32) -> Result<Compiled> {
        let pipeline = &self.cleanup;
        let set = &self.surroundings.module.set;
        let mut selected = self.optimize_and_select(function)?;

        let mut cx = Context::new(&Low, set.context(function).id);
        cx.name = set.name_of(function);
        pipeline.inspect(Some("select"), &selected.func, &cx)?;
        pipeline.run(&mut selected.func, &cx)?;

        let writer = Writer::new(&self.surroundings, self.loading, function).listed(pipeline.is_watched(&cx));
        let (written, listing) = pipeline.phase("write", &cx, || Ok(writer.write(&mut selected)))?;
        if let Some(listing) = listing {
            pipeline.inspect(Some("write"), &selected.func, &cx)?;
            pipeline.show(&cx, || Sight::Output(listing));
        }
        Ok(Compiled { python: written, callees: selected.callees })
    }

    fn optimize_and_select(&self, function: u32) -> Result<Selected> {
        let pipeline = &self.cleanup;
        let module = self.surroundings.module;
        let cx = module.set.context(function);
        pipeline.show(&cx, || Sight::Input(module.listing(function)));

        let mut body = self.optimizer.optimized(cx.id)?;
        if pipeline.selects(&LANES)
            && pipeline.step(LANES.name, &mut body, &cx, |body| (LANES.run)(&module.set, body))?
        {
            pipeline.with_passes(AFTER_LANES)?.run(&mut body, &cx)?;
            pipeline.step(LANES.name, &mut body, &cx, lanes::drop_unused_loads)?;
        }
        if pipeline.selects(&ANCHORS) {
            pipeline.step(ANCHORS.name, &mut body, &cx, |body| (ANCHORS.run)(&module.set, body))?;
            self.sweep.run(&mut body, &cx)?;
        }

        let is_tuned = pipeline.level() != Level::O0 && pipeline.admits("select", &cx);
        let effort = if is_tuned { Effort::Tuned } else { Effort::Plain };
        let selected =
            pipeline.phase("select", &cx, || select::select(&self.surroundings, function, &body, effort))?;
        pipeline.show(&cx, || Sight::Origins(selected.origins()));
        Ok(selected)
    }
}
