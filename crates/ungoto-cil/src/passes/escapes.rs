//! Gives an object or a struct that escapes on some paths a twin for those paths, so that it can become values.
//!
//! The blocks from an escape on, as far as there is a use, get the twin. It is made on each way into them, from
//! what the original holds by then. A budget keeps the time linear.

use rustc_hash::FxHashSet;
use ungoto_ir::analysis::{User, Uses};
use ungoto_ir::{Block, Edge, Flow, Inst, SharedSort, Value, edit};

use super::objects::Construction;
use crate::analysis::containment::{Containment, touches_whole};
use crate::analysis::paths::{doomed_blocks, live_blocks};
use crate::inlining::Loan;
use crate::ir::build::{add_variable, load, store, variable_type};
use crate::ir::{Builder, Code, Function, Op, all_insts};
use crate::metadata::Kind;
use crate::outcome::Kept;
use crate::scope::Scope;

const STEPS_PER_INSTRUCTION: usize = 64;
/// How many copies of the code that makes a twin there may be.
const MAX_ENTRIES: usize = 4;
/// Each change is followed by a new analysis.
const MAX_TWINS: usize = 8;
/// What it costs to put a struct together, beside its fields.
const COST_OF_PACKING: u64 = 4;

/// Where the twin stands for the original.
struct Escaped {
    blocks: FxHashSet<Block>,
    entries: Vec<Edge>,
    /// The blocks in which the original is still needed at the start, these among them.
    live: FxHashSet<Block>,
}

pub(crate) fn run<'a>(scope: &Scope<'_, 'a>, func: &mut Function<'a>) -> Result<bool, Kept> {
    let mut budget = STEPS_PER_INSTRUCTION * func.inst_count();
    let mut uses = Uses::compute(func);
    let mut twins = 0;
    for inst in all_insts(func) {
        let has_twin = match func.op(inst).code {
            Code::NewObject => give_object_twin(scope, func, &uses, inst, &mut budget),
            Code::Alloca => give_struct_twin(scope, func, &uses, inst, &mut budget)?,
            _ => false,
        };
        if has_twin {
            twins += 1;
            uses = Uses::compute(func);
        }
        if twins == MAX_TWINS {
            break;
        }
    }
    Ok(twins > 0)
}

/// `None` if `value` escapes nowhere or at once, or if an exception could lead from the twin to the original.
fn find_escaped(
    func: &Function<'_>,
    uses: &Uses,
    value: Value,
    is_close: impl Fn(User) -> bool,
    budget: &mut usize,
) -> Option<Escaped> {
    let home = func.defining_block(value)?;
    let users = uses.of(value);
    let mut work: Vec<Block> =
        users.iter().filter(|&&user| !is_close(user)).map(|user| user.block(func)).collect();
    let is_elsewhere = |user: &User| func.region(user.block(func)) != func.region(home);
    if work.is_empty() || work.contains(&home) || users.iter().any(is_elsewhere) {
        return None;
    }

    let live = live_blocks(func, home, users.iter().map(|user| user.block(func)), budget)?;
    let mut blocks = FxHashSet::default();
    while let Some(block) = work.pop() {
        if live.contains(&block) && blocks.insert(block) {
            work.extend(func.flow(block).branches().iter().map(|branch| branch.target));
        }
    }

    let cfg = func.cfg();
    let edges = blocks.iter().flat_map(|&block| cfg.predecessors(block));
    let mut entries: Vec<Edge> = edges.copied().filter(|edge| !blocks.contains(&edge.from)).collect();
    entries.shared_sort_by_key(|edge| (edge.from, edge.index));
    let is_plain =
        |edge: &Edge| func.region(edge.from) == func.region(home) && func.flow(edge.from).inst().is_none();
    (entries.len() <= MAX_ENTRIES && entries.iter().all(is_plain)).then_some(Escaped {
        blocks,
        entries,
        live,
    })
}

