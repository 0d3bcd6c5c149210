//! Each block's bytes, but for its branches.

use rustc_hash::FxHashSet;
use ungoto_ir::analysis::UseCounts;
use ungoto_ir::{Block, Branch, Flow, Inst, SecondaryMap, Value, Values};

use super::Backend;
use super::check_homes::{Access, Accesses};
use super::encode::{self, Use};
use super::homes::{Home, Homes};
use super::machine::{Item, Machine, Node};
use super::marks::{Event, Mark};
use super::prepare::method_pointer;
use super::regions::leaves;
use super::statements::{Statements, last_inst};
use super::ties::{Ties, values_of, values_of_exit};
use crate::ir::{Code, Constant, Function, Op, is_alloca, is_zero, narrowing, source};
use crate::metadata::Kind;
use crate::opcodes::*;
use crate::outcome::{Kept, unsupported};

/// The longest table that a switch may need when it has not been lowered.
const MAX_TABLE: u64 = 1 << 16;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Exit {
    /// The bytes end with a return or a throw.
    #[default]
    Stop,
    Jump(Block),
    Leave(Block),
    /// The short opcode that takes each branch.
    Fork([u8; 2], [Block; 2]),
    /// The default, then the table.
    Switch(Vec<Block>),
}

impl Exit {
    pub fn targets(&self) -> &[Block] {
        match self {
            Exit::Stop => &[],
            Exit::Jump(target) | Exit::Leave(target) => std::slice::from_ref(target),
            Exit::Fork(_, targets) => targets,
            Exit::Switch(targets) => targets,
        }
    }

