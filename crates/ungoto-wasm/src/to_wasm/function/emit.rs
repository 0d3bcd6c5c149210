//! From the structure to instructions: chooses among `if`, `br_if` and falling through, and adds a `block`
//! only where a branch has no other construct to leave.

mod choices;
mod exceptions;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use ungoto_ir::{Block, Definition, Edge, Flow, Inst, SecondaryMap, Value};
use ungoto_lower::{Copies, Part, Schedule, Sequence, Slots, Step, Structure, edge_copies};
use ungoto_opt::Level;
use wasmparser::BlockType;

use super::ins::{Ins, Label};
use super::stack::Passed;
use crate::ir::{Body, Code, Constant, Op, Type, Wasm};

/// Where control goes when code runs off its end.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Landing {
    Block(Block),
    Return,
}

/// The label of the function's own body.
const FUNCTION: Label = 0;

/// A sequence that is being written.
struct Open {
    sequence: Sequence,
    index: usize,
    after: Landing,
    /// Where each part so far starts in the code.
    starts: Vec<usize>,
    /// The start and the end of the `block`s so far that no later one is around.
    blocks: Vec<(usize, usize)>,
    closing: Closing,
}

/// What follows the last part of a sequence.
#[derive(Clone, Copy)]
enum Closing {
    Nothing,
    Loop,
    Region { sample: Block, next: Landing },
}

