//! A method's CIL to typed SSA, in one walk of the code.
//!
//! The evaluation stack becomes values and block parameters. Local variables become `alloca`s, which a pass
//! then moves to registers where handlers allow it.

pub(crate) mod decode;
mod operations;
mod outline;

use decode::{Instruction, Variable};
use outline::{Landing, Outline, Transfer};
use rustc_hash::FxHashMap;
use ungoto_ir::{Block, Branch, Flow, Position, Value, Values, edit};

use crate::image::damaged;
use crate::image::tables::Token;
use crate::ir::{Builder, Cil, Code, Function, Op, coerce, flags, is_zero, retype, source};
use crate::metadata::{Kind, Type};
use crate::method::Method;
use crate::outcome::{Failure, Kept, unsupported};

const MAX_STACK: usize = 4096;
/// How many of the types that meet in one parameter are remembered.
const MAX_MERGED_TYPES: usize = 8;
/// How many values on the stack all of a method's branches may carry, for each of its instructions.
const CARRIED_PER_INSTRUCTION: usize = 32;

#[derive(Clone)]
pub(crate) struct Lifted<'a> {
    pub func: Function<'a>,
    /// How many of the first blocks are numbered in the order of the input's code.
    pub ordered_blocks: usize,
    /// In the order of the code, if the method has lines.
    pub boundaries: Vec<Boundary>,
}

/// An instruction of the input that finds the stack empty, or starts a block.
#[derive(Clone, Copy)]
pub(crate) struct Boundary {
    pub position: Position,
    /// The last instruction so far that found the stack empty.
    pub statement: Position,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Forward,
    /// To a block whose parameters have their types already.
    Backward,
}

struct Lifter<'l, 'a> {
    builder: Builder<'l, 'a>,
    outline: &'l Outline,
    /// For an argument that is only ever read, its value. For any other variable, its `alloca`.
    arguments: Vec<Value>,
    locals: Vec<Value>,
    stack: Vec<Value>,
    /// For each piece not yet lifted: the blocks that jump to it, with their stacks.
    arrivals: Vec<Vec<(Block, Vec<Value>)>>,
    /// The piece being lifted.
    piece: Option<usize>,
    /// Where the instruction being lifted is in the file.
    offset: usize,
    carry_budget: usize,
    boundaries: Option<Vec<Boundary>>,
    /// What meets in each parameter of a nameless type. A box or a cast goes by its token.
    merged_types: FxHashMap<Value, Vec<(Type, Token)>>,
}

pub(crate) fn lift<'a>(set: &Cil<'a>, method: &Method<'a>) -> Result<Lifted<'a>, Failure> {
    lift_decoded(set, method, decode::decode(set, method.body.code)?)
}

pub(crate) fn lift_decoded<'a>(
    set: &Cil<'a>,
    method: &Method<'a>,
    code: Vec<(u32, Instruction)>,
) -> Result<Lifted<'a>, Failure> {
    if may_box_ref_struct(set, method, &code) {
        return unsupported("a `box` of what may be a ref struct");
    }
    if may_initialize_generic_type(set, method, &code) {
        return unsupported("a static field of a generic type with a static constructor");
    }

    let mut func = Function::new(&Vec::from_iter(method.param_types()), method.result_types());
    let mut builder = Builder::new(set, &mut func);
    let outline = Outline::new(&mut builder, &method.body, &code)?;
    let ordered_blocks = builder.func().block_count();
    let mut lifter = Lifter {
        builder,
        outline: &outline,
        arguments: Vec::new(),
        locals: Vec::new(),
        stack: Vec::new(),
        arrivals: vec![Vec::new(); outline.pieces.len()],
        piece: None,
        merged_types: FxHashMap::default(),
        offset: method.body.span.start,
        carry_budget: CARRIED_PER_INSTRUCTION * code.len(),
        boundaries: method.lines.as_ref().map(|_| Vec::new()),
    };

    lifter.prologue(method, &code)?;
    for (index, piece) in outline.pieces.iter().enumerate() {
        if piece.is_reached {
            lifter.lift_piece(index, &code, method.body.code.offset())?;
        }
    }

    let boundaries = lifter.boundaries.unwrap_or_default();
    edit::remove_trivial_params(&mut func);
    Ok(Lifted { func, ordered_blocks, boundaries })
}

