//! Which structs are worth taking apart. Those that are copied into each other are judged together.

use rustc_hash::{FxHashMap, FxHashSet};
use ungoto_ir::analysis::{UnionFind, User, Uses};
use ungoto_ir::{Block, Definition, Flow, Position, Value};

use super::packing::{self, Packing};
use crate::analysis::containment::Containment;
use crate::ir::build::variable_type;
use crate::ir::{Code, Function, all_insts, is_alloca};
use crate::metadata::{Kind, Type};
use crate::scope::Scope;

/// What a constructor's call costs beside its arguments, where an access of a field costs 1.
const COST_OF_A_CALL: u64 = 4;

/// What happens to the structs of one group, each time weighted by the loops around it.
#[derive(Default)]
struct Tally {
    accesses: u64,
    constructions: u64,
    /// Where a whole struct comes from elsewhere, and where one is needed.
    sources: Vec<(u64, Position)>,
    sinks: Vec<(u64, Position)>,
    is_impossible: bool,
}

struct Survey<'s, 'a> {
    within: Containment<'s, 'a>,
    members: FxHashSet<Value>,
    groups: UnionFind,
}

/// The locals, the loads of them, the parameters and the results of constructors that are to become their fields.
pub(super) fn choose<'a>(scope: &Scope<'_, 'a>, func: &Function<'a>) -> FxHashSet<Value> {
    let uses = Uses::compute(func);
    let within = Containment { set: scope.set, func, uses: &uses };
    let members = members(scope, &within);
    if members.is_empty() {
        return FxHashSet::default();
    }

    let mut survey = Survey {
        within,
        members: members.iter().copied().collect(),
        groups: UnionFind::new(func.value_count()),
    };
    let tallies: Vec<Tally> = members.iter().map(|&member| survey.tally(member)).collect();
    let mut totals = FxHashMap::<usize, (Type, Tally)>::default();
    for (&member, tally) in members.iter().zip(tallies) {
        let ty = if is_alloca(func, member) { variable_type(func, member) } else { func.value_type(member) };
        let (_, total) = totals.entry(survey.groups.find(member.index())).or_insert((ty, Tally::default()));
        total.accesses += tally.accesses;
        total.constructions += tally.constructions;
        total.sources.extend(tally.sources);
        total.sinks.extend(tally.sinks);
        total.is_impossible |= tally.is_impossible;
    }

    totals.retain(|_, (ty, total)| pays(scope, *ty, total));
    members.into_iter().filter(|member| totals.contains_key(&survey.groups.find(member.index()))).collect()
}

fn members<'a>(scope: &Scope<'_, 'a>, within: &Containment<'_, 'a>) -> Vec<Value> {
    let Containment { set, func, uses } = *within;
    let layout = |ty: Type| if ty.kind == Kind::Value { set.metadata.layout(ty) } else { None };
    let mut members = Vec::new();
    for &block in &func.cfg().blocks()[1..] {
        members.extend(func.params(block).iter().filter(|&&param| layout(func.value_type(param)).is_some()));
    }

    for inst in all_insts(func) {
        let op = func.op(inst);
        let Some(result) = func.results(inst).next() else { continue };
        if op.code == Code::NewObject && layout(func.value_type(result)).is_some() {
            members.extend(packing::plain_constructor(scope, op.token).map(|_| result));
        } else if let (Code::Alloca, 0, Some(layout)) = (op.code, op.flags, layout(op.ty)) {
            let code = |user| within.as_subject(result, user).map(|inst| func.op(inst).code);
            let is_close = |&user: &User| match code(user) {
                Some(Code::Load | Code::Store | Code::InitObject) => true,
                _ => within.is_field_use(result, layout, user),
            };
            if uses.of(result).iter().all(is_close) && within.stays_local(result, op.ty) {
                members.push(result);
                let loads = uses.of(result).iter().filter(|&&user| code(user) == Some(Code::Load));
                members.extend(
                    loads.filter_map(|&user| within.as_subject(result, user)).map(|load| func.result(load)),
                );
            }
        }
    }
    members
}

