//! From ranges of the input's code to those of the output. DWARF counts from the start of the code section.

use std::ops::Range;

use ungoto_ir::SharedSort;

use super::Damage;
use crate::debug::Moves;

/// How often each instruction may be asked for, on average: once by its line, and once by each scope around it.
const MAX_OVERLAP: usize = 1024;

pub(super) struct Addresses {
    /// Each old address with a new range, sorted.
    spans: Vec<(u64, Range<u64>)>,
    budget: usize,
}

impl Addresses {
    pub fn new(moves: &Moves, old_code_start: usize) -> Self {
        let new = |offset: u32| u64::from(offset - moves.code_start);
        let mut spans: Vec<(u64, Range<u64>)> = Vec::new();
        for span in moves.spans.iter().filter(|span| span.old != 0) {
            spans.push((u64::from(span.old) - old_code_start as u64, new(span.new.start)..new(span.new.end)));
        }
        spans.shared_sort_by_key(|(old, new)| (*old, new.start));
        Addresses { budget: MAX_OVERLAP * spans.len(), spans }
    }

    /// The new ranges of the code that came from `old`, in no order.
    pub fn moved(&mut self, old: Range<u64>) -> Result<impl Iterator<Item = Range<u64>>, Damage> {
        // No code is at 0, where some linkers put what they have dropped.
        let end = if old.start == 0 { 0 } else { self.spans.partition_point(|span| span.0 < old.end) };
        let found = &self.spans[self.spans[..end].partition_point(|span| span.0 < old.start)..end];
        self.budget = self
            .budget
            .checked_sub(found.len())
            .ok_or_else(|| Damage("too many of its ranges overlap".into()))?;
        Ok(found.iter().map(|span| span.1.clone()))
    }
}
