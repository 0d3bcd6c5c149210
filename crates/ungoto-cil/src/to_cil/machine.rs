//! A function as code for a stack machine with a variable for each value, in a form that is cheap to edit.
//!
//! Each block is a linked list, in which each node knows how deep the stack is before it. Edits can be undone.

use smallvec::SmallVec;
use ungoto_ir::{Block, Flow, Inst, SecondaryMap, Value};
use ungoto_lower::{Evaluation, Operand, Operands, Schedule, Step};

use crate::ir::{Cil, Code, Function, narrowing};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stack {
    /// Operands are nested in their users wherever effects allow.
    Nested,
    /// Instructions keep their order, which for code that came from a stack often needs no local.
    InOrder,
}

impl<'a> Evaluation<Cil<'a>> for Stack {
    fn operands(&self, func: &Function<'a>, inst: Inst) -> Operands {
        let all = 0..func.args(inst).len();
        let pushed = match func.op(inst).code {
            Code::Load | Code::Store | Code::Capture | Code::Argument => 1..all.end,
            _ if narrowing(func, inst).is_some() => 0..1,
            _ => all,
        };
        pushed.map(Operand::once).collect()
    }

    fn is_expression(&self, func: &Function<'a>, inst: Inst) -> bool {
        use Code::*;
        !matches!(func.op(inst).code, Alloca | Argument | AllocaArray | Capture | Through)
    }

    fn max_depth(&self) -> u32 {
        u32::MAX
    }

    fn keeps_order(&self) -> bool {
        *self == Stack::InOrder
    }

    fn can_tee(&self) -> bool {
        true
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Item {
    Start,
    Get(Value),
    Set(Value),
    Run(Inst),
    Dup(Value),
    Pop,
    /// The flow, which pops its operands.
    End,
    Gone,
}

impl Item {
    pub fn inst(self) -> Option<Inst> {
        if let Item::Run(inst) = self { Some(inst) } else { None }
    }
}

pub(super) type Id = usize;

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub item: Item,
    pub block: Block,
    pub previous: Id,
    pub next: Id,
    pub depth: u32,
    pub pops: u32,
    /// Whether nothing may lie under its operands.
    pub is_barrier: bool,
}

impl Node {
    /// Whether a value could lie at `position` of the stack, untouched, while this runs.
    pub fn spares(&self, position: u32) -> bool {
        self.depth >= position + self.pops && !self.is_barrier
    }
}

pub(super) struct Machine {
    nodes: Vec<Node>,
    /// Each block's start and end.
    bounds: SecondaryMap<Block, (Id, Id)>,
    /// The comparison that a block's branch makes itself.
    pub comparisons: SecondaryMap<Block, Option<Inst>>,
    /// For each value, the nodes that get it or once did.
    getters: Vec<SmallVec<[Id; 2]>>,
    undo_log: Vec<(Id, Node)>,
}

impl Machine {
    pub fn new(func: &Function<'_>, schedule: &Schedule) -> Self {
        let mut machine = Machine {
            nodes: Vec::with_capacity(4 * func.inst_count()),
            bounds: SecondaryMap::new(),
            comparisons: SecondaryMap::new(),
            getters: vec![SmallVec::new(); func.value_count()],
            undo_log: Vec::new(),
        };
        for &block in func.cfg().blocks() {
            machine.add_block(func, block, schedule.steps(block));
        }
        machine
    }

