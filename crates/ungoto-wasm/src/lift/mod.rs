//! From a validated function body to SSA: the operand stack holds values, and locals are variables.

mod control;
pub(crate) mod decode;
pub(crate) mod errors;
mod exceptions;
mod frame;
mod markers;

use std::ops::Range;

use frame::Frame;
use ungoto_ir::limits::{MAX_OPERANDS, too_many_operands};
use ungoto_ir::{Builder, Effects, Error, Flow, Inst, Location, Position, Result, Value, Values, Variable};
use wasmparser::{BinaryReader, FunctionBody, Operator};

use crate::encoded::code::Origin;
use crate::ir::{Body, Code, Constant, Kind, Op, Tracing, Type, Wasm, possible_effects};

/// Lifts `function`, whose code is at `range` of `bytes`.
///
/// Positions are offsets into `bytes`, or those of the operators' `origins` if the set is traced.
pub(crate) fn lift(
    set: &Wasm,
    function: u32,
    bytes: &[u8],
    range: Range<usize>,
    origins: &[Origin],
) -> Result<Body> {
    let code = FunctionBody::new(BinaryReader::new(&bytes[range.clone()], range.start as u64));
    let signature = set.signature_of(function);
    let mut func = Body::new(signature.params(), signature.results());
    let mut lifter = Lifter {
        set,
        builder: Builder::new(set, &mut func),
        locals: Vec::new(),
        stack: Vec::new(),
        frames: Vec::new(),
        is_live: true,
        operands: 0,
    };

    for param in Values::from_slice(lifter.builder.func().params(lifter.builder.block())) {
        let ty = lifter.builder.func().value_type(param);
        let variable = lifter.builder.declare(ty);
        lifter.builder.assign(variable, param);
        lifter.locals.push((ty, Some(variable)));
    }
    for group in code.get_locals_reader().map_err(errors::from_binary)? {
        let (count, ty) = group.map_err(errors::from_binary)?;
        lifter.locals.extend(std::iter::repeat_n((ty, None), count as usize));
    }

    lifter.open_function(set.functions[function as usize]);
    let mut operators = code.get_operators_reader().map_err(errors::from_binary)?;
    let mut origins = origins.iter().copied();
    while !operators.eof() {
        let (operator, offset) = operators.read_with_offset().map_err(errors::from_binary)?;
        let lifted = if set.tracing == Tracing::Off {
            lifter.builder.set_position(Position(offset as u32));
            lifter.operator(&operator)
        } else {
            lifter.traced_operator(&operator, origins.next().unwrap_or_default())
        };
        lifted.ok_or_else(|| {
            let name = Code::of(&operator).map_or("an instruction", |code| &code.info().name);
            let error = Error::unsupported(format!(
                "`{name}` is beyond ungoto's limits here, in function {function}"
            ));
            error.at(Location::Offset(offset)).with_help("an instruction may have at most 65,535 operands")
        })?;
        if lifter.operands.max(lifter.builder.func().value_count()) > MAX_OPERANDS {
            return Err(too_many_operands(&function.to_string()).at(Location::Offset(offset)));
        }
    }

    let outcome = lifter.builder.finish_within_limits(&function.to_string());
    outcome.map_err(|error| error.at(Location::Offset(range.start as u64)))?;
    Ok(func)
}

struct Lifter<'a> {
    set: &'a Wasm,
    builder: Builder<'a, Wasm>,
    /// A local gets its variable when it is first named, since a function may declare 50,000 for nothing.
    locals: Vec<(Type, Option<Variable>)>,
    stack: Vec<Value>,
    frames: Vec<Frame>,
    /// Whether the next instruction can run.
    is_live: bool,
    /// How many values instructions and branches have taken. Two bytes of code can take a thousand.
    operands: usize,
}

impl Lifter<'_> {
    fn pop(&mut self) -> Value {
        self.stack.pop().expect("the code is valid")
    }

    fn pop_many(&mut self, count: usize) -> Values {
        self.operands += count;
        self.stack.drain(self.stack.len() - count..).collect()
    }

    fn local(&mut self, index: u32) -> Variable {
        let (ty, variable) = &mut self.locals[index as usize];
        *variable.get_or_insert_with(|| {
            let variable = self.builder.declare(*ty);
            let here = self.builder.block();
            if let Some(constant) = Constant::default_of(*ty) {
                let value = self.builder.constant(constant);
                self.builder.switch_to(self.builder.func().entry());
                self.builder.assign(variable, value);
                self.builder.switch_to(here);
            }
            variable
        })
    }

    /// Ends the block in a way that nothing follows.
    fn leave(&mut self, flow: Flow) {
        self.builder.end(flow);
        self.is_live = false;
    }

    fn traced_operator(&mut self, operator: &Operator<'_>, origin: Origin) -> Option<()> {
        let (block, was_live) = (self.builder.block(), self.is_live);
        self.builder.set_position(Position(origin.offset));
        if was_live && matches!(operator, Operator::Unreachable) && self.set.tracing == Tracing::Lines {
            self.mark_trap(origin.offset);
        }
        self.operator(operator)?;
        if let (true, Some(is_likely), Operator::If { .. } | Operator::BrIf { .. }) =
            (was_live, origin.is_likely, operator)
        {
            self.mark_hint(block, is_likely, origin.offset);
        }
        Some(())
    }

    fn operator(&mut self, operator: &Operator<'_>) -> Option<()> {
        if self.structure(operator) || !self.is_live {
            return Some(());
        }
        match *operator {
            Operator::LocalGet { local_index } => {
                let variable = self.local(local_index);
                self.stack.push(self.builder.read(variable));
            }
            Operator::LocalSet { local_index } | Operator::LocalTee { local_index } => {
                let variable = self.local(local_index);
                let value = self.pop();
                self.builder.assign(variable, value);
                if matches!(operator, Operator::LocalTee { .. }) {
                    self.stack.push(value);
                }
            }
            Operator::Drop => self.stack.truncate(self.stack.len() - 1),
            Operator::Nop => {}
            Operator::Unreachable => self.leave(Flow::Unreachable),
            Operator::Rethrow { relative_depth } => self.rethrow(relative_depth),
            _ if let Some(constant) = Constant::from_operator(operator) => {
                self.stack.push(self.builder.constant(constant))
            }
            _ if self.branch(operator) => {}
            _ => self.operation(Op::from_operator(operator)?)?,
        }
        Some(())
    }

    fn operation(&mut self, op: Op) -> Option<()> {
        let plain = op.without_tail_call();
        let inst = self.instruction(plain)?;
        match op.code {
            _ if plain != op => self.leave(Flow::TailCall(inst)),
            Code::Throw | Code::ThrowRef => self.throw(inst),
            _ if self.is_in_try()
                && possible_effects(self.builder.func().op(inst).code).intersects(Effects::THROWS) =>
            {
                self.attempt(inst)
            }
            _ => {
                let block = self.builder.block();
                self.builder.func_mut().append(block, inst);
                self.stack.extend(self.builder.func().results(inst));
            }
        }
        Some(())
    }

    /// Makes an instruction from the top of the stack.
    fn instruction(&mut self, op: Op) -> Option<Inst> {
        let info = op.code.info();
        let count = match info.kind {
            Kind::Numeric => info.params.len(),
            Kind::Load | Kind::Store | Kind::Atomic => 1 + info.params.len(),
            Kind::Other => self.set.signature(op, None)?.0.len(),
        };
        self.operands += count;
        let first = self.stack.len() - count;
        let inst = self.builder.detached(op, &self.stack[first..]);
        self.stack.truncate(first);
        Some(inst)
    }
}
