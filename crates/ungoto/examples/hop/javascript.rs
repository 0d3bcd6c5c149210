//! A back end of Hop's own, for JavaScript, on `ungoto::lower`.
//!
//! JavaScript has no `goto`, but it can leave any labelled block and restart any labelled loop. So a block
//! of the graph goes right after a labelled block that holds all the branches to it.

use std::fmt::Write;

use ungoto::ir::{Block, Branch, Flow, Function, Inst, Value};
use ungoto::lower::{
    Evaluation, Nesting, Part, Schedule, Sequence, Slots, Step, Structure, edge_copies, make_reducible,
};
use ungoto::python::Operator;

use crate::set::{Hop, Op};

/// Hop divides as Python does, towards minus infinity.
pub const RUNTIME: &str = "\
class Thrown { constructor(code) { this.code = code; } }
function raise(code) { throw new Thrown(code); }
function modulo(a, b) { return b ? (a % b + b) % b : raise(0n); }
function divide(a, b) { return (a - modulo(a, b)) / b; }
";

/// These also bound how deep the writer recurses.
const NESTING: Nesting =
    Nesting { max_arms: 50, max_loops: 50, lone_arms: true, cases: true, exits_in_loops: false };

/// The defaults fit: JavaScript evaluates each argument once, from left to right.
struct LeftToRight;

impl Evaluation<Hop> for LeftToRight {}

/// The source of the function at `index`, which is called `f` and that number.
pub fn write_function(hop: &Hop, func: &mut Function<Hop>, index: usize) -> Result<String, String> {
    make_reducible(hop, func);
    let schedule = Schedule::compute(hop, func, &LeftToRight);
    // Variables have no types, so any two values may share one.
    let slots = Slots::compute(func, &schedule, |_| ());
    let structure = Structure::compute(func, NESTING);
    if func.cfg().blocks().iter().any(|&block| structure.is_flattened(block)) {
        return Err(format!("loops are nested more than {} deep", NESTING.max_loops));
    }

    let mut writer = Writer { func, schedule, slots, structure: &structure, out: String::new(), depth: 0 };
    let variables: Vec<String> = (0..writer.slots.founders().len()).map(|slot| format!("v{slot}")).collect();
    let (params, locals) = variables.split_at(func.params(func.entry()).len());
    writer.open(format!("function f{index}({}) {{", params.join(", ")));
    if !locals.is_empty() {
        writer.line(format!("let {};", locals.join(", ")));
    }
    writer.sequence(Structure::ROOT);
    writer.close();
    Ok(writer.out)
}

struct Writer<'a> {
    func: &'a Function<Hop>,
    schedule: Schedule,
    slots: Slots,
    structure: &'a Structure,
    out: String,
    depth: usize,
}

