//! Orders each block's work as steps of a stack machine, which is also the postorder of expression trees.
//!
//! A walk from the block's end nests each operand in its user when effects and aliasing allow it to run
//! that late. Constants are repeated at each use. The time is linear.

use smallvec::SmallVec;
use ungoto_ir::analysis::{Pending, UseCounts, are_apart};
use ungoto_ir::{Block, Effects, Function, Inst, InstructionSet, Value};

/// One argument, as the target evaluates it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Operand {
    /// Its place among the instruction's arguments.
    pub index: usize,
    /// The effects that an expression nested here may have; `None` if it must be a variable or a constant.
    pub allowed: Option<Effects>,
}

impl Operand {
    /// An argument that is evaluated exactly once.
    pub fn once(index: usize) -> Self {
        Operand { index, allowed: Some(Effects::ANY) }
    }

    /// An argument that may not be evaluated at all, as an arm of `a if c else b`.
    pub fn conditional(index: usize) -> Self {
        Operand { index, allowed: Some(Effects::READS_ALL) }
    }

    /// An argument that may be evaluated more than once.
    pub fn repeated(index: usize) -> Self {
        Operand { index, allowed: None }
    }
}

/// Each argument of an instruction, in the order of evaluation.
pub type Operands = SmallVec<[Operand; 4]>;

/// How a target evaluates instructions. The defaults describe left-to-right expressions.
#[allow(unused_variables)]
pub trait Evaluation<S: InstructionSet> {
    /// The arguments of `inst` in the order in which the target evaluates them.
    fn operands(&self, func: &Function<S>, inst: Inst) -> Operands {
        (0..func.args(inst).len()).map(Operand::once).collect()
    }

    /// Whether the one-result instruction `inst` is an expression, and not a statement.
    fn is_expression(&self, func: &Function<S>, inst: Inst) -> bool {
        true
    }

    /// How deep expressions may nest.
    fn max_depth(&self) -> u32 {
        24
    }

    /// Whether an expression can also assign a variable: see [`Step::Tee`].
    fn can_tee(&self) -> bool {
        false
    }

    /// Whether instructions keep their order, even where effects would let them change places.
    fn keeps_order(&self) -> bool {
        false
    }
}

/// One action of a stack machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Pushes a constant, an undefined value or a variable.
    Get(Value),
    /// Pops the instruction's [`Evaluation::operands`], and pushes its results.
    Run(Inst),
    /// Pops into the value's variable.
    Set(Value),
    /// Copies the top of the stack into the value's variable.
    Tee(Value),
    /// Pops a result that nothing uses.
    Drop,
}

/// The steps of every block.
///
/// A block's steps leave on the stack its flow's operands, or those of its flow's instruction. Branch
/// arguments are in variables.
#[derive(Clone, Debug)]
pub struct Schedule {
    steps: Vec<Step>,
    spans: Vec<(u32, u32)>,
    uses: UseCounts,
}

impl Schedule {
    /// Schedules `func` for `target`.
    pub fn compute<S: InstructionSet>(set: &S, func: &Function<S>, target: &impl Evaluation<S>) -> Self {
        let mut scheduler = Scheduler {
            set,
            func,
            target,
            uses: UseCounts::without_blocks(func),
            steps: Vec::with_capacity(3 * func.inst_count()),
            pending: Pending::default(),
            indices: vec![0; func.inst_count()],
            waiting: vec![0; func.value_count()],
            work: Vec::new(),
        };
        let mut spans = vec![(0, 0); func.block_count()];
        for &block in func.loops().order() {
            let start = scheduler.steps.len();
            let effects = |&inst| if target.keeps_order() { Effects::ANY } else { set.effects(func, inst) };
            scheduler.pending.reset(func.insts(block).iter().map(effects));
            scheduler.block(block);
            scheduler.steps[start..].reverse();
            spans[block.index()] = (start as u32, scheduler.steps.len() as u32);
        }
        Schedule { steps: scheduler.steps, spans, uses: scheduler.uses }
    }

    /// The steps of `block`.
    #[inline]
    pub fn steps(&self, block: Block) -> &[Step] {
        let (start, end) = self.spans[block.index()];
        &self.steps[start as usize..end as usize]
    }

