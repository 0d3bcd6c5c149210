//! Inlining: a direct call becomes a copy of its callee, when the context offers one.
//!
//! Calls inside a copy are left alone, since callees come already optimized. Each block's last call goes
//! first, which keeps the time linear in the result.

use ungoto_ir::{Function, InstructionSet, edit};

use crate::{Context, Site};

pub(super) fn run<S: InstructionSet>(func: &mut Function<S>, cx: &Context<'_, S>) -> bool {
    let Some(callees) = cx.callees else { return false };
    let cfg = func.cfg();
    let loops = func.loops();
    let mut chosen = Vec::new();
    for &block in cfg.blocks() {
        for inst in func.all_insts(block).rev() {
            let Some(callee) = cx.set.callee(func.op(inst)).filter(|&callee| callee != cx.id) else {
                continue;
            };
            let args = func.args(inst);
            let constant_arguments = args.iter().filter(|&&arg| func.constant(arg).is_some()).count() as u32;
            let site =
                Site { loop_depth: loops.depth(block), arguments: args.len() as u32, constant_arguments };
            chosen.extend(callees.body(callee, site).map(|body| (inst, body)));
        }
    }
    for (inst, body) in &chosen {
        edit::replace_with_graph(cx.set, func, *inst, body);
    }
    !chosen.is_empty()
}
