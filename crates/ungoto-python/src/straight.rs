//! Everything about a block but where its branches lead: its statements, its copies and its kind of flow.

use ungoto_ir::{Block, Branch, Flow, Function, Inst, InstructionSet, Value};
use ungoto_lower::{Schedule, Slot, Slots, Step, edge_copies};

use crate::stmt::{Stmt, always_exits, push_if};
use crate::{Dialect, Expr, Statements, switch};

pub(crate) struct Straight<'a, S: InstructionSet, D> {
    pub func: &'a Function<S>,
    pub dialect: &'a mut D,
    pub schedule: Schedule,
    pub slots: Slots,
    pub marks_values: bool,
}

/// What turns a branch into statements.
pub(crate) trait Router<'a, S: InstructionSet + 'a, D: Dialect<S> + 'a> {
    fn straight(&mut self) -> &mut Straight<'a, S, D>;

    /// Goes from `from` to `target`, whose parameters have been assigned.
    fn go(&mut self, from: Block, target: Block, out: &mut Vec<Stmt>);

    /// Whether what `go` writes is large, so that it must be called only once for the branch.
    fn is_nested(&self, from: Block, target: Block) -> bool;

    fn branch(&mut self, from: Block, branch: &Branch) -> Vec<Stmt> {
        let mut out = self.straight().copies(branch);
        self.go(from, branch.target, &mut out);
        out
    }

    fn block(&mut self, block: Block, out: &mut Vec<Stmt>) {
        let straight = self.straight();
        let func = straight.func;
        let mut operands = straight.steps(block, out);
        let flow = func.flow(block);
        match flow {
            Flow::Jump(branch) => out.extend(self.branch(block, branch)),
            Flow::Switch { branches, .. } => {
                let selector = operands.pop().expect("the selector is on the stack");
                if flow.as_branch_if().is_some() {
                    let [then, mut otherwise] = [0, 1].map(|index| self.branch(block, &branches[index]));
                    // Where a variable has just been found to be zero, giving it a zero is no change.
                    let is_zero = selector.is_atom() && self.straight().dialect.is_false_always_zero();
                    if is_zero && otherwise.first() == Some(&Stmt::Line(format!("{selector} = 0"))) {
                        otherwise.remove(0);
                    }
                    return push_if(out, selector, then, otherwise);
                }
                let bounds = straight.dialect.selector_bounds(func, block);
                let is_large: Vec<bool> =
                    branches.iter().map(|branch| self.is_nested(block, branch.target)).collect();
                switch::write(
                    flow,
                    selector,
                    bounds,
                    &is_large,
                    &mut |index| self.branch(block, &branches[index]),
                    out,
                );
            }
            Flow::Try { inst, exception, branches } => {
                let mut attempt = Vec::new();
                straight.statement(*inst, &mut operands, &mut attempt);
                let class = straight.dialect.exception_class();
                let (head, mut handler) = match straight.variable(*exception) {
                    Some(name) => {
                        (format!("except {class} as caught"), vec![Stmt::Line(format!("{name} = caught"))])
                    }
                    None => (format!("except {class}"), Vec::new()),
                };
                let success = self.branch(block, &branches[0]);
                handler.extend(self.branch(block, &branches[1]));
                let otherwise = (!success.is_empty()).then(|| ("else".to_owned(), success));
                out.push(Stmt::Clauses(
                    [("try".to_owned(), attempt), (head, handler)].into_iter().chain(otherwise).collect(),
                ));
            }
            _ => straight.leave(flow, operands, out),
        }
    }
}

impl<S: InstructionSet, D: Dialect<S>> Straight<'_, S, D> {
    pub(crate) fn variable(&self, value: Value) -> Option<String> {
        self.slots.of(value).map(|slot| self.marked(Expr::name(format!("v{}", slot.0)), value).into_text())
    }

    fn marked(&self, expr: Expr, value: Value) -> Expr {
        if self.marks_values { expr.marked(value) } else { expr }
    }

    fn read(&mut self, value: Value) -> Expr {
        match self.func.constant(value) {
            Some(constant) => self.dialect.constant(constant),
            None => Expr::name(self.variable(value).unwrap_or_else(|| "None".into())),
        }
    }

    fn copies(&mut self, branch: &Branch) -> Vec<Stmt> {
        let groups = edge_copies(self.func, &self.slots, branch).into_iter().map(|group| {
            let (slots, values): (Vec<String>, Vec<String>) = group
                .iter()
                .map(|&(slot, value)| (self.receiver(branch, slot), self.read(value).into_text()))
                .unzip();
            Stmt::Line(slots.join(", ") + " = " + &values.join(", "))
        });
        groups.collect()
    }

    /// The variable of the parameter that `branch` assigns in `slot`.
    fn receiver(&self, branch: &Branch, slot: Slot) -> String {
        let params = self.func.params(branch.target).iter().take_while(|_| self.marks_values);
        let param = params.copied().find(|&param| self.slots.of(param) == Some(slot));
        param.and_then(|param| self.variable(param)).unwrap_or_else(|| format!("v{}", slot.0))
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
                        let (args, mut body) = (self.arguments(inst, &mut stack), Vec::new());
                        let result = self.dialect.operation(
                            self.func,
                            inst,
                            args,
                            &mut Statements { body: &mut body, target: None },
                        );
                        let result = result.filter(|_| body.is_empty());
                        let result = result.expect("a nested instruction is an expression");
                        stack.push(self.marked(result, self.func.result(inst)));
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
        indexed.sort_by_key(|pair| pair.0);
        indexed.into_iter().map(|pair| pair.1).collect()
    }

    fn statement(&mut self, inst: Inst, stack: &mut Vec<Expr>, out: &mut Vec<Stmt>) {
        let args = self.arguments(inst, stack);
        let names: Vec<Option<String>> =
            self.func.results(inst).map(|result| self.variable(result)).collect();
        let target = if let [only] = &names[..] { only.as_deref() } else { None };
        let Some(result) =
            self.dialect.operation(self.func, inst, args, &mut Statements { body: out, target })
        else {
            return;
        };
        if names.iter().any(Option::is_some) {
            let names: Vec<&str> = names.iter().map(|name| name.as_deref().unwrap_or("t")).collect();
            out.push(Stmt::Line(names.join(", ") + " = " + result.text()));
        } else if !result.is_atom() {
            out.push(Stmt::Line(result.into_text()));
        }
    }

    /// Writes a flow that has no branch.
    fn leave(&mut self, flow: &Flow, mut operands: Vec<Expr>, out: &mut Vec<Stmt>) {
        match *flow {
            Flow::Return(_) => {
                self.dialect.return_values(operands, &mut Statements { body: out, target: None })
            }
            Flow::TailCall(inst) => {
                let args = self.arguments(inst, &mut operands);
                self.dialect.tail_call(self.func, inst, args, &mut Statements { body: out, target: None });
            }
            Flow::Throw(inst) => self.statement(inst, &mut operands, out),
            _ => {}
        }
        if !always_exits(out) {
            out.push(Stmt::Exit(format!("raise {}", self.dialect.trap())));
        }
    }
}
