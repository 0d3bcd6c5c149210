//! Cuts code into blocks, and turns exception clauses into regions with their guards.

use std::cmp::Reverse;
use std::ops::Range;

use ungoto_ir::{Block, Branch, Flow, Region, RegionData, RegionKind, SharedSort};

use super::decode::Instruction;
use crate::image::body::{Body, Handles};
use crate::image::damaged;
use crate::ir::{Builder, Code, Function, MAX_REGION_DEPTH, Op, tags};
use crate::metadata::Type;
use crate::outcome::{Failure, Kept, unsupported};

/// A run of instructions that is entered only at its start.
pub(super) struct Piece {
    pub instructions: Range<usize>,
    offset: u32,
    pub block: Block,
    pub is_reached: bool,
    /// The innermost of [`Outline::scopes`] around it.
    scope: Option<usize>,
}

struct Scope {
    range: Range<u32>,
    /// The first clause that it belongs to.
    clause: usize,
    /// `None` for a protected region.
    guard: Option<Op>,
    parent: Option<usize>,
    /// Of a protected region.
    handlers: Vec<Handler>,
    entry: Block,
    region: Region,
}

#[derive(Clone, Copy)]
struct Handler {
    scope: usize,
    /// The block at the start of the protected region whose `try` leads to it.
    guard_block: Block,
}

/// The start of a handler.
pub(super) struct Landing {
    /// Its first block.
    pub entry: Block,
    /// The type of what it catches.
    pub caught: Option<Type>,
    /// The piece that it goes on in, and the block through which it gets there.
    pub piece: usize,
    pub next: Block,
}

/// How control goes to another piece.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Transfer {
    Branch,
    /// It may leave protected regions and `catch` handlers.
    Leave,
}

pub(super) struct Outline {
    pub pieces: Vec<Piece>,
    /// Each before those within it.
    scopes: Vec<Scope>,
    /// The piece that starts at each offset.
    starts: Vec<u32>,
}

impl Outline {
    pub fn new(
        builder: &mut Builder<'_, '_>,
        body: &Body<'_>,
        code: &[(u32, Instruction)],
    ) -> Result<Self, Failure> {
        let base = body.code.offset();
        let size = body.code.rest().len();
        let mut is_boundary = vec![false; size + 1];
        for &(offset, _) in code {
            is_boundary[offset as usize] = true;
        }

        let mut is_start = vec![false; size + 1];
        is_start[0] = true;
        for (index, (offset, instruction)) in code.iter().enumerate() {
            for &target in instruction.targets() {
                if is_boundary.get(target as usize) != Some(&true) {
                    let error = damaged(base + *offset as usize, "a branch does not go to an instruction");
                    return Err(error.into());
                }
                is_start[target as usize] = true;
            }
            let ends = !instruction.falls_through() || !instruction.targets().is_empty();
            is_start[code.get(index + 1).map_or(size, |next| next.0 as usize)] |= ends;
        }

        // Unlike a branch, a clause may name the end of the code.
        is_boundary[size] = true;
        let scopes = scopes(builder, body)?;
        for offset in scopes.iter().flat_map(|scope| [scope.range.start, scope.range.end]) {
            if !is_boundary[offset as usize] {
                let error = damaged(base + offset as usize, "an exception clause cuts an instruction in two");
                return Err(error.into());
            }
            is_start[offset as usize] = true;
        }

        let mut outline = Outline { pieces: Vec::new(), scopes, starts: vec![0; size] };
        outline.cut(builder.func_mut(), code, &is_start)?;
        outline.reach(code, base + size)?;
        Ok(outline)
    }