/// The position of what is added for the flow of `block`.
pub(super) fn position_of_flow(func: &Function<'_>, block: Block) -> Position {
    func.all_insts(block).next_back().map(|inst| func.position(inst)).unwrap_or_default()
}

impl Survey<'_, '_> {
    fn tally(&mut self, member: Value) -> Tally {
        let Containment { set, func, uses } = self.within;
        let loops = func.loops();
        let mut tally = Tally::default();
        match func.definition(member) {
            Definition::Param(block) => self.tally_arguments(member, block, &mut tally),
            Definition::Result(inst) if func.op(inst).code == Code::NewObject => {
                tally.constructions = loops.weight(func.block_of(inst));
            }
            _ => {}
        }

        let is_variable = is_alloca(func, member);
        for &user in uses.of(member) {
            let weight = loops.weight(user.block(func));
            let User::Inst(inst) = user else {
                // What a branch passes on goes to another member.
                if let User::Flow(block) = user {
                    tally.sinks.push((weight, position_of_flow(func, block)));
                }
                continue;
            };
            let op = func.op(inst);
            let args = func.args(inst);
            match op.code {
                Code::Load => self.groups.merge(func.result(inst).index(), member.index()),
                Code::InitObject => {}
                Code::Store if is_variable => {
                    self.copy(args[1], member, (weight, func.position(inst)), &mut tally)
                }
                Code::Store if self.members.contains(&args[0]) => {}
                _ if is_variable => tally.accesses += weight,
                Code::LoadField => {
                    let layout = set.metadata.layout(func.value_type(member)).unwrap_or_default();
                    tally.accesses += weight;
                    tally.is_impossible |= op.flags != 0 || set.metadata.place_in(layout, op.token).is_none();
                }
                _ => tally.sinks.push((weight, func.position(inst))),
            }
        }
        tally
    }

    fn tally_arguments(&mut self, param: Value, block: Block, tally: &mut Tally) {
        let func = self.within.func;
        let index = func.params(block).iter().position(|&other| other == param).expect("it is its block's");
        for &edge in func.cfg().predecessors(block) {
            let arg = func.branch(edge).args[index];
            let place = (func.loops().weight(edge.from), position_of_flow(func, edge.from));
            self.copy(arg, param, place, tally);
            // A guard's block can hold no code.
            tally.is_impossible |=
                matches!(func.flow(edge.from), Flow::Try { .. }) && !self.members.contains(&arg);
        }
    }

    fn copy(&mut self, from: Value, to: Value, place: (u64, Position), tally: &mut Tally) {
        if self.members.contains(&from) {
            self.groups.merge(from.index(), to.index());
        } else {
            tally.sources.push(place);
            tally.is_impossible |= self.within.func.defining_block(from).is_none();
        }
    }
}

fn pays(scope: &Scope<'_, '_>, ty: Type, tally: &Tally) -> bool {
    let metadata = scope.set.metadata;
    let layout = metadata.layout(ty).unwrap_or_default();
    let fields = layout.len() as u64;
    let total = |places: &[(u64, Position)]| places.iter().map(|&(weight, _)| weight).sum::<u64>();
    let gain = tally.accesses + tally.constructions * (fields + COST_OF_A_CALL);
    if tally.is_impossible
        || gain == 0
        || !layout.iter().all(|field| scope.rights.may_hold(metadata.fields[field].ty))
    {
        return false;
    }

    let allows = |loan, places: &[(u64, Position)]| {
        places.iter().all(|&(_, position)| scope.rights.allows(loan, position))
    };
    let reads = packing::loan(scope, ty, Code::LoadField);
    if !allows(&reads, &tally.sources) {
        return false;
    } else if tally.sinks.is_empty() {
        // Only the fields that are used are read.
        return true;
    }

    let packing = packing::packing(scope, ty);
    let cost_of_packing = match &packing {
        Packing::Constructor(..) => fields + COST_OF_A_CALL,
        Packing::Stores(loan) if !allows(loan, &tally.sinks) => return false,
        Packing::Stores(_) => fields + 1,
    };
    gain > total(&tally.sinks) * cost_of_packing + total(&tally.sources) * fields
}
