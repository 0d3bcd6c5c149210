//! Joins ordered chunks into code, with each branch in its shortest form, and writes the exception clauses.

use std::ops::Range;

use ungoto_ir::{Block, Region, SecondaryMap, SharedSort};

use super::chunks::{Chunks, Exit};
use super::marks::Mark;
use super::regions::{Handlers, ends_filter, is_guard};
use super::tails::{Tail, Tails};
use super::ties::{Placement, Tie, Ties};
use crate::image::body::{Clause, Handles};
use crate::ir::{Code, Function, enclosing};
use crate::opcodes::*;
use crate::outcome::{Kept, unsupported};

/// After this many rounds of lengthening branches, all that are not clearly near become long.
const MAX_ROUNDS: usize = 12;
const SHORT_SIZE: usize = 2;
const LONG_SIZE: usize = 5;

/// The opcode of `switch` and its count; then each target.
const TABLE_HEAD_SIZE: usize = 5;
const TABLE_ENTRY_SIZE: usize = 4;

type Labels = SecondaryMap<Block, usize>;

enum Piece<'c> {
    Label(Block),
    /// Of the chunk of that block, with the marks that count from its start.
    Bytes(Block, &'c [u8], &'c [Mark]),
    Nop,
    /// With its short opcode.
    Branch {
        opcode: u8,
        target: Block,
        /// How far into the target's bytes it goes.
        skipped: usize,
        is_long: bool,
    },
    Table(&'c [Block]),
}

impl<'c> Piece<'c> {
    /// The first `size` bytes of a chunk.
    fn start_of(chunks: &'c Chunks, block: Block, size: usize) -> Self {
        let chunk = &chunks[block];
        let count = chunk.marks.partition_point(|mark| mark.offset <= size);
        Piece::Bytes(block, &chunk.bytes[..size], &chunk.marks[..count])
    }

    fn whole(chunks: &'c Chunks, block: Block) -> Self {
        Piece::Bytes(block, &chunks[block].bytes, &chunks[block].marks)
    }

    fn branch(opcode: u8, target: Block) -> Self {
        Piece::Branch { opcode, target, skipped: 0, is_long: false }
    }

    fn size(&self) -> usize {
        match *self {
            Piece::Label(_) => 0,
            Piece::Bytes(_, bytes, _) => bytes.len(),
            Piece::Nop => 1,
            Piece::Branch { is_long, .. } => {
                if is_long {
                    LONG_SIZE
                } else {
                    SHORT_SIZE
                }
            }
            Piece::Table(targets) => TABLE_HEAD_SIZE + TABLE_ENTRY_SIZE * targets.len(),
        }
    }
}

pub(super) struct Assembled {
    pub code: Vec<u8>,
    pub clauses: Vec<Clause>,
    pub marks: Vec<Mark>,
    pub ties: Vec<Tie>,
}

pub(super) fn assemble(
    func: &Function<'_>,
    chunks: &Chunks,
    handlers: &Handlers,
    order: &[Block],
    tails: &Tails,
    ties: Option<&Ties>,
) -> Result<Assembled, Kept> {
    let mut pieces = pieces(func, chunks, order, tails)?;
    let labels = relax(&mut pieces);
    let code = encode(&pieces, &labels);

    let ends = order[1..].iter().map(|&next| labels[next]).chain([code.len()]);
    let extents = order.iter().zip(ends).map(|(&block, end)| (block, labels[block] as u32..end as u32));
    let ties = ties.map_or(Vec::new(), |ties| ties.placed(&placements(&pieces, chunks, tails, &labels)));
    Ok(Assembled { code, clauses: clauses(func, handlers, extents), marks: marks(&pieces), ties })
}

