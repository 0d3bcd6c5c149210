//! Checks that stack code computes what its function does, by running it on the names of values.
//!
//! It shares nothing with the code that it checks but the nodes. Time is linear in those and the stacks at branches.

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};
use ungoto_ir::{Block, SecondaryMap, Value};
use ungoto_lower::Evaluation;

use super::machine::{Item, Machine, Stack};
use crate::ir::{Code, Function, is_alloca};

/// All the values that one place of the stack is known to hold.
type Names = SmallVec<[Value; 2]>;

/// `arrived` are the parameters that are passed on the stack.
pub(super) fn is_faithful(func: &Function<'_>, machine: &Machine, arrived: &FxHashSet<Value>) -> bool {
    let cfg = func.cfg();
    let mut stacks = SecondaryMap::<Block, Option<Vec<Names>>>::new();
    let mut is_stored = vec![false; func.value_count()];
    let run = |&block: &Block| -> Option<()> {
        let mut stack = stacks[block].take().unwrap_or_default();
        let flow = func.flow(block);
        for param in func.params(block) {
            is_stored[param.index()] = !arrived.contains(param);
        }
        let is_held = |is_stored: &[bool], value: Value| {
            is_stored[value.index()] || func.defining_block(value).is_none() || is_alloca(func, value)
        };
        let pop = |stack: &mut Vec<Names>, values: &[Value]| {
            values
                .iter()
                .rev()
                .try_for_each(|value| stack.pop().filter(|names| names.contains(value)).map(drop))
        };
        let operands = |inst| {
            Stack::Nested.operands(func, inst).iter().map(|it| func.args(inst)[it.index]).collect::<Names>()
        };
        require(stack.len() == machine.node(machine.start(block)).depth as usize)?;
        for node in machine.body(block) {
            require(stack.len() == node.depth as usize)?;
            match node.item {
                Item::Get(value) => stack.push(is_held(&is_stored, value).then(|| smallvec![value])?),
                Item::Set(value) => is_stored[value.index()] = pop(&mut stack, &[value]).map(|()| true)?,
                Item::Run(inst) => {
                    pop(&mut stack, &operands(inst))?;
                    require(!node.is_barrier || stack.is_empty())?;
                    stack.extend(func.results(inst).map(|result| smallvec![result]));
                }
                Item::Dup(_) => stack.push(stack.last()?.clone()),
                _ => _ = stack.pop()?,
            }
        }
        pop(
            &mut stack,
            &flow.inst().or(machine.comparisons[block]).map_or(flow.operands().into(), operands),
        )?;
        require(stack.is_empty() || !machine.node(machine.end(block)).is_barrier)?;
        for branch in flow.branches() {
            let mut passed = stack.clone();
            for (param, &arg) in func.params(branch.target).iter().zip(&branch.args) {
                let is_caught =
                    func.insts(branch.target).first().is_some_and(|&it| func.op(it).code == Code::Capture);
                if arrived.contains(param) {
                    for names in passed.iter_mut().filter(|names| names.contains(&arg)) {
                        names.push(*param);
                    }
                } else {
                    require(is_caught || is_held(&is_stored, arg))?;
                }
            }
            if cfg.is_retreating(block, branch.target) {
                require(passed.is_empty() && machine.node(machine.start(branch.target)).depth == 0)?;
            } else if let Some(known) = &mut stacks[branch.target] {
                require(known.len() == passed.len())?;
                for (names, others) in known.iter_mut().zip(&passed) {
                    names.retain(|name| others.contains(name));
                }
            } else {
                stacks[branch.target] = Some(passed);
            }
        }
        Some(())
    };
    cfg.blocks().iter().try_for_each(run).is_some()
}

fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}
