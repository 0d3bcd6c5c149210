//! Block fusion: a block that only one jump enters becomes the end of the block that jumps. Linear time.

use crate::{Flow, Function, InstructionSet};

/// Joins each such pair, and says whether there was one.
pub fn fuse_blocks<S: InstructionSet>(func: &mut Function<S>) -> bool {
    let cfg = func.cfg();
    let mut changed = false;
    for &block in cfg.blocks() {
        while let Flow::Jump(branch) = func.flow(block)
            && cfg.predecessors(branch.target).len() == 1
            && func.region(branch.target) == func.region(block)
        {
            let next = branch.target;
            let args = branch.args.clone();
            for (param, arg) in func.take_params(next).into_iter().zip(args) {
                func.replace(param, arg);
            }
            func.move_insts(next, 0, block);
            let flow = func.set_flow(next, Flow::Unreachable);
            func.set_flow(block, flow);
            changed = true;
        }
    }
    func.resolve_aliases();
    changed
}
