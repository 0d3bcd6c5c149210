//! Keeps what may throw on different lines in different statements, in a method that has a PDB.
//!
//! .NET's JIT knows offsets only where the stack is empty, and a trace shows the line of the last such place. In
//! `Bar(Foo())`, made from two lines, it would blame that of `Foo` for an exception in `Bar`. So the stack must be
//! empty in between, unless it was not in the input either.

use rustc_hash::FxHashSet;
use ungoto_ir::{Block, Flow, Inst, InstructionSet, SecondaryMap};
use ungoto_lower::{Evaluation, Operands};

use super::machine::{Item, Machine, Stack};
use super::marks::Event;
use crate::ir::{Cil, Function};
use crate::lift::Boundary;
use crate::lines::Lines;

/// After this many tries, nothing stays on the stack into a statement that may throw, or past a test.
const MAX_ROUNDS: usize = 3;

/// A document, and a line of it.
type Line = (u32, u32);

/// How a trace of the input showed an instruction that may throw.
#[derive(Clone, Copy)]
struct Shown {
    line: Option<Line>,
    /// Whether its statement had begun in another block.
    follows_branch: bool,
}

/// What may have thrown since the stack was last empty.
#[derive(Clone, Copy, Default, PartialEq)]
enum Thrown {
    #[default]
    Nothing,
    On(Line),
    OnSeveral,
}

impl Thrown {
    fn or(self, other: Thrown) -> Thrown {
        match (self, other) {
            (Thrown::Nothing, only) | (only, Thrown::Nothing) => only,
            _ if self == other => self,
            _ => Thrown::OnSeveral,
        }
    }
}

/// Empty for a method without lines.
#[derive(Default)]
pub(super) struct Statements {
    shown: SecondaryMap<Inst, Option<Shown>>,
    events: SecondaryMap<Inst, Option<Event>>,
    /// The instructions whose results must not be nested in their users.
    cuts: FxHashSet<Inst>,
    pub has_lines: bool,
}

/// The instruction that ends `block`, if it has code that may throw. A guard has none.
pub(super) fn last_inst(func: &Function<'_>, block: Block) -> Option<Inst> {
    match *func.flow(block) {
        Flow::Throw(inst) | Flow::TailCall(inst) => Some(inst),
        _ => None,
    }
}

