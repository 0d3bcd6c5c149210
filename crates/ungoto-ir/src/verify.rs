//! Checks the invariants that every pass relies on: dominance, types and argument counts.

use std::fmt;

use smallvec::SmallVec;

use crate::{Block, Definition, Flow, Function, Inst, InstructionSet, SecondaryMap, Value};

/// A broken invariant, and where it is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Violation {
    /// The block at fault.
    pub block: Block,
    /// The instruction at fault; `None` if it is the block's flow.
    pub inst: Option<Inst>,
    /// The value at fault, of which `message` speaks as "the value".
    pub value: Option<Value>,
    /// What is wrong.
    pub message: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} (in {}", self.message, self.block)?;
        self.inst.map_or(Ok(()), |inst| write!(out, ", {inst}"))?;
        self.value.map_or(Ok(()), |value| write!(out, ", {value}"))?;
        out.write_str(")")
    }
}

impl std::error::Error for Violation {}

/// Finds the first broken invariant in the reachable part of `func`.
pub fn verify<S: InstructionSet>(set: &S, func: &Function<S>) -> Result<(), Violation> {
    let mut verifier = Verifier { set, func, homes: SecondaryMap::new(), block: func.entry(), inst: None };
    // In dominator preorder, each definition is met before its uses.
    for &block in func.dominators().preorder() {
        verifier.block = block;
        verifier.block()?;
    }
    Ok(())
}

struct Verifier<'a, S: InstructionSet> {
    set: &'a S,
    func: &'a Function<S>,
    /// The block that defines each value met so far.
    homes: SecondaryMap<Value, Option<Block>>,
    block: Block,
    inst: Option<Inst>,
}

type Checked = Result<(), Violation>;

impl<S: InstructionSet> Verifier<'_, S> {
    fn require(&self, holds: bool, value: Option<Value>, message: impl FnOnce() -> String) -> Checked {
        if holds {
            Ok(())
        } else {
            Err(Violation { block: self.block, inst: self.inst, value, message: message() })
        }
    }

    fn type_name(&self, ty: S::Type) -> String {
        let mut name = String::new();
        self.set.write_type(ty, &mut name);
        name
    }

    fn define(&mut self, value: Value) -> Checked {
        let is_new = self.homes[value].replace(self.block).is_none();
        self.require(is_new, Some(value), || "the value is defined twice".into())?;
        let at_home = self.func.defining_block(value) == Some(self.block);
        self.require(at_home, Some(value), || "the value was replaced, or belongs to another block".into())
    }

    fn available(&self, value: Value) -> Checked {
        let holds = matches!(self.func.definition(value), Definition::Constant | Definition::Undefined)
            || self.homes[value].is_some_and(|home| self.func.dominators().dominates(home, self.block));
        self.require(holds, Some(value), || "the value is used where it may not be defined".into())
    }

    fn fit(&self, what: &str, actual: &[S::Type], values: &[Value], expected: &[S::Type]) -> Checked {
        self.require(actual.len() == expected.len(), None, || {
            format!("{what} has {} values where {} are expected", actual.len(), expected.len())
        })?;
        for (index, (&actual, &expected)) in actual.iter().zip(expected).enumerate() {
            self.require(self.set.is_subtype(actual, expected), values.get(index).copied(), || {
                format!(
                    "{what} has a value of type {} where {} is expected",
                    self.type_name(actual),
                    self.type_name(expected)
                )
            })?;
        }
        Ok(())
    }

    fn types(&self, values: impl IntoIterator<Item = Value>) -> SmallVec<[S::Type; 4]> {
        values.into_iter().map(|value| self.func.value_type(value)).collect()
    }

    fn block(&mut self) -> Checked {
        let func = self.func;
        let block = self.block;
        self.inst = None;
        func.params(block).iter().try_for_each(|&param| self.define(param))?;
        for &inst in func.insts(block) {
            self.inst(inst)?;
            func.results(inst).try_for_each(|result| self.define(result))?;
        }
        func.flow(block).inst().map_or(Ok(()), |inst| self.inst(inst))?;
        self.inst = None;
        self.flow(func.flow(block))
    }

    fn inst(&mut self, inst: Inst) -> Checked {
        let func = self.func;
        self.inst = Some(inst);
        self.require(func.block_of(inst) == self.block, None, || "the instruction is in two blocks".into())?;
        func.args(inst).iter().try_for_each(|&arg| self.available(arg))?;
        match self.set.result_types(func.op(inst), &self.types(func.args(inst).iter().copied())) {
            Ok(types) => self.fit("the operation's result", &types, &[], &self.types(func.results(inst))),
            Err(why) => self.require(false, None, || why),
        }
    }

    fn flow(&self, flow: &Flow) -> Checked {
        let func = self.func;
        flow.operands().iter().try_for_each(|&value| self.available(value))?;

        match flow {
            Flow::Return(values) => {
                self.fit("the return", &self.types(values.iter().copied()), values, func.result_types())?;
            }
            Flow::TailCall(inst) => {
                self.fit("the tail call", &self.types(func.results(*inst)), &[], func.result_types())?
            }
            Flow::Switch { selector, cases, branches } => {
                let ty = func.value_type(*selector);
                let name = || self.type_name(ty);
                self.require(self.set.is_selectable(ty), Some(*selector), || {
                    format!("a switch can't select on {}", name())
                })?;

                let is_sorted = cases.windows(2).all(|pair| pair[0].value < pair[1].value);
                self.require(is_sorted, None, || "the switch's cases repeat or are out of order".into())?;

                let most = self.set.integer_bits(ty).map_or(u64::MAX, |bits| u64::MAX >> (64 - bits));
                self.require(cases.iter().all(|case| case.value <= most), None, || {
                    format!("a case does not fit in {}", name())
                })?;

                let has_branches =
                    !branches.is_empty() && cases.iter().all(|case| (case.branch as usize) < branches.len());
                self.require(has_branches, None, || "a case of the switch has no branch".into())?;
            }
            Flow::Try { exception, .. } => {
                let holds = self.set.exception_type() == Some(func.value_type(*exception));
                self.require(holds, Some(*exception), || {
                    "the value does not have the type of exceptions".into()
                })?;
            }
            _ => {}
        }
        self.branches(flow)
    }

    fn branches(&self, flow: &Flow) -> Checked {
        let func = self.func;
        for (index, branch) in flow.branches().iter().enumerate() {
            self.require(branch.target != func.entry(), None, || "a branch goes to the entry block".into())?;
            for &arg in &branch.args {
                if func.is_made_by_flow(self.block, arg) {
                    let is_exception = matches!(func.definition(arg), Definition::Exception(_));
                    self.require(is_exception == (index == 1), Some(arg), || {
                        "the value is passed on the wrong branch of its `try`".into()
                    })?;
                } else {
                    self.available(arg)?;
                }
            }

            let expected = self.types(func.params(branch.target).iter().copied());
            self.fit("the branch", &self.types(branch.args.iter().copied()), &branch.args, &expected)?;
        }
        Ok(())
    }
}