/// Such a `box` is valid only in a few exact sequences of instructions, which the runtime matches.
fn may_box_ref_struct(set: &Cil<'_>, method: &Method<'_>, code: &[(u32, Instruction)]) -> bool {
    let allowing = &set.metadata.definitions.allowing_ref_structs;
    let boxes_parameter = |instruction: &Instruction| match instruction {
        Instruction::Operation(op) => {
            op.code == Code::Box && set.metadata.named[&op.token].ty.kind == Kind::Unknown
        }
        _ => false,
    };
    (allowing.contains(&method.token) || allowing.contains(&method.owner))
        && code.iter().any(|(_, instruction)| boxes_parameter(instruction))
}

/// .NET's first tier of JIT runs that constructor ahead of the loads whose values wait on the stack. So what the
/// method does depends on which values are on the stack and which in locals, and that must stay as it is.
fn may_initialize_generic_type(set: &Cil<'_>, method: &Method<'_>, code: &[(u32, Instruction)]) -> bool {
    let metadata = set.metadata;
    let own_type = metadata.named[&method.owner].ty;
    code.iter().any(|(_, instruction)| match instruction {
        Instruction::Operation(Op {
            code: Code::LoadStatic | Code::StaticAddress | Code::StoreStatic,
            token,
            ..
        }) => {
            let owner = metadata.named.get(&metadata.fields[token].owner);
            owner.is_some_and(|owner| owner.ty != own_type && metadata.is_generic_with_constructor(owner.ty))
        }
        _ => false,
    })
}

impl Lifter<'_, '_> {
    fn damaged(&self, cause: &str) -> Failure {
        damaged(self.offset, cause).into()
    }

    fn prologue(&mut self, method: &Method<'_>, code: &[(u32, Instruction)]) -> Result<(), Failure> {
        self.arguments = self.builder.func().params(self.builder.block()).to_vec();
        for (_, instruction) in code {
            if let Some(index) = instruction.changed_argument()
                && self
                    .arguments
                    .get(index)
                    .is_some_and(|&value| source(self.builder.func(), value).is_none())
            {
                let op = Op::typed(Code::Argument, method.arguments[index]);
                self.arguments[index] = self.builder.value(op, &[self.arguments[index]]);
            }
        }

        // Only those that the code names, since many methods may share a long signature.
        let named = code.iter().filter_map(|(_, instruction)| match *instruction {
            Instruction::Load(Variable::Local(index))
            | Instruction::Store(Variable::Local(index))
            | Instruction::Address(Variable::Local(index)) => Some(index + 1),
            _ => None,
        });
        for local in method.locals.iter().take(named.max().unwrap_or(0)) {
            let op = Op {
                flags: if local.is_pinned { flags::PINNED } else { 0 },
                ..Op::typed(Code::Alloca, local.ty)
            };
            self.locals.push(self.builder.value(op, &[]));
        }
        self.jump(0, Transfer::Branch)?;

        for Landing { entry, piece, caught, next } in self.outline.guard(&mut self.builder)? {
            self.builder.switch_to(entry);
            let exception = self.builder.func().params(entry).to_vec();
            self.stack =
                Vec::from_iter(caught.map(|ty| self.builder.value(Op::typed(Code::Capture, ty), &exception)));
            self.jump_through(next, piece)?;
        }
        Ok(())
    }

