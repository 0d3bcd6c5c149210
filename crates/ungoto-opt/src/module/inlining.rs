//! When inlining pays.

use std::sync::Arc;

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
        let cost_of_call = 1 + self.arguments / 2;
        let allowance = match level {
            Level::O0 | Level::Os | Level::Oz => return cost <= cost_of_call,
            Level::O1 | Level::O2 => Allowance { anywhere: 10, extra_in_loop: 30 },
            Level::O3 => Allowance { anywhere: 24, extra_in_loop: 96 },
        };

        let mut budget = cost_of_call + allowance.anywhere + GAIN_OF_A_CONSTANT * self.constant_arguments;
        if self.loop_depth > 0 {
            budget += allowance.extra_in_loop;
        }
        cost <= budget
    }
}

/// An optimized body that its callers may copy.
pub(super) struct Candidate<S: InstructionSet> {
    pub body: Arc<Function<S>>,
    pub cost: u32,
}

impl<S: InstructionSet> Candidate<S> {
    /// The body, if it is worth a copy at `site`.
    pub fn offer(&self, level: Level, site: Site) -> Option<Arc<Function<S>>> {
        site.is_worth_inlining(level, self.cost).then(|| self.body.clone())
    }
}
