//! Lifts the statements of one function, with an explicit stack: a chain of `elif`s nests without bound.

use rustc_hash::FxHashMap;
use ungoto_ir::{Block, Builder, Flow, Result, Value, Variable};

use super::guards::{Guards, Subject};
use super::tables::{Lifter, action_of, operand, text_of, unliftable};
use crate::graph::{INITIALIZER, Node, parameter_name};
use crate::ir::{Constant, Function, Modelverse, Op, Request, Stage, Type, check};

#[derive(Clone, Copy)]
enum Local {
    Cell(Value),
    Values {
        content: Variable,
        /// Whether it has been assigned since its declaration.
        is_filled: Variable,
        /// The depth of its block, until an assignment right in that block settles `is_filled`.
        unsettled: Option<usize>,
    },
}

enum Step {
    /// A statement and those after it.
    Run(Option<Node>),
    /// Starts a block of the source in a block of the IR.
    Open(Block),
    /// Ends a block of the source with a jump.
    Close(Block),
    /// Goes on after an `if` or a `while`.
    Resume(Block),
}

/// A `while` that is being lifted.
struct OpenLoop {
    node: Node,
    /// Where `continue` goes.
    header: Block,
    /// Where `break` goes.
    after: Block,
}

pub(super) struct Body<'a> {
    pub lifter: &'a Lifter<'a>,
    pub builder: Builder<'a, Modelverse>,
    /// If the function can be edited.
    pub guards: Option<Guards>,
    name: &'a str,
    locals: FxHashMap<Node, Local>,
    /// The variables of each open block.
    scopes: Vec<Vec<Node>>,
    loops: Vec<OpenLoop>,
    steps: Vec<Step>,
}

pub(super) fn lift(lifter: &Lifter, name: &str, function: Node) -> Result<Function> {
    let arity = lifter.graph.entries(operand(lifter.graph, function, "params")?).len();
    let mut func = Function::new(&vec![Type::Element; arity], &[Type::Element]);
    let args = func.params(func.entry()).to_vec();
    Body::new(lifter, Builder::new(&lifter.set, &mut func), None, name).run(function, &args)?;
    Ok(func)
}

pub(super) fn lift_guarded(
    lifter: &Lifter,
    name: &str,
    subject: &Subject,
    arity: usize,
) -> Result<(Function, Guards)> {
    let mut func = Function::new(&vec![Type::Element; arity], &[Type::Element]);
    // Code that starts at a loop has other arguments, but never reaches the place where these are stored.
    let args = func.params(func.entry()).to_vec();
    let mut builder = Builder::new(&lifter.set, &mut func);
    let guards = Guards::new(&mut builder, subject);
    let guards = Body::new(lifter, builder, Some(guards), name).run(subject.function, &args)?;
    Ok((func, guards.expect("it was given them")))
}

impl<'a> Body<'a> {
    fn new(
        lifter: &'a Lifter<'a>,
        builder: Builder<'a, Modelverse>,
        guards: Option<Guards>,
        name: &'a str,
    ) -> Self {
        Body {
            lifter,
            builder,
            guards,
            name,
            locals: FxHashMap::default(),
            scopes: vec![Vec::new()],
            loops: Vec::new(),
            steps: Vec::new(),
        }
    }

    fn run(mut self, function: Node, args: &[Value]) -> Result<Option<Guards>> {
        let graph = self.lifter.graph;
        let params = operand(graph, function, "params")?;
        self.enter_place(function);
        for (index, &arg) in args.iter().enumerate().take(graph.entries(params).len()) {
            let variable = operand(graph, params, &parameter_name(index))?;
            self.declare(variable);
            self.store(variable, arg)?;
        }
        self.guard_start(function)?;
        self.steps.push(Step::Run(Some(operand(graph, function, "body")?)));
        while let Some(step) = self.steps.pop() {
            self.step(step)?;
        }
        self.builder.set_position(Default::default());
        self.enter_place(function);
        let failure = self.builder.detached(Op::NoReturn, &[]);
        self.builder.end(Flow::Throw(failure));
        self.builder.finish_within_limits(&format!("{:?}", self.name))?;
        Ok(self.guards)
    }