    /// `base` is where the code starts in the file.
    fn lift_piece(&mut self, piece: usize, code: &[(u32, Instruction)], base: usize) -> Result<(), Failure> {
        self.enter(piece)?;
        let mut falls_through = true;
        for place in self.outline.pieces[piece].instructions.clone() {
            let (offset, instruction) = &code[place];
            self.offset = base + *offset as usize;
            self.builder.set_position(Position(self.offset as u32));
            if self.stack.is_empty() || place == self.outline.pieces[piece].instructions.start {
                self.note_boundary();
            }
            if let Instruction::TailCall(_) = instruction
                && !matches!(code.get(place + 1), Some((_, Instruction::Return)))
            {
                return Err(self.damaged("a tail call is not followed by `ret`"));
            }
            falls_through = self.instruction(instruction, piece + 1)?;
        }

        if falls_through {
            self.jump(piece + 1, Transfer::Branch)?;
        }
        Ok(())
    }

    fn note_boundary(&mut self) {
        let Some(boundaries) = &mut self.boundaries else { return };
        let position = Position(self.offset as u32);
        let statement = match boundaries.last() {
            Some(last) if !self.stack.is_empty() => last.statement,
            _ => position,
        };
        boundaries.push(Boundary { position, statement });
    }

    /// Gives the piece a parameter for each value on its stack, and ends the blocks that wait for it.
    fn enter(&mut self, piece: usize) -> Result<(), Failure> {
        let block = self.outline.pieces[piece].block;
        let arrivals = std::mem::take(&mut self.arrivals[piece]);
        for index in 0..arrivals.first().map_or(0, |first| first.1.len()) {
            let func = self.builder.func_mut();
            let is_null =
                |value: Value| func.constant(value).is_some() && func.value_type(value) == Type::OBJECT;
            let values = arrivals.iter().filter_map(|(_, stack)| stack.get(index).copied());
            let mut types = values.filter(|&value| !is_null(value)).map(|value| func.value_type(value));
            let first = types.next().unwrap_or(Type::OBJECT);
            let ty = types.try_fold(first, merged).ok_or(Kept::Unsupported("a merge of mismatched types"))?;
            let param = func.add_param(block, ty);
            if ty == Type::OBJECT {
                self.note_merge(param, arrivals.iter().filter_map(|(_, stack)| stack.get(index).copied()))?;
            }
        }

        for (from, stack) in arrivals {
            self.arrive(from, stack, block, Direction::Forward)?;
        }
        self.builder.switch_to(block);
        self.piece = Some(piece);
        self.stack = self.builder.func().params(block).to_vec();
        Ok(())
    }

    /// Where three types meet and one may be an interface, what the verifier finds depends on the order in which
    /// it meets them, which is not kept.
    fn note_merge(&mut self, param: Value, values: impl Iterator<Item = Value>) -> Result<(), Kept> {
        let func = self.builder.func();
        let metadata = self.builder.set().metadata;
        let mut met = Vec::new();
        for value in values.filter(|&value| !is_zero(func, value)) {
            let made_by =
                source(func, value).map(|(op, _)| op.token).filter(|_| func.value_type(value).is_nameless());
            let own = [(func.value_type(value), made_by.unwrap_or_default())];
            for &entry in self.merged_types.get(&value).map_or(&own[..], Vec::as_slice) {
                if met.len() < MAX_MERGED_TYPES && !met.contains(&entry) {
                    met.push(entry);
                }
            }
        }

        let may_be_interface =
            |ty: Type| !ty.is_nameless() && !metadata.is_class(ty) && !metadata.is_array(ty);
        let has_object = met.iter().any(|entry| entry.0 == metadata.object);
        if met.len() > 2 && !has_object && met.iter().any(|entry| may_be_interface(entry.0)) {
            return unsupported("an interface and two other types that meet on the stack");
        }
        self.merged_types.insert(param, met);
        Ok(())
    }

