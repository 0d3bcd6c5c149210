//! Reads an element where it is defined, if a loop would read it again and again, or nothing else is done
//! with it. A node's value never changes, and value numbering then leaves one read. Linear time.

use ungoto_ir::Value;
use ungoto_ir::analysis::{User, Uses};

use super::merges::is_read;
use crate::ir::{Function, Modelverse, Op};

pub(crate) fn run(_: &Modelverse, func: &mut Function) {
    let cfg = func.cfg();
    let loops = func.loops();
    let uses = Uses::compute(func);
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
        for param in func.params(block).to_vec() {
            read_early(func, param);
        }
        for inst in insts {
            func.append(block, inst);
            for result in func.results(inst) {
                read_early(func, result);
            }
        }
    }
}
