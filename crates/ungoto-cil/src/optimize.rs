//! Optimizes one method in several ways, and takes the smallest result.
//!
//! An optimization that makes a value live longer can need a local that the method can't have, and one that
//! saves steps can cost bytes. So each [`Effort`] is tried, down to one that leaves all variables where they are.

use ungoto_ir::Result;
use ungoto_opt::watch::Sight;
use ungoto_opt::{Context, Level, Levels, NamedPass, PassList, Pipeline};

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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Work {
    Promote(Variables),
    DirectTests,
    NullChecks,
    Boxes,
    InlineLeaves,
    DeadFields,
    Narrowings,
}

struct Run {
    work: Work,
    /// An attempt with less effort leaves the pass out.
    least_effort: Effort,
}

/// CIL's own passes, which run before the generic ones.
const PASSES: &[NamedPass<Run>] = &[
    // First, so that threading joins the branches before any variable needs a parameter there.
    NamedPass {
        name: "conditions",
        summary: "Turns the variables that only carry a condition to its branch into values",
        levels: Levels::FromO1,
        run: Run { work: Work::Promote(Variables::Conditions), least_effort: Effort::InPlace },
    },
    // The passes below see through values, and not through variables.
    NamedPass {
        name: "registers",
        summary: "Turns arguments and locals whose address is not taken into values",
        levels: Levels::FromO1,
        run: Run { work: Work::Promote(Variables::Whole), least_effort: Effort::Registers },
    },
    NamedPass {
        name: "direct-tests",
        summary: "Branches on a value itself, instead of on its comparison with zero or null",
        levels: Levels::FromO1,
        run: Run { work: Work::DirectTests, least_effort: Effort::InPlace },
    },
    // After `direct-tests`, since a branch on an object proves that it exists.
    NamedPass {
        name: "null-checks",
        summary: "Drops the null checks of objects that are known to exist",
        levels: Levels::FromO1,
        run: Run { work: Work::NullChecks, least_effort: Effort::InPlace },
    },
    NamedPass {
        name: "boxes",
        summary: "Cancels a box against the unboxing of it",
        levels: Levels::FromO1,
        run: Run { work: Work::Boxes, least_effort: Effort::InPlace },
    },
    NamedPass {
        name: "inline-leaves",
        summary: "Replaces calls of tiny methods, such as getters, by their bodies",
        levels: Levels::FromO2,
        run: Run { work: Work::InlineLeaves, least_effort: Effort::InPlace },
    },
    // After inlining, which turns calls on a struct's address into uses of its fields.
    NamedPass {
        name: "structs",
        summary: "Splits local structs into a value for each field",
        levels: Levels::FromO1,
        run: Run { work: Work::Promote(Variables::Split), least_effort: Effort::Full },
    },
    NamedPass {
        name: "dead-fields",
        summary: "Removes a store to a field that the next effect overwrites",
        levels: Levels::FromO1,
        run: Run { work: Work::DeadFields, least_effort: Effort::InPlace },
    },
    // Last, since promoting and inlining add such cuts.
    NamedPass {
        name: "narrowings",
        summary: "Removes cuts to a small integer that change nothing",
        levels: Levels::FromO1,
        run: Run { work: Work::Narrowings, least_effort: Effort::InPlace },
    },
];

/// The passes that only assemblies have.
pub fn passes() -> PassList {
    PassList::new(".NET assemblies", PASSES)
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
            set: Cil { metadata },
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
        let cx = self.context(method);
        let pipeline = if effort == Effort::Full { &self.pipeline } else { &self.frugal };
        self.show_input(method);
        pipeline.inspect(Some("lift"), func, &cx)?;
        if pipeline.level() == Level::O0 || effort == Effort::Literal {
            return Ok(());
        }

        for pass in PASSES.iter().filter(|pass| pipeline.selects(pass) && effort >= pass.run.least_effort) {
            let mut outcome = Ok(false);
            let changed = pipeline.step(pass.name, func, &cx, |func| {
                outcome = self.apply(pass.run.work, method, func);
                // A broken function must not be verified or shown.
                outcome == Ok(true)
            })?;
            outcome?;
            if changed && pass.run.work == Work::Promote(Variables::Conditions) && !pipeline.is_custom() {
                self.threading.run(func, &cx)?;
            }
        }
        Ok(pipeline.run(func, &cx)?)
    }

    /// Says whether it changed the function.
    fn apply(&self, work: Work, method: &Method<'a>, func: &mut Function<'a>) -> Result<bool, Kept> {
        let set = &self.set;
        Ok(match work {
            Work::Promote(which) => passes::promote_variables(set, func, method.has_this, which)?,
            Work::DirectTests => passes::test_directly(func),
            Work::NullChecks => passes::drop_null_checks(set, func),
            Work::Boxes => passes::cancel_boxes(set, func),
            Work::InlineLeaves => self.inliner.run(set, func, method),
            Work::DeadFields => passes::drop_overwritten_fields(set, func),
            Work::Narrowings => passes::drop_narrowings(set, func, &method.arguments),
        })
    }
}