    /// Replaces the steps of `block` by others that do the same.
    pub fn set_steps(&mut self, block: Block, steps: &[Step]) {
        self.spans[block.index()] = (self.steps.len() as u32, (self.steps.len() + steps.len()) as u32);
        self.steps.extend_from_slice(steps);
    }

    /// How often the graph uses each value.
    pub fn uses(&self) -> &UseCounts {
        &self.uses
    }
}

struct Scheduler<'a, S: InstructionSet, T> {
    set: &'a S,
    func: &'a Function<S>,
    target: &'a T,
    uses: UseCounts,
    /// Each block's are written last to first.
    steps: Vec<Step>,
    pending: Pending,
    /// Each instruction's index in its block.
    indices: Vec<u32>,
    /// How many uses as an operand in this block have not been placed yet.
    waiting: Vec<u32>,
    /// The last operand is on top.
    work: Vec<Unplaced>,
}

/// An operand whose steps have yet to be written.
struct Unplaced {
    value: Value,
    /// As in [`Operand::allowed`].
    allowed: Option<Effects>,
    /// How many expressions are around it.
    depth: u32,
}

impl<S: InstructionSet, T: Evaluation<S>> Scheduler<'_, S, T> {
    fn block(&mut self, block: Block) {
        let func = self.func;
        let insts = func.insts(block);
        let flow = func.flow(block);
        for (inst, index) in insts.iter().zip(0..) {
            self.indices[inst.index()] = index;
        }
        let operands = func.all_insts(block).flat_map(|inst| func.args(inst)).chain(flow.operands());
        for operand in operands {
            self.waiting[operand.index()] += 1;
        }

        match flow.inst() {
            // What is nested in a `try` would come under its handler.
            Some(inst) => {
                self.push_operands(inst, Effects::ANY.without(Effects::THROWS | Effects::THROWS_DELAYABLY), 0)
            }
            None => {
                for &value in flow.operands() {
                    self.work.push(Unplaced { value, allowed: Some(Effects::ANY), depth: 0 });
                }
            }
        }
        self.place_operands(block);

        for (index, &inst) in insts.iter().enumerate().rev() {
            if !self.pending.is_placed(index) {
                self.pending.place(index);
                let keep = |result| if self.uses.of(result) == 0 { Step::Drop } else { Step::Set(result) };
                self.steps.extend(func.results(inst).map(keep).chain([Step::Run(inst)]));
                self.push_operands(inst, Effects::ANY, 0);
                self.place_operands(block);
            }
        }
    }

    fn push_operands(&mut self, inst: Inst, allowed: Effects, depth: u32) {
        let forbidden = Effects::ANY.without(allowed);
        for operand in self.target.operands(self.func, inst) {
            let allowed = operand.allowed.map(|allowed| allowed.without(forbidden));
            let value = self.func.args(inst)[operand.index];
            self.work.push(Unplaced { value, allowed, depth: depth + 1 });
        }
    }

    fn place_operands(&mut self, block: Block) {
        while let Some(Unplaced { value, allowed, depth }) = self.work.pop() {
            self.waiting[value.index()] -= 1;
            let claimed = match allowed {
                Some(allowed) if depth < self.target.max_depth() => self.claim(block, value, allowed),
                _ => None,
            };
            match claimed {
                Some(inst) => {
                    if self.uses.of(value) > 1 {
                        self.steps.push(Step::Tee(value));
                    }
                    self.steps.push(Step::Run(inst));
                    self.push_operands(inst, allowed.unwrap_or_default(), depth);
                }
                None => self.steps.push(Step::Get(value)),
            }
        }
    }

    /// Takes the instruction that makes `value`, if it can run right here.
    fn claim(&mut self, block: Block, value: Value, allowed: Effects) -> Option<Inst> {
        let func = self.func;
        let inst = func.defining_inst(value)?;
        let index = self.indices[inst.index()] as usize;
        let fits = self.waiting[value.index()] == 0
            && (self.uses.of(value) == 1 || self.target.can_tee())
            && func.block_of(inst) == block
            && func.results(inst).len() == 1
            && self.pending.effects(index).without(allowed).is_none()
            && self.target.is_expression(func, inst)
            && self
                .pending
                .can_run_last(index, |other| are_apart(self.set, func, inst, func.insts(block)[other]));
        fits.then(|| {
            self.pending.place(index);
            inst
        })
    }
}
