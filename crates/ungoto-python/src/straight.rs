//! Everything about a block but where its branches lead: its statements, its copies and its kind of flow.

use std::sync::Mutex;

use ungoto_ir::{Block, Branch, Flow, Function, Inst, InstructionSet, SharedSort, Value};
use ungoto_lower::{Schedule, Slot, Slots, Step, edge_copies};

use crate::dialect::lock;
use crate::stmt::{Stmt, always_exits, push_if};
use crate::{Dialect, Expr, Needs, Precedence, Statements, switch};

pub(crate) struct Straight<'a, S: InstructionSet, D> {
    pub func: &'a Function<S>,
    pub dialect: &'a mut D,
    pub schedule: Schedule,
    pub slots: Slots,
    /// Whether expressions note the values that they stand for.
    pub is_listed: bool,
    /// Of all that the dialect has spelled so far.
    pub needs: Mutex<Needs>,
}

/// What turns a branch into statements.
pub(crate) trait Router<'a, S: InstructionSet + 'a, D: Dialect<S> + 'a> {
    fn straight(&mut self) -> &mut Straight<'a, S, D>;

    /// Goes from `from` to `target`, whose parameters have been assigned.
    fn go(&mut self, from: Block, target: Block, out: &mut Vec<Stmt>);

    /// Whether what `go` writes is large, so that it must be called only once for the branch.
    fn is_nested(&self, from: Block, target: Block) -> bool;

    /// Whether the handler of the try that ends `block` stands around the block.
    fn is_covered(&self, _block: Block) -> bool {
        false
    }

    fn branch(&mut self, from: Block, branch: &Branch) -> Vec<Stmt> {
        let mut out = self.straight().copies(branch);
        self.go(from, branch.target, &mut out);
        out
    }

    fn block(&mut self, block: Block, out: &mut Vec<Stmt>) {
        let is_covered = self.is_covered(block);
        let straight = self.straight();
        let mut operands = straight.steps(block, out);
        let flow = straight.func.flow(block);
        match flow {
            Flow::Jump(branch) => out.extend(self.branch(block, branch)),
            Flow::Switch { branches, .. } => {
                let selector = operands.pop().expect("the selector is on the stack");
                if flow.as_branch_if().is_some() {
                    self.branch_if(block, selector, branches, out);
                } else {
                    self.switch(block, selector, out);
                }
            }
            Flow::Try { inst, branches: [success, _], .. } if is_covered => {
                straight.statement(*inst, &mut operands, out);
                out.extend(self.branch(block, success));
            }
            Flow::Try { inst, exception, branches } => {
                let mut attempt = Vec::new();
                straight.statement(*inst, &mut operands, &mut attempt);
                let (head, mut handler) = straight.except_clause(*exception);
                let success = self.branch(block, &branches[0]);
                handler.extend(self.branch(block, &branches[1]));

                let mut clauses = vec![("try".to_owned(), attempt), (head, handler)];
                if !success.is_empty() {
                    clauses.push(("else".to_owned(), success));
                }
                out.push(Stmt::Clauses(clauses));
            }
            _ => straight.leave(flow, operands, out),
        }
    }

    fn branch_if(&mut self, block: Block, condition: Expr, branches: &[Branch], out: &mut Vec<Stmt>) {
        let then = self.branch(block, &branches[0]);
        let mut otherwise = self.branch(block, &branches[1]);
        // Where a variable has just been found to be zero, giving it a zero is no change.
        if let Some(Stmt::Zero(slot, _)) = otherwise.first()
            && condition.as_variable() == Some(*slot)
            && self.straight().dialect.is_false_always_zero()
        {
            otherwise.remove(0);
        }
        push_if(out, condition, then, otherwise);
    }

    fn switch(&mut self, block: Block, selector: Expr, out: &mut Vec<Stmt>) {
        let func = self.straight().func;
        let flow = func.flow(block);
        let bounds = self.straight().dialect.selector_bounds(func, block);
        let is_large: Vec<bool> =
            flow.branches().iter().map(|branch| self.is_nested(block, branch.target)).collect();
        let mut arm = |index: usize| self.branch(block, &flow.branches()[index]);
        switch::write(flow, selector, bounds, &is_large, &mut arm, out);
    }
}

