//! Finds, for each access to a local, the latest ones that had the same code around them.

use ungoto_ir::analysis::Groups;

use super::events::LocalSet;
use super::webs::Webs;
use crate::passes::order::scramble;
use crate::to_wasm::layout::SHORT_INDICES;

const MAX_REACH: usize = 16;
/// A larger table only keeps models that are too far back for gzip.
const MAX_TABLE_SIZE: usize = 1 << 16;

/// What the code around a local's index is like, and what a vote from the same code is worth.
struct Context {
    hash: u64,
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
            let around = masked[access.offset as usize..].first_chunk().expect("the code is padded");
            let web = self.indices.len() as u32 + access.web;
            for Context { hash, weight } in contexts(around) {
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

/// The index is at `MAX_REACH`. The output depends on the hashes, so they are the same on every machine.
fn contexts(around: &[u8; 2 * MAX_REACH]) -> [Context; 4] {
    let word = |at: usize| u64::from_le_bytes(*around[at..].first_chunk().expect("there are eight bytes"));
    let before = |count: u32| word(MAX_REACH - 8) >> (64 - 8 * count);
    let from_index = |count: u32| word(MAX_REACH) & u64::MAX >> (64 - 8 * count);
    let hash = |seed, words: &[u64]| words.iter().fold(scramble(seed), |hash, word| scramble(hash ^ word));
    [
        Context { hash: hash(1, &[before(4)]), weight: 1 },
        Context { hash: hash(2, &[before(1), from_index(4)]), weight: 1 },
        Context { hash: hash(3, &[before(5), from_index(5)]), weight: 2 },
        Context { hash: hash(4, &[word(0), word(8), word(16), word(24)]), weight: 4 },
    ]
}
