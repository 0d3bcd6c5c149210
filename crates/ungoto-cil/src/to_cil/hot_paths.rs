//! Changes the order of chunks so that the paths that run most take the fewest jumps.

use ungoto_ir::{Block, SecondaryMap, SharedSort};

use super::chunks::{Chunks, Exit};
use super::regions::is_guard;
use crate::analysis::paths::doomed_blocks;
use crate::ir::{Function, is_handler_entry};

/// The first `ordered_blocks` blocks are the input's own.
pub(super) fn straighten(func: &Function<'_>, chunks: &Chunks, ordered_blocks: usize, order: &mut [Block]) {
    // What a pass has added for a failure goes last.
    let is_doomed = doomed_blocks(func);
    if !is_doomed[func.entry()] {
        let is_added_failure = |block: Block| {
            block.index() >= ordered_blocks
                && func.region(block).is_none()
                && chunks[block].exit == Exit::Stop
        };
        order.shared_sort_by_key(|&block| is_doomed[block] && is_added_failure(block));
    }
    test_at_the_bottom(func, chunks, order);
}

/// Moves the test that heads a loop behind the last chunk that jumps back to it.
fn test_at_the_bottom(func: &Function<'_>, chunks: &Chunks, order: &mut [Block]) {
    let loops = func.loops();
    // A moved test comes right after the place of its latch.
    let mut keys = SecondaryMap::<Block, (usize, bool)>::new();
    for (place, &block) in order.iter().enumerate() {
        keys[block] = (place, false);
    }

    let is_movable_test = |header: Block| {
        let Exit::Fork(_, targets) = chunks[header].exit else { return false };
        loops.is_header(header)
            && !is_guard(func, header)
            && !is_handler_entry(func, header)
            && targets.iter().any(|&target| !loops.contains(header, target))
            // The verifier must know a stack before it meets a chunk that starts with one.
            && targets.iter().chain([&header]).all(|&block| chunks[block].depth == 0)
    };
    for (place, &latch) in order.iter().enumerate() {
        if let Exit::Jump(header) = chunks[latch].exit
            && keys[header].0 < place
            && func.region(header) == func.region(latch)
            && is_movable_test(header)
            && loops.contains(header, latch)
        {
            keys[header] = (place, true);
        }
    }
    order.shared_sort_by_key(|&block| keys[block]);
}
