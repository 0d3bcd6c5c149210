//! Loads and stores of vectors, as those of their lanes.
//!
//! The highest lane goes first. If that is in bounds then all are, so a store that traps has written nothing.

use rustc_hash::FxHashMap;
use ungoto_ir::analysis::UseCounts;
use ungoto_ir::{Value, Values};
use ungoto_wasm::ir::{Body, Code, Kind, Op};

use super::scalars::Scalars;
use super::shape::Shape;

impl Scalars<'_> {
    /// The first `count` numbers of the kind that `code` loads, from the place of `access`.
    pub fn load(&mut self, access: Op, address: Value, code: Code, count: usize) -> Values {
        let lane = |index| self.builder.value(at_lane(access, code, index), &[address]);
        let mut lanes: Values = (0..count).rev().map(lane).collect();
        lanes.reverse();
        lanes
    }

    pub fn store(&mut self, access: Op, address: Value, shape: Shape, lanes: &[Value]) {
        let code = match shape {
            Shape::I8 => Code::I32Store8,
            Shape::I16 => Code::I32Store16,
            Shape::I32 => Code::I32Store,
            Shape::I64 => Code::I64Store,
            Shape::F32 => Code::F32Store,
            Shape::F64 => Code::F64Store,
        };
        for (index, &lane) in lanes.iter().enumerate().rev() {
            self.builder.inst(at_lane(access, code, index), &[address, lane]);
        }
    }
}

pub(super) fn load_of(shape: Shape) -> Code {
    match shape {
        Shape::I8 => Code::I32Load8U,
        Shape::I16 => Code::I32Load16U,
        Shape::I32 => Code::I32Load,
        Shape::I64 => Code::I64Load,
        Shape::F32 => Code::F32Load,
        Shape::F64 => Code::F64Load,
    }
}

/// The load of a number half as wide as a lane of `shape`.
pub(super) fn widening_load_of(shape: Shape, is_signed: bool) -> Code {
    match (shape, is_signed) {
        (Shape::I16, true) => Code::I32Load8S,
        (Shape::I16, false) => Code::I32Load8U,
        (Shape::I32, true) => Code::I32Load16S,
        (Shape::I32, false) => Code::I32Load16U,
        (_, true) => Code::I64Load32S,
        (_, false) => Code::I64Load32U,
    }
}

fn at_lane(access: Op, code: Code, index: usize) -> Op {
    let width = code.info().width;
    let offset = access.offset() + index as u64 * u64::from(width);
    access.with_code(code).with_lane(0).with_alignment(width.ilog2() as u8).with_offset(offset)
}

/// Removes each unused load that can't trap, since its block has already accessed memory further from its address.
pub(crate) fn drop_unused_loads(func: &mut Body) -> bool {
    let uses = UseCounts::without_blocks(func);
    let mut changed = false;
    for &block in func.cfg().blocks() {
        let mut reached = FxHashMap::<(u32, Value), u64>::default();
        func.retain_insts(block, |func, inst| {
            let op = func.op(inst);
            let info = op.code.info();
            if !matches!(info.kind, Kind::Load | Kind::Store) {
                return true;
            }
            let end = op.offset().saturating_add(info.width.into());
            let known = reached.entry((op.memory(), func.args(inst)[0])).or_default();
            let is_needless = info.kind == Kind::Load && end <= *known && uses.of(func.result(inst)) == 0;
            *known = end.max(*known);
            changed |= is_needless;
            !is_needless
        });
    }
    changed
}
