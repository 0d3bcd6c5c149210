//! The table of passes. Each says whether it changed the function, and leaves no aliases behind.

mod algebra;
mod branches;
mod dce;
mod dead_stores;
mod direct_calls;
mod forwarding_form;
mod inline;
mod licm;
mod promote;
mod ranges;
mod scalars;
mod sccp;
mod simplify;
mod switches;
mod tail_recursion;
mod thread;
mod tries;

use simplify::Jobs;
use ungoto_ir::{Function, InstructionSet, edit};
use ungoto_lower::{SwitchCosts, lower_switches, make_reducible};

use crate::Context;

macro_rules! passes {
    ($func:ident, $cx:ident; $($pass:ident $name:literal $summary:literal => $run:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Pass {
            $($pass),*
        }

        impl Pass {
            pub(crate) const ALL: &[Pass] = &[$(Pass::$pass),*];

            pub(crate) fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            fn summary(self) -> &'static str {
                [$($summary),*][self as usize]
            }

            pub(crate) fn run<S: InstructionSet>(self, $func: &mut Function<S>, $cx: &Context<'_, S>) -> bool {
                match self {
                    $(Pass::$pass => $run),*
                }
            }
        }
    };
}

passes! {
    func, cx;
    Branches "branches" "Folds switches on constants, merges equal branches, and tests conditions directly" => branches::run(func, cx);
    Cse "cse" "Reuses the results of an equal instruction that has already run" => simplify::run(func, cx, Jobs::NUMBER);
    Dce "dce" "Removes unused instructions and block parameters" => dce::run(func, cx);
    DeadStores "dead-stores" "Removes stores that are overwritten before anything can see them" => dead_stores::run(func, cx);
    DirectCalls "direct-calls" "Makes an indirect call direct when its target is known" => direct_calls::run(func, cx);
    Fold "fold" "Folds constants, propagates copies, and applies algebraic rules" => simplify::run(func, cx, Jobs::FOLD);
    ForwardingForm "forwarding-form" "Makes each block use only its own values; may grow quadratically" => forwarding_form::run(func);
    Fuse "fuse" "Joins a block to its only predecessor" => edit::fuse_blocks(func);
    Inline "inline" "Replaces calls by their callees' bodies, by cost" => inline::run(func, cx);
    Licm "licm" "Moves what every turn of a loop computes alike out of the loop" => licm::run(func, cx);
    Loads "loads" "Replaces a load by what was last stored or loaded there" => simplify::run(func, cx, Jobs::LOADS);
    LowerSwitches "lower-switches" "Turns switches into tests, tables, bit tests and search trees" => lower_switches(cx.set, func, SwitchCosts::default());
    Params "params" "Removes block parameters that only ever have one value" => edit::remove_trivial_params(func);
    Promote "promote" "Keeps stack slots and other places in variables too, across merges and loops" => promote::run(func, cx);
    Ranges "ranges" "Uses ranges and known bits to drop masks, and to fold comparisons and branches" => ranges::run(func, cx);
    Reducible "reducible" "Gives each cycle with several entries one header" => make_reducible(cx.set, func);
    Scalars "scalars" "Turns aggregates and stack slots that don't escape into values" => scalars::run(func, cx);
    Sccp "sccp" "Propagates constants through loops and past branches that are never taken" => sccp::run(func, cx);
    Simplify "simplify" "Does the work of fold, cse and loads in one walk" => simplify::run(func, cx, Jobs::ALL);
    Switches "switches" "Merges a chain of comparisons or switches on one value into one switch" => switches::run(func, cx);
    TailRecursion "tail-recursion" "Turns a function's tail calls of itself into a loop" => tail_recursion::run(func, cx);
    Thread "thread" "Sends branches past empty blocks, and past switches whose outcome they decide" => thread::run(func, cx);
    Tries "tries" "Removes tries that catch nothing, and turns a try of a throw into a jump" => tries::run(func, cx);
}

/// Each pass's name, and what it does in one line.
pub fn passes() -> impl Iterator<Item = (&'static str, &'static str)> {
    Pass::ALL.iter().map(|pass| (pass.name(), pass.summary()))
}
