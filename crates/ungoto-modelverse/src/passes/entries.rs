//! Gives each function that exists as a value a copy for calls through that value.
//!
//! Unknown callers then pollute only the copy's types. The original keeps its known callers, and the
//! positional, unboxed signature that they allow.

use rustc_hash::FxHashMap;
use ungoto_ir::analysis::{User, Uses};
use ungoto_ir::{FuncId, Inst};

use crate::analysis::Reach;
use crate::ir::{Code, Function, Module, Op, instructions};

pub(super) fn run(module: &mut Module) {
    let mut copier = Copier { copies: FxHashMap::default(), unvisited: Vec::new() };
    for index in Reach::of(module).values {
        if let Code::Compiled(original) = module.set.declarations[index].code {
            module.set.declarations[index].code = Code::Compiled(copier.copy(module, original));
        }
    }
    while let Some(copy) = copier.unvisited.pop() {
        let uses = Uses::compute(&module.bodies[copy.index()]);
        for inst in instructions(&module.bodies[copy.index()]) {
            let body = &module.bodies[copy.index()];
            if let Op::Call(callee) = body.op(inst)
                && !passes_only_values(body, &uses, inst)
            {
                let args = body.args(inst).to_vec();
                let callee = copier.copy(module, callee);
                module.bodies[copy.index()].rewrite(inst, Op::Call(callee), &args);
            }
        }
    }
}

/// Whether no unknown element goes into the call, and the identity of its result isn't looked at.
fn passes_only_values(func: &Function, uses: &Uses, call: Inst) -> bool {
    let is_scalar =
        |&arg| func.defining_inst(arg).is_some_and(|inst| matches!(func.op(inst), Op::Box | Op::Refine));
    let is_read = |user: &User| matches!(*user, User::Inst(inst) if matches!(func.op(inst), Op::Read(_)));
    let is_idle = |user: &User| matches!(*user, User::Inst(inst) if func.op(inst) == Op::Refine && uses.of(func.result(inst)).is_empty());
    func.args(call).iter().all(|arg| func.constant(*arg).is_some() || is_scalar(arg))
        && func.flow(func.block_of(call)).inst() != Some(call)
        && uses.of(func.result(call)).iter().all(|user| is_read(user) || is_idle(user))
}

struct Copier {
    copies: FxHashMap<FuncId, FuncId>,
    unvisited: Vec<FuncId>,
}

impl Copier {
    fn copy(&mut self, module: &mut Module, original: FuncId) -> FuncId {
        *self.copies.entry(original).or_insert_with(|| {
            let copy = FuncId::from_u32(module.bodies.len() as u32);
            module.bodies.push(module.bodies[original.index()].clone());
            module.set.signatures.push(module.set.signatures[original.index()].clone());
            self.unvisited.push(copy);
            copy
        })
    }
}
