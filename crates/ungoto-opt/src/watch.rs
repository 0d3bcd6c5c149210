//! What a [`Pipeline`](crate::Pipeline) shows of its work, in terms that fit every instruction set.

use std::time::Duration;

use ungoto_ir::stored::{Style, list_function};
use ungoto_ir::{Block, Definition, Flow, FuncId, Function, InstructionSet, Listing, SharedSort, Value};

use crate::Context;

/// Is told what becomes of functions, from any thread. The sights of one function come in order.
pub trait Watcher: Send + Sync {
    /// Whether to tell of this function. It is asked before each sight.
    fn watches(&self, function: FuncId, name: Option<&str>) -> bool;

    /// Something has happened to `function`.
    fn see(&self, function: FuncId, name: Option<&str>, sight: Sight);

    /// A step has run on the whole module.
    fn see_module_step(&self, step: &'static str, time: Duration);
}

/// One event in the life of a function.
pub enum Sight {
    /// The function as it came. If it has had snapshots, a new attempt at it starts here.
    Input(Listing),
    /// The attempt that counts, from 0. Without this, it is the last.
    Chosen(usize),
    /// A step has run. If it changed the function, a snapshot follows.
    Ran(&'static str, Duration),
    /// The function after a step; without a name, after whatever has happened to it unseen.
    Snapshot(Option<&'static str>, Snapshot),
    /// The next snapshot is of a new function. Each pair is a value of that one, and of the old one.
    Origins(Vec<(Value, Value)>),
    /// The function as it goes out.
    Output(Listing),
    /// Its size after a step that has no snapshot; without a name, after whatever has happened to it unseen.
    Measured(Option<&'static str>, Size),
    /// How long its code is. Told before it is first measured, this is its length in the input.
    Bytes(usize),
    /// The output will not have it.
    Gone(Departure),
}

/// How a function leaves the module.
pub struct Departure {
    /// The step that removes it.
    pub step: &'static str,
    /// The function that has its code from now on, if one is known.
    pub heir: Option<FuncId>,
    /// Its code, for a watcher that has seen nothing of it.
    pub code: Listing,
    /// The size of that code.
    pub size: Size,
}

/// How much IR a function has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    /// Those of the reachable blocks, flows included.
    pub instructions: usize,
    /// The reachable ones.
    pub blocks: usize,
}

impl Size {
    /// Of `func` as it is now.
    pub fn of<S: InstructionSet>(func: &Function<S>) -> Self {
        let cfg = func.cfg();
        let instructions = cfg.blocks().iter().map(|&block| func.insts(block).len() + 1).sum();
        Size { instructions, blocks: cfg.blocks().len() }
    }
}

/// A function's IR at one moment.
#[non_exhaustive]
pub struct Snapshot {
    /// Values and blocks go by their indices, which passes keep.
    pub listing: Listing,
    /// How much IR that is.
    pub size: Size,
    /// The reachable blocks, in reverse postorder.
    pub nodes: Vec<Node>,
    /// Each value that has been replaced, and by which.
    pub replacements: Vec<(Value, Value)>,
}

/// A block of a [`Snapshot`]. Other nodes go by their places in [`Snapshot::nodes`].
#[non_exhaustive]
pub struct Node {
    /// How many loops are around it.
    pub loop_depth: u32,
    /// Whether it is the header of a loop.
    pub is_header: bool,
    /// Where it leads, each target once for each kind of exit.
    pub exits: Vec<(u32, Exit)>,
}

/// When a branch is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    /// Always, or by a case of a switch.
    Plain,
    /// When a condition holds.
    Then,
    /// When it doesn't.
    Else,
    /// When what is tried succeeds.
    Success,
    /// When it throws.
    Failure,
}

impl Snapshot {
    /// Of `func` as it is now.
    pub fn take<S: InstructionSet>(func: &Function<S>, cx: &Context<'_, S>) -> Self {
        let cfg = func.cfg();
        let loops = func.loops();
        let node = |&block: &Block| {
            let flow = func.flow(block);
            let kinds = match flow {
                Flow::Try { .. } => [Exit::Success, Exit::Failure],
                _ if flow.as_branch_if().is_some() => [Exit::Then, Exit::Else],
                _ => [Exit::Plain; 2],
            };
            let targets = flow.branches().iter().map(|branch| cfg.number(branch.target));
            let mut exits: Vec<_> = targets.zip(kinds.into_iter().cycle()).collect();
            exits.shared_sort();
            exits.dedup();
            let loop_depth = loops.depth(block);
            let is_header = loops.is_header(block);
            Node { loop_depth, is_header, exits }
        };

        let replacement = |value| match func.definition(value) {
            Definition::Alias(new) => Some((value, new)),
            _ => None,
        };

        let mut style = Style::default();
        style.indices = true;
        let name = cx.name().map_or_else(|| cx.id.index().to_string(), String::from);
        Snapshot {
            listing: list_function(cx.set, func, &name, style),
            size: Size::of(func),
            nodes: cfg.blocks().iter().map(node).collect(),
            replacements: (0..func.value_count() as u32)
                .map(Value::from_u32)
                .filter_map(replacement)
                .collect(),
        }
    }
}
