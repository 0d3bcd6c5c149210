//! From the structure to instructions: chooses among `if`, `br_if` and falling through, and adds a `block`
//! only where a branch has no other construct to leave.

mod choices;
mod exceptions;

use exceptions::Handlers;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use ungoto_ir::{Block, Definition, Edge, Flow, Inst, SecondaryMap, SharedSort, Value};
use ungoto_lower::{Copies, Part, Schedule, Sequence, Slots, Step, Structure, edge_copies};
use ungoto_opt::Level;
use wasmparser::BlockType;

use super::ins::{FUNCTION, Ins, Label, Local, Mark};
use super::markers::Markers;
use super::pads::Pads;
use super::stack::Passed;
use super::{Lowered, regions};
use crate::encoded::code::Origin;
use crate::ir::{Body, Code, Constant, Wasm};

/// Where control goes when code runs off its end.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Landing {
    Block(Block),
    Return,
}

/// A sequence that is being written.
struct Open {
    sequence: Sequence,
    index: usize,
    after: Landing,
    /// Where the latest part falls to.
    next: Landing,
    is_loop: bool,
    /// The parts so far.
    starts: Vec<Start>,
    /// The start and the end of the `block`s and regions so far that no later one is around.
    blocks: Vec<(usize, usize)>,
    /// The list for its pads, if it has any.
    pads: Option<usize>,
    /// The handler and the end of the latest region.
    last_region: Option<(Label, usize)>,
}

/// Where a part starts in the code.
struct Start {
    at: usize,
    /// Whether it finds a value on the stack.
    is_handed_value: bool,
}

impl Open {
    /// Where a construct must start that is to hold the place `first`, and end at the end of the code.
    fn start_around(&mut self, first: usize) -> usize {
        let mut part = self.starts.partition_point(|start| start.at <= first) - 1;
        loop {
            // It starts before any that it would cut, and before any value that a part finds on the stack.
            let Start { at, is_handed_value } = self.starts[part];
            if let Some((inner, _)) = self.blocks.pop_if(|(_, end)| *end >= at) {
                part = part.min(self.starts.partition_point(|start| start.at <= inner) - 1);
            } else if is_handed_value {
                part -= 1;
            } else {
                return at;
            }
        }
    }
}

/// One branch, and what is left to do on it.
#[derive(Clone)]
struct Way {
    edge: Edge,
    target: Block,
    copies: SmallVec<[Copies; 2]>,
    pushed: Option<Value>,
    arm: Option<Sequence>,
}

impl Way {
    fn is_bare(&self) -> bool {
        self.copies.is_empty() && self.pushed.is_none() && self.arm.is_none()
    }
}

/// A `block` that was found to be needed after its start had been written.
struct LateBlock {
    start: usize,
    end: usize,
    ins: Ins,
}

struct Emitter<'a> {
    set: &'a Wasm,
    func: &'a Body,
    schedule: &'a Schedule,
    slots: &'a Slots,
    structure: &'a Structure,
    passed: &'a Passed,
    pads: &'a Pads,
    markers: &'a Markers,
    handlers: Handlers,
    level: Level,
    code: Vec<Ins>,
    late_blocks: Vec<LateBlock>,
    /// For each label, whether a branch names it.
    is_used: Vec<bool>,
    loop_labels: SecondaryMap<Block, Label>,
    /// The innermost open `if` that ends at each landing.
    open_ifs: FxHashMap<Landing, Label>,
    /// For a block that needs a `block` to end before it: the label, and where the first branch to it is.
    wanted: SecondaryMap<Block, Option<(Label, usize)>>,
}

/// `None` if the handlers can't be written.
pub(super) fn emit(
    set: &Wasm,
    func: &Body,
    lowered: &Lowered,
    markers: &Markers,
    level: Level,
) -> Option<Vec<Ins>> {
    let Lowered { schedule, slots, structure, passed, pads } = lowered;
    let mut emitter = Emitter {
        set,
        func,
        schedule,
        slots,
        structure,
        passed,
        pads,
        markers,
        handlers: Handlers::new(func, pads),
        level,
        code: Vec::with_capacity(3 * func.inst_count()),
        late_blocks: Vec::new(),
        is_used: vec![false],
        loop_labels: SecondaryMap::new(),
        open_ifs: FxHashMap::default(),
        wanted: SecondaryMap::new(),
    };
    emitter.sequence(Structure::ROOT, Landing::Return);
    if func.result_types().len() > 1 && !emitter.has_left() {
        emitter.code.push(Ins::Unreachable);
    }

    let mut code = with_late_blocks(emitter.code, emitter.late_blocks);
    if !pads.is_empty() {
        code =
            regions::spell(code, &emitter.handlers.regions, pads.encoding, emitter.is_used.len() as Label)?;
    }
    (!emitter.handlers.lacks_type).then_some(code)
}

