//! The whole way, from an assembly to an assembly. Methods take it one at a time, in parallel.
//!
//! | Stage | Where | Gives |
//! |---|---|---|
//! | Load | `image/`, `metadata/` | What each token means, and each method's bytes |
//! | Lift | `lift/`, or `stored.rs` for IR | Typed SSA, with variables still in memory |
//! | Optimize | [`PASSES`], `rounds.rs`, then the generic passes | SSA at each [`Effort`] that `attempts.rs` tries |
//! | Write | `to_cil/` | A body for each attempt. The best replaces the old one |

use ungoto_ir::stored::Style;
use ungoto_ir::{Result, SharedSort};
use ungoto_opt::{Level, Levels, NO_PROGRESS, NamedPass, PassList, Pipeline, Progress, for_each_function};

use crate::attempts::{Compiled, Optimizer};
use crate::ir::{Function, has_lost_call, names_added_rows};
use crate::lift::{Lifted, lift};
use crate::method::{Method, SharedBody};
use crate::outcome::{Failure, Kept, sorted_out};
use crate::passes::registers::{self, Variables};
use crate::passes::{boxes, dead_fields, direct_tests, inline, narrowings, null_checks};
use crate::rounds;
use crate::scope::Scope;
use crate::steps::{Effort, Run};
use crate::stored::{Module, Origin, Printed};
use crate::to_cil::{Output, Packaging, Written, fits, rewrite};

/// CIL's own passes, which run before the generic ones.
const PASSES: &[NamedPass<Run>] = &[
    // First, so that threading joins the branches before any variable needs a parameter there.
    NamedPass {
        name: "conditions",
        summary: "Turns the variables that only carry a condition to its branch into values",
        levels: Levels::FromO1,
        run: Run {
            work: |scope, func| promote(scope, func, Variables::Conditions),
            least_effort: Effort::InPlace,
            then: &["dce", "thread"],
        },
    },
    // The passes below see through values, and not through variables.
    NamedPass {
        name: "registers",
        summary: "Turns arguments and locals whose address is not taken into values",
        levels: Levels::FromO1,
        run: Run {
            work: |scope, func| promote(scope, func, Variables::Whole),
            least_effort: Effort::Registers,
            then: &[],
        },
    },
    NamedPass {
        name: "direct-tests",
        summary: "Branches on a value itself, instead of on its comparison with zero or null",
        levels: Levels::FromO1,
        run: Run { work: |_, func| Ok(direct_tests::run(func)), least_effort: Effort::InPlace, then: &[] },
    },
    // After `direct-tests`, since a branch on an object proves that it exists.
    NamedPass {
        name: "null-checks",
        summary: "Drops the null checks of objects that are known to exist",
        levels: Levels::FromO1,
        run: Run {
            work: |scope, func| Ok(null_checks::run(scope.set, func)),
            least_effort: Effort::InPlace,
            then: &[],
        },
    },
    NamedPass {
        name: "boxes",
        summary: "Cancels a box against the unboxing of it",
        levels: Levels::FromO1,
        run: Run {
            work: |scope, func| Ok(boxes::run(scope.set, func)),
            least_effort: Effort::InPlace,
            then: &[],
        },
    },
    NamedPass {
        name: "inline-leaves",
        summary: "Replaces calls of tiny methods, such as getters, by their bodies",
        levels: Levels::FromO2,
        run: Run { work: inline::run_on_leaves, least_effort: Effort::InPlace, then: &[] },
    },
    // After inlining, which turns calls on a struct's address into uses of its fields.
    NamedPass {
        name: "structs",
        summary: "Splits local structs into a value for each field",
        levels: Levels::FromO1,
        run: Run {
            work: |scope, func| promote(scope, func, Variables::Split),
            least_effort: Effort::Full,
            then: &[],
        },
    },
    NamedPass {
        name: "dead-fields",
        summary: "Removes a store to a field that the next effect overwrites",
        levels: Levels::FromO1,
        run: Run {
            work: |scope, func| Ok(dead_fields::run(scope.set, func)),
            least_effort: Effort::InPlace,
            then: &[],
        },
    },
    // Last, since promoting and inlining add such cuts.
    NamedPass {
        name: "narrowings",
        summary: "Removes cuts to a small integer that change nothing",
        levels: Levels::FromO1,
        run: Run {
            work: |scope, func| Ok(narrowings::run(scope.set, func, &scope.method.arguments)),
            least_effort: Effort::InPlace,
            then: &[],
        },
    },
];

/// The passes that only assemblies have.
pub fn passes() -> PassList {
    PassList::new(".NET assemblies", PASSES).and(rounds::all_passes())
}

fn promote<'a>(scope: &Scope<'_, 'a>, func: &mut Function<'a>, which: Variables) -> Result<bool, Kept> {
    registers::run(scope.set, func, scope.method.has_this, which)
}

