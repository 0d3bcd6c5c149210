//! Try flow as `try_table`. A caught exception is looked into by throwing it again.

use ungoto_ir::{Block, Flow, Inst, Value};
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
    pub(super) fn attempt(&mut self, block: Block, start: usize, inst: Inst, next: Landing) {
        let op = self.func.op(inst);
        let first_type = self.func.args(inst).first().map(|&arg| self.func.value_type(arg));
        let (params, results) = self.set.signature(op, first_type).expect("it is verified");

        let [caught, tried] = [self.new_label(), self.new_label()];
        self.code.insert(start, Ins::Block(caught, BlockType::Type(Type::EXNREF)));
        let ty = self.declared_type(&params, &results);
        self.code.push(Ins::TryTable(tried, ty, [Catch::AllRef { label: caught }].into()));
        self.operation(op);
        self.code.push(Ins::End);

        self.succeed(block, inst, self.nowhere());
        self.fail(block, next);
    }

    /// Begins a `try_table` for many instructions. Nothing falls off its end.
    pub(super) fn open_region(&mut self) {
        let [caught, tried] = [self.new_label(), self.new_label()];
        self.code.push(Ins::Block(caught, BlockType::Type(Type::EXNREF)));
        self.code.push(Ins::TryTable(tried, BlockType::Empty, [Catch::AllRef { label: caught }].into()));
    }

    pub(super) fn close_region(&mut self, sample: Block, next: Landing) {
        self.code.extend([Ins::End, Ins::Unreachable]);
        self.fail(sample, next);
    }

    /// Takes the success branch of `block`, with the results of its `inst` on the stack.
    pub(super) fn succeed(&mut self, block: Block, inst: Inst, next: Landing) {
        for result in self.func.results(inst).rev() {
            self.keep(result);
        }
        self.follow(&self.way(block, 0), next);
    }

    /// Ends the `block` that exceptions go to, and takes the failure branch.
    fn fail(&mut self, block: Block, next: Landing) {
        let Flow::Try { exception, .. } = *self.func.flow(block) else { unreachable!("only a try can fail") };
        self.code.push(Ins::End);
        self.keep(exception);
        self.follow(&self.way(block, 1), next);
    }

    fn keep(&mut self, value: Value) {
        self.code.push(self.slots.of(value).map_or(Ins::Drop, |slot| Ins::Set(slot.0)));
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
        if is_test {
            self.code.push(Ins::Constant(Constant::I32(1)));
        }
        self.code.extend([
            Ins::Br(done),
            Ins::End,
            if is_test { Ins::Constant(Constant::I32(0)) } else { Ins::Unreachable },
            Ins::End,
        ]);
    }
}
