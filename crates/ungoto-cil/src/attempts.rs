//! Optimizes one method in several ways, and takes the smallest result.
//!
//! An optimization that makes a value live longer can need a local that the method can't have, and one that
//! saves steps can cost bytes. So each [`Effort`] is tried, down to one that leaves all variables where they are.

use ungoto_ir::Result;
use ungoto_opt::watch::Sight;
use ungoto_opt::{Context, Level, NamedPass, Pipeline};

use crate::ir::{Cil, Function};
use crate::lift::{Lifted, lift};
use crate::listing;
use crate::metadata::Metadata;
use crate::method::{Method, implementation};
use crate::outcome::{Failure, Kept, sorted_out, unsupported};
use crate::passes::inline_leaves::Inliner;
use crate::passes::narrowings;
use crate::to_cil::{Backend, Signatures, Written, fits, smaller};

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

/// What a pass may know beside the function.
pub(crate) struct Scope<'s, 'a> {
    pub set: &'s Cil<'a>,
    pub method: &'s Method<'a>,
    pub inliner: &'s Inliner<'a>,
}

/// How one of CIL's own passes is run.
pub(crate) struct Run {
    /// Says whether it changed the function. After an error, the function is broken.
    pub work: for<'a> fn(&Scope<'_, 'a>, &mut Function<'a>) -> Result<bool, Kept>,
    /// An attempt with less effort leaves the pass out.
    pub least_effort: Effort,
    /// The generic passes that follow if it changed the function, unless passes were chosen by name.
    pub then: &'static [&'static str],
}

pub(crate) struct Optimizer<'a> {
    pub set: Cil<'a>,
    pipeline: Pipeline,
    /// The same, without the passes that make values live longer.
    frugal: Pipeline,
    passes: &'static [NamedPass<Run>],
    inliner: Inliner<'a>,
    signatures: Signatures,
}

impl<'a> Optimizer<'a> {
    pub fn new(
        metadata: &'a Metadata<'a>,
        pipeline: &Pipeline,
        passes: &'static [NamedPass<Run>],
    ) -> Result<Self> {
        let frugal = |name| match name {
            "simplify" => Some("fold"),
            "cse" | "loads" | "switches" => None,
            name => Some(name),
        };
        Ok(Optimizer {
            set: Cil { metadata },
            pipeline: pipeline.clone(),
            frugal: pipeline.with_passes(&pipeline.names().filter_map(frugal).collect::<Vec<_>>())?,
            passes,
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

        let lift = || -> Result<_, Failure> {
            let mut lifted = lift(&self.set, method)?;
            // Each store to a small variable is lifted with a cut, which the input most often did not need.
            narrowings::run(&self.set, &mut lifted.func, &method.arguments);
            Ok(lifted)
        };
        let lifted = self.pipeline.phase("lift", &self.context(method), || Ok(lift()))??;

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
        let pipeline = &self.pipeline;
        let cx = self.context(method);
        let backend = Backend {
            set: &self.set,
            signatures: &self.signatures,
            lists: pipeline.is_watched(&cx),
            verifies: pipeline.verifies_each(),
            favors_size: pipeline.level().favors_size(),
        };

        let mut best = Err(Kept::NoLocal);
        let mut chosen = 0;
        for (number, &effort) in efforts.iter().enumerate() {
            if best.as_ref().is_ok_and(|best: &Written| best.locals.is_empty() || effort == Effort::Literal) {
                break;
            }
            let mut attempt = lifted.clone();
            if let Err(reason) = sorted_out(self.optimize(method, &mut attempt.func, effort))? {
                return Ok(Err(reason));
            }

            let written = pipeline.phase("write", &cx, || Ok(backend.write(method, &attempt)))?;
            // Half-optimized code stays although it is longer, or a bisection would blame a later step.
            if pipeline.is_cut_short() && written.as_ref().is_ok_and(|written| fits(method, written)) {
                return Ok(written);
            }

            let size = best.as_ref().map(Written::size).ok();
            best = smaller(best, written);
            if best.as_ref().map(Written::size).ok() != size {
                chosen = number;
            }
        }
        pipeline.show(&cx, || Sight::Chosen(chosen));
        Ok(best)
    }

    /// Shows the body that `method` came with.
    pub fn show_input(&self, method: &Method<'a>) {
        self.pipeline.show(&self.context(method), || Sight::Input(listing::of_input(&self.set, method)));
    }

    /// Shows the body that `method` gets.
    pub fn show_output(&self, method: &Method<'a>, outcome: Option<&Written>) {
        self.pipeline.show(&self.context(method), || {
            let Some(written) = outcome else {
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
        let cx = self.context(method);
        let pipeline = if effort == Effort::Full { &self.pipeline } else { &self.frugal };
        self.show_input(method);
        pipeline.inspect(Some("lift"), func, &cx)?;
        if pipeline.level() == Level::O0 || effort == Effort::Literal {
            return Ok(());
        }

        let scope = Scope { set: &self.set, method, inliner: &self.inliner };
        for pass in
            self.passes.iter().filter(|pass| pipeline.selects(pass) && effort >= pass.run.least_effort)
        {
            let mut outcome = Ok(false);
            let changed = pipeline.step(pass.name, func, &cx, |func| {
                outcome = (pass.run.work)(&scope, func);
                // A broken function must not be verified or shown.
                outcome == Ok(true)
            })?;
            outcome?;
            if changed && !pass.run.then.is_empty() && !pipeline.is_custom() {
                pipeline.with_passes(pass.run.then)?.run(func, &cx)?;
            }
        }
        Ok(pipeline.run(func, &cx)?)
    }
}
