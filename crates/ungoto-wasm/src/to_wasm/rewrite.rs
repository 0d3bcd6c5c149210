//! Sends each function through SSA, and keeps the result if it is better.

use ungoto_ir::{FuncId, Result};
use ungoto_opt::watch::{Sight, Size, Snapshot};
use ungoto_opt::{Bodies, Goal, Level, Levels, NamedPass, Optimizer, Pipeline, Progress, for_each_function};

use super::function::{self, Encoding, Settings};
use crate::analysis::frames::{self, Frame};
use crate::analysis::recursive_functions;
use crate::encoded::code::{Encoded, Space};
use crate::encoded::{Fence, Program};
use crate::ir::{Body, Wasm};
use crate::listing;
use crate::passes::{initial_stores, offsets, traps};

/// It follows the generic passes, since inlining brings allocations and their stores together.
pub(crate) const INITIAL_STORES: NamedPass<fn(&mut Body) -> bool> = NamedPass {
    name: "initial-stores",
    summary: "Gives a new struct the values that are stored in it at once",
    levels: Levels::FromO2,
    run: initial_stores::fold,
};

/// Engines take no longer body.
const MAX_BYTES: usize = 7_654_321;

enum Outcome {
    Better(Encoded),
    NoBetter,
    /// It may recurse, and its frame would be much larger.
    Swollen {
        may_have_inlined: bool,
    },
}

/// When a function keeps its code, those that it would have absorbed are compiled by themselves.
pub(crate) fn functions(program: &mut Program, pipeline: &Pipeline, progress: Progress<'_>) -> Result<()> {
    let is_recursive = recursive_functions(program);
    let mut roots: Vec<u32> = program
        .functions()
        .map(|(function, _)| function)
        .filter(|&function| !program.is_absorbed[function as usize])
        .collect();
    let mut finished = Vec::new();
    let mut progress = progress;

    while !roots.is_empty() {
        let optimizer = Optimizer::new(program, pipeline, Goal::Size);
        let rewriter = Rewriter { program, optimizer, pipeline, is_recursive: &is_recursive };
        let size = |&function: &u32| program.size(FuncId::from_u32(function)).unwrap_or(0);
        let outcomes = for_each_function(roots.clone(), size, progress, |function| rewriter.run(function))?;
        progress = &|_, _| {};

        for (function, outcome) in std::mem::take(&mut roots).into_iter().zip(outcomes) {
            let freed = match outcome {
                Outcome::Better(code) => {
                    finished.push((function, code));
                    continue;
                }
                Outcome::NoBetter => program.parts(function).split_off(1),
                Outcome::Swollen { .. } => program.absorbed_callees(function).collect(),
            };
            if !freed.is_empty() {
                roots.push(function);
            }
            for part in freed {
                program.is_absorbed[part as usize] = false;
                roots.push(part);
            }
        }
    }

    for (function, code) in finished {
        program.code[function as usize] = Some(code);
    }
    Ok(())
}

struct Rewriter<'a> {
    program: &'a Program,
    optimizer: Optimizer<'a, Wasm>,
    pipeline: &'a Pipeline,
    is_recursive: &'a [bool],
}

