//! A box that is only unboxed is neither made nor opened. Any other use could change what is in it. Linear time.

use ungoto_ir::analysis::UseCounts;
use ungoto_ir::{Inst, Value};

use crate::ir::{Builder, Cil, Code, Function, coerce, source};

pub(crate) fn run<'a>(set: &Cil<'a>, func: &mut Function<'a>) -> bool {
    let cfg = func.cfg();
    let uses = UseCounts::compute(func);
    let mut changed = false;
    let mut builder = Builder::new(set, func);
    for &block in cfg.blocks() {
        builder.switch_to(block);
        for inst in builder.func_mut().take_insts(block) {
            let boxed = contents(set, builder.func(), &uses, inst);
            let ty = || set.metadata.named[&builder.func().op(inst).token].ty;
            match boxed.map(|value| (value, ty())).and_then(|(value, ty)| coerce(&mut builder, value, ty)) {
                Some(value) => {
                    let func = builder.func_mut();
                    func.replace(func.result(inst), value);
                    changed = true;
                }
                None => builder.func_mut().append(block, inst),
            }
        }
    }
    func.resolve_aliases();
    changed
}

fn contents(set: &Cil<'_>, func: &Function<'_>, uses: &UseCounts, unbox: Inst) -> Option<Value> {
    let op = Some(func.op(unbox)).filter(|op| op.code == Code::UnboxAny)?;
    let mut object = func.args(unbox)[0];
    loop {
        let (maker, args) = source(func, object)?;
        if uses.of(object) != 1 {
            return None;
        }
        match maker.code {
            Code::As => object = args[0],
            Code::Box if set.metadata.named[&maker.token].ty == set.metadata.named[&op.token].ty => {
                return Some(args[0]);
            }
            _ => return None,
        }
    }
}