    pub fn targets_mut(&mut self) -> &mut [Block] {
        match self {
            Exit::Stop => &mut [],
            Exit::Jump(target) | Exit::Leave(target) => std::slice::from_mut(target),
            Exit::Fork(_, targets) => targets,
            Exit::Switch(targets) => targets,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Chunk {
    pub bytes: Vec<u8>,
    pub exit: Exit,
    /// How many values are on the stack at its start.
    pub depth: u32,
    /// The offsets of its instructions that find the stack empty.
    pub statements: Vec<usize>,
    /// Empty unless the method has lines.
    pub marks: Vec<Mark>,
}

pub(super) type Chunks = SecondaryMap<Block, Chunk>;

/// All chunks, and what was learned in writing them.
pub(super) struct Unplaced {
    pub chunks: Chunks,
    /// The greatest depth of the stack.
    pub max_stack: u32,
    /// What the code does with variables.
    pub accesses: Accesses,
    /// Only if the back end lists the code.
    pub ties: Option<Ties>,
}

pub(super) fn write(
    func: &Function<'_>,
    machine: &Machine,
    homes: &Homes,
    statements: &Statements,
    zeroes_locals: bool,
    backend: &Backend<'_, '_>,
) -> Result<Unplaced, Kept> {
    let mut writer = Writer {
        func,
        machine,
        homes,
        uses: UseCounts::compute(func),
        statements,
        favors_speed: backend.favors_speed,
        out: Vec::new(),
        marks: Vec::new(),
        ties: backend.lists.then(Ties::default),
        max_depth: 0,
        top: None,
        last_store: None,
        has_gone_back: false,
        zero_start: None,
        accesses: Vec::new(),
        touched: FxHashSet::default(),
        is_first_run: false,
    };

    let mut chunks = Chunks::with_capacity(func.block_count());
    let mut accesses = Accesses::new();
    let loops = func.loops();
    let mut is_in_order = zeroes_locals && loops.is_reducible();
    for &block in loops.order() {
        // From the first region on, a block may run after code that comes later.
        is_in_order &= func.region(block).is_none();
        writer.is_first_run = is_in_order && loops.depth(block) == 0;
        chunks[block] = writer.chunk(block)?;
        accesses[block] = std::mem::take(&mut writer.accesses);
    }
    Ok(Unplaced { chunks, max_stack: writer.max_depth, accesses, ties: writer.ties })
}

#[derive(Clone, Copy, PartialEq)]
enum Pushed {
    Variable(Home),
    Other(Value),
}

struct Writer<'w, 'a> {
    func: &'w Function<'a>,
    machine: &'w Machine,
    homes: &'w Homes,
    uses: UseCounts,
    statements: &'w Statements,
    favors_speed: bool,
    out: Vec<u8>,
    marks: Vec<Mark>,
    ties: Option<Ties>,
    max_depth: u32,
    /// What the last instruction pushed, if it did nothing else.
    top: Option<Pushed>,
    /// The variable that the last instruction stored, and where that instruction starts.
    last_store: Option<(Home, usize)>,
    /// Whether the current node has changed bytes that were already written.
    has_gone_back: bool,
    accesses: Vec<Access>,
    /// Where the last instruction starts, if it pushed a constant of all zero bits.
    zero_start: Option<usize>,
    /// The locals that the code so far stores, or takes the address of.
    touched: FxHashSet<u16>,
    /// Whether locals start as zero, and nothing can have run before this block but the code so far.
    is_first_run: bool,
}

impl Writer<'_, '_> {
    fn chunk(&mut self, block: Block) -> Result<Chunk, Kept> {
        let machine = self.machine;
        self.top = None;
        self.last_store = None;
        let mut body = machine.body(block).peekable();
        let mut is_exact = false;
        let mut statements = Vec::new();
        while let Some(node) = body.next() {
            self.max_depth = self.max_depth.max(node.depth);
            let stored = body.peek().and_then(|next| self.destination(next.item));
            let start = self.out.len();
            if node.depth == 0 {
                self.start_statement();
            }
            self.tie(|func| values_of(func, node.item));
            is_exact = self.node(node, stored, is_exact)?;
            if self.out.len() > start {
                self.mark_end_of(node.item.inst());
            }

            // A load may have become a `dup` before the last store.
            let is_intact = self.out.len() > start && !std::mem::take(&mut self.has_gone_back);
            if node.depth == 0 && is_intact {
                statements.push(start);
            }
        }
        statements.dedup();
        statements.retain(|&start| start < self.out.len());

        let depth = machine.node(machine.end(block)).depth;
        self.max_depth = self.max_depth.max(depth);
        if depth == 0 {
            self.start_statement();
        }
        self.tie(|func| values_of_exit(func, block, machine.comparisons[block]));
        let exit = self.exit(block, machine.comparisons[block], depth)?;
        self.mark_end_of(last_inst(self.func, block).or(machine.comparisons[block]));
        if !matches!(exit, Exit::Fork(..) | Exit::Switch(_)) {
            self.tie(|_| Values::new());
        }
        if let Some(ties) = &mut self.ties {
            ties.finish(block, self.out.len());
        }

        let bytes = std::mem::take(&mut self.out);
        let marks = std::mem::take(&mut self.marks);
        Ok(Chunk { bytes, exit, statements, marks, depth: machine.node(machine.start(block)).depth })
    }

    /// Says what the next bytes stand for.
    fn tie(&mut self, values: impl FnOnce(&Function<'_>) -> Values) {
        if let Some(ties) = &mut self.ties {
            ties.start(self.out.len(), values(self.func));
        }
    }

    fn start_statement(&mut self) {
        if self.statements.has_lines {
            // A `dup` before the last store would join the two statements.
            self.last_store = None;
            self.marks.push(Mark { offset: self.out.len(), event: Event::StatementStarts });
        }
    }

    fn mark_end_of(&mut self, inst: Option<Inst>) {
        if let Some(event) = inst.and_then(|inst| self.statements.event(inst)) {
            self.marks.push(Mark { offset: self.out.len(), event });
        }
    }

    /// Writes `node`, whose result the next one may put in `stored`.
    ///
    /// Says whether a store would now give back just what it takes, in the verifier's eyes too. `was_exact` is
    /// that answer for the node before.
    fn node(&mut self, node: Node, stored: Option<Home>, was_exact: bool) -> Result<bool, Kept> {
        match node.item {
            Item::Get(value) => self.push(value, node.depth)?,
            Item::Run(inst) if self.func.op(inst).code == Code::Load => {
                self.load(self.home(self.func.args(inst)[0])?, node.depth)
            }
            item if let Some(home) = self.destination(item) => {
                if let Item::Set(value) = item {
                    self.accesses.push(Access::Define(home, value));
                }
                self.store(home, was_exact)
            }
            Item::Run(inst) => {
                let is_exact = self.run(inst, stored, node.depth)?;
                return Ok(is_exact && (was_exact || self.func.op(inst).code != Code::As));
            }
            Item::Dup(_) => {
                self.plain(DUP);
                return Ok(false);
            }
            _ => self.plain(POP),
        }
        Ok(true)
    }

    fn home(&self, value: Value) -> Result<Home, Kept> {
        self.homes.of(value).ok_or(Kept::Unsupported("a use of an undefined value"))
    }

    fn destination(&self, item: Item) -> Option<Home> {
        match item {
            Item::Set(value) => self.homes.of(value),
            Item::Run(inst) if self.func.op(inst).code == Code::Store => {
                self.homes.of(self.func.args(inst)[0])
            }
            _ => None,
        }
    }

    fn plain(&mut self, opcode: u8) {
        self.top = None;
        self.last_store = None;
        self.out.push(opcode);
    }

    fn push(&mut self, value: Value, depth: u32) -> Result<(), Kept> {
        self.zero_start =
            self.func.constant(value).filter(|constant| constant.bits == 0).map(|_| self.out.len());
        match self.func.constant(value) {
            _ if self.top == Some(Pushed::Other(value)) => self.out.push(DUP),
            Some(&constant) if self.favors_speed => {
                encode::literal(constant, &mut self.out);
                self.max_depth = self.max_depth.max(depth + 1);
            }
            Some(&constant) => {
                self.max_depth = self.max_depth.max(depth + encode::constant(constant, &mut self.out))
            }
            None if is_alloca(self.func, value) => {
                self.touch(self.home(value)?);
                encode::variable(Use::Address, self.home(value)?, &mut self.out)
            }
            None => {
                let home = self.home(value)?;
                self.accesses.push(Access::Load(home, value));
                self.load(home, depth);
                return Ok(());
            }
        }
        self.top = Some(Pushed::Other(value));
        self.last_store = None;
        self.max_depth = self.max_depth.max(depth + 1);
        Ok(())
    }

    fn load(&mut self, home: Home, depth: u32) {
        match self.last_store.take() {
            // An interpreter takes one step for the store and the load together.
            Some((stored, start)) if stored == home && home.index >= 4 && !self.favors_speed => {
                self.out.insert(start, DUP);
                for mark in self.marks.iter_mut().rev().take_while(|mark| mark.offset > start) {
                    mark.offset += 1;
                }
                if let Some(ties) = &mut self.ties {
                    ties.insert(start);
                }
                self.has_gone_back = true;
                self.max_depth = self.max_depth.max(depth + 2);
            }
            // The verifier also wants this before `ldvirtftn`.
            _ if self.top == Some(Pushed::Variable(home)) => self.out.push(DUP),
            _ => encode::variable(Use::Load, home, &mut self.out),
        }
        self.top = Some(Pushed::Variable(home));
        self.max_depth = self.max_depth.max(depth + 1);
    }

    /// Says whether `home` is a local that still holds what it started with.
    fn touch(&mut self, home: Home) -> bool {
        !home.is_argument && self.touched.insert(home.index)
    }

    fn store(&mut self, home: Home, is_exact: bool) {
        let zero_start = self.zero_start.filter(|_| matches!(self.top, Some(Pushed::Other(_))));
        if let (true, true, Some(start)) = (self.touch(home), self.is_first_run, zero_start) {
            self.top = None;
            self.last_store = None;
            return self.out.truncate(start);
        }
        self.top = None;
        self.last_store = is_exact.then_some((home, self.out.len()));
        encode::variable(Use::Store, home, &mut self.out);
    }

    /// Says whether the result is on the stack as it is, and not still to be converted by the store to `stored`.
    fn run(&mut self, inst: Inst, stored: Option<Home>, depth: u32) -> Result<bool, Kept> {
        let func = self.func;
        let out = &mut self.out;
        let op = func.op(inst);
        let args = func.args(inst);
        let from = args.first().map(|&arg| func.value_type(arg));
        let converts_to = match op.code {
            // A runtime rounds the pair once.
            Code::ConvR4 if source(func, args[0]).is_some_and(|it| it.0.code == Code::ConvRUn) => None,
            // Mono's interpreter does not change a float's width when it stores it.
            Code::ConvR4 if from.is_some_and(|ty| matches!(ty.kind, Kind::F32 | Kind::Unrounded)) => {
                Some(Kind::F32)
            }
            Code::ConvR8 if from.is_some_and(|ty| ty.kind == Kind::F64) => Some(Kind::F64),
            _ => narrowing(func, inst).map(|found| found.0),
        };

        if let Some(pointer) = method_pointer(func, inst) {
            let mut bytes = Vec::new();
            encode::operation(func.op(pointer), &mut bytes);
            if !out.ends_with(&bytes) {
                return unsupported("a delegate whose method is not named right before it");
            }
        }

        self.top = None;
        self.last_store = None;
        match (op.code, converts_to) {
            (Code::As | Code::Through, _) => return Ok(false),
            (_, Some(kind)) if stored.is_some_and(|home| home.kind == kind) => return Ok(false),
            (_, Some(Kind::U8)) => encode::operation(Op::new(Code::ConvU1), out),
            (_, Some(Kind::U16)) => encode::operation(Op::new(Code::ConvU2), out),
            (Code::IsZero, _) => {
                let Some(zero) = from.and_then(Constant::zero) else {
                    return unsupported("`eqz` of a value type");
                };
                encode::constant(zero, out);
                encode::comparison(Op::new(Code::Eq), true, out);
                self.max_depth = self.max_depth.max(depth + 1);
            }
            (code, _) if code.comparison().is_some() => encode::comparison(op, is_zero(func, args[1]), out),
            _ => encode::operation(op, out),
        }
        Ok(op.code != Code::Capture)
    }

    /// Assigns the target's parameters, all at once.
    ///
    /// The order is found from locals, not from variables: one that dies here may share its local with a parameter.
    fn copy(&mut self, branch: &Branch, depth: u32) -> Result<(), Kept> {
        let func = self.func;
        let homes = self.homes;
        let source = |arg: Value| homes.of(arg).filter(|_| !is_alloca(func, arg));
        let pairs = func.params(branch.target).iter().zip(&branch.args);
        let moves = pairs.filter_map(|(&param, &arg)| Some((homes.of(param)?, arg)));
        let mut moves: Vec<(Home, Value)> = moves.filter(|&(home, arg)| source(arg) != Some(home)).collect();
        let sources: FxHashSet<Home> = moves.iter().filter_map(|&(_, arg)| source(arg)).collect();
        // What overwrites a source waits on the stack until all of them have been read.
        let mut waiting = Vec::from_iter(self.take_back_store(&mut moves));
        for (home, arg) in moves {
            self.tie(|_| Values::from_elem(arg, 1));
            self.push(arg, depth + waiting.len() as u32)?;
            if sources.contains(&home) { waiting.push((home, arg)) } else { self.assign(home, arg) }
        }
        for (home, arg) in waiting.into_iter().rev() {
            self.assign(home, arg);
        }
        Ok(())
    }

    /// If the last instruction stored a value just for one of `moves`, leaves it on the stack and gives that move.
    fn take_back_store(&mut self, moves: &mut Vec<(Home, Value)>) -> Option<(Home, Value)> {
        let (stored, start) = self.last_store?;
        let &Access::Define(home, value) = self.accesses.last()? else { return None };
        if home != stored || self.uses.of(value) > 1 || !self.machine.getters(value).is_empty() {
            return None;
        }
        let index = moves.iter().position(|&(_, arg)| arg == value)?;
        self.accesses.pop();
        self.last_store = None;
        self.out.truncate(start);
        Some(moves.remove(index))
    }

    fn assign(&mut self, home: Home, value: Value) {
        self.tie(|_| Values::from_elem(value, 1));
        self.accesses.push(Access::Copy(home, value));
        self.store(home, false);
    }

    fn exit(&mut self, block: Block, comparison: Option<Inst>, depth: u32) -> Result<Exit, Kept> {
        let func = self.func;
        let flow = self.func.flow(block);
        if let Some((_, then, otherwise)) = flow.as_branch_if() {
            let opcode = |op: Option<Op>| Some(BEQ_S + op?.code.comparison_index()? as u8);
            let op = comparison.map(|inst| func.op(inst));
            let opcodes =
                [opcode(op).unwrap_or(BRTRUE_S), opcode(op.and_then(Op::negated)).unwrap_or(BRFALSE_S)];
            return Ok(Exit::Fork(opcodes, [then.target, otherwise.target]));
        }

        match flow {
            Flow::Jump(branch) | Flow::Try { branches: [branch, _], .. } => {
                self.copy(branch, depth)?;
                let target = branch.target;
                return Ok(if leaves(func, block, target) {
                    Exit::Leave(target)
                } else {
                    Exit::Jump(target)
                });
            }
            Flow::Switch { selector, cases, branches } => {
                let size = cases.last().map_or(0, |last| last.value.saturating_add(1));
                let kind = func.value_type(*selector).kind;
                if size > MAX_TABLE || kind != Kind::I32 && !kind.is_opaque() {
                    return unsupported("a switch that is no table");
                }
                let table = (0..size).map(|value| branches[flow.selected(value)].target);
                return Ok(Exit::Switch([branches[0].target].into_iter().chain(table).collect()));
            }
            Flow::Return(_) => self.out.push(RET),
            Flow::TailCall(inst) => {
                self.out.extend([LONG, LONG_TAIL]);
                encode::operation(func.op(*inst), &mut self.out);
                self.out.push(RET);
                self.max_depth = self.max_depth.max(1);
            }
            Flow::Throw(inst) => encode::operation(func.op(*inst), &mut self.out),
            Flow::Unreachable => {
                self.out.push(LDNULL);
                encode::operation(Op::new(Code::Throw), &mut self.out);
                self.max_depth = self.max_depth.max(1);
            }
        }
        Ok(Exit::Stop)
    }
}
