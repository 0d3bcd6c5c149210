//! How values pass through block parameters, for the passes that unbox within one function.

use ungoto_ir::analysis::User;
use ungoto_ir::{Block, Edge, Value};

use crate::ir::{Function, Op, Type};

/// A parameter of a block other than the entry, and what each branch passes for it.
pub(super) struct Merge {
    pub param: Value,
    pub index: usize,
    pub edges: Vec<Edge>,
}

pub(super) fn merges(func: &Function, chosen: impl Fn(Type) -> bool) -> Vec<Merge> {
    let cfg = func.cfg();
    let of_block = |&block: &Block| {
        let edges = cfg.predecessors(block);
        func.params(block).iter().enumerate().map(move |(index, &param)| (index, param, edges))
    };
    let params = cfg.blocks()[1..].iter().flat_map(of_block).filter(|param| chosen(func.value_type(param.1)));
    params.map(|(index, param, edges)| Merge { param, index, edges: edges.to_vec() }).collect()
}

impl Merge {
    pub fn arguments<'a>(&'a self, func: &'a Function) -> impl Iterator<Item = Value> + 'a {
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
