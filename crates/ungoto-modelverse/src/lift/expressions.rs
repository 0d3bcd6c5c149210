//! Lifts expressions, with an explicit stack: a chain of operators nests without bound.

use smallvec::smallvec;
use ungoto_ir::{Flow, Inst, Result, Value};

use super::body::Body;
use super::{action_of, operand, unliftable};
use crate::graph::{MAX_ARITY, Node};
use crate::ir::{Code, Constant, Op, Stage, Type, check, expand_primitive};

enum Task {
    Evaluate(Node),
    /// Calls with this many values off the stack, the callee first.
    Call(usize),
}

enum Outcome {
    Value(Value),
    /// A call that is in no block yet, and so can still be a tail call.
    Call(Inst),
}

impl Body<'_> {
    pub fn expression(&mut self, node: Node) -> Result<Value> {
        let outcome = self.outcome(node)?;
        Ok(self.settle(outcome))
    }

    pub fn returning(&mut self, node: Option<Node>) -> Result<Flow> {
        Ok(match node.map(|node| self.outcome(node)).transpose()? {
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

    fn outcome(&mut self, root: Node) -> Result<Outcome> {
        let graph = self.lifter.graph;
        let (mut tasks, mut values) = (vec![Task::Evaluate(root)], Vec::new());
        while let Some(task) = tasks.pop() {
            let outcome = match task {
                Task::Call(count) => {
                    let operands = values.split_off(values.len() - count);
                    self.call(operands)
                }
                Task::Evaluate(node) if action_of(graph, node) == Some("call") => {
                    let mut parts = vec![operand(graph, node, "func")?];
                    for argument in
                        std::iter::successors(graph.get(node, "params"), |&at| graph.get(at, "next_param"))
                    {
                        parts.push(operand(graph, argument, "value")?);
                    }
                    if parts.len() > MAX_ARITY + 1 {
                        return Err(unliftable("a call has too many arguments"));
                    }
                    tasks.push(Task::Call(parts.len()));
                    tasks.extend(parts.into_iter().rev().map(Task::Evaluate));
                    continue;
                }
                Task::Evaluate(node) => Outcome::Value(self.leaf(node)?),
            };
            if tasks.is_empty() {
                return Ok(outcome);
            }
            values.push(self.settle(outcome));
        }
        unreachable!("the last task gives the outcome")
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
        let (set, builder) = (&self.lifter.set, &mut self.builder);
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
