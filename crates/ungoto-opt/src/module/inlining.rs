//! When inlining pays.

use std::sync::Arc;

use ungoto_ir::analysis::Summary;
use ungoto_ir::{Function, InstructionSet};

use crate::{Level, Site};

/// What is likely to fold away for each argument that is a constant.
const GAIN_OF_A_CONSTANT: u32 = 2;

/// How much the code may grow for one call that is saved.
struct Allowance {
    anywhere: u32,
    extra_in_loop: u32,
}

impl Site {
    /// A call with so many `arguments`, of which some are constants, inside `loop_depth` loops.
    pub fn new(loop_depth: u32, arguments: u32, constant_arguments: u32) -> Self {
        Site { loop_depth, arguments, constant_arguments }
    }

    /// Whether a callee of the given [`cost`](ungoto_ir::analysis::Summary::cost) is worth a copy here.
    pub fn is_worth_inlining(self, level: Level, cost: u32) -> bool {
        let allowance = match level {
            Level::O0 | Level::Os | Level::Oz => return cost <= self.cost_of_call(),
            Level::O1 | Level::O2 => Allowance { anywhere: 10, extra_in_loop: 30 },
            Level::O3 => Allowance { anywhere: 24, extra_in_loop: 96 },
        };

        let mut budget =
            self.cost_of_call() + allowance.anywhere + GAIN_OF_A_CONSTANT * self.constant_arguments;
        if self.loop_depth > 0 {
            budget += allowance.extra_in_loop;
        }
        cost <= budget
    }

    fn cost_of_call(self) -> u32 {
        1 + self.arguments / 2
    }
}

/// How much a module's code may grow by inlining.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Policy {
    /// As far as the level lets it.
    ByLevel(Level),
    /// Not at all.
    Frugal,
    /// For a target whose calls are cheap, and whose bytes are not: only by a short leaf, inside a loop.
    HotLeaves,
}

/// The most that such a leaf may cost.
const MAX_HOT_LEAF: u32 = 20;

/// An optimized body that its callers may copy.
pub(super) struct Candidate<S: InstructionSet> {
    body: Arc<Function<S>>,
    cost: u32,
    /// Whether it neither calls nor loops, so that the call is much of its time.
    is_leaf: bool,
}

impl<S: InstructionSet> Candidate<S> {
    pub fn new(body: Arc<Function<S>>, summary: &Summary) -> Self {
        let is_leaf = summary.callees.is_empty() && !summary.has_indirect_call && body.loops().is_empty();
        Candidate { body, cost: summary.cost, is_leaf }
    }

    pub fn body(&self) -> Arc<Function<S>> {
        self.body.clone()
    }

    /// The body, if it is worth a copy at `site`.
    pub fn offer(&self, policy: Policy, site: Site) -> Option<Arc<Function<S>>> {
        let pays = match policy {
            Policy::ByLevel(level) => site.is_worth_inlining(level, self.cost),
            Policy::HotLeaves if self.is_leaf && site.loop_depth > 0 && self.cost <= MAX_HOT_LEAF => true,
            Policy::HotLeaves | Policy::Frugal => self.cost <= site.cost_of_call(),
        };
        pays.then(|| self.body())
    }
}
