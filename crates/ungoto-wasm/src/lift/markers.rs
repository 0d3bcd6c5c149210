//! Flows have no positions, so what is known of one is kept by an instruction that no pass removes.
//!
//! Each marker has its offset for an index, so that no two are merged. `to_wasm/function/markers.rs` takes them out.

use ungoto_ir::{Block, Edge, Position, edit};

use super::Lifter;
use crate::ir::{Code, Op};

impl Lifter<'_> {
    fn mark(&mut self, block: Block, code: Code, offset: u32) {
        let func = self.builder.func_mut();
        let marker = func.add_inst(Op::indexed(code, offset), &[], &[], Position(offset));
        func.append(block, marker);
    }

    /// Comes before the `unreachable` at `offset`.
    pub(super) fn mark_trap(&mut self, offset: u32) {
        self.mark(self.builder.block(), Code::Unreachable, offset);
    }

    /// Comes after the `if` or `br_if` at `offset`, which has ended `block`.
    pub(super) fn mark_hint(&mut self, block: Block, is_likely: bool, offset: u32) {
        if self.builder.func().flow(block).as_branch_if().is_some() {
            let cold =
                edit::split_edge(self.builder.func_mut(), Edge { from: block, index: is_likely.into() });
            self.mark(cold, Code::Nop, offset);
        }
    }
}
