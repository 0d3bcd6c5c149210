//! Optimizes one method in several ways, and takes the best result.
//!
//! A body that has become faster wins, whatever its size. Otherwise the smallest does: an optimization that saves
//! steps can cost bytes, so each [`Effort`] is tried, down to one that leaves all variables where they are.

use std::cell::Cell;

use rustc_hash::FxHashSet;
use ungoto_ir::Result;
use ungoto_opt::watch::Sight;
use ungoto_opt::{Context, Level, Levels, NamedPass, Pipeline};

use crate::inlining::{Callees, Rights, Trials};
use crate::ir::{Cil, Function};
use crate::lift::{Lifted, lift};
use crate::metadata::Metadata;
use crate::method::{Method, implementation};
use crate::outcome::{Failure, Kept, sorted_out, unsupported};
use crate::passes::{narrowings, null_checks};
use crate::scope::Scope;
use crate::steps::{Effort, Run, Steps};
use crate::to_cil::{Backend, Signatures, Written, fits, smaller};
use crate::{listing, rounds};

/// How often a method is optimized again, with fewer [`Trials`] each time.
const MAX_RETRIALS: usize = 3;

pub(crate) struct Compiled {
    pub written: Written,
    /// Whether it is worth having even if it is longer than the old body.
    pub is_faster: bool,
}