    /// Makes the blocks in the order of the code.
    fn cut(
        &mut self,
        func: &mut Function<'_>,
        code: &[(u32, Instruction)],
        is_start: &[bool],
    ) -> Result<(), Kept> {
        let mut open = Vec::<usize>::new();
        let mut next = 0;
        for (index, &(offset, _)) in code.iter().enumerate().filter(|(_, it)| is_start[it.0 as usize]) {
            while open.pop_if(|scope| self.scopes[*scope].range.end <= offset).is_some() {}
            while self.scopes.get(next).is_some_and(|scope| scope.range.start == offset) {
                self.open_scope(func, next, &open)?;
                open.push(next);
                next += 1;
            }

            let block = func.add_block();
            let scope = open.last().copied();
            func.set_region(block, scope.map(|scope| self.scopes[scope].region));
            if let Some(last) = self.pieces.last_mut() {
                last.instructions.end = index;
            }
            self.starts[offset as usize] = self.pieces.len() as u32;
            self.pieces.push(Piece {
                instructions: index..code.len(),
                offset,
                block,
                is_reached: false,
                scope,
            });
        }
        Ok(())
    }

    /// Makes the region of the scope `index`, which starts within those that are `open`, and its first blocks.
    fn open_scope(&mut self, func: &mut Function<'_>, index: usize, open: &[usize]) -> Result<(), Kept> {
        let around = open.last().map(|&scope| &self.scopes[scope]);
        let inner = &self.scopes[index];
        if around.is_some_and(|around| around.range.end < inner.range.end || around.clause <= inner.clause) {
            return unsupported("exception clauses that overlap or are out of order");
        } else if open.len() == MAX_REGION_DEPTH {
            return unsupported("exception clauses nested over 64 deep");
        }

        let parent = around.map(|around| around.region);
        let scope = &mut self.scopes[index];
        let (kind, tag) = match scope.guard.map(|guard| guard.code) {
            None => (RegionKind::Protected, 0),
            Some(Code::GuardCatch | Code::GuardFiltered) => (RegionKind::Handler, tags::CATCH),
            Some(_) => (RegionKind::Handler, tags::UNSEEN),
        };
        scope.parent = open.last().copied();
        scope.region = func.add_region(RegionData { parent, kind, tag });
        scope.entry = func.add_block();
        func.set_region(scope.entry, Some(scope.region));

        for (place, handler) in scope.handlers.iter_mut().enumerate() {
            handler.guard_block = if place == 0 { scope.entry } else { func.add_block_like(scope.entry) };
        }
        Ok(())
    }

    fn reach(&mut self, code: &[(u32, Instruction)], end: usize) -> Result<(), Failure> {
        let mut work = vec![0];
        while let Some(index) = work.pop() {
            let piece =
                self.pieces.get_mut(index).ok_or_else(|| damaged(end, "a method runs past its end"))?;
            if !std::mem::replace(&mut piece.is_reached, true) {
                let last = &code[piece.instructions.end - 1].1;
                let offset = piece.offset;
                work.extend(last.targets().iter().map(|&target| self.piece_at(target)));
                if last.falls_through() {
                    work.push(index + 1);
                }
                let entered =
                    self.chain(self.pieces[index].scope).filter(|&it| self.scopes[it].range.start == offset);
                let handlers = entered.flat_map(|scope| &self.scopes[scope].handlers);
                work.extend(handlers.map(|handler| self.piece_at(self.scopes[handler.scope].range.start)));
            }
        }
        Ok(())
    }

    pub fn piece_at(&self, offset: u32) -> usize {
        self.starts[offset as usize] as usize
    }

    fn chain(&self, scope: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(scope, |&scope| self.scopes[scope].parent)
    }

    /// The block through which the piece `from`, or else the function's start, gets to the piece `to`.
    pub fn way(&self, from: Option<usize>, to: usize, transfer: Transfer) -> Result<Block, Kept> {
        self.way_from(from.and_then(|piece| self.pieces[piece].scope), to, transfer)
    }

    fn way_from(&self, from: Option<usize>, to: usize, transfer: Transfer) -> Result<Block, Kept> {
        let piece = &self.pieces[to];
        let mut block = piece.block;
        let mut shared = piece.scope;
        while let Some(index) = shared.filter(|&index| self.chain(from).all(|scope| scope != index)) {
            let scope = &self.scopes[index];
            if scope.guard.is_some() || scope.range.start != piece.offset {
                return unsupported("a branch into a handler or a protected region");
            }
            block = scope.entry;
            shared = scope.parent;
        }

        let can_be_left = |scope: usize| {
            let guard = self.scopes[scope].guard;
            transfer == Transfer::Leave
                && guard.is_none_or(|guard| matches!(guard.code, Code::GuardCatch | Code::GuardFiltered))
        };
        let is_legal = self.chain(from).take_while(|&scope| Some(scope) != shared).all(can_be_left);
        if is_legal { Ok(block) } else { unsupported("a branch out of a handler or a protected region") }
    }