fn placements(pieces: &[Piece<'_>], chunks: &Chunks, tails: &Tails, labels: &Labels) -> Vec<Placement> {
    let mut all = Vec::new();
    let mut start = 0;
    for piece in pieces {
        if let Piece::Bytes(block, bytes, _) = *piece {
            let size = chunks[block].bytes.len();
            match tails[block] {
                Some(Tail { kept, target, skipped }) if bytes.len() < size => {
                    all.push(Placement { block, bytes: 0..kept, start });
                    all.push(Placement { block, bytes: kept..size, start: labels[target] + skipped });
                }
                _ => all.push(Placement { block, bytes: 0..size + 1, start }),
            }
        }
        start += piece.size();
    }
    all
}

fn marks(pieces: &[Piece<'_>]) -> Vec<Mark> {
    let mut all = Vec::new();
    let mut start = 0;
    for piece in pieces {
        if let Piece::Bytes(_, _, marks) = *piece {
            all.extend(marks.iter().map(|&mark| Mark { offset: start + mark.offset, ..mark }));
        }
        start += piece.size();
    }
    all
}

/// Lengthens each branch that doesn't reach its target. Gives the offset of each block.
fn relax(pieces: &mut [Piece<'_>]) -> Labels {
    let mut labels = Labels::new();
    for round in 0.. {
        let mut offset = 0;
        for piece in &*pieces {
            if let Piece::Label(block) = *piece {
                labels[block] = offset;
            }
            offset += piece.size();
        }

        // Every branch between the two ends may yet grow from two bytes to five.
        let reach = if round < MAX_ROUNDS { -128..128 } else { -50..50 };
        let mut end = 0;
        let mut is_settled = true;
        for piece in &mut *pieces {
            end += piece.size();
            if let Piece::Branch { target, skipped, is_long: is_long @ false, .. } = piece
                && round <= MAX_ROUNDS
                && !reach.contains(&((labels[*target] + *skipped) as isize - end as isize))
            {
                *is_long = true;
                is_settled = false;
            }
        }
        if is_settled {
            break;
        }
    }
    labels
}

fn encode(pieces: &[Piece<'_>], labels: &Labels) -> Vec<u8> {
    let mut code = Vec::new();
    for piece in pieces {
        let end = code.len() + piece.size();
        let skipped = if let Piece::Branch { skipped, .. } = *piece { skipped } else { 0 };
        let distance =
            |target: Block| ((labels[target] + skipped) as u32).wrapping_sub(end as u32).to_le_bytes();
        match *piece {
            Piece::Label(_) => {}
            Piece::Bytes(_, bytes, _) => code.extend(bytes),
            Piece::Nop => code.push(NOP),
            Piece::Branch { opcode, target, is_long: false, .. } => {
                code.extend([opcode, distance(target)[0]])
            }
            Piece::Branch { opcode, target, .. } => {
                code.push(if opcode == LEAVE_S { LEAVE } else { opcode + (BR - BR_S) });
                code.extend(distance(target));
            }
            Piece::Table(targets) => {
                code.push(SWITCH);
                code.extend((targets.len() as u32).to_le_bytes());
                code.extend(targets.iter().flat_map(|&target| distance(target)));
            }
        }
    }
    code
}

fn pieces<'c>(
    func: &Function<'_>,
    chunks: &'c Chunks,
    order: &[Block],
    tails: &Tails,
) -> Result<Vec<Piece<'c>>, Kept> {
    let mut is_announced = SecondaryMap::<Block, bool>::new();
    let mut is_left_to = SecondaryMap::<Block, bool>::new();
    for &block in order {
        if let Exit::Leave(target) = chunks[block].exit {
            is_left_to[target] = true;
        }
    }

    let mut pieces = Vec::with_capacity(3 * order.len());
    // Whether a later `leave` comes to this very offset.
    let mut is_bare_landing = false;
    for (index, &block) in order.iter().enumerate() {
        let chunk = &chunks[block];
        let next = order.get(index + 1).copied();
        // ECMA-335, III.1.7.5: one pass over the code must tell each stack.
        if chunk.depth > 0 && !is_announced[block] {
            return unsupported("values on the stack where only later code branches");
        }
        // The `leave` may come from the region that starts here, which it would then not leave.
        if is_bare_landing && is_guard(func, block) {
            pieces.push(Piece::Nop);
        }

        if let Some(Tail { kept, target, skipped }) = tails[block] {
            pieces.extend([Piece::Label(block), Piece::start_of(chunks, block, kept)]);
            pieces.push(Piece::Branch { opcode: BR_S, target, skipped, is_long: false });
            is_bare_landing = false;
            continue;
        }

        pieces.extend([Piece::Label(block), Piece::whole(chunks, block)]);
        let count = pieces.len();
        let last = push_exit(&chunk.exit, next, &mut pieces);
        if let Some(target) = last.filter(|&target| Some(target) != next) {
            let tail = &chunks[target];
            let is_short = tail.exit == Exit::Stop
                && tail.bytes.len() <= SHORT_SIZE
                && func.region(target) == func.region(block)
                && !ends_filter(func, target);
            pieces.push(if is_short { Piece::whole(chunks, target) } else { Piece::branch(BR_S, target) });
        }

        is_bare_landing = (is_bare_landing || is_left_to[block])
            && !is_guard(func, block)
            && chunk.bytes.is_empty()
            && pieces.len() == count;
        is_announced[block] = true;
        if let Exit::Leave(target) = chunk.exit {
            is_left_to[target] = false;
        }
        let branched = pieces[count..].iter().flat_map(|piece| match piece {
            Piece::Branch { target, .. } => std::slice::from_ref(target),
            Piece::Table(targets) => targets,
            _ => &[],
        });
        for target in branched.copied().chain(last.filter(|&target| Some(target) == next)) {
            is_announced[target] = true;
        }
    }
    Ok(pieces)
}

/// Writes `exit` up to its last jump, whose target it gives. That needs no code if it is `next`.
fn push_exit<'c>(exit: &'c Exit, next: Option<Block>, pieces: &mut Vec<Piece<'c>>) -> Option<Block> {
    match *exit {
        Exit::Stop => None,
        Exit::Jump(target) => Some(target),
        Exit::Leave(target) => {
            pieces.push(Piece::branch(LEAVE_S, target));
            None
        }
        Exit::Fork(opcodes, targets) => {
            let taken = usize::from(next == Some(targets[0]));
            pieces.push(Piece::branch(opcodes[taken], targets[taken]));
            Some(targets[1 - taken])
        }
        Exit::Switch(ref targets) => {
            pieces.push(Piece::Table(&targets[1..]));
            Some(targets[0])
        }
    }
}

fn clauses(
    func: &Function<'_>,
    handlers: &Handlers,
    extents: impl Iterator<Item = (Block, Range<u32>)>,
) -> Vec<Clause> {
    let mut ranges = SecondaryMap::<Region, Option<Range<u32>>>::new();
    for (block, extent) in extents {
        for region in enclosing(func, block) {
            ranges[region].get_or_insert(extent.clone()).end = extent.end;
        }
    }

    let mut clauses = Vec::new();
    for (region, guards) in handlers.iter() {
        let range = |block| func.region(block).and_then(|region| ranges[region].clone());
        let mut group = Vec::new();
        let mut filter = 0;
        for &(guard, block) in guards {
            let Some((protected, handler)) = ranges[region].clone().zip(range(block)) else { continue };
            let kind = match guard.code {
                Code::GuardFilter => {
                    filter = handler.start;
                    continue;
                }
                Code::GuardFiltered => Handles::Filter(filter),
                Code::GuardFinally => Handles::Finally,
                Code::GuardFault => Handles::Fault,
                _ => Handles::Catch(guard.token),
            };
            group.push(Clause { kind, protected, handler });
        }
        if let Some(last) = group.last() {
            clauses.push((last.handler.end, group));
        }
    }

    // What is nested ends no later than what is around it, and starts later if it ends at the same place.
    clauses.shared_sort_by_key(|(end, group)| (*end, std::cmp::Reverse(group[0].protected.start)));
    clauses.into_iter().flat_map(|(_, group)| group).collect()
}
