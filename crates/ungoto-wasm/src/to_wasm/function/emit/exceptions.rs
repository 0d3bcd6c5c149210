//! Try flow as `try_table`, one instruction at a time. A caught exception is looked into by throwing it again.

use ungoto_ir::{Block, Inst, Value};
use wasmparser::{BlockType, Catch, FuncType};

use super::{Emitter, Ins, Landing};
use crate::ir::{Code, Constant, Op, Type};

impl Emitter<'_> {
    /// The type of a construct from `params` to `results`, which the module has been given if it is needed.
    fn declared_type(&self, params: &[Type], results: &[Type]) -> BlockType {
        match (params, results) {
            ([], []) => BlockType::Empty,
            ([], &[only]) => BlockType::Type(only),
            _ => {
                let wanted = FuncType::new(params.iter().copied(), results.iter().copied());
                let index = (0..self.set.types.len() as u32)
                    .find(|&index| self.set.func_type(index) == Some(&wanted));
                BlockType::FuncType(index.expect("`add_handler_types` has added it"))
            }
        }
    }

    /// The block's own code starts at `start`, and has left the operands of `inst` on the stack.
    pub(super) fn attempt(
        &mut self,
        block: Block,
        start: usize,
        inst: Inst,
        exception: Value,
        next: Landing,
    ) {
        let (op, [caught, tried]) = (self.func.op(inst), [self.new_label(), self.new_label()]);
        let (params, results) = self
            .set
            .signature(op, self.func.args(inst).first().map(|&arg| self.func.value_type(arg)))
            .expect("it is verified");
        self.code.insert(start, Ins::Block(caught, BlockType::Type(Type::EXNREF)));
        self.code.push(Ins::TryTable(
            tried,
            self.declared_type(&params, &results),
            [Catch::AllRef { label: caught }].into(),
        ));
        self.operation(op);
        self.code.push(Ins::End);
        let keep = |emitter: &Self, value| emitter.slots.of(value).map_or(Ins::Drop, |slot| Ins::Set(slot.0));
        for result in self.func.results(inst).rev() {
            self.code.push(keep(self, result));
        }
        self.follow(&self.way(block, 0), self.nowhere());
        self.code.extend([Ins::End, keep(self, exception)]);
        self.follow(&self.way(block, 1), next);
    }

    /// `exn.is` or `exn.payload`, on the exception on the stack.
    pub(super) fn inspect_exception(&mut self, op: Op) {
        let payload = self
            .set
            .func_type(self.set.tags[op.index() as usize])
            .expect("a tag has a function type")
            .params();
        let [done, missed, matched, tried] = [(); 4].map(|()| self.new_label());
        let taking = |results: &[Type]| self.declared_type(&[Type::EXNREF], results);
        let catches = [Catch::One { tag: op.index(), label: matched }, Catch::All { label: missed }];
        let is_test = op.code == Code::ExnIs;
        let opening = [
            Ins::Block(done, taking(if is_test { &[Type::I32] } else { payload })),
            Ins::Block(missed, taking(&[])),
            Ins::Block(matched, taking(payload)),
            Ins::TryTable(tried, taking(&[]), catches.into()),
        ];
        self.code.extend(opening);
        self.code.extend([Ins::Op(Code::ThrowRef.into()), Ins::End, Ins::Unreachable, Ins::End]);
        self.code.extend(is_test.then_some(Ins::Constant(Constant::I32(1))));
        self.code.extend([
            Ins::Br(done),
            Ins::End,
            if is_test { Ins::Constant(Constant::I32(0)) } else { Ins::Unreachable },
            Ins::End,
        ]);
    }
}
