//! Who uses each value.

use super::Groups;
use crate::{Block, Edge, Function, Inst, InstructionSet, Value};

/// One use of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum User {
    /// An argument of this instruction, which may be a flow's.
    Inst(Inst),
    /// The selector, or a returned value, of this block's flow.
    Flow(Block),
    /// The argument at this index of a branch.
    Branch(Edge, u32),
}

impl User {
    /// The block in which the use happens.
    pub fn block<S: InstructionSet>(self, func: &Function<S>) -> Block {
        match self {
            User::Inst(inst) => func.block_of(inst),
            User::Flow(block) | User::Branch(Edge { from: block, .. }, _) => block,
        }
    }
}

/// `visit` also gets the block of the use, which spares looking it up.
fn visit_uses<S: InstructionSet>(func: &Function<S>, mut visit: impl FnMut(Value, User, Block)) {
    for &block in func.cfg().blocks() {
        for inst in func.all_insts(block) {
            for &arg in func.args(inst) {
                visit(arg, User::Inst(inst), block);
            }
        }
        let flow = func.flow(block);
        for &value in flow.operands() {
            visit(value, User::Flow(block), block);
        }
        for (branch, index) in flow.branches().iter().zip(0..) {
            let edge = Edge { from: block, index };
            for (&arg, place) in branch.args.iter().zip(0..) {
                visit(arg, User::Branch(edge, place), block);
            }
        }
    }
}

/// Every use of every value in the reachable blocks.
#[derive(Debug)]
pub struct Uses(Groups<User>);

impl Uses {
    /// Finds the uses in `func`.
    pub fn compute<S: InstructionSet>(func: &Function<S>) -> Self {
        let mut pairs = Vec::with_capacity(func.argument_count());
        visit_uses(func, |value, user, _| pairs.push((value.as_u32(), user)));
        Uses(Groups::new(func.value_count(), &pairs))
    }

    /// The uses of `value`, in reverse postorder.
    pub fn of(&self, value: Value) -> &[User] {
        self.0.get(value.index())
    }
}

/// How often each value is used: cheaper than [`Uses`].
#[derive(Clone, Debug)]
pub struct UseCounts {
    counts: Vec<u32>,
    leaves_block: Vec<bool>,
}

impl UseCounts {
    /// Counts the uses in `func`.
    pub fn compute<S: InstructionSet>(func: &Function<S>) -> Self {
        let mut counts = vec![0; func.value_count()];
        let mut leaves_block = vec![false; func.value_count()];
        visit_uses(func, |value, _, block| {
            counts[value.index()] += 1;
            leaves_block[value.index()] |= func.defining_block(value) != Some(block);
        });
        UseCounts { counts, leaves_block }
    }

    /// The same in half the time, for a pass that doesn't ask [`UseCounts::leaves_block`]: any value may then.
    #[doc(hidden)]
    pub fn without_blocks<S: InstructionSet>(func: &Function<S>) -> Self {
        let mut counts = vec![0; func.value_count()];
        visit_uses(func, |value, _, _| counts[value.index()] += 1);
        UseCounts { counts, leaves_block: Vec::new() }
    }

    /// How often `value` is used. A value made since the count has 1.
    pub fn of(&self, value: Value) -> u32 {
        self.counts.get(value.index()).copied().unwrap_or(1)
    }

    /// Whether `value` is used outside the block that defines it. A value made since the count may be.
    pub fn leaves_block(&self, value: Value) -> bool {
        self.leaves_block.get(value.index()).copied().unwrap_or(true)
    }
}