impl Rewriter<'_> {
    fn run(&self, function: u32) -> Result<Outcome> {
        let Rewriter { program, pipeline, .. } = self;
        let old = program.code_of(function);
        let cx = program.set.context(function);
        let old_listing = || listing::of_input(&program.set, function, &old.bytes, &old.origins);
        pipeline.show(&cx, || Sight::Input(old_listing()));

        let mut outcome = Outcome::NoBetter;
        let may_change = program.fence(function) != Fence::Frozen && encoding(program, function).is_some();
        if may_change && pipeline.admits("rewrite", &cx) {
            if pipeline.is_watched(&cx) {
                pipeline.inspect(Some("lift"), &program.lifted(function)?, &cx)?;
                pipeline.inspect(Some("absorb"), &program.lifted_with_parts(function)?, &cx)?;
            }
            outcome = self.compile(function)?;
        }

        if matches!(outcome, Outcome::Better(_)) {
            listing::show_absorbed(pipeline, program, function)?;
        } else if pipeline.is_watched(&cx) {
            let size = Size::of(&program.lifted(function)?);
            pipeline.show(&cx, || Sight::Measured(Some("keep as it came"), size));
            pipeline.show(&cx, || {
                let mut listing = old_listing();
                listing.language = "WebAssembly, kept as it came";
                Sight::Output(listing)
            });
        }
        Ok(outcome)
    }

    fn compile(&self, function: u32) -> Result<Outcome> {
        let Rewriter { program, optimizer, pipeline, .. } = self;
        let cx = program.set.context(function);
        let (mut body, frame) = pipeline.phase("lift", &cx, || {
            let body = program.lifted(function)?;
            let frame = self.is_recursive[function as usize].then(|| Frame::of(program, function, &body));
            Ok((program.with_parts(body)?, frame))
        })?;
        optimizer.optimize(cx.id, &mut body)?;
        if program.set.uses.typed_references {
            self.optimize_objects(function, &mut body)?;
        }

        self.use_promises(function, &mut body)?;

        let outcome = self.write(function, body, frame.as_ref())?;
        // One that has absorbed others gives those up first, in the next round.
        let is_alone = program.absorbed_callees(function).next().is_none();
        if is_alone && matches!(outcome, Outcome::Swollen { may_have_inlined: true }) {
            return self.write(function, optimizer.optimized_without_inlining(cx.id)?, frame.as_ref());
        }
        Ok(outcome)
    }

    /// An object often stops escaping only once the casts on it have been folded.
    fn optimize_objects(&self, function: u32, body: &mut Body) -> Result<()> {
        let pipeline = self.pipeline;
        let mut cx = self.program.set.context(function);
        cx.favors_size = true;
        let cfg = body.cfg();
        let mut insts = cfg.blocks().iter().flat_map(|&block| body.insts(block));
        let allocates = insts.any(|&inst| body.op(inst).code.makes_an_object());
        if allocates && pipeline.selects(&INITIAL_STORES) {
            pipeline.step(INITIAL_STORES.name, body, &cx, INITIAL_STORES.run)?;
            if !pipeline.is_custom() {
                pipeline.with_passes(&["scalars", "dce"])?.run(body, &cx)?;
            }
        }
        Ok(())
    }

    fn use_promises(&self, function: u32, body: &mut Body) -> Result<()> {
        let Rewriter { program, pipeline, .. } = self;
        let set = &program.set;
        let mut cx = set.context(function);
        cx.favors_size = true;
        let mut changed = false;
        if program.promises.traps_never_happen {
            pipeline.step("remove-traps", body, &cx, |body| {
                changed |= traps::remove(set, body);
                changed
            })?;
        }
        if program.promises.low_memory_unused {
            pipeline.step("fold-offsets", body, &cx, |body| {
                changed |= offsets::fold(set, body);
                changed
            })?;
        }
        if changed {
            pipeline.with_passes(&["dce", "params", "fuse"])?.run(body, &cx)?;
        }
        Ok(())
    }

    /// Encodes `body`, and judges it against the code that `function` has, and its `frame` if it may recurse.
    fn write(&self, function: u32, mut body: Body, frame: Option<&Frame<'_>>) -> Result<Outcome> {
        let Rewriter { program, pipeline, .. } = self;
        let set = &program.set;
        let cx = set.context(function);
        let mut meanings = Vec::new();
        let encoding = encoding(program, function).unwrap_or_default();
        let settings = Settings { level: pipeline.level(), encoding, frame };
        let code =
            pipeline.phase("write", &cx, || Ok(function::write(set, &mut body, settings, &mut meanings)))?;
        pipeline.show(&cx, || Sight::Snapshot(Some("write"), Snapshot::take(&body, &cx)));
        let Some(code) = code.filter(|code| code.bytes.len() <= MAX_BYTES) else {
            return Ok(Outcome::NoBetter);
        };

        // Half-optimized code stays although it is worse, or a bisection would blame a later step.
        if !pipeline.is_cut_short() {
            if !is_better(program, function, &code, pipeline.level()) {
                return Ok(Outcome::NoBetter);
            }
            if frame.is_some_and(|frame| frame.would_swell(&body, &code)) {
                let may_have_inlined = frames::may_have_inlined(program.code_of(function), &code);
                return Ok(Outcome::Swollen { may_have_inlined });
            }
        }

        pipeline
            .show(&cx, || Sight::Output(listing::of_output(set, function, &code.bytes, &body, &meanings)));
        Ok(Outcome::Better(code))
    }
}

/// The encoding of the handlers in `function` and in what it absorbs; `None` if there are both.
fn encoding(program: &Program, function: u32) -> Option<Encoding> {
    let parts: Vec<&Encoded> =
        program.parts(function).into_iter().map(|part| program.code_of(part)).collect();
    match (parts.iter().any(|code| code.has_legacy_try), parts.iter().any(|code| code.has_try_table)) {
        (true, true) => None,
        (true, false) => Some(Encoding::Legacy),
        (false, _) => Some(Encoding::Tables),
    }
}

fn is_better(program: &Program, function: u32, code: &Encoded, level: Level) -> bool {
    /// A function's type and size, beside its bytes.
    const ENTRY_BYTES: usize = 2;
    let parts = program.parts(function);
    let size = parts.iter().map(|&part| program.code_of(part).bytes.len() + ENTRY_BYTES).sum::<usize>()
        - ENTRY_BYTES;
    let original = program.code_of(function);
    // The work of an absorbed function is not known, and neither is that of a call.
    let calls = |code: &Encoded| code.named(Space::Function).count();
    let has_inlined = parts.len() > 1 || calls(code) < calls(original);
    let fits = code.bytes.len() <= size || level == Level::O3 && has_inlined;
    fits && (level.favors_size() || has_inlined || code.work <= original.work)
}
