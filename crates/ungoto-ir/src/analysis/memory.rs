//! Memory SSA: the state of each heap at each point, as the write or the merge that last changed it.
//!
//! One walk in loop order. A loop's header is a merge for the heaps that the loop writes.

use rustc_hash::FxHashMap;

use super::{Alias, alias};
use crate::{Access, Block, Effects, Function, Heap, Inst, InstructionSet, SecondaryMap};

/// What last changed a heap. Equal states of one heap hold equal contents where one point dominates the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum MemoryState {
    /// As the function found it.
    #[default]
    Unknown,
    /// This instruction wrote on top of [`MemorySsa::before`].
    Write(Inst),
    /// Paths with different states meet at this block.
    Merge(Block),
}

type States = [MemoryState; Heap::COUNT];

/// How many writes and merges a search for a clobber looks at.
const SEARCH_STEPS: u32 = 64;

/// The most paths into a merge that a search follows.
const MAX_MERGED_PATHS: usize = 4;

/// The states of the heaps throughout a function.
#[derive(Debug)]
pub struct MemorySsa {
    /// The state that an instruction finds. Only those that touch exactly one heap are recorded.
    before: SecondaryMap<Inst, MemoryState>,
    /// The states that a store finds, if it can be seen through several heaps.
    before_stores: FxHashMap<(Inst, Heap), MemoryState>,
    at_end: SecondaryMap<Block, States>,
}

impl MemorySsa {
    /// Finds the states in `func`.
    pub fn compute<S: InstructionSet>(set: &S, func: &Function<S>) -> Self {
        let within = effects_within_loops(set, func);
        let mut ssa = MemorySsa {
            before: SecondaryMap::with_capacity(func.inst_count()),
            before_stores: FxHashMap::default(),
            at_end: SecondaryMap::with_capacity(func.block_count()),
        };
        let cfg = func.cfg();
        let loops = func.loops();

        for &block in loops.order() {
            let mut states = States::default();
            for (index, edge) in cfg.predecessors(block).iter().enumerate() {
                // Code that a region's boundary runs unseen, such as `finally`, may write anything.
                let crosses_regions = func.region(edge.from) != func.region(block);
                let is_forward = loops.place(edge.from) < loops.place(block);
                let incoming = &ssa.at_end[edge.from];
                if crosses_regions {
                    states.fill(MemoryState::Merge(block));
                } else if is_forward && index == 0 {
                    states = *incoming;
                } else if is_forward {
                    for (state, _) in states.iter_mut().zip(incoming).filter(|(one, other)| *one != *other) {
                        *state = MemoryState::Merge(block);
                    }
                } else {
                    let is_own_loop =
                        loops.is_header(block) && loops.is_reducible() && func.regions().len() == 0;
                    for heap in Heap::all() {
                        if !is_own_loop || within[block].intersects(Effects::writing(heap)) {
                            states[heap.index()] = MemoryState::Merge(block);
                        }
                    }
                }
            }
            ssa.walk_block(set, func, block, states);
        }
        ssa
    }

    /// Carries `states` from the start of `block` to its end.
    fn walk_block<S: InstructionSet>(
        &mut self,
        set: &S,
        func: &Function<S>,
        block: Block,
        mut states: States,
    ) {
        for inst in func.all_insts(block) {
            let effects = effects_of(set, func, inst);
            if effects.is_none() {
                continue;
            }
            if let Some(heap) = only_heap(effects) {
                self.before[inst] = states[heap.index()];
            } else if effects.intersects(Effects::WRITES_ALL) && set.access(func, inst).is_some() {
                for heap in Heap::all().filter(|&heap| effects.intersects(Effects::writing(heap))) {
                    self.before_stores.insert((inst, heap), states[heap.index()]);
                }
            }
            if effects.intersects(Effects::WRITES_ALL) {
                for heap in Heap::all() {
                    if effects.intersects(Effects::writing(heap)) {
                        states[heap.index()] = MemoryState::Write(inst);
                    }
                }
            }
        }
        self.at_end[block] = states;
    }

    /// The state that `inst` finds, if it touches exactly one heap.
    pub fn before<S: InstructionSet>(&self, set: &S, func: &Function<S>, inst: Inst) -> Option<MemoryState> {
        let is_known = inst.index() < self.before.iter().len();
        let touches_one_heap = only_heap(set.effects(func, inst)).is_some();
        if is_known && touches_one_heap { Some(self.before[inst]) } else { None }
    }

    /// The state of `heap` when `block` has run.
    pub fn at_end(&self, block: Block, heap: Heap) -> MemoryState {
        self.at_end[block][heap.index()]
    }

    /// The latest state, at or before `state`, that may have changed the place of `access`.
    ///
    /// The search is bounded, and goes past a merge outside loop headers when all its paths agree.
    pub fn clobber<S: InstructionSet>(
        &self,
        set: &S,
        func: &Function<S>,
        access: &Access,
        state: MemoryState,
    ) -> MemoryState {
        self.search(set, func, access, state, &mut { SEARCH_STEPS })
    }

    /// Recurses at most [`SEARCH_STEPS`] deep.
    fn search<S: InstructionSet>(
        &self,
        set: &S,
        func: &Function<S>,
        access: &Access,
        mut state: MemoryState,
        steps: &mut u32,
    ) -> MemoryState {
        while *steps > 0 {
            *steps -= 1;
            match state {
                MemoryState::Write(inst) => match set.access(func, inst) {
                    _ if set.effects(func, inst).intersects(Effects::SYNCHRONIZES) => break,
                    Some(other) if alias(set, func, access, &other) == Alias::No => {
                        state = self
                            .before_stores
                            .get(&(inst, access.heap))
                            .copied()
                            .unwrap_or(self.before[inst]);
                    }
                    _ => break,
                },
                MemoryState::Merge(block) if func.regions().len() == 0 => {
                    let cfg = func.cfg();
                    let edges = cfg.predecessors(block);
                    if edges.len() > MAX_MERGED_PATHS
                        || edges.iter().any(|edge| cfg.is_retreating(edge.from, block))
                    {
                        break;
                    }

                    let mut found = edges.iter().map(|edge| {
                        self.search(set, func, access, self.at_end(edge.from, access.heap), steps)
                    });
                    let first = found.next();
                    return first.filter(|&first| found.all(|other| other == first)).unwrap_or(state);
                }
                _ => break,
            }
        }
        state
    }
}

/// An instruction that synchronizes may bring in any write of another thread.
fn effects_of<S: InstructionSet>(set: &S, func: &Function<S>, inst: Inst) -> Effects {
    let effects = set.effects(func, inst);
    if effects.intersects(Effects::SYNCHRONIZES) { effects | Effects::WRITES_ALL } else { effects }
}

/// The effects of each block in a loop. A header has those of its whole loop.
fn effects_within_loops<S: InstructionSet>(set: &S, func: &Function<S>) -> SecondaryMap<Block, Effects> {
    let loops = func.loops();
    let mut within = SecondaryMap::<Block, Effects>::new();
    for &block in loops.order().iter().rev().filter(|&&block| loops.depth(block) > 0) {
        for inst in func.all_insts(block) {
            within[block] |= effects_of(set, func, inst);
        }
        if let Some(header) = loops.enclosing(block) {
            let effects = within[block];
            within[header] |= effects;
        }
    }
    within
}

fn only_heap(effects: Effects) -> Option<Heap> {
    let mut heaps = effects.facts().take_while(|&fact| fact < 2 * Heap::COUNT).map(|fact| fact % Heap::COUNT);
    let first = heaps.next()?;
    heaps.all(|other| other == first).then(|| Heap::new(first))
}
