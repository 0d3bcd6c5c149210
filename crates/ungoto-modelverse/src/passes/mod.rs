//! The passes that are particular to the Modelverse, and their order among the generic ones.

mod checks;
mod classes;
mod entries;
mod flows;
mod inference;
mod key_lists;
mod kinds;
mod reads;
mod sink;
mod unbox;

use ungoto_ir::Result;
use ungoto_opt::{Level, Pipeline, optimize_module};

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
        run_own(module, checks::refine);
        unbox::run(module, if is_native { Stage::Native } else { Stage::Unboxed });
        run_generic(module, pipeline)?;
        run_own(module, checks::hoist);
        run_own(module, sink::run);
    }
    run_own(module, reads::run);
    run_own(module, reads::hoist);
    run_generic(module, &tidying)?;
    run_own(module, reads::narrow);
    run_own(module, key_lists::run);
    run_generic(module, &tidying)
}

fn run_own(module: &mut Module, pass: fn(&Modelverse, &mut Function)) {
    module.bodies.iter_mut().for_each(|body| pass(&module.set, body));
}

fn run_generic(module: &mut Module, pipeline: &Pipeline) -> Result<()> {
    let mut bodies: Vec<_> = module.bodies.drain(..).map(Some).collect();
    optimize_module(&module.set, &mut bodies, pipeline)?;
    module.bodies = bodies.into_iter().flatten().collect();
    Ok(())
}
