//! Lets a function that is compiled while it can be edited go back to the interpreter, in mid-statement.
//!
//! The graph can change only during a call, a write to the store, a wait for input or a nop. After each of
//! these the code asks whether it has, and if so tail-calls an [`Exit`] with all that the interpreter would
//! hold by then. So no instruction ever runs in an old form.
//!
//! The interpreter charges an error to the last statement it met that has a place. Where the code can't know
//! which that is, it leaves too.

use rustc_hash::FxHashMap;
use ungoto_ir::{Block, Builder, Flow, Position, Result, Value, Variable};

use super::body::Body;
use super::tables::{action_of, operand, unliftable};
use crate::graph::Node;
use crate::ir::{Constant, Modelverse, Op, Pace, Type, check};

/// Each exit names every variable, so this bounds what would be quadratic.
const MAX_EXIT_OPERANDS: usize = 100_000;

/// A call that is under way, with the argument nodes that it has reached.
pub(crate) type PendingCall = (Node, Vec<Node>);

/// Where the interpreter stands.
#[derive(Clone)]
pub(crate) struct Point {
    pub statement: Node,
    /// Each `if` and `while` around it, outermost first.
    pub enclosing: Vec<Node>,
    /// Outermost first.
    pub calls: Vec<PendingCall>,
}

/// Its arguments are the frame, the place, each variable, and then the operands of the statement so far.
pub(crate) struct Exit {
    pub point: Point,
    pub arity: usize,
}

/// What must hold of an interpreted frame for it to enter the code at a loop.
pub(crate) struct LoopEntry {
    pub enclosing: Vec<Node>,
    /// The variables that must have a value.
    pub filled: Vec<Node>,
    /// The function or statement whose place the frame must have, unless the loop has its own.
    pub place: Node,
}

/// An `if` or a `while` that is being lifted, and [`Guards::place`] and [`Guards::placed`] after its test.
struct Open {
    node: Node,
    place: Option<Node>,
    placed: usize,
}

pub(super) struct Guards {
    /// The interpreter's frame, if the code was entered from one; else void.
    frame: Value,
    /// A variable holds [`Guards::empty`] from its declaration on, and void can't stand for that.
    pub empty: Value,
    /// The interpreter keeps a local after its block has ended, and edited code may use it.
    pub contents: FxHashMap<Node, Variable>,
    variables: Vec<Variable>,
    /// The `__debug` node that the interpreter would have, or void for no change.
    debug: Variable,
    /// The function or statement whose place that is, if it is known.
    place: Option<Node>,
    /// How many statements with a place have been lifted.
    placed: usize,
    unplaced_loops: usize,
    open: Vec<Open>,
    statement: Node,
    /// The loop at which the code starts, and the function's entry block, which is to lead there.
    start: Option<(Node, Block)>,
    pub entry: Option<LoopEntry>,
    pub exits: Vec<Exit>,
    operands: usize,
}

/// The nodes by which the kernel describes one function.
pub(crate) struct Subject {
    pub function: Node,
    pub start: Option<Node>,
    pub variables: Vec<Node>,
    pub undeclared: Node,
    pub empty: Node,
}

impl Guards {
    /// With a loop to start at, the parameters are the frame and each variable.
    pub fn new(builder: &mut Builder<'_, Modelverse>, subject: &Subject) -> Self {
        let entry = builder.block();
        let params = if subject.start.is_some() { builder.func().params(entry).to_vec() } else { Vec::new() };
        let mut params = params.into_iter();
        let [void, empty, undeclared] =
            [Constant::Void, subject.empty.into(), subject.undeclared.into()].map(|it| builder.constant(it));
        let frame = params.next().unwrap_or(void);

        let mut declare = |start| {
            let variable = builder.declare(Type::Element);
            builder.assign(variable, start);
            variable
        };
        let debug = declare(void);
        let variables: Vec<_> =
            subject.variables.iter().map(|_| declare(params.next().unwrap_or(undeclared))).collect();

        if subject.start.is_some() {
            let unused = builder.add_block(&[]);
            builder.switch_to(unused);
        }
        Guards {
            frame,
            empty,
            contents: subject.variables.iter().copied().zip(variables.iter().copied()).collect(),
            variables,
            debug,
            place: Some(subject.function),
            placed: 0,
            unplaced_loops: 0,
            open: Vec::new(),
            statement: subject.function,
            start: subject.start.map(|start| (start, entry)),
            entry: None,
            exits: Vec::new(),
            operands: 0,
        }
    }

    fn enclosing(&self) -> Vec<Node> {
        self.open.iter().map(|open| open.node).collect()
    }
}