    fn arrive(
        &mut self,
        from: Block,
        stack: Vec<Value>,
        target: Block,
        direction: Direction,
    ) -> Result<(), Failure> {
        if stack.len() != self.builder.func().params(target).len() {
            return Err(self.damaged("paths meet with stacks of different heights"));
        }
        self.builder.switch_to(from);
        let mut args = Values::new();
        for (index, value) in stack.into_iter().enumerate() {
            let func = self.builder.func();
            let ty = func.value_type(value);
            let expected = func.value_type(func.params(target)[index]);
            let is_null = ty == Type::OBJECT && func.constant(value).is_some();
            if direction == Direction::Backward && !is_null && ty != expected {
                return unsupported("a loop that changes a type on the stack");
            }
            args.push(retype(&mut self.builder, value, expected));
        }
        self.builder.end(Flow::Jump(Branch { target, args }));
        Ok(())
    }

    fn jump(&mut self, piece: usize, transfer: Transfer) -> Result<(), Failure> {
        self.jump_through(self.outline.way(self.piece, piece, transfer)?, piece)
    }

    /// Ends the block with a jump to `piece`, by `way` of its own block or of a guard.
    fn jump_through(&mut self, way: Block, piece: usize) -> Result<(), Failure> {
        let from = self.builder.block();
        let stack = self.stack.clone();
        self.carry_budget = self
            .carry_budget
            .checked_sub(stack.len())
            .ok_or(Kept::Unsupported("too much on the stack at branches"))?;
        if way != self.outline.pieces[piece].block && !stack.is_empty() {
            unsupported("a protected region that starts with values on the stack")
        } else if way != self.outline.pieces[piece].block {
            self.arrive(from, stack, way, Direction::Forward)
        } else if self.piece.is_some_and(|current| piece <= current) {
            self.arrive(from, stack, way, Direction::Backward)
        } else {
            self.arrivals[piece].push((from, stack));
            Ok(())
        }
    }

    /// One way of a conditional flow. Its own block takes the casts that the target's parameters may need.
    fn branch(&mut self, piece: usize) -> Result<Branch, Failure> {
        let from = self.builder.block();
        let middle = self.builder.add_block(&[]);
        self.builder.switch_to(middle);
        self.jump(piece, Transfer::Branch)?;
        self.builder.switch_to(from);
        // With nothing to pass, that jump only checks the stack's height. The target keeps its place in the order.
        Ok(if self.stack.is_empty() {
            self.outline.way(self.piece, piece, Transfer::Branch)?
        } else {
            middle
        }
        .into())
    }

    fn fork(&mut self, condition: Value, [then, otherwise]: [usize; 2]) -> Result<(), Failure> {
        if self.builder.func().value_type(condition).kind.is_float() {
            return unsupported("a branch on a float");
        }
        let flow = Flow::branch_if(condition, self.branch(then)?, self.branch(otherwise)?);
        self.builder.end(flow);
        Ok(())
    }

    fn pop_many(&mut self, count: usize) -> Result<Values, Failure> {
        let rest = self.stack.len().checked_sub(count);
        let rest =
            rest.ok_or_else(|| self.damaged("an instruction needs more values than the stack holds"))?;
        Ok(self.stack.drain(rest..).collect())
    }

    fn pop(&mut self) -> Result<Value, Failure> {
        Ok(self.pop_many(1)?[0])
    }

    fn variable(&self, variable: Variable) -> Result<(Value, Option<Op>), Failure> {
        let value = match variable {
            Variable::Argument(index) => self.arguments.get(index),
            Variable::Local(index) => self.locals.get(index),
        };
        let &value =
            value.ok_or_else(|| self.damaged("an instruction names a variable that does not exist"))?;
        Ok((value, source(self.builder.func(), value).map(|found| found.0)))
    }

