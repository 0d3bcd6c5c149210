//! The methods of [`Builder`], which append instructions and flows to a function.

use smallvec::SmallVec;

use crate::ledger::Ledger;
use crate::{
    Arithmetic, Block, Branch, Builder, Definition, Flow, Function, Inst, InstructionSet, Position, Result,
    Value, Values, Variable, limits, variables,
};

impl<'a, S: InstructionSet> Builder<'a, S> {
    /// A builder at the end of the entry block.
    pub fn new(set: &'a S, func: &'a mut Function<S>) -> Self {
        Builder {
            set,
            block: func.entry(),
            func,
            position: Position::default(),
            variables: Ledger::default(),
        }
    }

    /// The instruction set.
    pub fn set(&self) -> &'a S {
        self.set
    }

    /// The function so far.
    pub fn func(&self) -> &Function<S> {
        self.func
    }

    /// The function so far, to edit.
    pub fn func_mut(&mut self) -> &mut Function<S> {
        self.func
    }

    /// The block being filled.
    pub fn block(&self) -> Block {
        self.block
    }

    /// Goes on at the end of `block`.
    pub fn switch_to(&mut self, block: Block) {
        self.block = block;
    }

    /// Sets the position of the instructions that follow.
    pub fn set_position(&mut self, position: Position) {
        self.position = position;
    }

    /// Makes a block with parameters of these types, in the current block's region.
    pub fn add_block(&mut self, params: &[S::Type]) -> Block {
        let block = self.func.add_block_like(self.block);
        for &ty in params {
            self.func.add_param(block, ty);
        }
        block
    }

    /// The value of a constant.
    pub fn constant(&mut self, constant: S::Constant) -> Value {
        self.func.add_constant(self.set, constant)
    }

    /// The value of an integer constant, if the instruction set has such a constant.
    pub fn integer(&mut self, ty: S::Type, bits: u64) -> Option<Value> {
        Some(self.constant(self.set.integer(ty, bits)?))
    }

    /// Makes an instruction that is in no block, for a flow to run.
    pub fn detached(&mut self, op: S::Op, args: &[Value]) -> Inst {
        let types: SmallVec<[S::Type; 4]> = args.iter().map(|&arg| self.func.value_type(arg)).collect();
        match self.set.result_types(op, &types) {
            Ok(results) => self.func.add_inst(op, args, &results, self.position),
            Err(why) => panic!("{op:?} on {types:?} is ill-typed: {why}"),
        }
    }

    /// Appends an instruction.
    pub fn inst(&mut self, op: S::Op, args: &[Value]) -> Inst {
        let inst = self.detached(op, args);
        self.func.append(self.block, inst);
        inst
    }

    /// Appends an instruction, and gives its first result.
    pub fn value(&mut self, op: S::Op, args: &[Value]) -> Value {
        let inst = self.inst(op, args);
        self.func.result(inst)
    }

    /// Appends the instruction set's operation for `arithmetic`, if it has one.
    pub fn arithmetic(&mut self, arithmetic: Arithmetic, args: &[Value]) -> Option<Value> {
        let op = self.set.arithmetic_op(arithmetic, self.func.value_type(args[0]))?;
        Some(self.value(op, args))
    }

    /// Ends the block with a `try` of `inst`, goes on in a new block, and gives the results there.
    ///
    /// `inst` is in no block. `handler` gets the exception if it has a parameter.
    pub fn try_inst(&mut self, inst: Inst, handler: Block) -> Values {
        let results: Values = self.func.results(inst).collect();
        let types: SmallVec<[S::Type; 2]> =
            results.iter().map(|&result| self.func.value_type(result)).collect();
        let next = self.add_block(&types);
        let exception = self.func.add_exception(self.set.exception_type().expect("the set has exceptions"));
        let failure = Branch::new(handler, &[exception][..self.func.params(handler).len().min(1)]);
        self.end(Flow::Try { inst, exception, branches: [Branch { target: next, args: results }, failure] });
        self.switch_to(next);
        Values::from_slice(self.func.params(next))
    }

    /// Ends the block.
    pub fn end(&mut self, flow: Flow) {
        self.func.set_flow(self.block, flow);
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, target: Block, args: &[Value]) {
        self.end(Flow::Jump(Branch::new(target, args)));
    }

    /// Makes a variable. Where it is read before any assignment, it is undefined.
    pub fn declare(&mut self, ty: S::Type) -> Variable {
        self.variables.declare(ty)
    }

    /// Gives `variable` a value from here on.
    pub fn assign(&mut self, variable: Variable, value: Value) {
        self.variables.assign(variable, self.block, value);
    }

    /// The value of `variable` here.
    pub fn read(&mut self, variable: Variable) -> Value {
        self.variables.read(variable, self.block, |ty| self.func.add_value(ty, Definition::Param(self.block)))
    }

    /// Turns the variables into values and block parameters. Every block must have its flow by now.
    pub fn finish(self) {
        variables::resolve_within(self.variables, self.func, usize::MAX);
    }

    /// The same for a front end's input, whose SSA form may be quadratic in its size. `name` is for the error.
    #[doc(hidden)]
    pub fn finish_within_limits(self, name: &str) -> Result<()> {
        let fits = variables::resolve_within(self.variables, self.func, limits::MAX_OPERANDS);
        if fits { Ok(()) } else { Err(limits::too_many_operands(name)) }
    }
}
