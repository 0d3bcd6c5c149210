//! Scalar replacement: an aggregate or a stack slot that is only loaded from and stored to becomes variables.
//!
//! Its address must go nowhere else, and any two of its places must be equal or apart. Near-linear time.

use rustc_hash::FxHashMap;
use ungoto_ir::analysis::{User, Uses};
use ungoto_ir::{Access, Builder, Effects, Function, Inst, InstructionSet, SharedSort, Variable};

use crate::Context;

/// A part of one object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    heap: usize,
    space: u32,
    offset: u64,
    size: u32,
}

fn place(access: &Access) -> Place {
    Place { heap: access.heap.index(), space: access.space, offset: access.offset, size: access.size }
}

/// What stands in for one instruction.
enum Role {
    Initializes(Vec<(Variable, ungoto_ir::Value)>),
    Loads(Variable),
    /// `None` for a place that nothing loads.
    Stores(Option<Variable>),
}

pub(super) fn run<S: InstructionSet>(func: &mut Function<S>, cx: &Context<'_, S>) -> bool {
    let set = cx.set;
    let cfg = func.cfg();
    let is_allocation = |&inst: &Inst| {
        let effects = set.effects(func, inst);
        effects.intersects(Effects::ALLOCATES) && effects.is_removable() && func.results(inst).len() == 1
    };
    let allocations: Vec<Inst> =
        cfg.blocks().iter().flat_map(|&block| func.insts(block)).copied().filter(is_allocation).collect();
    if allocations.is_empty() {
        return false;
    }

    let uses = Uses::compute(func);
    let mut builder = Builder::new(set, func);
    let mut roles = FxHashMap::default();
    // What the initial values need is made aside, and goes where the allocation was.
    let mut preludes = FxHashMap::default();
    for allocation in allocations {
        let Some(accesses) = accesses(set, builder.func(), &uses, allocation) else { continue };
        let aside = builder.add_block(&[]);
        builder.switch_to(aside);
        if let Some(found) = plan(&mut builder, allocation, &accesses) {
            roles.extend(found);
            preludes.insert(allocation, aside);
        }
    }

    if !roles.is_empty() {
        for &block in cfg.blocks() {
            builder.switch_to(block);
            for inst in builder.func_mut().take_insts(block) {
                match roles.get(&inst) {
                    None => builder.func_mut().append(block, inst),
                    Some(role) => {
                        if let Some(&aside) = preludes.get(&inst) {
                            builder.func_mut().move_insts(aside, 0, block);
                        }
                        role.play(&mut builder, inst);
                    }
                }
            }
        }
    }
    builder.finish();
    !roles.is_empty()
}

impl Role {
    /// Does with variables what `inst` did with memory.
    fn play<S: InstructionSet>(&self, builder: &mut Builder<'_, S>, inst: Inst) {
        match *self {
            Role::Initializes(ref values) => {
                for &(variable, value) in values {
                    builder.assign(variable, value);
                }
            }
            Role::Loads(variable) => {
                let value = builder.read(variable);
                let func = builder.func_mut();
                func.replace(func.result(inst), value);
            }
            Role::Stores(Some(variable)) => {
                if let Some(value) =
                    builder.set().access(builder.func(), inst).and_then(|access| access.stored)
                {
                    builder.assign(variable, value);
                }
            }
            Role::Stores(None) => {}
        }
    }
}

/// The loads and stores of the object, sorted by place; `None` if it escapes.
fn accesses<S: InstructionSet>(
    set: &S,
    func: &Function<S>,
    uses: &Uses,
    allocation: Inst,
) -> Option<Vec<(Access, Inst)>> {
    let object = func.result(allocation);
    let home = func.block_of(allocation);
    let access = |user: &User| {
        let &User::Inst(inst) = user else { return None };
        let access = set.access(func, inst)?;
        let block = func.block_of(inst);
        let is_plain = func.flow(block).inst() != Some(inst) && func.region(block) == func.region(home);
        let is_only_base =
            access.base == Some(object) && func.args(inst).iter().filter(|&&arg| arg == object).count() == 1;
        (is_plain && is_only_base).then_some((access, inst))
    };
    let mut accesses: Vec<(Access, Inst)> = uses.of(object).iter().map(access).collect::<Option<_>>()?;
    accesses.shared_sort_by_key(|(access, _)| place(access));

    let overlap = |one: Place, next: Place| {
        one != next
            && one.heap == next.heap
            && one.space == next.space
            && next.offset - one.offset < one.size.into()
    };
    (!accesses.windows(2).any(|pair| overlap(place(&pair[0].0), place(&pair[1].0)))).then_some(accesses)
}

fn plan<S: InstructionSet>(
    builder: &mut Builder<'_, S>,
    allocation: Inst,
    accesses: &[(Access, Inst)],
) -> Option<Vec<(Inst, Role)>> {
    let set = builder.set();
    let mut roles = Vec::new();
    let mut initial = Vec::new();
    for group in accesses.chunk_by(|one, other| place(&one.0) == place(&other.0)) {
        let values: Vec<_> = group
            .iter()
            .map(|&(_, inst)| set.initial_value(builder, allocation, inst))
            .collect::<Option<_>>()?;

        let func = builder.func();
        let type_of = |(access, inst): &(Access, Inst)| {
            func.value_type(access.stored.unwrap_or_else(|| func.result(*inst)))
        };
        let loaded = group.iter().find(|pair| pair.0.stored.is_none()).map(type_of);
        let fits = |pair: &(Access, Inst), ty| {
            if pair.0.stored.is_some() { set.is_subtype(type_of(pair), ty) } else { type_of(pair) == ty }
        };
        if loaded.is_some_and(|ty| {
            !group.iter().all(|pair| fits(pair, ty)) || !set.is_subtype(func.value_type(values[0]), ty)
        }) {
            return None;
        }

        let variable = loaded.map(|ty| builder.declare(ty));
        initial.extend(variable.map(|variable| (variable, values[0])));
        roles.extend(group.iter().map(|&(access, inst)| match (access.stored, variable) {
            (None, Some(variable)) => (inst, Role::Loads(variable)),
            _ => (inst, Role::Stores(variable)),
        }));
    }
    roles.push((allocation, Role::Initializes(initial)));
    Some(roles)
}
