//! The whole way, from source to Python.
//!
//! | Stage | Where | Gives |
//! |---|---|---|
//! | Parse | `syntax/` | The instruction [`Graph`], which the kernel can also interpret |
//! | Lift | `lift/` | A [`Module`] in which every value is an element. But for `-O0`, primitives are expanded |
//! | Unbox across functions | [`ACROSS_FUNCTIONS`], on `analysis/` | Plain values wherever no identity can be seen |
//! | Unbox within functions | [`WITHIN_FUNCTIONS`] | The same for what is left, in block parameters |
//! | Write | `to_python/` | One file, with the parts of `kernel/` that it needs |

use ungoto_ir::{Error, ErrorKind, FuncId, Result};
use ungoto_opt::{
    Context, Level, Levels, NO_PROGRESS, NamedPass, PassList, Pipeline, for_each_function, optimize_module,
};

use crate::graph::Graph;
use crate::ir::{Function, Modelverse, Module, Stage};
use crate::options::{Engine, Options};
use crate::passes::{
    globals, hoist_checks, hoist_reads, key_lists, narrow_reads, reads, refine_checks, sink, unbox,
};
use crate::{lift, to_python};

enum Step {
    /// The generic passes of the level, or those that were named.
    Generic,
    /// The generic passes again. If passes were named, this and `Tidy` are left out.
    GenericAgain,
    /// These lists of generic passes, at any level.
    Tidy(&'static [&'static [&'static str]]),
    Own(NamedPass<Work>),
}

#[derive(Clone, Copy)]
enum Work {
    Globals,
    Unbox,
    /// On each function, for the sake of inference.
    BeforeUnboxing(fn(&Modelverse, &mut Function)),
    /// On each function. Inference doesn't know what these make.
    AfterUnboxing(fn(&Modelverse, &mut Function)),
}

/// The generic passes that the Modelverse's own JIT has, which is also enough to tidy up after one of ours.
const TIDYING: &[&str] =
    &["fuse", "simplify", "branches", "params", "dce", "thread", "fuse", "simplify", "dce"];

const ACROSS_FUNCTIONS: &[Step] = &[
    // Inlining and folding first, so that inference sees fewer calls and boxes.
    Step::Generic,
    // Calls through values have had their chance to become direct.
    Step::Tidy(&[&["direct-calls", "tail-recursion"], TIDYING]),
    // Before inference, which can then follow the globals' values.
    Step::Own(NamedPass {
        name: "globals",
        summary: "Beside a mutable function, keeps globals in variables while a loop that calls nothing runs",
        levels: Levels::FromO1,
        run: Work::Globals,
    }),
    Step::Own(NamedPass {
        name: "refine-checks",
        summary: "Lets one check of an element's type serve all its later uses",
        levels: Levels::FromO1,
        run: Work::BeforeUnboxing(refine_checks::run),
    }),
    Step::Own(NamedPass {
        name: "unbox",
        summary: "Holds each value in plain form, unless its identity can be seen anywhere in the program",
        levels: Levels::FromO1,
        run: Work::Unbox,
    }),
    // Conversions are shared, and checks of types that are now known fold.
    Step::GenericAgain,
    Step::Own(NamedPass {
        name: "hoist-checks",
        summary: "Moves a loop's first checks onto the branches that lead to it",
        levels: Levels::FromO1,
        run: Work::AfterUnboxing(hoist_checks::run),
    }),
    // It leaves parameters that are only read, for `reads`.
    Step::Own(NamedPass {
        name: "sink",
        summary: "Makes the node of a loop's result once, after the loop",
        levels: Levels::FromO1,
        run: Work::AfterUnboxing(sink::run),
    }),
];

/// What [`Engine::Baseline`] has in place of [`ACROSS_FUNCTIONS`].
const BASELINE: &[Step] = &[Step::Tidy(&[TIDYING, &["direct-calls"]])];

const WITHIN_FUNCTIONS: &[Step] = &[
    Step::Own(NamedPass {
        name: "reads",
        summary: "Unboxes the block parameters that are only read",
        levels: Levels::FromO1,
        run: Work::AfterUnboxing(reads::run),
    }),
    Step::Own(NamedPass {
        name: "hoist-reads",
        summary: "Reads an element ahead of the loops that use it",
        levels: Levels::FromO1,
        run: Work::AfterUnboxing(hoist_reads::run),
    }),
    // A read of a new node folds to what went in, whose type the next pass needs.
    Step::Tidy(&[TIDYING]),
    Step::Own(NamedPass {
        name: "narrow-reads",
        summary: "Gives each unboxed block parameter the least type of its arguments",
        levels: Levels::FromO1,
        run: Work::AfterUnboxing(narrow_reads::run),
    }),
    Step::Own(NamedPass {
        name: "key-lists",
        summary: "Makes a list of a set of keys that is only measured and popped",
        levels: Levels::FromO1,
        run: Work::AfterUnboxing(key_lists::run),
    }),
    Step::Tidy(&[TIDYING]),
];

/// The passes that only action code has.
pub fn passes() -> PassList {
    let own = ACROSS_FUNCTIONS.iter().chain(WITHIN_FUNCTIONS).filter_map(|step| match step {
        Step::Own(pass) => Some(pass),
        _ => None,
    });
    PassList::new("action code", own)
}

/// A self-contained Python program that does what `graph` does.
pub fn compile(graph: &Graph, pipeline: &Pipeline, options: &Options) -> Result<String> {
    if options.engine == Engine::Graph {
        return Ok(to_python::interpreted_program(graph, options));
    }
    let mut module = Module::lift(graph, pipeline, options)?;
    module.optimize(pipeline, options)?;
    module.into_python(pipeline, options)
}

/// Python for one function of a running program, from the graph that its kernel wrote.
///
/// A graph that is best left to the interpreter is [unsupported](ErrorKind::Unsupported).
pub fn compile_function(graph: &Graph, pipeline: &Pipeline, is_traced: bool) -> Result<String> {
    let mut unit = lift::lift_unit(graph, is_traced)?;
    optimize(&mut unit.module, pipeline, Engine::Compiled)?;
    to_python::compiled_unit(graph, unit, pipeline)
}

impl Module {
    /// Lifts `graph` as far as `pipeline` will need: at `-O0`, locals stay cells and primitives stay calls.
    pub fn lift(graph: &Graph, pipeline: &Pipeline, options: &Options) -> Result<Self> {
        let is_literal = pipeline.level() == Level::O0 && options.engine != Engine::Baseline
            || pipeline.module_step("expand", || ())?.is_none();
        lift::lift(graph, if is_literal { Stage::Literal } else { Stage::Expanded }, options.trace)
    }

    /// Runs the generic passes of `pipeline`, and those of the Modelverse's own that it selects.
    pub fn optimize(&mut self, pipeline: &Pipeline, options: &Options) -> Result<()> {
        if options.engine == Engine::Graph {
            return Err(Error::new(ErrorKind::Usage, "the graph interpreter runs source, and has no IR"));
        }
        if options.trace && !self.set.is_traced {
            let error = Error::new(ErrorKind::Usage, "this IR was written without tracing");
            return Err(error.with_help("give `--trace` when compiling the source"));
        }
        optimize(self, pipeline, options.engine)
    }

    /// A self-contained Python program.
    pub fn into_python(self, pipeline: &Pipeline, options: &Options) -> Result<String> {
        to_python::compiled_program(self, pipeline, options)
    }
}

fn optimize(module: &mut Module, pipeline: &Pipeline, engine: Engine) -> Result<()> {
    // Stored IR may have been unboxed already, or never expanded.
    let is_fresh = module.set.stage == Stage::Expanded;
    if engine == Engine::Baseline && is_fresh {
        // It has its own passes at any level.
        let pipeline = &pipeline.at_level(Level::O1);
        run_steps(module, pipeline, BASELINE)?;
        module.set.stage = Stage::Unboxed;
        run_steps(module, pipeline, WITHIN_FUNCTIONS)
    } else if pipeline.is_custom() || is_fresh && pipeline.level() != Level::O0 {
        run_steps(module, pipeline, ACROSS_FUNCTIONS)?;
        run_steps(module, pipeline, WITHIN_FUNCTIONS)
    } else {
        run_generic(module, pipeline)
    }
}

fn run_steps(module: &mut Module, pipeline: &Pipeline, steps: &[Step]) -> Result<()> {
    for step in steps {
        match step {
            Step::Generic => run_generic(module, pipeline)?,
            Step::GenericAgain if !pipeline.is_custom() => run_generic(module, pipeline)?,
            Step::Tidy(names) => tidy(module, pipeline, &names.concat())?,
            Step::Own(pass) if pipeline.selects(pass) => run_own(module, pipeline, pass)?,
            Step::GenericAgain | Step::Own(_) => {}
        }
    }
    Ok(())
}

fn run_own(module: &mut Module, pipeline: &Pipeline, pass: &NamedPass<Work>) -> Result<()> {
    check_stage(module.set.stage, pass)?;
    match pass.run {
        Work::Globals => {
            // Without an interpreter that could name them, `unbox` takes globals out of the store for good.
            if module.set.interpreted.is_some()
                && pipeline.module_step(pass.name, || globals::run(module))?.is_some()
            {
                module.inspect(pass.name, pipeline)?;
                tidy(module, pipeline, TIDYING)?;
            }
        }
        Work::Unbox => {
            let stage = if pipeline.level() == Level::O1 { Stage::Unboxed } else { Stage::Native };
            if pipeline.module_step(pass.name, || unbox::run(module, stage))?.is_some() {
                module.inspect(pass.name, pipeline)?;
            }
        }
        Work::BeforeUnboxing(run) | Work::AfterUnboxing(run) => {
            let set = &module.set;
            let step = |(body, index): (&mut Function, u32)| {
                pipeline.step(pass.name, body, &Context::new(set, FuncId::from_u32(index)), |body| {
                    run(set, body);
                    true
                })
            };
            let bodies = module.bodies.iter_mut().zip(0..);
            let ran = for_each_function(bodies, |(body, _)| body.value_count(), NO_PROGRESS, step)?;

            // If `unbox` was not named, it must not run on the result later either.
            if matches!(pass.run, Work::AfterUnboxing(_))
                && set.stage == Stage::Expanded
                && ran.contains(&true)
            {
                module.set.stage = Stage::Unboxed;
            }
        }
    }
    Ok(())
}

/// Refuses a pass that was named for stored IR which is not yet, or no longer, of the form that it takes.
fn check_stage(stage: Stage, pass: &NamedPass<Work>) -> Result<()> {
    let form = match (stage, pass.run) {
        (Stage::Literal, _) => "was written at -O0",
        (Stage::Expanded, _) | (_, Work::AfterUnboxing(_)) => return Ok(()),
        _ => "has been unboxed already",
    };
    let error = Error::new(ErrorKind::Usage, format!("the pass {:?} can't run on IR that {form}", pass.name));
    Err(error.with_help("`--passes=` writes the source as IR that every pass takes"))
}

fn tidy(module: &mut Module, pipeline: &Pipeline, names: &[&str]) -> Result<()> {
    if pipeline.is_custom() { Ok(()) } else { run_generic(module, &pipeline.with_passes(names)?) }
}

fn run_generic(module: &mut Module, pipeline: &Pipeline) -> Result<()> {
    let mut bodies: Vec<_> = module.bodies.drain(..).map(Some).collect();
    optimize_module(&module.set, &mut bodies, pipeline)?;
    module.bodies = bodies.into_iter().flatten().collect();
    Ok(())
}
