//! Both encodings of exceptions become try flow.
//!
//! All that may throw in a `try` goes to one landing block. That tests the tags in order, and throws the
//! exception again if none matches.

use ungoto_ir::{Block, Branch, Flow, Inst, Value, Values};
use wasmparser::{BlockType, Catch};

use super::Lifter;
use super::frame::Handler;
use crate::ir::{Code, EXCEPTION, Op};

impl Lifter<'_> {
    pub(super) fn is_in_try(&self) -> bool {
        self.frames.last().is_some_and(|frame| frame.covered_by.is_some())
    }

    pub(super) fn open_try(&mut self, ty: BlockType, catches: Vec<Catch>) {
        let index = self.frames.len();
        let frame = self.open(ty);
        frame.covered_by = Some(index);
        frame.handler = Some(Box::new(Handler { catches, uncaught: None }));
    }

    fn landing(&mut self, frame: usize) -> Block {
        let handler = self.frames[frame].handler.as_mut().expect("a frame that covers has a handler");
        let made = handler.uncaught.get_or_insert_with(|| {
            let block = self.builder.add_block(&[EXCEPTION]);
            (block, self.builder.func().params(block)[0])
        });
        made.0
    }

    /// Runs `inst` under the innermost handler.
    pub(super) fn attempt(&mut self, inst: Inst) {
        let frame = self.top().covered_by.expect("a handler covers this");
        let landing = self.landing(frame);
        let results = self.builder.try_inst(inst, landing);
        self.stack.extend(results);
    }

    pub(super) fn throw(&mut self, inst: Inst) {
        if self.is_in_try() {
            self.attempt(inst);
            self.leave(Flow::Unreachable);
        } else {
            self.leave(Flow::Throw(inst));
        }
    }

    /// Ends the block by handing `exception` to the handler of the frame `covered_by`, or to the caller.
    fn pass_on(&mut self, exception: Value, covered_by: Option<usize>) {
        let flow = match covered_by {
            Some(frame) => Flow::Jump(Branch::new(self.landing(frame), &[exception])),
            None => Flow::Throw(self.builder.detached(Code::ThrowRef.into(), &[exception])),
        };
        self.builder.end(flow);
    }

    /// Goes on where `exception` has the tag. Gives its values, and the block for other tags.
    fn test_tag(&mut self, exception: Value, tag: u32) -> (Values, Block) {
        let hit = self.builder.add_block(&[]);
        let miss = self.builder.add_block(&[]);
        let matches = self.builder.value(Op::indexed(Code::ExnIs, tag), &[exception]);
        self.builder.end(Flow::branch_if(matches, hit, miss));
        self.builder.switch_to(hit);
        let payload = self.builder.inst(Op::indexed(Code::ExnPayload, tag), &[exception]);
        (self.builder.func().results(payload).collect(), miss)
    }

    /// Writes the clauses of a frame that has just been closed, and what happens when none matches.
    pub(super) fn finish_handler(&mut self, handler: Handler) {
        let Some((block, exception)) = handler.uncaught else { return };
        let here = self.builder.block();
        self.builder.switch_to(block);
        for catch in handler.catches {
            let (tag, label, takes_reference) = match catch {
                Catch::One { tag, label } => (Some(tag), label, false),
                Catch::OneRef { tag, label } => (Some(tag), label, true),
                Catch::All { label } => (None, label, false),
                Catch::AllRef { label } => (None, label, true),
            };
            let (mut args, rest) = match tag {
                Some(tag) => self.test_tag(exception, tag),
                None => (Values::new(), self.builder.add_block(&[])),
            };
            if takes_reference {
                args.push(exception);
            }
            let target = self.label(label);
            self.builder.end(Flow::Jump(Branch { target, args }));
            self.builder.switch_to(rest);
        }
        let covered_by = self.top().covered_by;
        self.pass_on(exception, covered_by);
        self.builder.switch_to(here);
    }

    /// Starts a legacy clause, which its own `try` doesn't cover.
    pub(super) fn start_catch(&mut self, tag: Option<u32>) {
        self.fall_to_label();
        self.top().covered_by = self.frames[self.frames.len() - 2].covered_by;
        let Some((block, exception)) = self.top().handler.as_ref().and_then(|handler| handler.uncaught)
        else {
            return;
        };
        self.builder.switch_to(block);
        let (values, rest) = match tag {
            Some(tag) => self.test_tag(exception, tag),
            None => (Values::new(), self.builder.add_block(&[])),
        };
        if let Some(handler) = &mut self.top().handler {
            handler.uncaught = Some((rest, exception));
        }
        self.resume(self.builder.block(), &values);
    }

    pub(super) fn rethrow(&mut self, depth: u32) {
        let handler = self.frames[self.frames.len() - 1 - depth as usize].handler.as_ref();
        let (_, exception) =
            handler.and_then(|handler| handler.uncaught).expect("a clause that can run has an exception");
        let covered_by = self.top().covered_by;
        self.pass_on(exception, covered_by);
        self.is_live = false;
    }

    pub(super) fn delegate(&mut self, depth: u32) {
        if let Some((block, exception)) = self.top().handler.take().and_then(|handler| handler.uncaught) {
            let here = self.builder.block();
            let covered_by = self.frames[self.frames.len() - 2 - depth as usize].covered_by;
            self.builder.switch_to(block);
            self.pass_on(exception, covered_by);
            self.builder.switch_to(here);
        }
        self.close();
    }
}
