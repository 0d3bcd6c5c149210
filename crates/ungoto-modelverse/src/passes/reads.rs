//! Unboxes within one function: a block parameter whose node is only ever read takes the plain form instead.
//!
//! The read moves to the branches, where it often meets the node's making, and both fold away. Linear time.

use ungoto_ir::analysis::{User, Uses};
use ungoto_ir::{Block, Definition, Edge, SecondaryMap, Value};

use crate::ir::{Function, Modelverse, Op, Type};

/// A parameter of a block other than the entry, and what each branch passes for it.
struct Merge {
    param: Value,
    index: usize,
    edges: Vec<Edge>,
}

fn merges(func: &Function, chosen: impl Fn(Type) -> bool) -> Vec<Merge> {
    let cfg = func.cfg();
    let of_block = |&block: &Block| {
        let edges = cfg.predecessors(block);
        func.params(block).iter().enumerate().map(move |(index, &param)| (index, param, edges))
    };
    let params = cfg.blocks()[1..].iter().flat_map(of_block).filter(|param| chosen(func.value_type(param.1)));
    params.map(|(index, param, edges)| Merge { param, index, edges: edges.to_vec() }).collect()
}

impl Merge {
    fn arguments<'a>(&'a self, func: &'a Function) -> impl Iterator<Item = Value> + 'a {
        self.edges.iter().map(|&edge| func.branch(edge).args[self.index])
    }
}

/// The parameter that a use passes its value to.
pub(super) fn receiver(func: &Function, user: User) -> Option<Value> {
    let User::Branch(edge, index) = user else { return None };
    Some(func.params(func.branch(edge).target)[index as usize])
}

pub(super) fn is_read(func: &Function, user: User) -> bool {
    matches!(user, User::Inst(inst) if matches!(func.op(inst), Op::Read(ty) if ty == Type::Any || ty.is_scalar()))
}

pub(super) fn run(_: &Modelverse, func: &mut Function) {
    let (uses, merges) = (Uses::compute(func), merges(func, |ty| ty == Type::Element));
    let mut only_read = SecondaryMap::<Value, Option<&Merge>>::new();
    merges.iter().for_each(|merge| only_read[merge.param] = Some(merge));

    let is_harmless =
        |&user: &User| is_read(func, user) || receiver(func, user).is_some_and(|to| only_read[to].is_some());
    let mut needed: Vec<Value> = merges
        .iter()
        .map(|merge| merge.param)
        .filter(|&param| !uses.of(param).iter().all(is_harmless))
        .collect();
    while let Some(param) = needed.pop() {
        needed.extend(only_read[param].take().iter().flat_map(|merge| merge.arguments(func)));
    }
    for merge in merges.iter().filter(|merge| only_read[merge.param].is_some()) {
        func.set_value_type(merge.param, Type::Any);
        for &edge in &merge.edges {
            let arg = func.branch(edge).args[merge.index];
            if only_read[arg].is_none() {
                let read = func.add_inst(Op::Read(Type::Any), &[arg], &[Type::Any], Default::default());
                func.append(edge.from, read);
                func.branch_args_mut(edge)[merge.index] = func.result(read);
            }
        }
        for &user in uses.of(merge.param) {
            let User::Inst(read) = user else { continue };
            match func.value_type(func.result(read)) {
                Type::Any => func.replace(func.result(read), merge.param),
                // It can't fail, and goes if `narrow` can tell.
                ty => func.rewrite(read, Op::Check(ty), &[merge.param]),
            }
        }
    }
    for &block in func.cfg().blocks() {
        func.retain_insts(block, |func, inst| {
            !func.results(inst).any(|result| matches!(func.definition(result), Definition::Alias(_)))
        });
    }
    func.resolve_aliases();
}

/// Reads an element where it is defined, if a loop would read it again and again, or nothing else is done
/// with it. A node's value never changes, and value numbering then leaves one read.
pub(super) fn hoist(_: &Modelverse, func: &mut Function) {
    let (cfg, loops, uses) = (func.cfg(), func.loops(), Uses::compute(func));
    for &block in cfg.blocks() {
        let read_early = |func: &mut Function, element: Value| {
            let reads = || uses.of(element).iter().filter(|&&user| is_read(func, user));
            let is_repeated = |user: &User| {
                loops.innermost(user.block(func)).is_some_and(|header| !loops.contains(header, block))
            };
            let is_only_read = reads().count() == uses.of(element).len() && uses.of(element).len() > 1;
            if let Some(&User::Inst(read)) = reads().find(|user| is_only_read || is_repeated(user)) {
                let ty = func.value_type(func.result(read));
                let early = func.add_inst(Op::Read(ty), &[element], &[ty], Default::default());
                func.append(block, early);
            }
        };
        let insts = func.take_insts(block);
        func.params(block).to_vec().into_iter().for_each(|param| read_early(func, param));
        for inst in insts {
            func.append(block, inst);
            func.results(inst).for_each(|result| read_early(func, result));
        }
    }
}

/// Gives each block parameter in plain form the least type that all its arguments have.
pub(super) fn narrow(_: &Modelverse, func: &mut Function) {
    let (uses, merges) = (Uses::compute(func), merges(func, |ty| matches!(ty, Type::Any | Type::Scalar)));
    let mut is_open = SecondaryMap::<Value, bool>::new();
    for merge in &merges {
        is_open[merge.param] = true;
        func.set_value_type(merge.param, Type::Never);
    }
    let flows = |merge: &Merge| merge.arguments(func).map(|arg| (arg, merge.param)).collect::<Vec<_>>();
    let mut work: Vec<(Value, Value)> = merges.iter().flat_map(flows).collect();
    while let Some((arg, param)) = work.pop() {
        let joined = func.value_type(param).join(func.value_type(arg));
        if joined != func.value_type(param) {
            func.set_value_type(param, joined);
            let receivers = uses.of(param).iter().filter_map(|&user| receiver(func, user));
            work.extend(receivers.filter(|&to| is_open[to]).map(|to| (param, to)));
        }
    }
}
