//! The passes that are particular to the Modelverse, and their order among the generic ones.

mod checks;
mod classes;
mod entries;
mod flows;
mod globals;
mod inference;
mod key_lists;
mod kinds;
mod reads;
mod sink;
mod unbox;

use ungoto_ir::{FuncId, Result};
use ungoto_opt::{Context, Level, Pipeline, optimize_module};

use crate::ir::{Function, Modelverse, Stage};
use crate::{Engine, Module};

/// The generic passes that the Modelverse's own JIT has, which is also enough to tidy up after one of ours.
const TIDYING: &[&str] =
    &["fuse", "simplify", "branches", "params", "dce", "thread", "fuse", "simplify", "dce"];

pub(crate) fn optimize(module: &mut Module, pipeline: &Pipeline, engine: Engine) -> Result<()> {
    let tidying = pipeline.with_passes(TIDYING)?;
    let is_fresh = module.set.stage == Stage::Expanded;
    if engine == Engine::Baseline && is_fresh {
        run_generic(module, &pipeline.with_passes(&[TIDYING, &["direct-calls"]].concat())?)?;
        // Inference doesn't know what the passes below make.
        module.set.stage = Stage::Unboxed;
    } else if pipeline.is_custom() || pipeline.level() == Level::O0 || !is_fresh {
        return run_generic(module, pipeline);
    } else {
        let is_native = pipeline.level() != Level::O1;
        run_generic(module, pipeline)?;
        // Calls through values have had their chance to become direct.
        run_generic(
            module,
            &pipeline.with_passes(&[&["direct-calls", "tail-recursion"], TIDYING].concat())?,
        )?;
        if module.set.interpreted.is_some()
            && pipeline.module_step("globals", || globals::run(module))?.is_some()
        {
            module.inspect("globals", pipeline)?;
            run_generic(module, &tidying)?;
        }
        run_own(module, pipeline, "refine-checks", checks::refine)?;
        let stage = if is_native { Stage::Native } else { Stage::Unboxed };
        if pipeline.module_step("unbox", || unbox::run(module, stage))?.is_some() {
            module.inspect("unbox", pipeline)?;
        }
        run_generic(module, pipeline)?;
        run_own(module, pipeline, "hoist-checks", checks::hoist)?;
        run_own(module, pipeline, "sink", sink::run)?;
    }
    run_own(module, pipeline, "reads", reads::run)?;
    run_own(module, pipeline, "hoist-reads", reads::hoist)?;
    run_generic(module, &tidying)?;
    run_own(module, pipeline, "narrow-reads", reads::narrow)?;
    run_own(module, pipeline, "key-lists", key_lists::run)?;
    run_generic(module, &tidying)
}

fn run_own(
    module: &mut Module,
    pipeline: &Pipeline,
    name: &'static str,
    pass: fn(&Modelverse, &mut Function),
) -> Result<()> {
    for (body, index) in module.bodies.iter_mut().zip(0..) {
        pipeline.step(name, body, &Context::new(&module.set, FuncId::from_u32(index)), |body| {
            pass(&module.set, body);
            true
        })?;
    }
    Ok(())
}

fn run_generic(module: &mut Module, pipeline: &Pipeline) -> Result<()> {
    let mut bodies: Vec<_> = module.bodies.drain(..).map(Some).collect();
    optimize_module(&module.set, &mut bodies, pipeline)?;
    module.bodies = bodies.into_iter().flatten().collect();
    Ok(())
}