fn with_late_blocks(code: Vec<Ins>, mut blocks: Vec<LateBlock>) -> Vec<Ins> {
    // They are taken from the end. Of those with one start, the outer ones come first.
    blocks.shared_sort_by_key(|block| (std::cmp::Reverse(block.start), block.end));
    let mut merged = Vec::with_capacity(code.len() + blocks.len());
    for (place, ins) in code.into_iter().enumerate() {
        while let Some(block) = blocks.pop_if(|block| block.start == place) {
            merged.push(block.ins);
        }
        merged.push(ins);
    }
    merged
}

impl Emitter<'_> {
    fn new_label(&mut self) -> Label {
        self.is_used.push(false);
        self.is_used.len() as Label - 1
    }

    /// A landing to which nothing can fall.
    fn nowhere(&self) -> Landing {
        Landing::Block(self.func.entry())
    }

    /// Whether the last instruction never goes on to the next.
    fn has_left(&self) -> bool {
        self.code.last().is_some_and(Ins::leaves)
    }

    /// The type of a construct that ends at `landing`. Several results always leave by `return`.
    fn block_type(&self, landing: Landing) -> BlockType {
        match (landing, self.func.result_types()) {
            (Landing::Block(block), _) => self.passed.types[block].map_or(BlockType::Empty, BlockType::Type),
            (Landing::Return, &[only]) => BlockType::Type(only),
            (Landing::Return, _) => BlockType::Empty,
        }
    }

    fn open(&mut self, sequence: Sequence, after: Landing, is_loop: bool) -> Open {
        let pads = self.handlers.adopt(self.pads, self.structure.parts(sequence));
        let (starts, blocks) = (Vec::new(), Vec::new());
        Open { sequence, index: 0, after, next: after, is_loop, starts, blocks, pads, last_region: None }
    }

    /// Loops open further sequences without recursion, since they may nest to any depth.
    fn sequence(&mut self, sequence: Sequence, after: Landing) {
        let mut stack = vec![self.open(sequence, after, false)];
        while let Some(top) = stack.last_mut() {
            let Some((&part, rest)) = self.structure.parts(top.sequence)[top.index..].split_first() else {
                if top.is_loop {
                    self.code.push(Ins::End);
                }
                stack.pop();
                continue;
            };
            let first = part.first_block();
            top.index += 1;
            self.close_regions_before(top, first);
            if self.pads.contains(first) {
                continue;
            }

            if !top.starts.is_empty() {
                self.land(top, first);
            }
            let mut is_handed_value = self.passed.types[first].is_some();
            if self.passed.is_stored_at_once[first] {
                self.steps(&self.schedule.steps(first)[..1]);
                is_handed_value = false;
            }
            top.starts.push(Start { at: self.code.len(), is_handed_value });
            let following =
                rest.iter().map(|part| part.first_block()).find(|&block| !self.pads.contains(block));
            let next = following.map_or(top.after, Landing::Block);
            top.next = next;

            match part {
                Part::Block(block) => self.block(block, next),
                Part::Loop(header, body) => {
                    self.loop_labels[header] = self.new_label();
                    self.code.push(Ins::Loop(self.loop_labels[header], self.block_type(next)));
                    stack.push(self.open(body, next, true));
                }
                Part::Try { .. } => unreachable!("pads take the place of shared handlers"),
            }
        }
    }

    /// Ends the `block` that branches to `block` leave, if there are any. A region that ends here may serve as one.
    fn land(&mut self, open: &mut Open, block: Block) {
        let Some((label, first)) = self.wanted[block] else { return };
        let end = self.code.len();
        if let Some((handler, _)) = open.last_region.take().filter(|&(_, last)| last + 1 == end)
            && open.blocks.last().is_some_and(|&(start, _)| start <= first)
            && let Some(region) = self.handlers.regions.get_mut(&handler)
        {
            region.exit = label;
            return;
        }

        let start = open.start_around(first);
        let ins = Ins::Block(label, self.block_type(Landing::Block(block)));
        self.late_blocks.push(LateBlock { start, end, ins });
        open.blocks.push((start, end));
        self.code.push(Ins::End);
    }

    fn label(&mut self, from: Block, target: Block) -> Label {
        let label = if self.func.cfg().is_retreating(from, target) {
            self.loop_labels[target]
        } else if let Some(&label) = self.open_ifs.get(&Landing::Block(target)) {
            label
        } else if let Some((label, _)) = self.wanted[target] {
            label
        } else if self.only_returns(target) {
            FUNCTION
        } else {
            let label = self.new_label();
            self.wanted[target].insert((label, self.code.len())).0
        };
        self.is_used[label as usize] = true;
        label
    }

    fn only_returns(&self, block: Block) -> bool {
        matches!(self.func.flow(block), Flow::Return(values) if values.is_empty())
            && self.schedule.steps(block).is_empty()
    }

    fn local(&self, value: Value) -> Option<Local> {
        self.slots.of(value).map(|slot| Local { slot: slot.0, value: Some(value) })
    }

    fn get(&mut self, value: Value) {
        let constant = |constant| Ins::Constant(self.set.shortest_form(constant));
        self.code.push(match (self.func.constant(value), self.local(value)) {
            (Some(&known), _) => constant(known),
            (_, Some(local)) => Ins::Get(local),
            // Undefined: nothing will look, and without a default it can't even be reached.
            _ => Constant::default_of(self.func.value_type(value)).map_or(Ins::Unreachable, constant),
        });
    }

    /// Pops `value` into its variable, if it has one.
    fn keep(&mut self, value: Value) {
        self.code.push(self.local(value).map_or(Ins::Drop, Ins::Set));
    }

    fn operation(&mut self, inst: Inst) {
        let op = self.func.op(inst);
        match op.code {
            Code::ExnIs | Code::ExnPayload => self.inspect_exception(op),
            Code::Rethrow => {
                let handler = self.wanted[Block::from_u32(op.index())].map_or(FUNCTION, |(label, _)| label);
                self.code.push(Ins::Rethrow(handler));
            }
            _ => self.code.push(Ins::Op(op, Some(inst))),
        }
    }

    fn steps(&mut self, steps: &[Step]) {
        for &step in steps {
            match step {
                Step::Get(value) => self.get(value),
                Step::Run(inst) => self.operation(inst),
                Step::Set(value) => self.keep(value),
                Step::Tee(value) => {
                    self.code.push(Ins::Tee(self.local(value).expect("a stored value has a slot")))
                }
                Step::Drop => self.code.push(Ins::Drop),
            }
        }
    }

    fn block(&mut self, block: Block, next: Landing) {
        let func = self.func;
        let start = self.code.len();
        let throws = self.pads.throws[block];
        if throws {
            let handler = self.handler_of(block);
            self.code.push(Ins::Mark(Mark::Enter(handler)));
        }
        self.steps(&self.schedule.steps(block)[usize::from(self.passed.is_stored_at_once[block])..]);

        match func.flow(block) {
            Flow::Jump(_) => {
                if throws {
                    self.code.push(Ins::Mark(Mark::Leave));
                }
                self.follow(&self.way(block, 0), next);
            }
            flow @ Flow::Switch { .. } if flow.as_branch_if().is_some() => self.two_ways(block, start, next),
            Flow::Switch { .. } => self.table(block, start, next),
            Flow::Return(values) if next == Landing::Return && values.len() < 2 => {}
            Flow::Return(_) => self.code.push(Ins::Return),
            Flow::TailCall(inst) => self.tail_call(*inst),
            Flow::Throw(inst) => {
                self.operation(*inst);
                if throws {
                    self.code.push(Ins::Mark(Mark::Leave));
                }
                if !self.has_left() {
                    self.code.push(Ins::Unreachable);
                }
            }
            Flow::Try { inst, .. } => self.attempt(block, *inst, next),
            Flow::Unreachable => {
                let origin =
                    self.markers.traps[block].map(|position| Origin { offset: position.0, is_likely: None });
                self.code.extend(origin.map(Ins::Note));
                self.code.push(Ins::Unreachable);
            }
        }
    }

    fn tail_call(&mut self, inst: Inst) {
        let op = self.func.op(inst);
        let code = match op.code {
            Code::Call => Code::ReturnCall,
            Code::CallIndirect => Code::ReturnCallIndirect,
            Code::CallRef => Code::ReturnCallRef,
            _ => {
                self.operation(inst);
                return self.code.push(Ins::Return);
            }
        };
        self.code.push(Ins::Op(op.with_code(code), Some(inst)));
    }

    fn way(&self, from: Block, index: u32) -> Way {
        let edge = Edge { from, index };
        let branch = self.func.branch(edge);
        let mut copies = edge_copies(self.func, self.slots, branch);
        copies.retain(|group| self.func.definition(group[0].1) != Definition::Undefined);
        let is_backward = self.func.cfg().is_retreating(from, branch.target);
        let arm = if is_backward { None } else { self.structure.arm(branch.target) };
        Way { edge, target: branch.target, copies, pushed: self.passed.by_edge.get(&edge).copied(), arm }
    }

    fn copy(&mut self, group: &Copies) {
        for &(_, value) in group {
            self.get(value);
        }
        self.code.extend(group.iter().rev().map(|(slot, _)| Ins::Set(Local { slot: slot.0, value: None })));
    }

    fn falls(&self, way: &Way, next: Landing) -> bool {
        let is_forward = !self.func.cfg().is_retreating(way.edge.from, way.target);
        is_forward
            && (next == Landing::Block(way.target)
                || next == Landing::Return && self.only_returns(way.target))
    }

    fn follow(&mut self, way: &Way, next: Landing) {
        if let Some(value) = way.pushed {
            self.get(value);
        }
        for group in &way.copies {
            self.copy(group);
        }

        if let Some(arm) = way.arm {
            self.sequence(arm, next);
        } else if !self.falls(way, next) {
            let label = self.label(way.edge.from, way.target);
            self.code.push(if label == FUNCTION { Ins::Return } else { Ins::Br(label) });
        }
    }
}