fn give_object_twin<'a>(
    scope: &Scope<'_, 'a>,
    func: &mut Function<'a>,
    uses: &Uses,
    inst: Inst,
    budget: &mut usize,
) -> bool {
    let set = scope.set;
    let object = func.result(inst);
    let Some(layout) = set.metadata.layout(func.value_type(object)) else { return false };
    let within = Containment { set, func, uses };
    let is_close = |user| within.is_field_use(object, layout, user);
    let Some(escaped) = find_escaped(func, uses, object, is_close, budget) else { return false };
    // The constructor runs again for the twin.
    let is_repeatable =
        Construction::of(scope, func, inst).is_some_and(|it| it.constructor.only_fills_fields(set));
    if !is_repeatable || !has_way_around(func, func.block_of(inst), &escaped) {
        return false;
    }

    let mut changed_fields = Vec::new();
    for &user in uses.of(object).iter().filter(|user| !escaped.blocks.contains(&user.block(func))) {
        if let User::Inst(user) = user
            && let Op { code: Code::StoreField | Code::FieldAddress, token, .. } = func.op(user)
            && !changed_fields.contains(&token)
        {
            changed_fields.push(token);
        }
    }
    let loan: Loan =
        scope.rights.loan_of(changed_fields.iter().map(|&field| Op::naming(Code::StoreField, field)));
    if loan.is_trial {
        return false;
    }
    scope.rights.take(&loan);

    let op = func.op(inst);
    let args = func.args(inst).to_vec();
    let mut builder = Builder::new(set, func);
    builder.set_position(builder.func().position(inst));
    let mut copies = Vec::new();
    for &entry in &escaped.entries {
        let block = edit::split_edge(builder.func_mut(), entry);
        builder.switch_to(block);
        let twin = builder.value(op, &args);
        for &field in &changed_fields {
            let read = Op::naming(Code::LoadField, field);
            scope.rights.take(&scope.rights.loan_of([read]));
            let value = builder.value(read, &[object]);
            builder.inst(Op::naming(Code::StoreField, field), &[twin, value]);
        }
        copies.push((object, block, twin));
    }
    edit::repair_dominance(func, &copies);
    edit::remove_trivial_params(func);
    true
}

/// Whether some path that does not throw is done with the object before it has escaped.
fn has_way_around(func: &Function<'_>, home: Block, escaped: &Escaped) -> bool {
    let is_doomed = doomed_blocks(func);
    let mut before =
        escaped.live.iter().copied().filter(|block| !escaped.blocks.contains(block)).chain([home]);
    before.any(|block| match func.flow(block) {
        Flow::Return(_) => true,
        flow => flow.branches().iter().any(|it| !escaped.live.contains(&it.target) && !is_doomed[it.target]),
    })
}

fn give_struct_twin<'a>(
    scope: &Scope<'_, 'a>,
    func: &mut Function<'a>,
    uses: &Uses,
    alloca: Inst,
    budget: &mut usize,
) -> Result<bool, Kept> {
    let set = scope.set;
    let variable = func.result(alloca);
    let ty = variable_type(func, variable);
    let layout = set.metadata.layout(ty).filter(|_| ty.kind == Kind::Value && func.op(alloca).flags == 0);
    let Some(layout) = layout else { return Ok(false) };
    let within = Containment { set, func, uses };
    let is_close = |user| {
        within.is_field_use(variable, layout, user)
            || within.as_subject(variable, user).is_some_and(|inst| touches_whole(set, func.op(inst), ty))
    };
    let Some(escaped) = find_escaped(func, uses, variable, is_close, budget) else { return Ok(false) };

    let loops = func.loops();
    let (inside, outside): (Vec<User>, Vec<User>) =
        uses.of(variable).iter().partition(|user| escaped.blocks.contains(&user.block(func)));
    let gain: u64 = outside.iter().map(|user| loops.weight(user.block(func))).sum();
    let entries: u64 = escaped
        .entries
        .iter()
        .map(|&edge| loops.weight(func.branch(edge).target).min(loops.weight(edge.from)))
        .sum();
    if gain <= entries * (layout.len() as u64 + COST_OF_PACKING)
        || inside.iter().any(|it| !matches!(it, User::Inst(_)))
    {
        return Ok(false);
    }

    let mut builder = Builder::new(set, func);
    let twin = add_variable(&mut builder, ty);
    for user in inside {
        if let User::Inst(inst) = user {
            builder.set_position(builder.func().position(inst));
            for arg in builder.func_mut().args_mut(inst).iter_mut().filter(|arg| **arg == variable) {
                *arg = twin;
            }
        }
    }
    for &entry in &escaped.entries {
        let block = edit::split_edge(builder.func_mut(), entry);
        builder.switch_to(block);
        let value = load(&mut builder, variable);
        store(&mut builder, twin, value)?;
    }
    Ok(true)
}
