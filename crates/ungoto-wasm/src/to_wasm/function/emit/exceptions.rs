//! Tries and their pads, as marks that `regions.rs` spells in one of the two encodings.
//!
//! A pad closes a region as soon as all its tries have been written, so that the region covers little else.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use ungoto_ir::{Block, Definition, Flow, Inst, SecondaryMap};
use ungoto_lower::Part;
use wasmparser::{BlockType, Catch, FuncType};

use super::super::ins::{FUNCTION, Mark};
use super::super::pads::{Encoding, FAILURE, Pads};
use super::super::regions::{Clause, Region};
use super::{Emitter, Ins, Label, Landing, LateBlock, Open, Way};
use crate::ir::{Body, Code, Constant, Op, Type};

/// A `try_table` repeats the clauses of the handlers that it passes exceptions on to, so such chains are kept short.
const MAX_CHAIN: u32 = 8;

/// How far the writing of a function's handlers has come.
#[derive(Default)]
pub(super) struct Handlers {
    /// Whether a block, or one that it dominates, may throw.
    throws_below: SecondaryMap<Block, bool>,
    /// How many of the branches to each pad have been written.
    arrived: SecondaryMap<Block, usize>,
    /// For each sequence that has pads, those whose tries have all been written.
    ready: Vec<VecDeque<Block>>,
    /// Which of those lists each pad joins.
    homes: SecondaryMap<Block, usize>,
    /// The most regions in a row that pass exceptions on to each pad.
    chains: SecondaryMap<Block, u32>,
    pub regions: FxHashMap<Label, Region>,
    /// Whether a construct needs a type that the module lacks.
    pub lacks_type: bool,
}

impl Handlers {
    pub fn new(func: &Body, pads: &Pads) -> Self {
        let mut handlers = Handlers::default();
        if !pads.is_empty() {
            let dominators = func.dominators();
            for &block in func.cfg().blocks().iter().rev() {
                handlers.throws_below[block] |= pads.throws[block];
                if let Some(parent) = dominators.parent(block) {
                    handlers.throws_below[parent] |= handlers.throws_below[block];
                }
            }
        }
        handlers
    }

    /// Makes a list for the pads among `parts`, if there are any.
    pub fn adopt(&mut self, pads: &Pads, parts: &[Part]) -> Option<usize> {
        let list = self.ready.len();
        for block in parts.iter().map(|part| part.first_block()).filter(|&block| pads.contains(block)) {
            self.homes[block] = list;
            self.ready.resize(list + 1, VecDeque::new());
        }
        (list < self.ready.len()).then_some(list)
    }
}