impl Module<'_> {
    /// Optimizes each function, and writes the assembly.
    pub fn to_assembly(
        &self,
        pipeline: &Pipeline,
        packaging: Packaging<'_>,
        progress: Progress<'_>,
    ) -> Result<Output> {
        let metadata = self.metadata()?;
        let methods = self.methods(&metadata)?;
        self.mark_edits(&metadata, &methods)?;
        let optimizer = Optimizer::new(&metadata, pipeline, PASSES)?;

        rewrite(&metadata, methods, packaging, pipeline.level(), progress, |method, shared| {
            if shared.is_too_costly() && !metadata.is_edited(method.token) {
                return Err(Kept::SharedBody.into());
            }
            optimizer.show_input(method);
            let outcome = self.compile(&optimizer, pipeline, method);
            optimizer.show_output(method, outcome.as_ref().ok().map(|(written, _)| written));
            outcome
        })
    }

    /// The body that is to replace that of `method`.
    fn compile<'a>(
        &self,
        optimizer: &Optimizer<'a>,
        pipeline: &Pipeline,
        method: &Method<'a>,
    ) -> Result<(Written, Origin), Failure> {
        let (lifted, origin) = self.function(optimizer, method)?;
        if origin == Origin::Image && !pipeline.admits("rewrite", &optimizer.context(method)) {
            return Err(Kept::PastLimit.into());
        }

        let judged = optimizer.compile(method, &lifted)?.and_then(|mut compiled| {
            compiled.is_faster |= self.was_made_faster(optimizer, method, &lifted.func);
            judge(method, origin, compiled)
        });
        match judged {
            Ok(written) => Ok((written, origin)),
            Err(reason) if origin == Origin::Edited => {
                let message = format!("this edited function can't be written: {reason}");
                Err(self.error_in(method.token, &message).into())
            }
            Err(reason) => Err(reason.into()),
        }
    }

    /// Whether `func` was optimized for speed before it was stored, and this level may keep that.
    fn was_made_faster<'a>(
        &self,
        optimizer: &Optimizer<'a>,
        method: &Method<'a>,
        func: &Function<'a>,
    ) -> bool {
        self.is_stored()
            && optimizer.greatest_effort() == Effort::Speed
            && lift(&optimizer.set, method).is_ok_and(|image| has_lost_call(&image.func, func))
    }

    /// Optimizes each function, and writes a `.uirb` file or else the text of a `.uir` file.
    pub fn to_ir(&self, pipeline: &Pipeline, is_binary: bool, keeps_positions: bool) -> Result<Vec<u8>> {
        let metadata = self.metadata()?;
        let methods = self.methods(&metadata)?;
        self.mark_edits(&metadata, &methods)?;
        let optimizer = Optimizer::new(&metadata, pipeline, PASSES)?;
        let mut style = Style::default();
        style.positions = keeps_positions;

        let mut in_table_order = Vec::from_iter(methods.iter());
        in_table_order.shared_sort_by_key(|method| method.token);
        let printed = for_each_function(
            in_table_order,
            |method| method.body.span.len(),
            NO_PROGRESS,
            |method| {
                let Ok((lifted, origin)) = sorted_out(self.function(&optimizer, method))? else {
                    return Ok(None);
                };
                let func = storable(&optimizer, method, lifted.func)?;
                Ok(Some(Printed::new(&optimizer.set, method.token, &func, origin, style)))
            },
        )?;
        self.write(printed.into_iter().flatten().collect(), is_binary)
    }

    /// Verifies every function.
    pub fn check(&self) -> Result<()> {
        let metadata = self.metadata()?;
        let methods = self.methods(&metadata)?;
        let pipeline = Pipeline::for_level(Level::O0).verify_each(true);
        let optimizer = Optimizer::new(&metadata, &pipeline, PASSES)?;

        let bodies = methods.bodies().filter(|shared| !shared.is_too_costly());
        for_each_function(bodies, SharedBody::size, NO_PROGRESS, |shared| {
            for method in shared.methods {
                if let Ok((lifted, _)) = sorted_out(self.function(&optimizer, method))? {
                    pipeline.inspect(None, &lifted.func, &optimizer.context(method))?;
                }
            }
            Ok(())
        })?;
        Ok(())
    }

    /// The stored function of `method`, or else its body lifted.
    fn function<'a>(
        &self,
        optimizer: &Optimizer<'a>,
        method: &Method<'a>,
    ) -> Result<(Lifted<'a>, Origin), Failure> {
        let Some((func, origin)) = self.stored(&optimizer.set, method)? else {
            let lifted = sorted_out(optimizer.lift(method)).map_err(|error| self.about_image(error))??;
            return Ok((lifted, Origin::Image));
        };

        // The image's body may be what gets written, so it must be sound too.
        if origin == Origin::Image
            && let Err(Failure::Error(error)) = lift(&optimizer.set, method)
        {
            return Err(self.about_image(error).into());
        }
        Ok((Lifted { ordered_blocks: func.block_count(), func, boundaries: Vec::new() }, origin))
    }
}

/// `func`, optimized as far as can be said with the tokens of the image.
fn storable<'a>(optimizer: &Optimizer<'a>, method: &Method<'a>, func: Function<'a>) -> Result<Function<'a>> {
    let greatest = optimizer.greatest_effort();
    for effort in [greatest, greatest.min(Effort::Full)] {
        let mut attempt = func.clone();
        let is_done = sorted_out(optimizer.optimize(method, &mut attempt, effort))?.is_ok();
        if is_done && !names_added_rows(optimizer.set.metadata, &attempt) {
            return Ok(attempt);
        }
    }
    Ok(func)
}

/// The new body, if it is to replace that of `method`.
fn judge(method: &Method<'_>, origin: Origin, compiled: Compiled) -> Result<Written, Kept> {
    let Compiled { written, is_faster } = compiled;
    // An equal size may still have lost a call or a null check.
    let is_no_longer = written.code.len() <= method.body.code.rest().len() && fits(method, &written);
    if origin == Origin::Edited || is_faster || is_no_longer { Ok(written) } else { Err(Kept::NotSmaller) }
}
