//! Finds, for each access to a local, the latest ones that had the same code around them.

use ungoto_ir::analysis::Groups;

use super::events::LocalSet;
use super::webs::Webs;
use crate::passes::order::scramble;
use crate::to_wasm::layout::SHORT_INDICES;

const CONTEXTS: [Context; 4] = [
    Context { before: 4, after: 1, weight: 1 },
    Context { before: 1, after: 4, weight: 1 },
    Context { before: 5, after: 5, weight: 2 },
    Context { before: MAX_REACH, after: MAX_REACH, weight: 4 },
];
const MAX_REACH: usize = 16;
/// A larger table only keeps models that are too far back for gzip.
const MAX_TABLE_SIZE: usize = 1 << 16;

/// How many bytes around a local's index must be the same, and what the vote is then worth.
struct Context {
    before: usize,
    after: usize,
    weight: u32,
}

/// Says that a web should have the index of another.
#[derive(Clone, Copy)]
pub(super) struct Vote {
    model: u32,
    weight: u32,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    /// Bits of the context's hash that did not choose the entry.
    check: u32,
    web: u32,
}

/// What the functions so far were like. Their webs are numbered through.
pub(super) struct Models {
    /// The index that each web of the earlier functions got.
    indices: Vec<u8>,
    /// The latest web in each context. A collision only costs a vote.
    latest: Vec<Entry>,
}

impl Models {
    pub fn new(code_bytes: usize) -> Self {
        let size = code_bytes.next_power_of_two().min(MAX_TABLE_SIZE);
        Models { indices: Vec::new(), latest: vec![Entry::default(); size] }
    }

    /// Records the accesses of the next function, and gives the votes for each of its webs.
    pub fn add(&mut self, bytes: &[u8], webs: &Webs) -> Groups<Vote> {
        let mut masked = [&[0; MAX_REACH], bytes, &[0; MAX_REACH]].concat();
        for access in &webs.accesses {
            masked[MAX_REACH + access.offset as usize] = 0;
        }

        let mut votes = Vec::with_capacity(2 * webs.accesses.len());
        for access in &webs.accesses {
            let at = MAX_REACH + access.offset as usize;
            let web = self.indices.len() as u32 + access.web;
            for Context { before, after, weight } in CONTEXTS {
                let hash = hash(before as u64, &masked[at - before..at + after]);
                let entry = Entry { check: hash as u32 | 1, web };
                let place = (hash >> 40) as usize & (self.latest.len() - 1);
                let old = std::mem::replace(&mut self.latest[place], entry);
                if old.check == entry.check && old.web != web {
                    votes.push((access.web, Vote { model: old.web, weight }));
                    // The model may choose later than this web does.
                    if let Some(own) = old.web.checked_sub(self.indices.len() as u32) {
                        votes.push((own, Vote { model: web, weight }));
                    }
                }
            }
        }
        Groups::new(webs.locals.len(), &votes)
    }

    /// The `free` index with the most votes. `own` has those that the function's webs have got so far.
    pub fn favourite(&self, votes: &[Vote], free: LocalSet, own: &[Option<u8>]) -> Option<u8> {
        let index_of = |web: usize| self.indices.get(web).copied().or_else(|| own[web - self.indices.len()]);
        let mut totals = [0; SHORT_INDICES];
        let mut best = None;
        let mut most = 0;
        for vote in votes {
            let Some(index) = index_of(vote.model as usize).filter(|&index| free >> index & 1 == 1) else {
                continue;
            };
            let total = &mut totals[usize::from(index)];
            *total += vote.weight;
            if *total > most {
                most = *total;
                best = Some(index);
            }
        }
        best
    }

    /// Ends the function, whose webs have got these `indices`.
    pub fn settle(&mut self, indices: &[u8]) {
        self.indices.extend(indices);
    }
}

/// The output depends on it, so it is the same on every machine and in every release of a library.
#[inline]
fn hash(seed: u64, bytes: &[u8]) -> u64 {
    bytes.chunks(8).fold(scramble(seed), |hash, chunk| {
        let mut word = [0; 8];
        word[..chunk.len()].copy_from_slice(chunk);
        scramble(hash ^ u64::from_le_bytes(word))
    })
}
