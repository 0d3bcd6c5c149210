//! Lifts expressions, with an explicit stack: a chain of operators nests without bound.

use smallvec::smallvec;
use ungoto_ir::{Flow, Inst, Result, Value};

use super::body::Body;
use super::guards::PendingCall;
use super::tables::{action_of, operand, unliftable};
use crate::graph::{Graph, MAX_ARITY, Node};
use crate::ir::{Code, Constant, Op, Stage, Type, check, expand_primitive};
use crate::primitives::Conduct;

enum Task {
    Evaluate(Node),
    /// Calls with this many values off the stack, the callee first.
    Call(Node, usize),
}

fn arguments(graph: &Graph, call: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(graph.get(call, "params"), |&at| graph.get(at, "next_param"))
}

/// The calls that wait for the value that was just made.
fn pending_calls(graph: &Graph, tasks: &[Task]) -> Vec<PendingCall> {
    let is_waiting = |task: &&Task| matches!(task, Task::Evaluate(_));
    let pending = |(index, task): (usize, &Task)| {
        let &Task::Call(call, count) = task else { return None };
        let waiting = tasks[index + 1..].iter().take_while(is_waiting).count();
        Some((call, arguments(graph, call).take(count - waiting - 1).collect()))
    };
    tasks.iter().enumerate().filter_map(pending).collect()
}

enum Outcome {
    Value(Value),
    /// A call that is in no block yet, and so can still be a tail call.
    Call(Inst),
}

impl Body<'_> {
    pub fn expression(&mut self, node: Node) -> Result<Value> {
        let outcome = self.outcome(node, false)?;
        Ok(self.settle(outcome))
    }

    pub fn returning(&mut self, node: Option<Node>) -> Result<Flow> {
        Ok(match node.map(|node| self.outcome(node, true)).transpose()? {
            Some(Outcome::Call(call)) => Flow::TailCall(call),
            Some(Outcome::Value(value)) => Flow::Return(smallvec![value]),
            None => Flow::Return(smallvec![self.builder.constant(Constant::Void)]),
        })
    }

    fn settle(&mut self, outcome: Outcome) -> Value {
        match outcome {
            Outcome::Value(value) => value,
            Outcome::Call(call) => {
                let block = self.builder.block();
                self.builder.func_mut().append(block, call);
                self.builder.func().result(call)
            }
        }
    }

    fn outcome(&mut self, root: Node, is_returned: bool) -> Result<Outcome> {
        let graph = self.lifter.graph;
        let mut tasks = vec![Task::Evaluate(root)];
        let mut values = Vec::new();
        while let Some(task) = tasks.pop() {
            let (may_edit, outcome) = match task {
                Task::Call(_, count) => {
                    let operands = values.split_off(values.len() - count);
                    (self.may_edit(operands[0]), self.call(operands))
                }
                Task::Evaluate(node) if action_of(graph, node) == Some("call") => {
                    let mut parts = vec![operand(graph, node, "func")?];
                    for argument in arguments(graph, node) {
                        parts.push(operand(graph, argument, "value")?);
                    }
                    if parts.len() > MAX_ARITY + 1 {
                        return Err(unliftable("a call has too many arguments"));
                    }
                    tasks.push(Task::Call(node, parts.len()));
                    tasks.extend(parts.into_iter().rev().map(Task::Evaluate));
                    continue;
                }
                Task::Evaluate(node) => {
                    (action_of(graph, node) == Some("input"), Outcome::Value(self.leaf(node)?))
                }
            };

            if tasks.is_empty() && is_returned {
                return Ok(outcome);
            }
            values.push(self.settle(outcome));
            if may_edit {
                self.guard(&values, || pending_calls(graph, &tasks))?;
            }
        }
        Ok(Outcome::Value(values[0]))
    }

    /// Whether a call of `callee` may change a function's graph.
    fn may_edit(&self, callee: Value) -> bool {
        let code = self.lifter.set.declaration(self.builder.func(), callee).map(|known| known.code);
        !matches!(code, Some(Code::Primitive(primitive)) if primitive.conduct() != Conduct::Writes)
    }

    fn leaf(&mut self, node: Node) -> Result<Value> {
        let graph = self.lifter.graph;
        match action_of(graph, node) {
            Some("constant") => {
                let constant = self.lifter.constants.get(&operand(graph, node, "node")?);
                Ok(self
                    .builder
                    .constant(constant.ok_or_else(|| unliftable("a constant is misplaced"))?.clone()))
            }
            Some("access") => self.load(self.variable_of(node)?),
            Some("input") => {
                let scalar = self.builder.value(Op::Input, &[]);
                Ok(self.builder.value(Op::Box, &[scalar]))
            }
            _ => Err(unliftable("an instruction is misplaced")),
        }
    }

    fn call(&mut self, mut operands: Vec<Value>) -> Outcome {
        let set = &self.lifter.set;
        let builder = &mut self.builder;
        let args = &operands[1..];
        let known = set.declaration(builder.func(), operands[0]).filter(|callee| callee.arity == args.len());
        match known.map(|callee| callee.code) {
            Some(Code::Compiled(callee)) => Outcome::Call(builder.detached(Op::Call(callee), args)),
            // Never a tail call: the caller's frame is the place of a primitive's error.
            Some(Code::Primitive(primitive)) if set.stage == Stage::Literal => {
                Outcome::Value(builder.value(Op::CallPrimitive(primitive), args))
            }
            Some(Code::Primitive(primitive)) => Outcome::Value(expand_primitive(builder, primitive, args)),
            None => {
                operands[0] = check(builder, operands[0], Type::Any);
                Outcome::Call(builder.detached(Op::CallValue(Type::Element), &operands))
            }
        }
    }
}
