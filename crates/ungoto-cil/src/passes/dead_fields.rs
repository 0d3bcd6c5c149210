//! Drops a store to a field that the next effect overwrites. On null, that one fails in its place.

use ungoto_ir::{Inst, InstructionSet};

use super::edits::remove;
use crate::ir::{Cil, Code, Function};

pub(crate) fn run<'a>(set: &Cil<'a>, func: &mut Function<'a>) -> bool {
    let mut dead = Vec::new();
    for &block in func.cfg().blocks() {
        let effects: Vec<Inst> =
            func.insts(block).iter().copied().filter(|&it| !set.effects(func, it).is_none()).collect();
        let place = |inst| {
            let op = func.op(inst);
            (op.code == Code::StoreField && set.has_separate_field(op)).then(|| (op, func.args(inst)[0]))
        };
        let is_overwritten =
            |pair: &&[Inst]| place(pair[0]).is_some_and(|first| place(pair[1]) == Some(first));
        dead.extend(effects.windows(2).filter(is_overwritten).map(|pair| pair[0]));
    }
    remove(func, dead)
}
