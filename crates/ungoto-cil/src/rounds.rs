//! The passes that make a method faster, and may make it longer.
//!
//! Each lays open work for the others: a query becomes a loop that calls a delegate, whose target is then known,
//! and inlined, so that its closure no longer escapes. So they run in rounds, with tidying in between.

use ungoto_opt::{Levels, NamedPass};

use crate::ir::Function;
use crate::outcome::Failure;
use crate::passes::registers::{self, Variables};
use crate::passes::{
    accessors, addresses, aggregates, boxes, casts, caught_throws, delegates, devirtualize, direct_tests,
    empty_finally, escapes, inline, library_calls, linq, narrowings, null_checks, objects, remainders,
    search_trees, self_calls,
};
use crate::steps::{Effort, Run, Steps, Work};

/// Each inlines one level deeper.
const MAX_ROUNDS: usize = 12;
const MAX_TIDYINGS: usize = 3;
const GENERIC_TIDYING: &[&str] = &["simplify", "branches", "dce", "thread", "fuse", "params", "dce"];

const fn for_speed(name: &'static str, summary: &'static str, work: Work) -> NamedPass<Run> {
    let run = Run { work, least_effort: Effort::Speed, then: &[] };
    NamedPass { name, summary, levels: Levels::ForSpeed, run }
}

/// A pass that the opening has already described.
const fn again(name: &'static str, work: Work) -> NamedPass<Run> {
    for_speed(name, "", work)
}

const fn followed_by(then: &'static [&'static str], mut pass: NamedPass<Run>) -> NamedPass<Run> {
    pass.run.then = then;
    pass
}

/// What these do is not worth a longer body by itself.
const TIDYING: &[NamedPass<Run>] = &[
    for_speed(
        "addresses",
        "Uses a local itself where its address is loaded or stored through",
        |scope, func| addresses::run(scope.set, func),
    ),
    for_speed(
        "accessors",
        "Replaces calls of plain getters and setters by accesses of their fields",
        |scope, func| Ok(accessors::run(scope, func)),
    ),
    for_speed(
        "variables",
        "Turns locals into values, also those that a handler only reads",
        |scope, func| registers::run(scope.set, func, scope.method.has_this, Variables::Shared),
    ),
    for_speed("casts", "Decides casts and type tests where the type is known", |scope, func| {
        casts::run(scope.set, func)
    }),
    again("boxes", |scope, func| Ok(boxes::run(scope.set, func))),
    again("direct-tests", |_, func| Ok(direct_tests::run(func))),
    again("null-checks", |scope, func| Ok(null_checks::run(scope.set, func))),
    again("narrowings", |scope, func| Ok(narrowings::run(scope.set, func, &scope.method.arguments))),
    for_speed("empty-finally", "Removes a `try` whose `finally` does nothing", |_, func| {
        Ok(empty_finally::run(func))
    }),
];

const GAINS: &[NamedPass<Run>] = &[
    for_speed("linq", "Turns LINQ queries over arrays and lists into loops", linq::run),
    for_speed("delegates", "Calls the target of a delegate directly, where it is known", delegates::run),
    followed_by(
        &["tail-recursion"],
        for_speed(
            "self-calls",
            "Lets `tail-recursion` see a method's last calls of itself",
            |scope, func| self_calls::run(scope.set, func, scope.method),
        ),
    ),
    for_speed("inline-calls", "Replaces calls by their callees' code, where that pays", inline::run),
    for_speed("devirtualize", "Makes a virtual call name the one method that it can run", |scope, func| {
        Ok(devirtualize::run(scope, func))
    }),
    for_speed("objects", "Turns objects, boxes and closures that don't escape into variables", objects::run),
    for_speed("aggregates", "Takes structs apart, also where they are copied whole", aggregates::run),
    for_speed("caught-throws", "Turns a throw that its own method catches into a jump", |scope, func| {
        caught_throws::run(scope.set, func)
    }),
];

/// It makes copies, so it waits until inlining has shown what really escapes.
const LAST_RESORT: &[NamedPass<Run>] =
    &[for_speed("escapes", "Makes an object or a struct only on the paths where it escapes", escapes::run)];

/// This leaves calls that it would take again, so it runs once.
const AFTER_ROUNDS: &[NamedPass<Run>] = &[for_speed(
    "library-calls",
    "Answers the common cases of `char.IsWhiteSpace` and the like without a call",
    |scope, func| library_calls::run(scope.set, func),
)];

/// These follow the generic passes.
pub(crate) const CLOSING: &[NamedPass<Run>] = &[
    followed_by(
        &["branches", "dce"],
        for_speed(
            "search-trees",
            "Makes one table of a `switch` that was split into several tests",
            |scope, func| Ok(search_trees::run(scope.set, func)),
        ),
    ),
    for_speed(
        "remainders",
        "Computes a remainder by a constant in a loop from the quotient",
        |scope, func| remainders::run(scope.set, func),
    ),
];

pub(crate) fn all_passes() -> impl Iterator<Item = &'static NamedPass<Run>> {
    [TIDYING, GAINS, LAST_RESORT, AFTER_ROUNDS, CLOSING].into_iter().flatten()
}

/// Says whether the function has become faster by enough to be worth a longer body.
pub(crate) fn run<'a>(steps: &Steps<'_, 'a>, func: &mut Function<'a>) -> Result<bool, Failure> {
    let mut has_gained = false;
    let mut last_resort = Some(LAST_RESORT);
    tidy(steps, func)?;
    for _ in 0..MAX_ROUNDS {
        if !steps.run(GAINS, func)? && !steps.run(last_resort.take().unwrap_or_default(), func)? {
            break;
        }
        has_gained = true;
        tidy(steps, func)?;
    }
    if steps.run(AFTER_ROUNDS, func)? {
        has_gained = true;
        tidy(steps, func)?;
    }
    Ok(has_gained)
}

fn tidy<'a>(steps: &Steps<'_, 'a>, func: &mut Function<'a>) -> Result<(), Failure> {
    steps.run_generic(&["fuse", "params"], func)?;
    steps.run(TIDYING, func)?;
    for _ in 0..MAX_TIDYINGS {
        steps.run_generic(GENERIC_TIDYING, func)?;
        if !steps.run(TIDYING, func)? {
            break;
        }
    }
    Ok(())
}