pub(crate) struct Optimizer<'a> {
    pub set: Cil<'a>,
    pipeline: Pipeline,
    /// The same, without the passes that make values live longer.
    frugal: Pipeline,
    passes: &'static [NamedPass<Run>],
    callees: Callees<'a>,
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
            callees: Callees::new()?,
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

    /// The most that the level, or the list of passes, asks for.
    pub fn greatest_effort(&self) -> Effort {
        let pipeline = &self.pipeline;
        if pipeline.level() == Level::O0 {
            Effort::Literal
        } else if rounds::all_passes().any(|pass| pipeline.selects(pass)) {
            Effort::Speed
        } else {
            Effort::Full
        }
    }

    /// The best body for `lifted`, whatever the size of the one that `method` has.
    pub fn compile(&self, method: &Method<'a>, lifted: &Lifted<'a>) -> Result<Result<Compiled, Kept>> {
        let efforts: &[Effort] = match self.greatest_effort() {
            Effort::Literal => &[Effort::Literal],
            greatest if self.pipeline.is_custom() => &[greatest, Effort::Literal],
            Effort::Speed => {
                &[Effort::Speed, Effort::Full, Effort::Registers, Effort::InPlace, Effort::Literal]
            }
            _ => &[Effort::Full, Effort::Registers, Effort::InPlace, Effort::Literal],
        };
        let pipeline = &self.pipeline;
        let cx = self.context(method);
        let backend = |favors_speed| Backend {
            set: &self.set,
            signatures: &self.signatures,
            lists: pipeline.is_watched(&cx),
            verifies: pipeline.verifies_each(),
            favors_size: pipeline.level().favors_size(),
            favors_speed,
        };

        let mut best = Err(Kept::NoLocal);
        let mut chosen = 0;
        let mut number = 0;
        for &effort in efforts {
            if best.as_ref().is_ok_and(|best: &Written| best.locals.is_empty() || effort == Effort::Literal) {
                break;
            } else if best.is_ok() && effort == Effort::Full {
                // The rounds have found nothing, so this would come out the same.
                continue;
            }

            let mut attempt = lifted.clone();
            let is_faster = match sorted_out(self.optimize(method, &mut attempt.func, effort))? {
                Ok(is_faster) => is_faster,
                Err(_) if effort == Effort::Speed => {
                    number += 1;
                    continue;
                }
                Err(reason) => return Ok(Err(reason)),
            };
            let written = pipeline.phase("write", &cx, || Ok(backend(is_faster).write(method, &attempt)))?;
            // Half-optimized code stays although it is longer, or a bisection would blame a later step.
            let is_final = |written: &Written| is_faster || pipeline.is_cut_short() && fits(method, written);
            if written.as_ref().is_ok_and(is_final) {
                pipeline.show(&cx, || Sight::Chosen(number));
                return Ok(written.map(|written| Compiled { written, is_faster }));
            }

            let size = best.as_ref().map(Written::size).ok();
            best = smaller(best, written);
            if best.as_ref().map(Written::size).ok() != size {
                chosen = number;
            }
            number += 1;
        }
        pipeline.show(&cx, || Sight::Chosen(chosen));
        Ok(best.map(|written| Compiled { written, is_faster: false }))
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

    /// Says whether the function has become faster by enough to be worth a longer body.
    pub fn optimize(
        &self,
        method: &Method<'a>,
        func: &mut Function<'a>,
        effort: Effort,
    ) -> Result<bool, Failure> {
        let cx = self.context(method);
        self.show_input(method);
        self.pipeline.inspect(Some("lift"), func, &cx)?;
        match effort {
            Effort::Literal => Ok(false),
            Effort::Speed => self.optimize_for_speed(method, func),
            _ => {
                let steps = self.steps(method, effort, &Trials::Nowhere);
                steps.run(self.passes, func)?;
                steps.pipeline.run(func, &cx)?;
                Ok(false)
            }
        }
    }

    /// Starts again where inlined code is left that names what the method may not.
    fn optimize_for_speed(&self, method: &Method<'a>, func: &mut Function<'a>) -> Result<bool, Failure> {
        let mut banned = FxHashSet::default();
        for retrial in 0..=MAX_RETRIALS {
            let trials =
                if retrial < MAX_RETRIALS { Trials::AnywhereBut(banned.clone()) } else { Trials::Nowhere };
            let steps = self.steps(method, Effort::Speed, &trials);
            let mut attempt = func.clone();
            steps.run(self.passes, &mut attempt)?;
            let mut has_gained = rounds::run(&steps, &mut attempt)?;
            steps.pipeline.run(&mut attempt, &steps.cx)?;
            has_gained |= steps.run(rounds::CLOSING, &mut attempt)?;
            let has_hoisted = self.hoist(method, &mut attempt)?;

            let failed = steps.scope.rights.settle(&mut attempt);
            if failed.is_empty() {
                if has_gained && !self.pipeline.is_custom() {
                    let run = |func: &mut _| null_checks::run(&self.set, func);
                    self.pipeline.step("null-checks", &mut attempt, &steps.cx, run)?;
                }
                self.pipeline.inspect(Some("settle"), &attempt, &steps.cx)?;
                *func = attempt;
                return Ok(has_gained || has_hoisted);
            }
            banned.extend(failed);
        }
        unsupported("inlined code that names what its new method may not")
    }

    /// Moves loop-invariant code, which the generic passes leave where they favor size. Says whether any moved.
    fn hoist(&self, method: &Method<'a>, func: &mut Function<'a>) -> Result<bool> {
        if !Levels::ForSpeed.contains(self.pipeline.level()) {
            return Ok(false);
        }
        let in_loops = |func: &Function<'a>| {
            let loops = func.loops();
            let blocks = func.cfg();
            blocks
                .blocks()
                .iter()
                .map(|&block| loops.depth(block) as usize * func.insts(block).len())
                .sum::<usize>()
        };
        let before = in_loops(func);
        if before > 0 {
            self.pipeline.with_passes(&["licm"])?.run(func, &Context::new(&self.set, method.id()))?;
        }
        Ok(in_loops(func) < before)
    }

    fn steps<'s>(&'s self, method: &'s Method<'a>, effort: Effort, trials: &'s Trials) -> Steps<'s, 'a> {
        let scope = Scope {
            set: &self.set,
            method,
            level: self.pipeline.level(),
            callees: &self.callees,
            rights: Rights::new(&self.set, method, &self.callees.accessors, trials),
            growth: Cell::new(0),
        };
        let pipeline = if effort >= Effort::Full { &self.pipeline } else { &self.frugal };
        Steps { scope, pipeline, cx: self.context(method), effort }
    }
}
