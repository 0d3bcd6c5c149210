//! Which values each instruction of a new body computes or uses, for `ungoto explain`.

use std::ops::Range;

use ungoto_ir::{Block, Flow, Inst, SecondaryMap, Value, Values};

use super::machine::Item;
use super::statements::last_inst;
use crate::ir::Function;

/// An offset in the code, and a value that the instruction there computes or uses.
pub(crate) type Tie = (u32, Value);

/// Bytes of a chunk, and where the code has them. The offset past a chunk's last byte stands for its branch.
pub(super) struct Placement {
    pub block: Block,
    pub bytes: Range<usize>,
    pub start: usize,
}

/// Follows the writing of chunks.
#[derive(Default)]
pub(super) struct Ties {
    /// The values of each byte of each finished chunk, and then those of its branch.
    chunks: SecondaryMap<Block, Vec<Values>>,
    /// The same for the chunk that is being written, up to the last call of `start`.
    open: Vec<Values>,
    /// Those of the bytes since.
    current: Values,
}

impl Ties {
    /// The bytes from `offset` on stand for `values`.
    pub fn start(&mut self, offset: usize, values: Values) {
        let earlier = std::mem::replace(&mut self.current, values);
        self.open.resize(offset, earlier);
    }

    /// One of the current bytes has gone before earlier ones.
    pub fn insert(&mut self, offset: usize) {
        self.open.insert(offset, self.current.clone());
    }

    pub fn finish(&mut self, block: Block, size: usize) {
        self.start(size + 1, Values::new());
        self.chunks[block] = std::mem::take(&mut self.open);
    }

    pub fn placed(&self, placements: &[Placement]) -> Vec<Tie> {
        let mut ties = Vec::new();
        for Placement { block, bytes, start } in placements {
            for (offset, values) in (*start as u32..).zip(&self.chunks[*block][bytes.clone()]) {
                ties.extend(values.iter().map(|&value| (offset, value)));
            }
        }
        ties
    }
}

fn values_of_inst(func: &Function<'_>, inst: Inst) -> Values {
    func.results(inst).chain(func.args(inst).iter().copied()).collect()
}

pub(super) fn values_of(func: &Function<'_>, item: Item) -> Values {
    match item {
        Item::Get(value) | Item::Set(value) | Item::Dup(value) => Values::from_elem(value, 1),
        Item::Run(inst) => values_of_inst(func, inst),
        Item::Start | Item::Pop | Item::End | Item::Gone => Values::new(),
    }
}

/// `comparison` is one that the branch makes itself.
pub(super) fn values_of_exit(func: &Function<'_>, block: Block, comparison: Option<Inst>) -> Values {
    if let Some(inst) = last_inst(func, block).or(comparison) {
        return values_of_inst(func, inst);
    }
    match func.flow(block) {
        Flow::Switch { selector, .. } => Values::from_elem(*selector, 1),
        Flow::Return(values) => values.clone(),
        _ => Values::new(),
    }
}
