//! Structured control becomes blocks and branches. A label gets its block only when something goes there.

use ungoto_ir::limits::MAX_OPERANDS;
use ungoto_ir::{Block, Branch, Flow, Value, Values};
use wasmparser::{BlockType, Operator, RefType};

use super::Lifter;
use super::frame::Frame;
use crate::ir::{Code, Op};

impl Lifter<'_> {
    pub(super) fn open_function(&mut self, ty: u32) {
        self.frames.push(Frame::new(BlockType::FuncType(ty)));
    }

    pub(super) fn open(&mut self, ty: BlockType) -> &mut Frame {
        let height = self.stack.len() - if self.is_live { self.set.block_types(&ty).0.len() } else { 0 };
        let was_live = self.is_live;
        let covered_by = self.top().covered_by;
        self.frames.push(Frame { was_live, height, covered_by, ..Frame::new(ty) });
        self.top()
    }

    pub(super) fn top(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the code is valid")
    }

    /// The block of the label `depth` frames out.
    pub(super) fn label(&mut self, depth: u32) -> Block {
        let index = self.frames.len() - 1 - depth as usize;
        let Frame { ty, is_loop, label, .. } = self.frames[index];
        let (params, results) = self.set.block_types(&ty);
        *self.frames[index]
            .label
            .insert(label.unwrap_or_else(|| self.builder.add_block(if is_loop { params } else { results })))
    }

    /// The branch to a label, with the values on top of the stack.
    fn branch_to(&mut self, depth: u32) -> Branch {
        let target = self.label(depth);
        let count = self.builder.func().params(target).len();
        self.operands += count;
        Branch::new(target, &self.stack[self.stack.len() - count..])
    }

    /// Goes on in `block`, with `values` as all that the innermost frame has on the stack.
    pub(super) fn resume(&mut self, block: Block, values: &[Value]) {
        let height = self.top().height;
        self.stack.truncate(height);
        self.stack.extend_from_slice(values);
        self.builder.switch_to(block);
        self.is_live = true;
    }

    fn resume_at_label(&mut self, label: Block) {
        self.resume(label, &Values::from_slice(self.builder.func().params(label)));
    }

    /// Sends what reaches this point to the innermost label.
    pub(super) fn fall_to_label(&mut self) {
        if self.is_live {
            let branch = self.branch_to(0);
            self.leave(Flow::Jump(branch));
        }
    }

    /// Handles what opens, divides or closes a frame, which matters in dead code too.
    pub(super) fn structure(&mut self, operator: &Operator<'_>) -> bool {
        match *operator {
            Operator::Block { blockty } => self.open(blockty).is_loop = false,
            Operator::Loop { blockty } => {
                self.open(blockty).is_loop = true;
                self.fall_to_label();
                if let Some(header) = self.top().label {
                    self.resume_at_label(header);
                }
            }
            Operator::If { blockty } if self.is_live => {
                let condition = self.pop();
                let then = self.builder.add_block(&[]);
                let otherwise = self.builder.add_block(&[]);
                let height = self.open(blockty).height;
                self.operands += self.stack.len() - height;
                self.top().otherwise = Some((otherwise, Values::from_slice(&self.stack[height..])));
                self.builder.end(Flow::branch_if(condition, then, otherwise));
                self.builder.switch_to(then);
            }
            Operator::If { blockty } => self.open(blockty).is_loop = false,
            Operator::Else => self.start_else(),
            Operator::End => self.close(),
            Operator::TryTable { ref try_table } => self.open_try(try_table.ty, try_table.catches.clone()),
            Operator::Try { blockty } => self.open_try(blockty, Vec::new()),
            Operator::Catch { tag_index } => self.start_catch(Some(tag_index)),
            Operator::CatchAll => self.start_catch(None),
            Operator::Delegate { relative_depth } => self.delegate(relative_depth),
            _ => return false,
        }
        true
    }

    fn start_else(&mut self) {
        if let Some((block, params)) = self.top().otherwise.take() {
            self.fall_to_label();
            self.resume(block, &params);
        }
    }

    pub(super) fn close(&mut self) {
        self.start_else();
        if let Some(label) = self.top().label
            && !self.top().is_loop
        {
            self.fall_to_label();
            self.resume_at_label(label);
        }
        let frame = self.frames.pop().expect("the code is valid");
        if !self.is_live && frame.was_live {
            self.stack.truncate(frame.height);
        }
        if let Some(handler) = frame.handler {
            self.finish_handler(*handler);
        }
        if self.frames.is_empty() && self.is_live {
            self.leave_function();
        }
    }

    fn leave_function(&mut self) {
        let values = self.pop_many(self.builder.func().result_types().len());
        self.leave(Flow::Return(values));
    }

    /// Ends the block with a test. One side runs `aside` and goes to the label; the other goes on.
    fn branch_when(
        &mut self,
        condition: Value,
        is_taken_if: bool,
        depth: u32,
        aside: impl FnOnce(&mut Self),
    ) {
        let here = self.builder.block();
        let away = self.builder.add_block(&[]);
        let next = self.builder.add_block(&[]);
        let height = self.stack.len();
        self.builder.switch_to(away);
        aside(self);
        let branch = self.branch_to(depth);
        self.stack.truncate(height);
        self.builder.end(Flow::Jump(branch));
        self.builder.switch_to(here);
        self.builder.end(if is_taken_if {
            Flow::branch_if(condition, away, next)
        } else {
            Flow::branch_if(condition, next, away)
        });
        self.builder.switch_to(next);
    }

    fn push_applied(&mut self, op: Option<Op>, value: Value) {
        let result = op.map_or(value, |op| self.builder.value(op, &[value]));
        self.stack.push(result);
    }

    fn branch_on_cast(&mut self, depth: u32, to: RefType, is_taken_if: bool) {
        let value = self.pop();
        let hty = to.heap_type();
        let (test, cast) = match to.is_nullable() {
            true => (Operator::RefTestNullable { hty }, Operator::RefCastNullable { hty }),
            false => (Operator::RefTestNonNull { hty }, Operator::RefCastNonNull { hty }),
        };
        let matches = self.builder.value(Op::from_operator(&test).expect("a test is an operation"), &[value]);
        // What fails a test that null passes is not null.
        let refinements = [to.is_nullable().then(|| Code::RefAsNonNull.into()), Op::from_operator(&cast)];
        self.branch_when(matches, is_taken_if, depth, |lifter| {
            lifter.push_applied(refinements[usize::from(is_taken_if)], value)
        });
        self.push_applied(refinements[usize::from(!is_taken_if)], value);
    }

    pub(super) fn branch(&mut self, operator: &Operator<'_>) -> bool {
        let non_null = Some(Code::RefAsNonNull.into());
        match *operator {
            Operator::Return => self.leave_function(),
            Operator::Br { relative_depth } => {
                let branch = self.branch_to(relative_depth);
                self.leave(Flow::Jump(branch));
            }
            Operator::BrIf { relative_depth } => {
                let condition = self.pop();
                let next = self.builder.add_block(&[]);
                let branch = self.branch_to(relative_depth);
                self.builder.end(Flow::branch_if(condition, branch, next));
                self.builder.switch_to(next);
            }
            Operator::BrTable { ref targets } => {
                let selector = self.pop();
                let default = self.branch_to(targets.default());
                let passed = default.args.len().saturating_mul(targets.len() as usize);
                if passed > MAX_OPERANDS {
                    self.operands = passed;
                    return true;
                }

                let branches =
                    targets.targets().map(|depth| self.branch_to(depth.expect("the code is valid")));
                let cases: Vec<_> = (0..).zip(branches).collect();
                self.leave(Flow::switch(selector, cases, default));
            }
            Operator::BrOnNull { relative_depth } => {
                let value = self.pop();
                let is_null = self.builder.value(Code::RefIsNull.into(), &[value]);
                self.branch_when(is_null, true, relative_depth, |_| {});
                self.push_applied(non_null, value);
            }
            Operator::BrOnNonNull { relative_depth } => {
                let value = self.pop();
                let is_null = self.builder.value(Code::RefIsNull.into(), &[value]);
                self.branch_when(is_null, false, relative_depth, |lifter| {
                    lifter.push_applied(non_null, value)
                });
            }
            Operator::BrOnCast { relative_depth, to_ref_type, .. } => {
                self.branch_on_cast(relative_depth, to_ref_type, true)
            }
            Operator::BrOnCastFail { relative_depth, to_ref_type, .. } => {
                self.branch_on_cast(relative_depth, to_ref_type, false)
            }
            _ => return false,
        }
        true
    }
}
