//! Takes out the instructions that lifting added to carry what a flow can't: where an `unreachable` was, and which
//! side of a branch is unlikely.

use ungoto_ir::{Block, Flow, Position, SecondaryMap};

use crate::ir::{Body, Code, Tracing, Wasm};

#[derive(Default)]
pub(super) struct Markers {
    /// For a block that ends in `unreachable`, where that was.
    pub traps: SecondaryMap<Block, Option<Position>>,
    /// For a block that ends in a two-way branch, the index of the unlikely one.
    pub cold_sides: SecondaryMap<Block, Option<usize>>,
}

pub(super) fn take(set: &Wasm, func: &mut Body) -> Markers {
    let mut markers = Markers::default();
    if set.tracing == Tracing::Off {
        return markers;
    }

    let cfg = func.cfg();
    let mut is_cold = SecondaryMap::<Block, bool>::new();
    for &block in cfg.blocks() {
        func.retain_insts(block, |func, inst| {
            match func.op(inst).code {
                Code::Nop => is_cold[block] = true,
                Code::Unreachable => markers.traps[block] = Some(func.position(inst)),
                _ => return true,
            }
            false
        });
    }

    for &block in cfg.blocks() {
        let Some((_, then, otherwise)) = func.flow(block).as_branch_if() else { continue };
        let targets = [then.target, otherwise.target];
        if is_cold[targets[0]] == is_cold[targets[1]] {
            continue;
        }
        let side = usize::from(is_cold[targets[1]]);
        markers.cold_sides[block] = Some(side);

        // A block that only held the marker would cost a `br_if` its short form.
        let cold = targets[side];
        if let Flow::Jump(onward) = func.flow(cold)
            && func.insts(cold).is_empty()
            && func.params(cold).is_empty()
            && onward.target != targets[1 - side]
        {
            func.branches_mut(block)[side] = onward.clone();
        }
    }
    markers
}
