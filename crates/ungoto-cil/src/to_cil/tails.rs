//! Chunks that end alike share their last statements: one keeps them, and the others jump there.
//!
//! Only whole statements are shared, so that no two stacks meet, and only if they throw on the same lines.
//! Each chunk is compared with a few others.

use rustc_hash::FxHashMap;
use ungoto_ir::{Block, SecondaryMap};

use super::chunks::{Chunk, Chunks, Exit};
use super::marks::throwing;
use super::regions::ends_filter;
use crate::ir::Function;

const MAX_COMPARED: usize = 8;
/// A long jump, which is what a chunk that had none may now need.
const JUMP_SIZE: usize = 5;

/// A chunk writes `kept` of its bytes, and goes on after `skipped` of those of `target`.
#[derive(Clone, Copy)]
pub(super) struct Tail {
    pub kept: usize,
    pub target: Block,
    pub skipped: usize,
}

pub(super) type Tails = SecondaryMap<Block, Option<Tail>>;

pub(super) fn find(func: &Function<'_>, chunks: &Chunks, order: &[Block]) -> Tails {
    let mut tails = Tails::new();
    let mut keepers = FxHashMap::<_, Vec<Block>>::default();
    // The last first, since that is the one that may fall through to what follows.
    for (index, &block) in order.iter().enumerate().rev() {
        let chunk = &chunks[block];
        let price = match chunk.exit {
            _ if ends_filter(func, block) => continue,
            Exit::Jump(target) if chunks[target].depth > 0 => continue,
            Exit::Jump(target) if order.get(index + 1) != Some(&target) => 0,
            Exit::Leave(_) => 0,
            Exit::Jump(_) | Exit::Stop => JUMP_SIZE,
            _ => continue,
        };

        let Some(&last) = chunk.statements.last() else { continue };
        let others = keepers.entry((func.region(block), &chunk.exit, &chunk.bytes[last..])).or_default();
        let shared = |&target: &Block| common_tail(chunk, target, &chunks[target]);
        let best = others.iter().rev().take(MAX_COMPARED).filter_map(shared).min_by_key(|tail| tail.kept);
        tails[block] = best.filter(|tail| chunk.bytes.len() - tail.kept > price);
        if tails[block].is_none() {
            others.push(block);
        }
    }
    tails
}

/// The most statements with which both `chunk` and `other`, the chunk of `target`, end.
fn common_tail(chunk: &Chunk, target: Block, other: &Chunk) -> Option<Tail> {
    let pairs = chunk.statements.iter().rev().zip(other.statements.iter().rev());
    let mut ends = (chunk.bytes.len(), other.bytes.len());
    let is_alike = |&(&kept, &skipped): &(&usize, &usize)| {
        let (end, other_end) = std::mem::replace(&mut ends, (kept, skipped));
        chunk.bytes[kept..end] == other.bytes[skipped..other_end]
            && throwing(&chunk.marks, kept, end).eq(throwing(&other.marks, skipped, other_end))
    };
    pairs.take_while(is_alike).last().map(|(&kept, &skipped)| Tail { kept, target, skipped })
}