impl Statements {
    /// `boundaries` are those of the input. Without any, each instruction counts as a statement of its own.
    pub fn new<'a>(set: &Cil<'a>, func: &Function<'a>, lines: &Lines, boundaries: &[Boundary]) -> Self {
        let mut statements = Statements { has_lines: true, ..Statements::default() };
        for &block in func.cfg().blocks() {
            let last = last_inst(func, block);
            for inst in func.insts(block).iter().copied().chain(last) {
                let position = func.position(inst);
                if last != Some(inst) && !set.effects(func, inst).may_throw() {
                    statements.events[inst] = lines.at(position).map(Event::Ran);
                    continue;
                }

                let before = boundaries[..boundaries.partition_point(|it| it.position <= position)].last();
                let span = lines.at(before.map_or(position, |boundary| boundary.statement));
                statements.events[inst] = Some(Event::MayHaveThrown(lines.at(position)));
                statements.shown[inst] = Some(Shown {
                    line: span.map(|span| (span.document, span.line)),
                    follows_branch: before.is_some_and(|boundary| boundary.statement != boundary.position),
                });
            }
        }
        statements.find_cuts(func);
        statements
    }

    fn line(&self, inst: Inst) -> Option<Line> {
        self.shown[inst]?.line
    }

    /// What to mark after the code of `inst`.
    pub fn event(&self, inst: Inst) -> Option<Event> {
        self.events[inst]
    }

    fn find_cuts(&mut self, func: &Function<'_>) {
        // The line of whatever may throw in an instruction's tree.
        let mut lines = SecondaryMap::<Inst, Option<Line>>::new();
        for &block in func.cfg().blocks() {
            for inst in func.all_insts(block) {
                let mut own = self.line(inst);
                for operand in func.args(inst).iter().filter_map(|&arg| func.defining_inst(arg)) {
                    let can_nest = func.block_of(operand) == block && !self.cuts.contains(&operand);
                    if let Some(line) = lines[operand].filter(|_| can_nest)
                        && *own.get_or_insert(line) != line
                    {
                        self.cuts.insert(operand);
                    }
                }
                lines[inst] = own;
            }
        }
    }

    /// Nests as `stack` does, but not across lines.
    pub fn evaluation<'a>(&self, stack: Stack) -> impl Evaluation<Cil<'a>> {
        Cut { stack, cuts: &self.cuts }
    }

    /// Runs `carry` on the code that `fresh` gives, with as few barriers as it takes to keep lines apart.
    pub fn carry_apart<T>(
        &self,
        func: &Function<'_>,
        fresh: impl Fn() -> Machine,
        carry: impl Fn(&mut Machine) -> T,
    ) -> (Machine, T) {
        let mut barred = FxHashSet::default();
        let mut round = 0;
        loop {
            let mut machine = fresh();
            if round > 0 {
                let is_last_resort = |barrier| match barrier {
                    Barrier::Before(inst) => self.line(inst).is_some(),
                    Barrier::AtEnd(block) => matches!(func.flow(block), Flow::Switch { .. }),
                };
                bar(func, &mut machine, |it| {
                    barred.contains(&it) || round == MAX_ROUNDS && is_last_resort(it)
                });
            }
            let carried = carry(&mut machine);

            let count = barred.len();
            if self.has_lines && round < MAX_ROUNDS {
                self.find_misshown(func, &machine, &mut barred);
            }
            if barred.len() == count {
                return (machine, carried);
            }
            round += 1;
        }
    }

    /// Adds to `found` the places where a trace could show another line than it did for the input.
    fn find_misshown(&self, func: &Function<'_>, machine: &Machine, found: &mut FxHashSet<Barrier>) {
        // No value stays on the stack round a loop, so one walk is enough.
        let mut at_start = SecondaryMap::<Block, Thrown>::new();
        let cfg = func.cfg();
        for &block in cfg.blocks() {
            let is_merge = cfg.predecessors(block).len() > 1;
            let mut thrown = at_start[block];
            // The JIT then takes the line of whichever code it has put before this.
            let mut follows_branch = true;
            for (depth, inst) in steps(func, machine, block) {
                if depth == 0 {
                    thrown = Thrown::Nothing;
                    follows_branch = false;
                }
                if let Some(inst) = inst
                    && let Some(shown @ Shown { line: Some(line), .. }) = self.shown[inst]
                {
                    let is_as_in_input = shown.follows_branch && (is_merge || thrown == Thrown::On(line));
                    if thrown.or(Thrown::On(line)) == Thrown::OnSeveral || follows_branch && !is_as_in_input {
                        found.insert(Barrier::Before(inst));
                        follows_branch = false;
                    }
                    thrown = Thrown::On(line);
                }
            }

            if self.leaves_work_under_test(func, machine, block) {
                found.insert(Barrier::AtEnd(block));
            }
            for branch in func.flow(block).branches() {
                at_start[branch.target] = at_start[branch.target].or(thrown);
            }
        }
    }

    /// Whether the result of what may throw lies under the condition of `block`.
    ///
    /// The JIT computes it only at the branch, and by then has spent the statement's offset on that.
    fn leaves_work_under_test(&self, func: &Function<'_>, machine: &Machine, block: Block) -> bool {
        // The lowest place on the stack that has such a result.
        let mut lowest = u32::MAX;
        for node in machine.body(block) {
            let place = node.depth - node.pops;
            match node.item {
                Item::Run(inst) if func.results(inst).len() > 0 => {
                    if self.line(inst).is_some() || lowest >= place && lowest < node.depth {
                        lowest = lowest.min(place);
                    }
                }
                Item::Get(_) => {}
                // All else makes the JIT compute what is on the stack.
                _ => lowest = u32::MAX,
            }
        }
        let end = machine.node(machine.end(block));
        matches!(func.flow(block), Flow::Switch { .. }) && lowest < end.depth - end.pops
    }
}

/// A place that no value may pass on the stack.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Barrier {
    /// The start of the statement that has this instruction.
    Before(Inst),
    AtEnd(Block),
}

/// Each step of `block`, with the depth of the stack before it and the instruction that it runs.
fn steps(func: &Function<'_>, machine: &Machine, block: Block) -> impl Iterator<Item = (u32, Option<Inst>)> {
    let body = machine.body(block).map(|node| (node.depth, node.item.inst()));
    body.chain([(machine.node(machine.end(block)).depth, last_inst(func, block))])
}

/// Puts up each barrier that `is_wanted`.
fn bar(func: &Function<'_>, machine: &mut Machine, is_wanted: impl Fn(Barrier) -> bool) {
    for &block in func.cfg().blocks() {
        let mut id = machine.start(block);
        let mut first = id;
        while id != machine.end(block) {
            id = machine.node(id).next;
            let node = machine.node(id);
            if node.depth == 0 {
                first = id;
            }
            let inst = if node.item == Item::End { last_inst(func, block) } else { node.item.inst() };
            if inst.is_some_and(|inst| is_wanted(Barrier::Before(inst))) {
                machine.edit(first).is_barrier = true;
            }
        }
        if is_wanted(Barrier::AtEnd(block)) {
            machine.edit(id).is_barrier = true;
        }
    }
    machine.commit();
}

struct Cut<'c> {
    stack: Stack,
    cuts: &'c FxHashSet<Inst>,
}

impl<'a> Evaluation<Cil<'a>> for Cut<'_> {
    fn operands(&self, func: &Function<'a>, inst: Inst) -> Operands {
        self.stack.operands(func, inst)
    }

    fn is_expression(&self, func: &Function<'a>, inst: Inst) -> bool {
        self.stack.is_expression(func, inst) && !self.cuts.contains(&inst)
    }

    fn max_depth(&self) -> u32 {
        self.stack.max_depth()
    }

    fn keeps_order(&self) -> bool {
        self.stack.keeps_order()
    }

    fn can_tee(&self) -> bool {
        self.stack.can_tee()
    }
}