    /// Takes each local that is in scope to have a value, and gives them.
    pub fn assume_filled(&mut self) -> Vec<Node> {
        let visible = self.scopes.concat();
        let truth = self.builder.constant(Constant::Boolean(true));
        for variable in &visible {
            if let Local::Values { is_filled, .. } = self.locals[variable] {
                self.builder.assign(is_filled, truth);
            }
        }
        visible
    }

    /// Says whether `node` has a place.
    pub fn enter_place(&mut self, node: Node) -> bool {
        let position = self.lifter.place(self.name, node).and_then(|place| self.lifter.places.get(&place));
        position.inspect(|&&position| self.builder.set_position(position)).is_some()
    }

    fn step(&mut self, step: Step) -> Result<()> {
        match step {
            Step::Run(None) => {}
            Step::Run(Some(statement)) => self.statement(statement)?,
            Step::Open(block) => {
                self.scopes.push(Vec::new());
                self.open_arm();
                self.builder.switch_to(block);
            }
            Step::Close(target) => {
                for variable in self.scopes.pop().expect("a block is open") {
                    self.locals.remove(&variable);
                }
                self.builder.jump(target, &[]);
            }
            Step::Resume(block) => {
                self.loops.pop_if(|open| open.after == block);
                self.close_construct();
                self.builder.switch_to(block);
            }
        }
        Ok(())
    }

    fn statement(&mut self, node: Node) -> Result<()> {
        let graph = self.lifter.graph;
        let action = action_of(graph, node);
        self.steps.push(Step::Run(graph.get(node, "next")));
        if action == Some("while") {
            let header = self.builder.add_block(&[]);
            self.builder.jump(header, &[]);
            self.builder.switch_to(header);
        }

        let header = self.builder.block();
        self.guard_statement(node)?;
        if self.enter_place(node) && self.lifter.set.is_traced {
            self.builder.inst(Op::Trace, &[]);
        }

        match action {
            Some("if") => {
                let [then, otherwise] = self.branch(node)?;
                let after = self.builder.add_block(&[]);
                self.steps.push(Step::Resume(after));
                for (block, key) in [(otherwise, "else"), (then, "then")] {
                    self.steps.extend([
                        Step::Close(after),
                        Step::Run(graph.get(node, key)),
                        Step::Open(block),
                    ]);
                }
            }
            Some("while") => {
                let [body, after] = self.branch(node)?;
                self.loops.push(OpenLoop { node, header, after });
                let first = graph.get(node, "body");
                self.steps.extend([
                    Step::Resume(after),
                    Step::Close(header),
                    Step::Run(first),
                    Step::Open(body),
                ]);
            }
            Some(jump @ ("break" | "continue")) => {
                let named = operand(graph, node, "while")?;
                let open = self.loops.iter().rfind(|open| open.node == named);
                let &OpenLoop { header, after, .. } =
                    open.ok_or_else(|| unliftable("a jump is outside its loop"))?;
                self.leave(Flow::Jump(if jump == "break" { after } else { header }.into()));
            }
            Some("return") => {
                let flow = self.returning(graph.get(node, "value"))?;
                self.leave(flow);
            }
            Some("declare") => self.declare(operand(graph, node, "var")?),
            Some("global") if self.name == INITIALIZER => {
                let global = self.global(operand(graph, node, "var")?)?;
                self.builder.inst(Op::DeclareGlobal(global), &[]);
            }
            Some("assign") => {
                let value = self.expression(operand(graph, node, "value")?)?;
                self.store(self.variable_of(node)?, value)?;
            }
            Some("output") => {
                let value = self.expression(operand(graph, node, "value")?)?;
                let scalar = check(&mut self.builder, value, Type::Scalar);
                self.builder.inst(Op::Output, &[scalar]);
            }
            _ => drop(self.expression(node)?),
        }
        Ok(())
    }

