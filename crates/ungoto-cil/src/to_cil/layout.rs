//! Orders the chunks: each region in one piece, followed by its handlers, and with few jumps.
//!
//! The input's order is kept where nothing speaks against it, since its compiler knew the loops.

use rustc_hash::FxHashMap;
use ungoto_ir::{Block, Region, SecondaryMap, SharedSort};

use super::chunks::{Chunk, Chunks, Exit};
use super::machine::Machine;
use super::regions::{Handlers, ends_filter, is_guard};
use super::tails::Tails;
use crate::ir::{Function, is_handler_entry};

/// What becomes of chunks with the same bytes and the same exit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Twins {
    Kept,
    /// Branches go to one of them.
    Shared,
}

/// Sends branches past chunks that only jump on. Says whether any went to a twin.
pub(super) fn forward(func: &Function<'_>, chunks: &mut Chunks, twin_chunks: Twins) -> bool {
    let cfg = func.cfg();
    let mut onward = SecondaryMap::<Block, Option<Block>>::new();
    let mut twins = FxHashMap::<(Option<Region>, Chunk), Block>::default();
    let mut has_shared = false;
    let redirect = |exit: &mut Exit, onward: &SecondaryMap<Block, Option<Block>>| {
        // A `leave` to the start of a region that it is in would not leave it.
        let is_leave = matches!(exit, Exit::Leave(_));
        for target in exit.targets_mut() {
            *target = onward[*target].filter(|&next| !is_leave || !is_guard(func, next)).unwrap_or(*target);
        }
    };

    // In postorder, so that a target is seen first unless it heads a cycle.
    for &block in cfg.blocks().iter().rev() {
        redirect(&mut chunks[block].exit, &onward);
        let chunk = &chunks[block];
        if block == func.entry() || is_guard(func, block) || is_handler_entry(func, block) {
            continue;
        }
        onward[block] = match chunk.exit {
            Exit::Jump(target) if chunk.bytes.is_empty() => Some(target).filter(|&target| target != block),
            _ if twin_chunks == Twins::Shared && chunk.depth == 0 => {
                let twin = *twins.entry((func.region(block), chunk.clone())).or_insert(block);
                has_shared |= twin != block;
                Some(twin).filter(|&twin| twin != block)
            }
            _ => None,
        };
    }

    for &block in cfg.blocks() {
        redirect(&mut chunks[block].exit, &onward);
    }
    has_shared
}

/// The reachable chunks. The first `ordered_blocks` blocks are numbered in a good order.
pub(super) fn order(
    func: &Function<'_>,
    chunks: &Chunks,
    handlers: &Handlers,
    ordered_blocks: usize,
) -> Vec<Block> {
    let mut layout = Layout {
        func,
        chunks,
        handlers,
        keys: keys(func, chunks, ordered_blocks),
        waiting: SecondaryMap::new(),
        is_placed: SecondaryMap::new(),
        members: FxHashMap::default(),
        order: Vec::new(),
    };
    layout.find_members();
    layout.place_region(None, func.entry());
    layout.order
}

/// Whether a reader that goes once from start to end knows the stack at each chunk of `order`.
///
/// Mono's interpreter is such a reader. It merges no stack that comes by a backward branch. And where no forward
/// branch has told it better, it takes what the chunk before has left, even under a `throw`.
pub(super) fn reads_in_one_pass(
    func: &Function<'_>,
    order: &[Block],
    chunks: &Chunks,
    tails: &Tails,
    machine: &Machine,
) -> bool {
    let mut is_placed = SecondaryMap::<Block, bool>::new();
    let mut is_announced = SecondaryMap::<Block, bool>::new();
    let mut has_leftovers = false;
    for &block in order {
        if has_leftovers && !is_announced[block] && !is_handler_entry(func, block) {
            return false;
        }
        is_placed[block] = true;
        if tails[block].is_some() {
            has_leftovers = false;
            continue;
        }
        for &target in chunks[block].exit.targets() {
            if is_placed[target] && chunks[target].depth > 0 {
                return false;
            }
            is_announced[target] = true;
        }
        let end = machine.node(machine.end(block));
        has_leftovers = end.depth > end.pops;
    }
    true
}