impl Emitter<'_> {
    /// The type of a construct from `params` to `results`.
    fn declared_type(&mut self, params: &[Type], results: &[Type]) -> BlockType {
        match (params, results) {
            ([], []) => BlockType::Empty,
            ([], &[only]) => BlockType::Type(only),
            _ => {
                let wanted = FuncType::new(params.iter().copied(), results.iter().copied());
                let index = (0..self.set.types.len() as u32)
                    .find(|&index| self.set.func_type(index) == Some(&wanted));
                self.handlers.lacks_type |= index.is_none();
                BlockType::FuncType(index.unwrap_or(0))
            }
        }
    }

    /// The pad that takes what `block` throws, if any.
    fn pad_of(&self, block: Block) -> Option<Block> {
        match self.func.flow(block) {
            Flow::Try { branches: [_, failure], .. } => Some(failure.target),
            _ => None,
        }
    }

    pub(super) fn handler_of(&mut self, block: Block) -> Label {
        self.pad_of(block).map_or(FUNCTION, |pad| self.label(block, pad))
    }

    /// Notes that the branches of `block` to its pad have been written.
    fn arrive(&mut self, block: Block) {
        let Some(pad) = self.pad_of(block) else { return };
        let handlers = &mut self.handlers;
        handlers.arrived[pad] +=
            self.func.flow(block).branches().iter().filter(|way| way.target == pad).count();
        if handlers.arrived[pad] == self.func.cfg().predecessors(pad).len() {
            handlers.ready[handlers.homes[pad]].push_back(pad);
        }
    }

    /// Runs the `inst` of a try, whose operands are on the stack. The pad's parameters are assigned beforehand.
    pub(super) fn attempt(&mut self, block: Block, inst: Inst, next: Landing) {
        for group in &self.way(block, FAILURE).copies {
            self.copy(group);
        }
        self.operation(inst);
        for result in self.func.results(inst).rev() {
            self.keep(result);
        }
        self.code.push(Ins::Mark(Mark::Leave));
        self.arrive(block);

        let success = self.way(block, 0);
        if self.pads.contains(success.target) {
            self.code.push(Ins::Unreachable);
        } else {
            self.follow(&success, next);
        }
    }

    /// Closes the regions that are complete, if the part that begins with `block` is a pad or would be in their way.
    pub(super) fn close_regions_before(&mut self, open: &mut Open, block: Block) {
        let Some(list) = open.pads else { return };
        if self.pads.contains(block) || self.handlers.throws_below[block] {
            while let Some(pad) = self.handlers.ready[list].pop_front() {
                self.close_region(open, pad);
            }
        }
    }

    /// Writes the clauses of `pad`. They end where the part before them does.
    fn close_region(&mut self, open: &mut Open, pad: Block) {
        let (handler, first) = self.wanted[pad].expect("a try has named it");
        let start = open.start_around(first);
        let tags = &self.pads.by_block[&pad].tags;

        let mut region =
            Region { exit: handler, ty: self.block_type(open.next), clauses: Vec::new(), passes_on: None };
        for index in 0..=tags.len() {
            let way = self.way(pad, index as u32);
            if index == tags.len() && index > 0 && self.only_passes_on(pad, way.target) {
                region.passes_on = Some(self.pass_on(pad, way.target));
                break;
            }
            self.code.push(Ins::Mark(Mark::Clause(handler, index)));
            region.clauses.push(self.receive(pad, tags.get(index).copied(), &way));
            self.follow(&way, open.next);
        }

        let end = self.code.len();
        self.code.push(Ins::End);
        self.late_blocks.push(LateBlock { start, end, ins: Ins::Mark(Mark::Region(handler)) });
        open.blocks.push((start, end));
        open.last_region = Some((handler, end));
        self.handlers.regions.insert(handler, region);
    }

    /// Stores what a clause finds on the stack.
    fn receive(&mut self, pad: Block, tag: Option<u32>, way: &Way) -> Clause {
        let is_needed = |&exception: &_| {
            self.func.definition(exception) == Definition::Param(pad)
                && self.slots.of(exception).is_some_and(|slot| self.slots.is_busy_at(slot, way.target))
        };
        let exception = self.pads.by_block[&pad].exception.filter(is_needed);
        let payload = if tag.is_some() { self.func.params(way.target) } else { &[] };
        for &value in payload.iter().chain(&exception).rev() {
            self.keep(value);
        }

        let mut ty = BlockType::Empty;
        if self.pads.encoding == Encoding::Tables {
            let mut types = tag.map_or(Vec::new(), |tag| self.set.payload_of(tag).to_vec());
            if exception.is_some() {
                types.push(Type::EXNREF);
            }
            ty = self.declared_type(&[], &types);
        }
        Clause { tag, takes_exception: exception.is_some(), label: self.new_label(), ty }
    }

    /// Whether the last `clause` of `pad` does what happens without one: throws the same exception again.
    fn only_passes_on(&self, pad: Block, clause: Block) -> bool {
        let func = self.func;
        let (Some(inst), Some(exception)) = (func.flow(clause).inst(), self.pads.by_block[&pad].exception)
        else {
            return false;
        };
        let is_same = match func.op(inst).code {
            Code::ThrowRef => func.args(inst) == [exception],
            Code::Rethrow => func.defining_block(exception) == Some(Block::from_u32(func.op(inst).index())),
            _ => false,
        };
        is_same
            && func.insts(clause).is_empty()
            && self.structure.arm(clause).is_some_and(|arm| self.structure.parts(arm).len() == 1)
            && self.pad_of(clause).is_none_or(|_| self.way(clause, FAILURE).copies.is_empty())
            && self.handlers.chains[pad] < MAX_CHAIN
    }

    /// Leaves out such a clause, and gives the handler that it throws to.
    fn pass_on(&mut self, pad: Block, clause: Block) -> Label {
        if let Some(outer) = self.pad_of(clause) {
            self.handlers.chains[outer] = self.handlers.chains[outer].max(self.handlers.chains[pad] + 1);
        }
        self.arrive(clause);
        self.handler_of(clause)
    }

    /// An `exn.is` or `exn.payload` that is part of no clause. It throws the exception on the stack, and catches it.
    pub(super) fn inspect_exception(&mut self, op: Op) {
        let payload = self.set.payload_of(op.index());
        let [done, missed, matched, tried] = [(); 4].map(|()| self.new_label());
        let is_test = op.code == Code::ExnIs;
        let [result, nothing, unpacked] = [if is_test { &[Type::I32] } else { payload }, &[], payload]
            .map(|results| self.declared_type(&[Type::EXNREF], results));

        let catches = [Catch::One { tag: op.index(), label: matched }, Catch::All { label: missed }];
        self.code.extend([
            Ins::Block(done, result),
            Ins::Block(missed, nothing),
            Ins::Block(matched, unpacked),
            Ins::TryTable(tried, nothing, catches.into()),
        ]);
        self.code.extend([Ins::op(Code::ThrowRef), Ins::End, Ins::Unreachable, Ins::End]);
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
