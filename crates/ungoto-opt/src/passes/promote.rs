//! Keeps places in memory, such as a C function's stack slots, in variables as well, across merges and loops.
//!
//! Every store stays, since others may look. A load goes if on every path its place was last stored or loaded
//! with nothing in between that may write it. That is one bit vector problem for the 64 places that are loaded
//! most, solved in a bounded number of sweeps.

use rustc_hash::FxHashMap;
use ungoto_ir::analysis::{Alias, alias};
use ungoto_ir::{Access, Block, Builder, Effects, Function, Inst, InstructionSet, SharedSort, Variable};

use crate::Context;

/// A set of places is the bits of a `u64`.
const MAX_PLACES: usize = 64;
const MAX_SWEEPS: usize = 8;

struct Place {
    access: Access,
    /// One of its loads; those with the same operation are candidates.
    load: Inst,
}

/// What one instruction does to the places: those that it may change, and the one that it then makes known.
#[derive(Clone, Copy, Default)]
struct Step {
    kills: u64,
    touched: Option<usize>,
}

impl Step {
    /// The place that this loads, if it is among the `known`.
    fn reloaded(self, known: u64) -> Option<usize> {
        self.touched.filter(|place| self.kills == 0 && known >> place & 1 == 1)
    }

    #[inline]
    fn after(self, known: u64) -> u64 {
        known & !self.kills | self.touched.map_or(0, |place| 1 << place)
    }
}

pub(super) fn run<S: InstructionSet>(func: &mut Function<S>, cx: &Context<'_, S>) -> bool {
    let set = cx.set;
    let cfg = func.cfg();
    if cx.favors_size || func.regions().len() > 0 || cfg.blocks().len() == 1 {
        return false;
    }
    let places = choose(set, func);
    if places.is_empty() {
        return false;
    }

    let mut steps = vec![Step::default(); func.inst_count()];
    for inst in cfg.blocks().iter().flat_map(|&block| func.all_insts(block)) {
        steps[inst.index()] = step(set, func, &places, inst);
    }
    let Some(known_at_start) = solve(func, &steps) else { return false };

    // Only a place of which some load can go is worth a variable.
    let mut wanted = 0u64;
    for &block in cfg.blocks() {
        let mut known = known_at_start[block.index()];
        for inst in func.insts(block) {
            let step = steps[inst.index()];
            if let Some(place) = step.reloaded(known) {
                wanted |= 1 << place;
            }
            known = step.after(known);
        }
    }

    let mut builder = Builder::new(set, func);
    let declare =
        |place: &Place| builder.declare(builder.func().value_type(builder.func().result(place.load)));
    let variables: Vec<_> = places.iter().map(declare).collect();
    if wanted != 0 {
        let plan = Plan { steps, variables, wanted };
        for &block in cfg.blocks() {
            plan.rewrite(&mut builder, block, known_at_start[block.index()]);
        }
    }
    builder.finish();
    wanted != 0
}

struct Plan {
    /// For each instruction.
    steps: Vec<Step>,
    /// For each place.
    variables: Vec<Variable>,
    /// The places whose variables are used.
    wanted: u64,
}

impl Plan {
    fn rewrite<S: InstructionSet>(&self, builder: &mut Builder<'_, S>, block: Block, mut known: u64) {
        builder.switch_to(block);
        for inst in builder.func_mut().take_insts(block) {
            let step = self.steps[inst.index()];
            if let Some(place) = step.reloaded(known) {
                let value = builder.read(self.variables[place]);
                let func = builder.func_mut();
                func.replace(func.result(inst), value);
            } else {
                builder.func_mut().append(block, inst);
                if let Some(place) = step.touched.filter(|place| self.wanted >> place & 1 == 1) {
                    let stored = builder.set().access(builder.func(), inst).and_then(|access| access.stored);
                    builder
                        .assign(self.variables[place], stored.unwrap_or_else(|| builder.func().result(inst)));
                }
            }
            known = step.after(known);
        }
    }
}

/// Places whose base is the same throughout a call.
fn choose<S: InstructionSet>(set: &S, func: &Function<S>) -> Vec<Place> {
    let cfg = func.cfg();
    let loops = func.loops();
    let mut found = FxHashMap::<Access, (u64, Inst)>::default();
    for (block, &inst) in
        cfg.blocks().iter().flat_map(|&block| func.insts(block).iter().map(move |inst| (block, inst)))
    {
        let is_fixed = |access: &Access| {
            let mut parts = access.base.into_iter().chain(access.index);
            parts.all(|part| func.defining_block(part).is_none_or(|home| home == func.entry()))
        };
        if let Some(access) =
            set.access(func, inst).filter(|access| access.stored.is_none() && is_fixed(access))
        {
            found.entry(access).or_insert((0, inst)).0 += loops.weight(block);
        }
    }

    let mut ranked: Vec<_> = found.into_iter().collect();
    ranked.shared_sort_by_key(|&(_, (weight, load))| (std::cmp::Reverse(weight), load));
    ranked.into_iter().take(MAX_PLACES).map(|(access, (_, load))| Place { access, load }).collect()
}

fn step<S: InstructionSet>(set: &S, func: &Function<S>, places: &[Place], inst: Inst) -> Step {
    let effects = set.effects(func, inst);
    let mut step = Step::default();
    let Some(access) = set.access(func, inst).filter(|_| !effects.intersects(Effects::SYNCHRONIZES)) else {
        if !effects.is_none() {
            for (index, place) in places.iter().enumerate() {
                let is_written =
                    effects.intersects(Effects::writing(place.access.heap) | Effects::SYNCHRONIZES);
                step.kills |= u64::from(is_written) << index;
            }
        }
        return step;
    };

    let is_plain = func.flow(func.block_of(inst)).inst() != Some(inst);
    for (index, place) in places.iter().enumerate() {
        let is_same = match access.stored {
            None => access == place.access && func.op(inst) == func.op(place.load),
            Some(_) => {
                let relation = alias(set, func, &access, &place.access);
                step.kills |= u64::from(relation != Alias::No) << index;
                relation == Alias::Must && set.reads_back(func, inst, place.load)
            }
        };
        step.touched = step.touched.or((is_same && is_plain).then_some(index));
    }
    step
}

/// The places known when each block starts; `None` if that takes too many sweeps to settle.
fn solve<S: InstructionSet>(func: &Function<S>, steps: &[Step]) -> Option<Vec<u64>> {
    let cfg = func.cfg();
    let mut at_start = vec![0; func.block_count()];
    let mut at_end = vec![u64::MAX; func.block_count()];
    for _ in 0..MAX_SWEEPS {
        let mut is_settled = true;
        for &block in cfg.blocks() {
            let incoming = cfg.predecessors(block).iter().map(|edge| at_end[edge.from.index()]);
            at_start[block.index()] = incoming.reduce(|one, other| one & other).unwrap_or(0);
            let known = func
                .all_insts(block)
                .fold(at_start[block.index()], |known, inst| steps[inst.index()].after(known));
            is_settled &= std::mem::replace(&mut at_end[block.index()], known) == known;
        }
        if is_settled {
            return Some(at_start);
        }
    }
    None
}
