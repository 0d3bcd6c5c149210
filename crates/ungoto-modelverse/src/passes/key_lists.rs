//! A `dict_keys` set that is only measured and popped becomes a Python list of the keys. Linear time.

use ungoto_ir::analysis::{User, Uses};
use ungoto_ir::{Inst, Value};

use crate::ir::{Function, Modelverse, Op, Type, instructions};
use crate::primitives::Primitive;

pub(crate) fn run(_: &Modelverse, func: &mut Function) {
    let uses = Uses::compute(func);
    for inst in instructions(func) {
        let Op::Collect(Primitive::DictKeys, layout, _) = func.op(inst) else { continue };
        let keys = func.result(inst);
        let Some((reads, users)) = measured_and_popped(func, &uses, keys) else { continue };
        func.rewrite(inst, Op::KeyList(layout), &[func.args(inst)[0]]);
        func.set_value_type(keys, Type::Keys);
        for user in users {
            let op = match func.op(user) {
                Op::Collect(Primitive::SetPop, _, ty) => Op::KeyPop(layout, ty),
                _ => Op::KeyCount(layout),
            };
            func.rewrite(user, op, &[keys]);
        }
        for read in reads {
            func.retain_insts(func.block_of(read), |_, inst| inst != read);
        }
    }
}

/// The reads of `keys` as a container, and what then uses it, unless that does more than measure and pop.
fn measured_and_popped(func: &Function, uses: &Uses, keys: Value) -> Option<(Vec<Inst>, Vec<Inst>)> {
    let mut reads = Vec::new();
    let mut users = Vec::new();
    let mut work = uses.of(keys).to_vec();
    while let Some(user) = work.pop() {
        let User::Inst(inst) = user else { return None };
        match func.op(inst) {
            Op::Read(Type::Container) => {
                reads.push(inst);
                work.extend(uses.of(func.result(inst)));
            }
            Op::Collect(Primitive::DictLen | Primitive::ListLen | Primitive::SetPop, ..) => users.push(inst),
            _ => return None,
        }
    }
    Some((reads, users))
}
