//! Optimizes one method in several ways, and takes the smallest result.
//!
//! An optimization that makes a value live longer can need a local that the method can't have, and one that
//! saves steps can cost bytes. So each [`Effort`] is tried, down to one that leaves all variables where they are.

use ungoto_ir::Result;
use ungoto_opt::watch::Sight;
use ungoto_opt::{Context, Level, Pipeline};

use crate::assembly::fits;
use crate::ir::{Cil, Function};
use crate::lift::{Lifted, lift};
use crate::listing;
use crate::metadata::Metadata;
use crate::method::{Method, implementation};
use crate::outcome::{Failure, Kept, unsupported};
use crate::passes::{self, Inliner, Variables};
use crate::to_cil::{Backend, Signatures, Written, smaller};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effort {
    /// No pass runs. It is tried only if nothing else can be written.
    Literal,
    /// Variables stay in memory, but for conditions.
    InPlace,
    /// Variables become values, but no value replaces another that is computed or loaded alike.
    Registers,
    Full,
}

pub(crate) struct Optimizer<'a> {
    pub set: Cil<'a>,
    pipeline: Pipeline,
    /// The same, without the passes that make values live longer.
    frugal: Pipeline,
    threading: Pipeline,
    inliner: Inliner<'a>,
    signatures: Signatures,
}

impl<'a> Optimizer<'a> {
    pub fn new(metadata: &'a Metadata<'a>, pipeline: &Pipeline) -> Result<Self> {
        let frugal = |name| match name {
            "simplify" => Some("fold"),
            "cse" | "loads" | "switches" => None,
            name => Some(name),
        };
        Ok(Optimizer {
            set: Cil { metadata, keeps_order: false },
            pipeline: pipeline.clone(),
            frugal: pipeline.with_passes(&pipeline.names().filter_map(frugal).collect::<Vec<_>>())?,
            threading: pipeline.with_passes(&["dce", "thread"])?,
            inliner: Inliner::new(metadata),
            signatures: Signatures::new(metadata),
        })
    }

    pub fn context<'c>(&'c self, method: &Method<'a>) -> Context<'c, Cil<'a>> {
        let mut cx = Context::new(&self.set, method.id());
        cx.favors_size = true;
        cx
    }

    pub fn lift(&self, method: &Method<'a>) -> Result<Lifted<'a>, Failure> {
        if method.implementation & implementation::ASYNC != 0 {
            return unsupported("a method that the runtime makes asynchronous");
        }
        let lifted = self.pipeline.phase("lift", &self.context(method), || Ok(lift(&self.set, method)))??;
        if method.implementation & implementation::NO_OPTIMIZATION != 0 {
            Err(Kept::OptedOut.into())
        } else {
            Ok(lifted)
        }
    }

    /// The smallest body for `lifted`, whatever the size of the one that `method` has.
    pub fn compile(&self, method: &Method<'a>, lifted: &Lifted<'a>) -> Result<Result<Written, Kept>> {
        let efforts: &[Effort] = match self.pipeline.level() {
            Level::O0 => &[Effort::Literal],
            _ if self.pipeline.is_custom() => &[Effort::Full, Effort::Literal],
            _ => &[Effort::Full, Effort::Registers, Effort::InPlace, Effort::Literal],
        };
        let (pipeline, cx) = (&self.pipeline, self.context(method));
        let backend = Backend {
            set: &self.set,
            signatures: &self.signatures,
            lists: pipeline.is_watched(&cx),
            verifies: pipeline.verifies_each(),
        };
        let (mut best, mut chosen) = (Err(Kept::NoLocal), 0);
        for (number, &effort) in efforts.iter().enumerate() {
            if best.as_ref().is_ok_and(|best: &Written| best.has_no_locals || effort == Effort::Literal) {
                break;
            }
            let mut attempt = lifted.clone();
            match self.optimize(method, &mut attempt.func, effort) {
                Ok(()) => {}
                Err(Failure::Kept(reason)) => return Ok(Err(reason)),
                Err(Failure::Error(error)) => return Err(error),
            }
            let written = pipeline.phase("write", &cx, || Ok(backend.write(method, &attempt)))?;
            // Half-optimized code stays although it is longer, or a bisection would blame a later step.
            if pipeline.is_cut_short() && written.as_ref().is_ok_and(|written| fits(method, written)) {
                return Ok(written);
            }
            let size = best.as_ref().map(Written::size).ok();
            best = smaller(best, written);
            chosen = if best.as_ref().map(Written::size).ok() == size { chosen } else { number };
        }
        pipeline.show(&cx, || Sight::Chosen(chosen));
        Ok(best)
    }

    /// Shows the body that `method` came with.
    pub fn show_input(&self, method: &Method<'a>) {
        self.pipeline.show(&self.context(method), || Sight::Input(listing::of_input(&self.set, method)));
    }

    /// Shows the body that `method` gets.
    pub fn show_output(&self, method: &Method<'a>, outcome: &Result<Written, Failure>) {
        self.pipeline.show(&self.context(method), || {
            let Ok(written) = outcome else {
                let mut listing = listing::of_input(&self.set, method);
                listing.language = "CIL, kept as it came";
                return Sight::Output(listing);
            };
            Sight::Output(listing::of_output(&self.set, method, written))
        });
    }

    pub fn optimize(
        &self,
        method: &Method<'a>,
        func: &mut Function<'a>,
        effort: Effort,
    ) -> Result<(), Failure> {
        let (set, cx, level) = (&self.set, self.context(method), self.pipeline.level());
        let pipeline = if effort == Effort::Full { &self.pipeline } else { &self.frugal };
        self.show_input(method);
        pipeline.inspect(Some("lift"), func, &cx)?;

        if level == Level::O0 || effort == Effort::Literal {
            return Ok(());
        } else if self.pipeline.is_custom() {
            self.promote("registers", method, func, Variables::Whole)?;
            return Ok(pipeline.run(func, &cx)?);
        }

        if self.promote("conditions", method, func, Variables::Conditions)? {
            self.threading.run(func, &cx)?;
        }
        if effort >= Effort::Registers {
            self.promote("registers", method, func, Variables::Whole)?;
        }

        pipeline.step("direct-tests", func, &cx, passes::test_directly)?;
        pipeline.step("null-checks", func, &cx, |func| passes::drop_null_checks(set, func))?;
        pipeline.step("boxes", func, &cx, |func| passes::cancel_boxes(set, func))?;
        if level != Level::O1 {
            pipeline.step("inline-leaves", func, &cx, |func| self.inliner.run(set, func, method))?;
        }
        if effort == Effort::Full {
            self.promote("structs", method, func, Variables::Split)?;
        }
        pipeline.step("dead-fields", func, &cx, |func| passes::drop_overwritten_fields(set, func))?;
        pipeline
            .step("narrowings", func, &cx, |func| passes::drop_narrowings(set, func, &method.arguments))?;

        Ok(pipeline.run(func, &cx)?)
    }

    /// The step `name`, which turns variables into values. Says whether it changed the function.
    fn promote(
        &self,
        name: &'static str,
        method: &Method<'a>,
        func: &mut Function<'a>,
        which: Variables,
    ) -> Result<bool, Failure> {
        let mut outcome = Ok(false);
        self.pipeline.step(name, func, &self.context(method), |func| {
            outcome = passes::promote_variables(&self.set, func, method.has_this, which);
            // A broken function must not be verified or shown.
            outcome == Ok(true)
        })?;
        Ok(outcome?)
    }
}
