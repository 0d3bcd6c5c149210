//! Runs functions as they are. A [`Machine`] says what operations do; [`call`] does blocks, flow and frames.
//!
//! Frames are on the heap, so the depth of a program's recursion never reaches the host's stack.

use crate::{Block, Branch, Definition, Flow, Function, Inst, InstructionSet, Value};

/// The most frames at once, and the most values in them all.
const MAX_FRAMES: usize = 100_000;
const MAX_REGISTERS: usize = 1 << 25;

/// What an operation has done.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Step<Code, Datum> {
    /// It has left its results.
    Done,
    /// It has left the arguments for this function, whose results will be its own.
    Call(Code),
    /// It throws this.
    Throw(Datum),
}

/// Why the loop itself can't go on.
#[derive(Clone, Debug)]
pub enum Halt<Datum> {
    /// [`Flow::Unreachable`] was reached.
    Unreachable,
    /// Calls are nested too deeply.
    StackExhausted,
    /// Nothing caught this exception.
    Uncaught(Datum),
}

/// The state of a running program, and the meaning of its operations.
#[allow(unused_variables)]
pub trait Machine {
    /// The instruction set.
    type Set: InstructionSet;
    /// A handle on a function that can run, with whatever its operations need to know of it.
    type Code: Clone;
    /// A value at run time. The default stands for an undefined one.
    type Datum: Clone + Default;
    /// What ends a call early, past every handler.
    type Stop;

    /// The body of a function.
    fn body(code: &Self::Code) -> &Function<Self::Set>;

    /// The value of a constant.
    fn constant(constant: &<Self::Set as InstructionSet>::Constant) -> Self::Datum;

    /// The number by which a switch selects on `datum`.
    fn selector(datum: &Self::Datum) -> u64;

    /// Does `op`, for the function `code`. `out` starts empty.
    fn execute(
        &mut self,
        code: &Self::Code,
        op: <Self::Set as InstructionSet>::Op,
        args: &[Self::Datum],
        out: &mut Vec<Self::Datum>,
    ) -> Result<Step<Self::Code, Self::Datum>, Self::Stop>;

    /// The machine's own form of `halt`.
    fn halt(&mut self, halt: Halt<Self::Datum>) -> Self::Stop;

    /// Is called before each block, to count steps or collect garbage. `roots` has all that frames hold.
    fn poll(&mut self, roots: &[Self::Datum]) -> Result<(), Self::Stop> {
        Ok(())
    }
}

/// Runs a verified function on arguments of the right types, and gives its results.
pub fn call<M: Machine>(
    machine: &mut M,
    code: M::Code,
    args: Vec<M::Datum>,
) -> Result<Vec<M::Datum>, M::Stop> {
    let mut thread = Thread { machine, registers: Vec::new(), args: Vec::new(), passing: args };
    let mut callers: Vec<Frame<M>> = Vec::new();
    let mut frame = thread.enter(code, 0, 0)?;

    loop {
        let thrown = match thread.run(&mut frame)? {
            Exit::Call(code) => {
                let callee = thread.enter(code, frame.top(), callers.len())?;
                callers.push(std::mem::replace(&mut frame, callee));
                continue;
            }
            Exit::TailCall(code) => {
                frame = thread.enter(code, frame.base, callers.len())?;
                continue;
            }
            Exit::Return => None,
            Exit::Throw(exception) => Some(exception),
        };

        // A return resumes the caller. An exception unwinds until a frame catches it.
        loop {
            frame = match (callers.pop(), &thrown) {
                (Some(caller), _) => caller,
                (None, None) => return Ok(thread.passing),
                (None, Some(exception)) => {
                    return Err(thread.machine.halt(Halt::Uncaught(exception.clone())));
                }
            };
            let func = M::body(&frame.code);
            let place = &mut frame.place;
            match &thrown {
                None => break thread.complete(func, frame.base, place)?,
                Some(exception) if thread.catch(func, frame.base, place, exception) => break,
                Some(_) => {}
            }
        }
    }
}

struct Frame<M: Machine> {
    code: M::Code,
    /// Where its values start among the registers.
    base: usize,
    place: Place,
}

impl<M: Machine> Frame<M> {
    fn top(&self) -> usize {
        self.base + M::body(&self.code).value_count()
    }
}

/// The running instruction. One past the block's last is its flow.
struct Place {
    block: Block,
    index: usize,
}

enum Exit<M: Machine> {
    Call(M::Code),
    TailCall(M::Code),
    Return,
    Throw(M::Datum),
}

struct Thread<'a, M: Machine> {
    machine: &'a mut M,
    /// Never cleared: each value is written before it is read.
    registers: Vec<M::Datum>,
    args: Vec<M::Datum>,
    /// Results, or the arguments of a call or a branch, on their way.
    passing: Vec<M::Datum>,
}