impl Writer<'_> {
    fn sequence(&mut self, sequence: Sequence) {
        let parts = self.structure.parts(sequence);
        for part in parts[1..].iter().rev() {
            self.open(format!("before_{}: {{", part.first_block().index()));
        }
        for (place, &part) in parts.iter().enumerate() {
            if place > 0 {
                self.close();
            }
            match part {
                Part::Block(block) => self.block(block),
                Part::Loop(header, body) => {
                    self.open(format!("loop_{}: for (;;) {{", header.index()));
                    self.sequence(body);
                    self.close();
                }
                Part::Try { .. } => unreachable!("handlers have not been shared"),
            }
        }
    }

    fn block(&mut self, block: Block) {
        let mut stack = self.statements(block);
        match self.func.flow(block) {
            Flow::Jump(branch) => self.branch(block, branch),
            flow @ Flow::Switch { .. } if let Some((_, then, otherwise)) = flow.as_branch_if() => {
                self.open(format!("if ({}) {{", stack[0]));
                self.branch(block, then);
                self.close();
                self.branch(block, otherwise);
            }
            Flow::Switch { cases, branches, .. } => {
                self.open(format!("switch ({}) {{", stack[0]));
                for (number, branch) in (0..).zip(branches) {
                    for case in cases.iter().filter(|case| case.branch == number) {
                        self.line(format!("case {}n:", case.value));
                    }
                    self.open(if number == 0 { "default: {" } else { "{" }.into());
                    self.branch(block, branch);
                    self.close();
                }
                self.close();
            }
            Flow::Try { inst, exception, branches } => {
                let attempt = self.expression(*inst, &mut stack);
                let result = self.func.results(*inst).next();
                self.line(format!("try {{ {} }}", self.assignment(result, attempt)));
                self.open("catch (error) {".into());
                self.line("if (!(error instanceof Thrown)) throw error;".into());
                self.line(self.assignment(Some(*exception), "error".into()));
                self.branch(block, &branches[1]);
                self.close();
                self.branch(block, &branches[0]);
            }
            Flow::Return(_) => self.line(format!("return {};", stack[0])),
            Flow::TailCall(inst) | Flow::Throw(inst) => {
                let last = self.expression(*inst, &mut stack);
                self.line(format!("return {last};"));
            }
            Flow::Unreachable => self.line("throw new Error(\"unreachable\");".into()),
        }
    }

    /// Runs the block's steps on a stack of expressions. What is left on it are the operands of its flow.
    fn statements(&mut self, block: Block) -> Vec<String> {
        let mut stack = Vec::new();
        for step in self.schedule.steps(block).to_vec() {
            let assigned = match step {
                Step::Get(value) => {
                    stack.push(self.read(value));
                    continue;
                }
                Step::Run(inst) => {
                    let expression = self.expression(inst, &mut stack);
                    stack.push(expression);
                    if self.func.results(inst).len() == 1 {
                        continue;
                    }
                    None
                }
                Step::Set(value) => Some(value),
                Step::Drop => None,
                Step::Tee(_) => unreachable!("`can_tee` is false"),
            };
            let expression = stack.pop().expect("a step has pushed it");
            self.line(self.assignment(assigned, expression));
        }
        stack
    }

    fn branch(&mut self, from: Block, branch: &Branch) {
        for copies in edge_copies(self.func, &self.slots, branch) {
            let variables: Vec<String> = copies.iter().map(|(slot, _)| format!("v{}", slot.0)).collect();
            let values: Vec<String> = copies.iter().map(|&(_, value)| self.read(value)).collect();
            self.line(format!("[{}] = [{}];", variables.join(", "), values.join(", ")));
        }

        let target = branch.target;
        if self.func.cfg().is_retreating(from, target) {
            self.line(format!("continue loop_{};", target.index()));
        } else if let Some(arm) = self.structure.arm(target) {
            self.sequence(arm);
        } else {
            self.line(format!("break before_{};", target.index()));
        }
    }

    fn expression(&self, inst: Inst, stack: &mut Vec<String>) -> String {
        let args = stack.split_off(stack.len() - self.func.args(inst).len());
        let call = |name: &str| format!("{name}({})", args.join(", "));
        let infix = |symbol: &str| format!("({} {symbol} {})", args[0], args[1]);
        match self.func.op(inst) {
            Op::Binary(Operator::Add) => infix("+"),
            Op::Binary(Operator::Subtract) => infix("-"),
            Op::Binary(Operator::Multiply) => infix("*"),
            Op::Binary(Operator::FloorDivide) => call("divide"),
            Op::Binary(Operator::Modulo) => call("modulo"),
            Op::Binary(Operator::Equal) => format!("BigInt{}", infix("===")),
            Op::Binary(Operator::Less) => format!("BigInt{}", infix("<")),
            Op::Binary(other) => unreachable!("Hop has no {other:?}"),
            Op::Call(callee) => call(&format!("f{}", callee.index())),
            Op::Print => format!("console.log({})", call("String")),
            Op::Throw => call("raise"),
            Op::Capture => call("new Thrown"),
            Op::Code => format!("{}.code", args[0]),
        }
    }

    fn read(&self, value: Value) -> String {
        match (self.func.constant(value), self.slots.of(value)) {
            (Some(constant), _) => format!("{constant}n"),
            (None, Some(slot)) => format!("v{}", slot.0),
            (None, None) => "undefined".into(),
        }
    }

    /// A value that nothing uses has no variable.
    fn assignment(&self, value: Option<Value>, expression: String) -> String {
        match value.and_then(|value| self.slots.of(value)) {
            Some(slot) => format!("v{} = {expression};", slot.0),
            None => format!("{expression};"),
        }
    }

    fn line(&mut self, text: String) {
        let _ = writeln!(self.out, "{:width$}{text}", "", width = 2 * self.depth.min(40));
    }

    fn open(&mut self, head: String) {
        self.line(head);
        self.depth += 1;
    }

    fn close(&mut self) {
        self.depth -= 1;
        self.line("}".into());
    }
}