    /// Ends the block on the condition of `node`. Gives the blocks for true and for false.
    fn branch(&mut self, node: Node) -> Result<[Block; 2]> {
        let condition = self.expression(operand(self.lifter.graph, node, "cond")?)?;
        let truth = check(&mut self.builder, condition, Type::Boolean);
        let arms = [(); 2].map(|()| self.builder.add_block(&[]));
        self.builder.end(Flow::branch_if(truth, arms[0], arms[1]));
        self.open_construct(node);
        Ok(arms)
    }

    /// Ends the block. What follows it in the source is unreachable.
    pub fn leave(&mut self, flow: Flow) {
        self.builder.end(flow);
        let rest = self.builder.add_block(&[]);
        self.builder.switch_to(rest);
    }

    /// The variable of an `access` or an `assign`.
    pub fn variable_of(&self, node: Node) -> Result<Node> {
        let graph = self.lifter.graph;
        let resolve =
            Some(operand(graph, node, "var")?).filter(|&cell| action_of(graph, cell) == Some("resolve"));
        operand(graph, resolve.ok_or_else(|| unliftable("a `resolve` is missing"))?, "var")
    }

    fn global(&self, variable: Node) -> Result<u32> {
        let name = text_of(self.lifter.graph, variable)?;
        match self.lifter.globals.get(name) {
            Some(&global) if !self.lifter.locals.contains_key(&variable) => Ok(global),
            _ => Err(unliftable(format_args!("{name:?} is no variable where it is used"))),
        }
    }

    fn declare(&mut self, variable: Node) {
        let builder = &mut self.builder;
        let local = if self.lifter.set.stage == Stage::Literal {
            Local::Cell(builder.value(Op::Request(Request::CN, Type::Element), &[]))
        } else {
            let (content, empty) = match &self.guards {
                Some(guards) => (guards.contents[&variable], guards.empty),
                None => (builder.declare(Type::Element), builder.constant(Constant::Void)),
            };
            let is_filled = builder.declare(Type::Boolean);
            let untruth = builder.constant(Constant::Boolean(false));
            builder.assign(content, empty);
            builder.assign(is_filled, untruth);
            Local::Values { content, is_filled, unsettled: Some(self.scopes.len()) }
        };
        self.locals.insert(variable, local);
        self.scopes.last_mut().expect("a block is open").push(variable);
    }

    fn store(&mut self, variable: Node, value: Value) -> Result<()> {
        match self.locals.get_mut(&variable) {
            Some(&mut Local::Cell(cell)) => {
                let key = self.builder.constant(Constant::String("value".into()));
                self.builder.inst(Op::Request(Request::CD, Type::Any), &[cell, key, value]);
            }
            Some(Local::Values { content, is_filled, unsettled }) => {
                let truth = self.builder.constant(Constant::Boolean(true));
                self.builder.assign(*content, value);
                self.builder.assign(*is_filled, truth);
                unsettled.take_if(|depth| *depth == self.scopes.len());
            }
            None => drop(self.builder.inst(Op::StoreGlobal(self.global(variable)?), &[value])),
        }
        Ok(())
    }

    pub fn load(&mut self, variable: Node) -> Result<Value> {
        let lifter = self.lifter;
        Ok(match self.locals.get(&variable) {
            Some(&Local::Cell(cell)) => {
                let key = self.builder.constant(Constant::String("value".into()));
                let reply = self.builder.value(Op::Request(Request::RD, Type::Element), &[cell, key]);
                self.builder.value(Op::Filled(lifter.locals[&variable]), &[reply])
            }
            Some(&Local::Values { content, is_filled, unsettled }) => {
                if unsettled.is_some() {
                    let is_filled = self.builder.read(is_filled);
                    self.builder.inst(Op::Require(lifter.locals[&variable]), &[is_filled]);
                }
                self.builder.read(content)
            }
            // An opaque function's global can't be assigned, so its name is a constant.
            None => match lifter.declarations.get(text_of(lifter.graph, variable)?) {
                Some(&index) if !lifter.locals.contains_key(&variable) => {
                    self.builder.constant(Constant::Function(index))
                }
                _ => self.builder.value(Op::LoadGlobal(self.global(variable)?), &[]),
            },
        })
    }
}