fn read<M: Machine>(func: &Function<M::Set>, registers: &[M::Datum], value: Value) -> M::Datum {
    match func.constant(value) {
        Some(constant) => M::constant(constant),
        None if func.definition(value) == Definition::Undefined => M::Datum::default(),
        None => registers[value.index()].clone(),
    }
}

impl<M: Machine> Thread<'_, M> {
    fn enter(&mut self, code: M::Code, base: usize, depth: usize) -> Result<Frame<M>, M::Stop> {
        let func = M::body(&code);
        let top = base + func.value_count();
        let block = func.entry();
        if depth >= MAX_FRAMES || top > MAX_REGISTERS {
            return Err(self.machine.halt(Halt::StackExhausted));
        }
        self.registers.resize(top.max(self.registers.len()), M::Datum::default());
        self.receive(base, func.params(block).iter().copied());
        Ok(Frame { code, base, place: Place { block, index: 0 } })
    }

    fn receive(&mut self, base: usize, values: impl Iterator<Item = Value>) {
        for (value, datum) in values.zip(self.passing.drain(..)) {
            self.registers[base + value.index()] = datum;
        }
    }

    fn send(&mut self, func: &Function<M::Set>, base: usize, values: &[Value]) {
        self.passing.extend(values.iter().map(|&value| read::<M>(func, &self.registers[base..], value)));
    }

    fn follow(&mut self, func: &Function<M::Set>, base: usize, branch: &Branch) -> Place {
        self.send(func, base, &branch.args);
        self.receive(base, func.params(branch.target).iter().copied());
        Place { block: branch.target, index: 0 }
    }

    /// Gives the running instruction its results, and moves on.
    fn complete(&mut self, func: &Function<M::Set>, base: usize, place: &mut Place) -> Result<(), M::Stop> {
        if let Some(&inst) = func.insts(place.block).get(place.index) {
            self.receive(base, func.results(inst));
            place.index += 1;
        } else if let Flow::Try { inst, branches: [success, _], .. } = func.flow(place.block) {
            self.receive(base, func.results(*inst));
            *place = self.follow(func, base, success);
        } else {
            return Err(self.machine.halt(Halt::Unreachable));
        }
        Ok(())
    }

    /// Moves to the handler of the running instruction, if it has one.
    fn catch(&mut self, func: &Function<M::Set>, base: usize, place: &mut Place, thrown: &M::Datum) -> bool {
        match func.flow(place.block) {
            Flow::Try { exception, branches: [_, failure], .. }
                if place.index == func.insts(place.block).len() =>
            {
                self.registers[base + exception.index()] = thrown.clone();
                *place = self.follow(func, base, failure);
                true
            }
            _ => false,
        }
    }

    fn execute(
        &mut self,
        code: &M::Code,
        base: usize,
        inst: Inst,
    ) -> Result<Step<M::Code, M::Datum>, M::Stop> {
        let func = M::body(code);
        self.args.clear();
        self.args.extend(func.args(inst).iter().map(|&arg| read::<M>(func, &self.registers[base..], arg)));
        self.machine.execute(code, func.op(inst), &self.args, &mut self.passing)
    }

    /// Runs until another frame must.
    fn run(&mut self, frame: &mut Frame<M>) -> Result<Exit<M>, M::Stop> {
        let top = frame.top();
        let func = M::body(&frame.code);
        let base = frame.base;
        let place = &mut frame.place;

        loop {
            if place.index == 0 {
                self.machine.poll(&self.registers[..top])?;
            }

            let (inst, is_tail) = match (func.insts(place.block).get(place.index), func.flow(place.block)) {
                (Some(&inst), _) | (None, &(Flow::Throw(inst) | Flow::Try { inst, .. })) => (inst, false),
                (None, &Flow::TailCall(inst)) => (inst, true),
                (None, Flow::Jump(branch)) => {
                    *place = self.follow(func, base, branch);
                    continue;
                }
                (None, flow @ Flow::Switch { selector, branches, .. }) => {
                    let selector = M::selector(&read::<M>(func, &self.registers[base..], *selector));
                    *place = self.follow(func, base, &branches[flow.selected(selector)]);
                    continue;
                }
                (None, Flow::Return(values)) => {
                    self.send(func, base, values);
                    return Ok(Exit::Return);
                }
                (None, Flow::Unreachable) => return Err(self.machine.halt(Halt::Unreachable)),
            };

            match self.execute(&frame.code, base, inst)? {
                Step::Done if is_tail => return Ok(Exit::Return),
                Step::Done => self.complete(func, base, place)?,
                Step::Call(callee) if is_tail => return Ok(Exit::TailCall(callee)),
                Step::Call(callee) => return Ok(Exit::Call(callee)),
                Step::Throw(exception) if self.catch(func, base, place, &exception) => {}
                Step::Throw(exception) => return Ok(Exit::Throw(exception)),
            }
        }
    }
}