impl Open {
    fn new(sequence: Sequence, after: Landing, closing: Closing) -> Self {
        Open { sequence, index: 0, after, starts: Vec::new(), blocks: Vec::new(), closing }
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
    level: Level,
    code: Vec<Ins>,
    order: Vec<Inst>,
    late_blocks: Vec<LateBlock>,
    /// For each label, whether a branch names it.
    is_used: Vec<bool>,
    loop_labels: SecondaryMap<Block, Label>,
    /// The innermost open `if` that ends at each landing.
    open_ifs: FxHashMap<Landing, Label>,
    /// For a block that needs a `block` to end before it: the label, and where the first branch to it is.
    wanted: SecondaryMap<Block, Option<(Label, usize)>>,
}

pub(super) fn emit(
    set: &Wasm,
    func: &Body,
    schedule: &Schedule,
    slots: &Slots,
    structure: &Structure,
    passed: &Passed,
    level: Level,
) -> (Vec<Ins>, Vec<Inst>) {
    let mut emitter = Emitter {
        set,
        func,
        schedule,
        slots,
        structure,
        passed,
        level,
        code: Vec::with_capacity(3 * func.inst_count()),
        order: Vec::with_capacity(func.inst_count()),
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
    (with_late_blocks(emitter.code, emitter.late_blocks), emitter.order)
}

fn with_late_blocks(code: Vec<Ins>, mut blocks: Vec<LateBlock>) -> Vec<Ins> {
    // They are taken from the end. Of those with one start, the outer ones come first.
    blocks.sort_by_key(|block| (std::cmp::Reverse(block.start), block.end));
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
        match self.code.last() {
            Some(Ins::Op(op)) => matches!(
                op.code,
                Code::Throw
                    | Code::ThrowRef
                    | Code::ReturnCall
                    | Code::ReturnCallIndirect
                    | Code::ReturnCallRef
            ),
            last => matches!(last, Some(Ins::Br(_) | Ins::BrTable(_) | Ins::Return | Ins::Unreachable)),
        }
    }

    /// The type of a construct that ends at `landing`. Several results always leave by `return`.
    fn block_type(&self, landing: Landing) -> BlockType {
        match (landing, self.func.result_types()) {
            (Landing::Block(block), _) => self.passed.types[block].map_or(BlockType::Empty, BlockType::Type),
            (Landing::Return, &[only]) => BlockType::Type(only),
            (Landing::Return, _) => BlockType::Empty,
        }
    }

    /// Loops open further sequences without recursion, since they may nest to any depth.
    fn sequence(&mut self, sequence: Sequence, after: Landing) {
        let mut stack = vec![Open::new(sequence, after, Closing::Nothing)];
        while let Some(top) = stack.last_mut() {
            let parts = self.structure.parts(top.sequence);
            let Some(&part) = parts.get(top.index) else {
                match top.closing {
                    Closing::Nothing => {}
                    Closing::Loop => self.code.push(Ins::End),
                    Closing::Region { sample, next } => self.close_region(sample, next),
                }
                stack.pop();
                continue;
            };
            if top.index > 0 {
                self.land(top, part.first_block());
            }
            top.index += 1;
            top.starts.push(self.code.len());

            let next = parts.get(top.index).map_or(top.after, |next| Landing::Block(next.first_block()));
            match part {
                Part::Block(block) => self.block(block, next),
                Part::Loop(header, body) => {
                    self.loop_labels[header] = self.new_label();
                    self.code.push(Ins::Loop(self.loop_labels[header], self.block_type(next)));
                    stack.push(Open::new(body, next, Closing::Loop));
                }
                Part::Try { sample, body, .. } => {
                    self.open_region();
                    stack.push(Open::new(body, self.nowhere(), Closing::Region { sample, next }));
                }
            }
        }
    }

    /// Ends the `block` that branches to `block` leave, if there are any.
    fn land(&mut self, open: &mut Open, block: Block) {
        let Some((label, first)) = self.wanted[block] else { return };
        let mut part = open.starts.partition_point(|&start| start <= first) - 1;
        loop {
            // It starts before any that it would cut, and before any value that a part finds on the stack.
            let start = open.starts[part];
            if let Some((inner, _)) = open.blocks.pop_if(|(_, end)| *end >= start) {
                part = part.min(open.starts.partition_point(|&start| start <= inner) - 1);
            } else if self.passed.types[self.structure.parts(open.sequence)[part].first_block()].is_some() {
                part -= 1;
            } else {
                let end = self.code.len();
                let ins = Ins::Block(label, self.block_type(Landing::Block(block)));
                self.late_blocks.push(LateBlock { start, end, ins });
                open.blocks.push((start, end));
                return self.code.push(Ins::End);
            }
        }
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

    fn get(&mut self, value: Value) {
        let ty = self.func.value_type(value);
        match (self.func.constant(value), self.slots.of(value)) {
            (Some(&constant), _) => self.code.push(Ins::Constant(constant)),
            (_, Some(slot)) => {
                self.code.push(Ins::Get(slot.0));
                self.restore_type(slot.0, ty);
            }
            // Undefined: nothing will look, and without a default it can't even be reached.
            _ => self.code.push(Constant::default_of(ty).map_or(Ins::Unreachable, Ins::Constant)),
        }
    }

    /// Locals are declared nullable, so that no order of blocks can make one look unset.
    fn restore_type(&mut self, slot: u32, ty: Type) {
        if !ty.is_defaultable() && slot as usize >= self.func.params(self.func.entry()).len() {
            self.code.push(Ins::Op(Code::RefAsNonNull.into()));
        }
    }

    fn slot(&self, value: Value) -> u32 {
        self.slots.of(value).expect("a stored value has a slot").0
    }

    fn operation(&mut self, op: Op) {
        match op.code {
            Code::ExnIs | Code::ExnPayload => self.inspect_exception(op),
            _ => self.code.push(Ins::Op(op)),
        }
    }

    fn block(&mut self, block: Block, next: Landing) {
        let func = self.func;
        let start = self.code.len();
        for &step in self.schedule.steps(block) {
            match step {
                Step::Get(value) => self.get(value),
                Step::Run(inst) => {
                    self.order.push(inst);
                    self.operation(func.op(inst));
                }
                Step::Set(value) => self.code.push(Ins::Set(self.slot(value))),
                Step::Tee(value) => {
                    self.code.push(Ins::Tee(self.slot(value)));
                    self.restore_type(self.slot(value), func.value_type(value));
                }
                Step::Drop => self.code.push(Ins::Drop),
            }
        }

        match func.flow(block) {
            Flow::Jump(_) => self.follow(&self.way(block, 0), next),
            flow @ Flow::Switch { .. } if flow.as_branch_if().is_some() => self.two_ways(block, start, next),
            Flow::Switch { .. } => self.table(block, start, next),
            Flow::Return(values) if next == Landing::Return && values.len() < 2 => {}
            Flow::Return(_) => self.code.push(Ins::Return),
            Flow::TailCall(inst) => self.tail_call(func.op(*inst)),
            Flow::Throw(inst) => {
                self.operation(func.op(*inst));
                if !self.has_left() {
                    self.code.push(Ins::Unreachable);
                }
            }
            Flow::Try { inst, .. } if self.structure.is_covered(block) => {
                self.operation(func.op(*inst));
                self.succeed(block, *inst, next);
            }
            Flow::Try { inst, .. } => self.attempt(block, start, *inst, next),
            Flow::Unreachable => self.code.push(Ins::Unreachable),
        }
    }

    fn tail_call(&mut self, op: Op) {
        let code = match op.code {
            Code::Call => Code::ReturnCall,
            Code::CallIndirect => Code::ReturnCallIndirect,
            Code::CallRef => Code::ReturnCallRef,
            _ => {
                self.operation(op);
                return self.code.push(Ins::Return);
            }
        };
        self.code.push(Ins::Op(op.with_code(code)));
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
        self.code.extend(group.iter().rev().map(|(slot, _)| Ins::Set(slot.0)));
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