/// Each of these does nothing in a function that can't be edited.
impl Body<'_> {
    /// After the parameters have been stored.
    pub fn guard_start(&mut self, function: Node) -> Result<()> {
        let Some(guards) = &mut self.guards else { return Ok(()) };
        guards.statement = operand(self.lifter.graph, function, "body")?;
        self.note_place(function);
        self.builder.inst(Op::Nop(Pace::Call), &[]);
        self.guard(&[], Vec::new)
    }

    fn note_place(&mut self, node: Node) {
        if let (Some(guards), Some(debug)) = (&self.guards, self.lifter.graph.get(node, "__debug")) {
            let debug = self.builder.constant(debug.into());
            self.builder.assign(guards.debug, debug);
        }
    }

    /// Before a statement; for a loop, at the start of its header.
    pub fn guard_statement(&mut self, node: Node) -> Result<()> {
        let Some(guards) = &mut self.guards else { return Ok(()) };
        let graph = self.lifter.graph;
        let action = action_of(graph, node);
        let is_placed = graph.get(node, "__debug").is_some();
        if is_placed && guards.unplaced_loops > 0 {
            return Err(unliftable("a loop without a place has a statement with one"));
        }
        guards.statement = node;
        guards.placed += usize::from(is_placed);
        guards.place = if is_placed { Some(node) } else { guards.place };
        let place = guards.place;
        if action == Some("while") {
            guards.unplaced_loops += usize::from(!is_placed);
            self.enter_from_frame(node)?;
            self.builder.inst(Op::Nop(Pace::Loop), &[]);
            self.guard(&[], Vec::new)?;
        }
        let cannot_fail = matches!(action, Some("declare" | "break" | "continue"))
            || action == Some("return") && graph.get(node, "value").is_none();
        if place.is_none() && !cannot_fail {
            let exit = self.exit(&[], Vec::new())?;
            self.leave(exit);
        }
        self.note_place(node);
        self.builder.set_position(Position::default());
        place.map(|place| self.enter_place(place));
        Ok(())
    }

    /// If the code starts at the loop `node`, whose header is being filled, leads the entry block there.
    fn enter_from_frame(&mut self, node: Node) -> Result<()> {
        let Some((_, entry)) = self.guards.as_ref().and_then(|it| it.start).filter(|start| start.0 == node)
        else {
            return Ok(());
        };
        let header = self.builder.block();
        self.builder.switch_to(entry);
        let filled = self.assume_filled();
        self.builder.jump(header, &[]);
        self.builder.switch_to(header);
        let guards = self.guards.as_mut().expect("it has a start");
        let place = guards.place.ok_or_else(|| unliftable("the loop's place is not known"))?;
        guards.entry = Some(LoopEntry { enclosing: guards.enclosing(), filled, place });
        Ok(())
    }

    /// After the test of an `if` or a `while`.
    pub fn open_construct(&mut self, node: Node) {
        if let Some(guards) = &mut self.guards {
            guards.open.push(Open { node, place: guards.place, placed: guards.placed });
        }
    }

    pub fn open_arm(&mut self) {
        if let Some(guards) = &mut self.guards {
            guards.place = guards.open.last().expect("an arm is part of something").place;
        }
    }

    pub fn close_construct(&mut self) {
        let Some(guards) = &mut self.guards else { return };
        let graph = self.lifter.graph;
        let open = guards.open.pop().expect("something is open");
        guards.place = if open.placed == guards.placed { open.place } else { None };
        if action_of(graph, open.node) == Some("while") && graph.get(open.node, "__debug").is_none() {
            guards.unplaced_loops -= 1;
        }
    }

    /// Leaves if the graph has been edited. With no `operands`, the statement has not begun.
    pub fn guard(&mut self, operands: &[Value], calls: impl FnOnce() -> Vec<PendingCall>) -> Result<()> {
        if self.guards.is_some() {
            let is_stale = self.builder.value(Op::IsStale, &[]);
            let [stale, fresh] = [(); 2].map(|()| self.builder.add_block(&[]));
            self.builder.end(Flow::branch_if(is_stale, stale, fresh));
            self.builder.switch_to(stale);
            let exit = self.exit(operands, calls())?;
            self.builder.end(exit);
            self.builder.switch_to(fresh);
        }
        Ok(())
    }

    fn exit(&mut self, operands: &[Value], calls: Vec<PendingCall>) -> Result<Flow> {
        let guards = self.guards.as_mut().expect("the function has guards");
        let builder = &mut self.builder;
        let callee = builder.constant(Constant::Held(self.lifter.graph.len() + guards.exits.len() as u32));
        let mut args = vec![check(builder, callee, Type::Any), guards.frame, builder.read(guards.debug)];
        args.extend(guards.variables.iter().map(|&variable| builder.read(variable)));
        args.extend(operands);
        guards.operands += args.len() + guards.open.len() + calls.len();
        if guards.operands > MAX_EXIT_OPERANDS {
            return Err(unliftable("it is too large"));
        }
        let point = Point { statement: guards.statement, enclosing: guards.enclosing(), calls };
        guards.exits.push(Exit { point, arity: args.len() - 1 });
        Ok(Flow::TailCall(builder.detached(Op::CallValue(Type::Element), &args)))
    }
}