    /// Ends each guard's block.
    pub fn guard(&self, builder: &mut Builder<'_, '_>) -> Result<Vec<Landing>, Kept> {
        let metadata = builder.set().metadata;
        let mut landings = Vec::new();
        for (index, scope) in self.scopes.iter().enumerate() {
            let first = self.piece_at(scope.range.start);
            if !self.pieces[first].is_reached {
                continue;
            }
            for (place, &Handler { scope: handler, guard_block: block }) in scope.handlers.iter().enumerate()
            {
                let Scope { guard: Some(guard), entry, parent, ref range, .. } = self.scopes[handler] else {
                    continue;
                };
                if parent != scope.parent {
                    return unsupported("a handler that is nested otherwise than its protected region");
                }

                let next = match scope.handlers.get(place + 1) {
                    Some(next) => next.guard_block,
                    None => self.way_from(Some(index), first, Transfer::Branch)?,
                };
                let caught = match guard.code {
                    Code::GuardCatch => builder.set().stored_result(Op { code: Code::CastClass, ..guard }),
                    Code::GuardFilter | Code::GuardFiltered => Some(metadata.object),
                    _ => None,
                };

                let inst = builder.detached(guard, &[]);
                let func = builder.func_mut();
                let exception = func.add_exception(Type::ANY);
                let mut failure = Branch::from(entry);
                if caught.is_some() {
                    func.add_param(entry, Type::ANY);
                    failure.args.push(exception);
                }
                func.set_flow(block, Flow::Try { inst, exception, branches: [next.into(), failure] });

                let piece = self.piece_at(range.start);
                let next = self.way_from(Some(handler), piece, Transfer::Branch)?;
                landings.push(Landing { entry, caught, piece, next });
            }
        }
        Ok(landings)
    }
}

/// One for each handler and filter, and one for each distinct protected range.
fn scopes(builder: &Builder<'_, '_>, body: &Body<'_>) -> Result<Vec<Scope>, Failure> {
    let mut parts = Vec::new();
    for (index, clause) in body.frame.clauses.iter().enumerate() {
        let guard = match clause.kind {
            Handles::Catch(token) => Op { token, ..Op::new(Code::GuardCatch) },
            Handles::Finally => Op::new(Code::GuardFinally),
            Handles::Fault => Op::new(Code::GuardFault),
            Handles::Filter(start) => {
                parts.push((start..clause.handler.start, Some(Op::new(Code::GuardFilter)), index));
                Op::new(Code::GuardFiltered)
            }
        };
        if !builder.set().has_tokens(guard) {
            return Err(damaged(body.span.start, "a method catches a type that does not exist").into());
        }
        parts.extend([(clause.handler.clone(), Some(guard), index), (clause.protected.clone(), None, index)]);
    }
    parts.shared_sort_by_key(|(range, guard, _)| (range.start, Reverse(range.end), guard.is_none()));

    let mut scopes = Vec::<Scope>::new();
    let mut protectors = vec![0; body.frame.clauses.len()];
    let unset = builder.func().entry();
    for (range, guard, clause) in parts {
        if guard.is_some() || !scopes.last().is_some_and(|last| last.guard.is_none() && last.range == range) {
            let region = Region::from_u32(0);
            scopes.push(Scope {
                range,
                clause,
                guard,
                parent: None,
                handlers: Vec::new(),
                entry: unset,
                region,
            });
        }
        if guard.is_none() {
            protectors[clause] = scopes.len() - 1;
        }
    }

    let mut handlers: Vec<usize> = (0..scopes.len()).filter(|&scope| scopes[scope].guard.is_some()).collect();
    handlers.shared_sort_by_key(|&handler| scopes[handler].clause);
    for handler in handlers {
        let protector = protectors[scopes[handler].clause];
        scopes[protector].handlers.push(Handler { scope: handler, guard_block: unset });
    }
    Ok(scopes)
}