    fn add_block(&mut self, func: &Function<'_>, block: Block, mut steps: &[Step]) {
        let flow = func.flow(block);
        let start = self.nodes.len();
        if let (Some(_), [rest @ .., Step::Run(last)]) = (flow.as_branch_if(), steps)
            && func.op(*last).code.comparison().is_some()
        {
            self.comparisons[block] = Some(*last);
            steps = rest;
        }

        let mut depth = 0;
        let mut push = |item, pops: usize, pushes: usize, is_barrier| {
            let id = self.nodes.len();
            let pops = pops as u32;
            if let Item::Get(value) = item {
                self.getters[value.index()].push(id);
            }
            self.nodes.push(Node {
                item,
                block,
                previous: id.saturating_sub(1),
                next: id + 1,
                depth,
                pops,
                is_barrier,
            });
            depth = depth - pops + pushes as u32;
        };

        push(Item::Start, 0, 0, false);
        let mut steps = steps.iter();
        while let Some(&step) = steps.next() {
            match step {
                // Its address is taken anew at each use.
                Step::Run(inst) if func.op(inst).code.is_alloca() => _ = steps.next(),
                Step::Run(inst) => {
                    let is_barrier = matches!(func.op(inst).code, Code::AllocaArray | Code::Capture);
                    push(
                        Item::Run(inst),
                        Stack::Nested.operands(func, inst).len(),
                        func.results(inst).len(),
                        is_barrier,
                    );
                }
                Step::Get(value) => push(Item::Get(value), 0, 1, false),
                Step::Set(value) => push(Item::Set(value), 1, 0, false),
                Step::Tee(value) => {
                    push(Item::Set(value), 1, 0, false);
                    push(Item::Get(value), 0, 1, false);
                }
                Step::Drop => push(Item::Pop, 1, 0, false),
            }
        }

        let inst = flow.inst().or(self.comparisons[block]);
        let pops = inst.map_or(flow.operands().len(), |inst| func.args(inst).len());
        let is_barrier = match *flow {
            Flow::Jump(ref branch) => func.region(branch.target) != func.region(block),
            Flow::Switch { .. } => false,
            Flow::Throw(inst) => func.op(inst).code != Code::Throw,
            _ => true,
        };
        push(Item::End, pops, 0, is_barrier);
        self.bounds[block] = (start, self.nodes.len() - 1);
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn node(&self, id: Id) -> Node {
        self.nodes[id]
    }

    pub fn start(&self, block: Block) -> Id {
        self.bounds[block].0
    }

    pub fn end(&self, block: Block) -> Id {
        self.bounds[block].1
    }

    /// What is between the start and the end of `block`.
    pub fn body(&self, block: Block) -> impl Iterator<Item = Node> {
        let next = |node: &Node| Some(self.nodes[node.next]).filter(|next| next.item != Item::End);
        std::iter::successors(next(&self.nodes[self.start(block)]), next)
    }

    pub fn getters(&self, value: Value) -> Vec<Id> {
        self.getters[value.index()]
            .iter()
            .copied()
            .filter(|&id| self.nodes[id].item == Item::Get(value))
            .collect()
    }

    pub fn edit(&mut self, id: Id) -> &mut Node {
        self.undo_log.push((id, self.nodes[id]));
        &mut self.nodes[id]
    }

    /// Puts an item before the node `next`, at that node's depth. Later depths are the caller's to change.
    pub fn insert(&mut self, next: Id, item: Item, pops: u32) -> Id {
        let id = self.nodes.len();
        let after = self.nodes[next];
        self.nodes.push(Node { item: Item::Gone, next, pops, is_barrier: false, ..after });
        self.edit(id).item = item;
        self.edit(after.previous).next = id;
        self.edit(next).previous = id;
        if let Item::Get(value) = item {
            self.getters[value.index()].push(id);
        }
        id
    }

    /// The node still knows its neighbours.
    pub fn remove(&mut self, id: Id) {
        let Node { previous, next, .. } = self.nodes[id];
        self.edit(id).item = Item::Gone;
        self.edit(previous).next = next;
        self.edit(next).previous = previous;
    }

    pub fn savepoint(&self) -> usize {
        self.undo_log.len()
    }

    pub fn undo(&mut self, savepoint: usize) {
        for (id, node) in self.undo_log.drain(savepoint..).rev() {
            self.nodes[id] = node;
        }
    }

    pub fn commit(&mut self) {
        self.undo_log.clear();
    }
}
