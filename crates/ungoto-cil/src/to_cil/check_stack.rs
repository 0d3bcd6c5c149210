//! Checks that stack code computes what its function does, by running it on the names of values.
//!
//! It shares nothing with the code that it checks but the nodes. Time is linear in those and the stacks at branches.

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};
use ungoto_ir::{Block, Branch, SecondaryMap, Value};
use ungoto_lower::Evaluation;

use super::machine::{Item, Machine, Stack};
use crate::ir::{Code, Function, is_alloca};

/// All the values that one place of the stack is known to hold.
type Names = SmallVec<[Value; 2]>;

/// `arrived` are the parameters that are passed on the stack.
pub(super) fn is_faithful(func: &Function<'_>, machine: &Machine, arrived: &FxHashSet<Value>) -> bool {
    let mut checker = Checker {
        func,
        machine,
        arrived,
        stacks: SecondaryMap::new(),
        is_stored: vec![false; func.value_count()],
    };
    func.cfg().blocks().iter().all(|&block| checker.block(block).is_some())
}

struct Checker<'c, 'a> {
    func: &'c Function<'a>,
    machine: &'c Machine,
    arrived: &'c FxHashSet<Value>,
    /// At the start of each block, as far as all the branches so far agree.
    stacks: SecondaryMap<Block, Option<Vec<Names>>>,
    is_stored: Vec<bool>,
}

/// Pops `values`, which must be on top in this order.
fn pop(stack: &mut Vec<Names>, values: &[Value]) -> Option<()> {
    for value in values.iter().rev() {
        require(stack.pop()?.contains(value))?;
    }
    Some(())
}

impl Checker<'_, '_> {
    fn is_held(&self, value: Value) -> bool {
        self.is_stored[value.index()]
            || self.func.defining_block(value).is_none()
            || is_alloca(self.func, value)
    }

    fn block(&mut self, block: Block) -> Option<()> {
        let Checker { func, machine, .. } = *self;
        let mut stack = self.stacks[block].take().unwrap_or_default();
        for param in func.params(block) {
            self.is_stored[param.index()] = !self.arrived.contains(param);
        }

        let operands = |inst| {
            Stack::Nested.operands(func, inst).iter().map(|it| func.args(inst)[it.index]).collect::<Names>()
        };
        require(stack.len() == machine.node(machine.start(block)).depth as usize)?;
        for node in machine.body(block) {
            require(stack.len() == node.depth as usize)?;
            match node.item {
                Item::Get(value) => stack.push(self.is_held(value).then(|| smallvec![value])?),
                Item::Set(value) => {
                    pop(&mut stack, &[value])?;
                    self.is_stored[value.index()] = true;
                }
                Item::Run(inst) => {
                    pop(&mut stack, &operands(inst))?;
                    require(!node.is_barrier || stack.is_empty())?;
                    stack.extend(func.results(inst).map(|result| smallvec![result]));
                }
                Item::Dup(_) => stack.push(stack.last()?.clone()),
                _ => _ = stack.pop()?,
            }
        }

        let flow = func.flow(block);
        pop(
            &mut stack,
            &flow.inst().or(machine.comparisons[block]).map_or(flow.operands().into(), operands),
        )?;
        require(stack.is_empty() || !machine.node(machine.end(block)).is_barrier)?;
        for branch in flow.branches() {
            self.branch(block, branch, stack.clone())?;
        }
        Some(())
    }

    fn branch(&mut self, block: Block, branch: &Branch, mut passed: Vec<Names>) -> Option<()> {
        let Checker { func, machine, arrived, .. } = *self;
        let is_caught =
            func.insts(branch.target).first().is_some_and(|&it| func.op(it).code == Code::Capture);
        for (param, &arg) in func.params(branch.target).iter().zip(&branch.args) {
            if arrived.contains(param) {
                for names in passed.iter_mut().filter(|names| names.contains(&arg)) {
                    names.push(*param);
                }
            } else {
                require(is_caught || self.is_held(arg))?;
            }
        }

        if func.cfg().is_retreating(block, branch.target) {
            require(passed.is_empty() && machine.node(machine.start(branch.target)).depth == 0)?;
        } else if let Some(known) = &mut self.stacks[branch.target] {
            require(known.len() == passed.len())?;
            for (names, others) in known.iter_mut().zip(&passed) {
                names.retain(|name| others.contains(name));
            }
        } else {
            self.stacks[branch.target] = Some(passed);
        }
        Some(())
    }
}

fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}