impl<S: InstructionSet, D: Dialect<S>> Straight<'_, S, D> {
    pub(crate) fn variable(&self, value: Value) -> Option<Expr> {
        self.slots.of(value).map(|slot| self.marked(Expr::variable(slot), value))
    }

    fn marked(&self, expr: Expr, value: Value) -> Expr {
        if self.is_listed { expr.standing_for(value) } else { expr }
    }

    fn read(&mut self, value: Value) -> Expr {
        match self.func.constant(value) {
            Some(constant) => lock(&self.needs).note(self.dialect.constant(constant)),
            None => self.variable(value).unwrap_or_else(|| Expr::name("None")),
        }
    }

    fn copies(&mut self, branch: &Branch) -> Vec<Stmt> {
        let groups = edge_copies(self.func, &self.slots, branch).into_iter().map(|group| {
            let receivers: Vec<Expr> = group.iter().map(|&(slot, _)| self.receiver(branch, slot)).collect();
            assignment(receivers, group.iter().map(|&(_, value)| self.read(value)))
        });
        groups.collect()
    }

    /// The variable of the parameter that `branch` assigns in `slot`.
    fn receiver(&self, branch: &Branch, slot: Slot) -> Expr {
        let variable = Expr::variable(slot);
        if self.is_listed
            && let Some(&param) =
                self.func.params(branch.target).iter().find(|&&param| self.slots.of(param) == Some(slot))
        {
            return variable.standing_for(param);
        }
        variable
    }

    /// The head of the clause that catches `exception`, and the start of its body.
    pub(crate) fn except_clause(&mut self, exception: Value) -> (String, Vec<Stmt>) {
        let class = lock(&self.needs).note(self.dialect.exception_class());
        match self.variable(exception) {
            Some(name) => {
                (format!("except {class} as caught"), vec![assignment(vec![name], [Expr::name("caught")])])
            }
            None => (format!("except {class}"), Vec::new()),
        }
    }

    /// Writes the block's statements, and gives the operands of its flow.
    fn steps(&mut self, block: Block, out: &mut Vec<Stmt>) -> Vec<Expr> {
        let mut stack = Vec::new();
        for index in 0..self.schedule.steps(block).len() {
            match self.schedule.steps(block)[index..] {
                [Step::Get(value), ..] => stack.push(self.read(value)),
                [Step::Run(inst), ref rest @ ..] => {
                    if self.func.results(inst).len() != 1 || matches!(rest, [Step::Set(_) | Step::Drop, ..]) {
                        self.statement(inst, &mut stack, out);
                    } else {
                        let result = self.nested(inst, &mut stack);
                        stack.push(result);
                    }
                }
                _ => {}
            }
        }
        stack
    }

    /// Pops the operands of `inst`, and puts them in the order of its arguments.
    fn arguments(&self, inst: Inst, stack: &mut Vec<Expr>) -> Vec<Expr> {
        let operands = self.dialect.operands(self.func, inst);
        let args = stack.split_off(stack.len() - operands.len());
        if operands.is_sorted_by_key(|operand| operand.index) {
            return args;
        }
        let mut indexed: Vec<_> = operands.iter().map(|operand| operand.index).zip(args).collect();
        indexed.shared_sort_by_key(|(index, _)| *index);
        indexed.into_iter().map(|(_, arg)| arg).collect()
    }

    /// Has the dialect spell `inst`, whose operands are popped.
    fn operation(
        &mut self,
        inst: Inst,
        stack: &mut Vec<Expr>,
        target: Option<&Expr>,
        body: &mut Vec<Stmt>,
    ) -> Option<Expr> {
        let args = self.arguments(inst, stack);
        let mut out = Statements { body, target, needs: &self.needs };
        let result = self.dialect.operation(self.func, inst, args, &mut out)?;
        Some(lock(&self.needs).note(result))
    }

    fn nested(&mut self, inst: Inst, stack: &mut Vec<Expr>) -> Expr {
        let mut body = Vec::new();
        match self.operation(inst, stack, None, &mut body) {
            Some(result) if body.is_empty() => self.marked(result, self.func.result(inst)),
            _ => panic!("a nested instruction is an expression"),
        }
    }

    fn statement(&mut self, inst: Inst, stack: &mut Vec<Expr>, out: &mut Vec<Stmt>) {
        let names: Vec<Option<Expr>> = self.func.results(inst).map(|result| self.variable(result)).collect();
        let target = if let [Some(only)] = &names[..] { Some(only) } else { None };
        let Some(result) = self.operation(inst, stack, target, out) else { return };

        if names.iter().any(Option::is_some) {
            let names: Vec<Expr> =
                names.into_iter().map(|name| name.unwrap_or_else(|| Expr::name("t"))).collect();
            out.push(assignment(names, [result]));
        } else if !result.is_atom() {
            out.push(Stmt::Line(result.into_statement()));
        }
    }

    /// Writes a flow that has no branch.
    fn leave(&mut self, flow: &Flow, mut operands: Vec<Expr>, body: &mut Vec<Stmt>) {
        match *flow {
            Flow::Return(_) => {
                let mut out = Statements { body, target: None, needs: &self.needs };
                self.dialect.return_values(operands, &mut out);
            }
            Flow::TailCall(inst) => {
                let args = self.arguments(inst, &mut operands);
                let mut out = Statements { body, target: None, needs: &self.needs };
                self.dialect.tail_call(self.func, inst, args, &mut out);
            }
            Flow::Throw(inst) => self.statement(inst, &mut operands, body),
            _ => {}
        }

        if !always_exits(body) {
            let trap = lock(&self.needs).note(self.dialect.trap());
            body.push(Stmt::Exit(trap.surrounded("raise ", "", Precedence::Conditional).into_statement()));
        }
    }
}

/// `a, b = x, y`.
pub(crate) fn assignment(variables: Vec<Expr>, values: impl IntoIterator<Item = Expr>) -> Stmt {
    let mut values = values.into_iter();
    let first = values.next().expect("something is assigned");
    let mut variables = variables.into_iter();
    let mut code = variables.next().expect("something is assigned");
    if let Some(slot) = code.as_variable()
        && variables.len() == 0
        && first.is_zero()
    {
        return Stmt::Zero(slot, code);
    }

    for variable in variables {
        code.push(", ", variable);
    }
    code.push(" = ", first);
    for value in values {
        code.push(", ", value);
    }
    Stmt::Line(code.into_statement())
}
