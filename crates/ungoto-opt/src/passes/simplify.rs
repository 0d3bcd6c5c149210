//! Folding, common subexpressions and load forwarding, in one walk in dominator preorder.
//!
//! Each feeds the others: an instruction is looked at after all its arguments have been. Only instructions
//! that write nothing are removed, so the memory states found beforehand stay true. Expected linear time.

use smallvec::SmallVec;
use ungoto_ir::analysis::{Alias, MemorySsa, MemoryState, UseCounts, ValueNumbering, alias};
use ungoto_ir::{Builder, Effects, Function, Inst, InstructionSet, Value};

use super::algebra::{self, Outcome};
use crate::Context;

/// How often the rules may rewrite one instruction.
const MAX_REWRITES: usize = 6;

#[derive(Clone, Copy)]
pub(super) struct Jobs {
    folds: bool,
    numbers: bool,
    forwards: bool,
}

impl Jobs {
    pub const ALL: Jobs = Jobs { folds: true, numbers: true, forwards: true };
    pub const FOLD: Jobs = Jobs { folds: true, numbers: false, forwards: false };
    pub const NUMBER: Jobs = Jobs { folds: false, numbers: true, forwards: false };
    pub const LOADS: Jobs = Jobs { folds: false, numbers: false, forwards: true };
}

pub(super) fn run<S: InstructionSet>(func: &mut Function<S>, cx: &Context<'_, S>, jobs: Jobs) -> bool {
    let dominators = func.dominators();
    let mut walk = Walk {
        jobs,
        uses: UseCounts::without_blocks(func),
        memory: jobs.forwards.then(|| MemorySsa::compute(cx.set, func)),
        numbering: ValueNumbering::new(func),
        builder: Builder::new(cx.set, func),
        changed: false,
    };
    for &block in dominators.preorder() {
        walk.builder.switch_to(block);
        for inst in walk.builder.func_mut().take_insts(block) {
            walk.builder.func_mut().resolve_args(inst);
            if walk.replaces(inst) {
                walk.changed = true;
            } else {
                walk.builder.func_mut().append(block, inst);
            }
        }
        // A later load may look at a store here.
        if let Some(inst) = walk.builder.func().flow(block).inst() {
            walk.builder.func_mut().resolve_args(inst);
        }
    }
    let changed = walk.changed;
    func.resolve_aliases();
    changed
}

struct Walk<'a, S: InstructionSet> {
    builder: Builder<'a, S>,
    jobs: Jobs,
    uses: UseCounts,
    memory: Option<MemorySsa>,
    numbering: ValueNumbering,
    changed: bool,
}

impl<S: InstructionSet> Walk<'_, S> {
    /// Whether other values now stand for the results of `inst`.
    fn replaces(&mut self, inst: Inst) -> bool {
        let set = self.builder.set();
        let position = self.builder.func().position(inst);
        self.builder.set_position(position);
        if self.jobs.folds
            && let Some(value) = self.fold(inst)
        {
            return self.replace_result(inst, value);
        }

        let effects = set.effects(self.builder.func(), inst);
        if !effects.is_repeatable() {
            return false;
        }
        let mut state = None;
        if effects.intersects(Effects::READS_ALL) {
            state = self.last_change(inst);
            match state {
                None => return false,
                Some(MemoryState::Write(store)) => {
                    if let Some(value) = self.forward(store, inst) {
                        return self.replace_result(inst, value);
                    }
                }
                Some(_) => {}
            }
        } else if !self.jobs.numbers {
            return false;
        }
        self.reuse_twin(inst, state)
    }

    /// Replaces `inst` by an equal one that ran in the same `state` of memory, or else remembers it.
    ///
    /// A possible failure is no obstacle: the twin would have failed first.
    fn reuse_twin(&mut self, inst: Inst, state: Option<MemoryState>) -> bool {
        let set = self.builder.set();
        let block = self.builder.block();
        let func = self.builder.func_mut();
        let twin = self.numbering.find(set, func, block, (func.op(inst), func.args(inst)), state);
        let fits = |twin: &Inst| {
            func.results(inst)
                .zip(func.results(*twin))
                .all(|(old, new)| set.is_subtype(func.value_type(new), func.value_type(old)))
        };
        let Some(twin) = twin.filter(fits) else {
            self.numbering.record(set, func, inst, state);
            return false;
        };
        for (old, new) in func.results(inst).zip(func.results(twin)) {
            func.replace(old, new);
        }
        true
    }

    fn replace_result(&mut self, inst: Inst, value: Value) -> bool {
        let func = self.builder.func_mut();
        func.replace(func.result(inst), value);
        true
    }

    fn fold(&mut self, inst: Inst) -> Option<Value> {
        let set = self.builder.set();
        for _ in 0..MAX_REWRITES {
            let func = self.builder.func();
            if let Some(constant) = folded(set, func, inst) {
                return Some(self.builder.constant(constant));
            }
            match algebra::apply(&mut self.builder, &self.uses, inst) {
                Some(Outcome::Equals(value)) => return Some(value),
                Some(Outcome::Rewritten) => self.changed = true,
                None => break,
            }
        }

        let shape = |func: &Function<S>| (func.op(inst), func.args(inst).first().copied());
        let before = shape(self.builder.func());
        let value = set.simplify(&mut self.builder, inst);
        self.changed |= shape(self.builder.func()) != before;
        value
    }

    /// The last state that may have changed what `inst` reads.
    fn last_change(&self, inst: Inst) -> Option<MemoryState> {
        let set = self.builder.set();
        let func = self.builder.func();
        let memory = self.memory.as_ref()?;
        let state = memory.before(set, func, inst)?;
        Some(set.access(func, inst).map_or(state, |access| memory.clobber(set, func, &access, state)))
    }

    fn forward(&mut self, store: Inst, load: Inst) -> Option<Value> {
        let set = self.builder.set();
        let func = self.builder.func();
        let is_same_place =
            alias(set, func, &set.access(func, store)?, &set.access(func, load)?) == Alias::Must;
        // The store of a `try` has happened on only one of its branches.
        let has_happened = func.flow(func.block_of(store)).inst() != Some(store);
        (is_same_place && has_happened).then(|| set.forward(&mut self.builder, store, load))?
    }
}

/// The one result of `inst`, if all its arguments are constants.
fn folded<S: InstructionSet>(set: &S, func: &Function<S>, inst: Inst) -> Option<S::Constant> {
    if func.results(inst).len() != 1 {
        return None;
    }
    let args: SmallVec<[&S::Constant; 3]> =
        func.args(inst).iter().map(|&arg| func.constant(arg)).collect::<Option<_>>()?;
    set.fold(func.op(inst), &args)
}