/// Of the chunks that could come next, the one with the least key does.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    /// The place in the input's code. A new block has that of its predecessor.
    input_place: usize,
    /// The number in reverse postorder.
    number: u32,
}

fn keys(func: &Function<'_>, chunks: &Chunks, ordered_blocks: usize) -> SecondaryMap<Block, Key> {
    let cfg = func.cfg();
    let mut keys = SecondaryMap::<Block, Key>::new();
    for &block in cfg.blocks() {
        let mut earlier = cfg.predecessors(block).iter().map(|edge| keys[edge.from].input_place);
        let own = (block.index() < ordered_blocks).then_some(block.index());
        let input_place = if chunks[block].depth > 0 {
            // All that pushes its stack must come first.
            earlier.chain(own).max()
        } else {
            own.or_else(|| earlier.next())
        };
        let input_place = input_place.unwrap_or_default();
        keys[block] = Key { input_place, number: cfg.number(block) };
    }
    keys
}

struct Layout<'l, 'a> {
    func: &'l Function<'a>,
    chunks: &'l Chunks,
    handlers: &'l Handlers,
    keys: SecondaryMap<Block, Key>,
    /// How many branches to each chunk have not been placed.
    waiting: SecondaryMap<Block, u32>,
    is_placed: SecondaryMap<Block, bool>,
    /// The chunks of each region, with the first guard of each protected region in it.
    members: FxHashMap<Option<Region>, Vec<Block>>,
    order: Vec<Block>,
}

impl Layout<'_, '_> {
    /// Sorts the reachable chunks into their regions, and counts the branches to each.
    fn find_members(&mut self) {
        let func = self.func;
        let mut work = vec![func.entry()];
        while let Some(block) = work.pop() {
            if !is_handler_entry(func, block) {
                self.members.entry(self.owner(block)).or_default().push(block);
            }
            let handler = is_guard(func, block).then(|| func.flow(block).branches()[1].target);
            for target in self.chunks[block].exit.targets().iter().copied().chain(handler) {
                self.waiting[target] += 1;
                if self.waiting[target] == 1 {
                    work.push(target);
                }
            }
        }
    }

    fn owner(&self, block: Block) -> Option<Region> {
        let region = self.func.region(block)?;
        let starts_region = is_guard(self.func, block)
            && self.handlers[region][0].1 == self.func.flow(block).branches()[1].target;
        if starts_region { self.func.region_data(region).parent } else { Some(region) }
    }

    /// Recurses as deep as regions nest, which is bounded.
    fn place_region(&mut self, region: Option<Region>, first: Block) {
        let mut rest = self.members.remove(&region).unwrap_or_default();
        rest.shared_sort_by_key(|&block| {
            std::cmp::Reverse((ends_filter(self.func, block), self.keys[block]))
        });
        let mut next = Some(first);
        while let Some(block) = next {
            let inner = self.func.region(block).filter(|&inner| Some(inner) != region);
            if let Some(inner) = inner {
                self.place_region(Some(inner), block);
                for &(_, handler) in &self.handlers[inner] {
                    self.place_region(self.func.region(handler), handler);
                }
            } else {
                self.is_placed[block] = true;
                self.order.push(block);
                for &target in self.chunks[block].exit.targets() {
                    self.waiting[target] -= 1;
                }
            }

            while rest.pop_if(|last| self.is_placed[*last]).is_some() {}
            let earliest = rest.last().copied();
            next =
                if inner.is_some() { earliest } else { self.follower(block, region, earliest).or(earliest) };
        }
    }

    /// A target that `block` should fall into. `earliest` is the chunk of `region` that would come otherwise.
    fn follower(&self, block: Block, region: Option<Region>, earliest: Option<Block>) -> Option<Block> {
        let targets = match &self.chunks[block].exit {
            Exit::Leave(_) => &[],
            Exit::Switch(targets) => &targets[..1],
            exit => exit.targets(),
        };
        let is_ready = |&target: &Block| {
            let is_free = self.waiting[target] == 0 && !ends_filter(self.func, target);
            !self.is_placed[target] && self.owner(target) == region && (is_free || earliest == Some(target))
        };
        targets.iter().copied().filter(is_ready).min_by_key(|&target| self.keys[target])
    }
}
