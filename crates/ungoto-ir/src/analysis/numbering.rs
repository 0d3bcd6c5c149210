//! Value numbering: finds an earlier instruction that computes the same.
//!
//! Instructions are recorded during one walk in dominator preorder. When a recorded one doesn't dominate the
//! current block, the walk has left its subtree for good. So it can be overwritten, and there are no scopes.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHasher};

use super::{Dominators, MemoryState};
use crate::{Block, Function, Inst, InstructionSet, Value};

/// The instructions seen so far on a walk in dominator preorder.
#[derive(Debug)]
pub struct ValueNumbering {
    dominators: Arc<Dominators>,
    /// By hash. A collision only loses the older entry, since a hit is compared in full.
    seen: FxHashMap<u64, (Inst, Option<MemoryState>)>,
}

impl ValueNumbering {
    /// An empty table for a walk of `func`.
    pub fn new<S: InstructionSet>(func: &Function<S>) -> Self {
        let seen = FxHashMap::with_capacity_and_hasher(func.inst_count(), Default::default());
        ValueNumbering { dominators: func.dominators(), seen }
    }

    /// A recorded instruction that has run before `op` on `args` would in `block`, and computes the same.
    ///
    /// `memory` is the state of the heap that the operation reads, if it reads one.
    pub fn find<S: InstructionSet>(
        &self,
        set: &S,
        func: &Function<S>,
        block: Block,
        (op, args): (S::Op, &[Value]),
        memory: Option<MemoryState>,
    ) -> Option<Inst> {
        let &(twin, state) = self.seen.get(&hash(set, op, args, memory))?;
        let others = func.args(twin);
        let same_args = others == args || set.is_commutative(op) && others.iter().eq(args.iter().rev());
        let home = func.block_of(twin);
        let is_visible = self.dominators.dominates(home, block) && func.region(home) == func.region(block);
        (func.op(twin) == op && same_args && state == memory && is_visible).then_some(twin)
    }

    /// Makes `inst`, which is in its block, the representative of its equals from here on.
    pub fn record<S: InstructionSet>(
        &mut self,
        set: &S,
        func: &Function<S>,
        inst: Inst,
        memory: Option<MemoryState>,
    ) {
        self.seen.insert(hash(set, func.op(inst), func.args(inst), memory), (inst, memory));
    }
}

fn hash<S: InstructionSet>(set: &S, op: S::Op, args: &[Value], memory: Option<MemoryState>) -> u64 {
    let mut hasher = FxHasher::default();
    (op, memory).hash(&mut hasher);
    match *args {
        [left, right] if right < left && set.is_commutative(op) => [right, left].hash(&mut hasher),
        _ => args.hash(&mut hasher),
    }
    hasher.finish()
}