    /// Says whether the block is still open. `next` is the piece that follows.
    fn instruction(&mut self, instruction: &Instruction, next: usize) -> Result<bool, Failure> {
        let outline = self.outline;
        match *instruction {
            Instruction::Nop => {}
            Instruction::Dup => {
                let top = self.pop()?;
                self.stack.extend([top, top]);
            }
            Instruction::Pop => _ = self.pop()?,
            Instruction::Constant(constant) => self.stack.push(self.builder.constant(constant)),
            Instruction::Address(variable) => self.stack.push(self.variable(variable)?.0),
            Instruction::Load(variable) => match self.variable(variable)? {
                (address, Some(alloca)) if alloca.ty.kind != Kind::Void => {
                    self.stack.push(self.builder.value(Op { code: Code::Load, ..alloca }, &[address]))
                }
                (value, _) => self.stack.push(value),
            },
            Instruction::Store(variable) => {
                let (address, alloca) = self.variable(variable)?;
                let value = self.pop()?;
                let alloca = alloca.expect("a variable that is stored has an `alloca`");
                let value = coerce(&mut self.builder, value, alloca.ty);
                let value = value.ok_or(Kept::Unsupported("a store of a mismatched type"))?;
                self.builder.inst(Op { code: Code::Store, ..alloca }, &[address, value]);
            }
            Instruction::Operation(op) => self.operation(op)?,
            Instruction::TailCall(op) => self.tail_call(op)?,
            Instruction::Return => {
                let values = self.pop_many(self.builder.func().result_types().len())?;
                self.leave_function(Flow::Return(values))?;
            }
            Instruction::Jump(target) => self.jump(outline.piece_at(target), Transfer::Branch)?,
            Instruction::Leave(target) => {
                self.stack.clear();
                self.jump(outline.piece_at(target), Transfer::Leave)?;
            }
            Instruction::Test(is_true, target) => {
                let condition = self.pop()?;
                let taken = outline.piece_at(target);
                self.fork(condition, if is_true { [taken, next] } else { [next, taken] })?;
            }
            Instruction::Compare(code, target) => {
                self.operation(Op::new(code))?;
                let condition = self.pop()?;
                self.fork(condition, [outline.piece_at(target), next])?;
            }
            Instruction::Switch(ref targets) => self.switch(targets, next)?,
            Instruction::Unsupported(what) => return unsupported(what),
        }

        if self.stack.len() > MAX_STACK {
            return unsupported("over 4,096 values on the stack");
        }
        let is_empty_switch = matches!(instruction, Instruction::Switch(targets) if targets.is_empty());
        Ok(is_empty_switch || instruction.falls_through() && instruction.targets().is_empty())
    }

    fn switch(&mut self, targets: &[u32], next: usize) -> Result<(), Failure> {
        let selector = self.pop()?;
        let kind = self.builder.func().value_type(selector).kind;
        if kind != Kind::I32 && !kind.is_opaque() {
            return unsupported("a switch on what is no `int32`");
        } else if targets.is_empty() {
            return Ok(());
        }

        let default = self.branch(next)?;
        let mut branches = FxHashMap::from_iter([(next, default.clone())]);
        let mut cases = Vec::new();
        for (piece, value) in targets.iter().map(|&target| self.outline.piece_at(target)).zip(0..) {
            let branch = match branches.get(&piece) {
                Some(known) => known.clone(),
                None => self.branch(piece)?,
            };
            branches.insert(piece, branch.clone());
            cases.push((value, branch));
        }
        self.builder.end(Flow::switch(selector, cases, default));
        Ok(())
    }

    fn leave_function(&mut self, flow: Flow) -> Result<(), Failure> {
        if !self.stack.is_empty() || self.builder.func().region(self.builder.block()).is_some() {
            return unsupported("a return from a region, or with values left on the stack");
        }
        self.builder.end(flow);
        Ok(())
    }
}

/// The type of a place on the stack where two paths meet. A nameless one is whatever the verifier makes of them.
fn merged(one: Type, other: Type) -> Option<Type> {
    use Kind::*;
    let kind = match (one.kind, other.kind) {
        _ if one == other => return Some(one),
        (Object, Object | Unknown) | (Unknown, Object) => Object,
        (Address, Address | Native) | (Native, Address) => Address,
        (F32 | Unrounded, F32 | Unrounded) => Unrounded,
        (I32 | I64 | Value | Unknown, Value | Unknown) | (Value | Unknown, I32 | I64) => Unknown,
        _ => return None,
    };
    Some(Type::nameless(kind))
}
