//! Orders functions so that each stands near those that it resembles, where a compressor can find its code again.
//!
//! A function is described by a sample of its short runs of bytes. The next one to be placed is the one that shares
//! most rare runs with those just placed. Runs that many functions have are ignored, so the time is linear.

use std::ops::Range;

use rayon::prelude::*;
use ungoto_ir::analysis::Groups;
use ungoto_opt::parallel_map;

use crate::analysis::needs::{Keep, Needs};
use crate::encoded::Program;
use crate::encoded::code::Space;
use crate::to_wasm::layout;

const RUN_BYTES: u32 = 6;
/// One run in so many is in the sample.
const SAMPLING: u32 = 4;
/// The most functions that share a rare run.
const MAX_HOLDERS: usize = 40;
/// What a function adds to the scores of others is halved once it and those after it have so many sampled runs.
/// That is a few thousand bytes, of the 32 KiB in which gzip finds matches.
const HALF_LIFE: f32 = 2000.0;
/// How many functions keep a score.
const MAX_CANDIDATES: usize = 128;

pub(crate) fn by_similarity(program: &mut Program) {
    let needs = Needs::compute(program, Keep::Reachable);
    let all = layout::functions_by_use(&program.set, needs.counts(Space::Function));
    let (imports, functions) =
        all.split_at(all.partition_point(|&function| function < program.set.imported.functions));

    let samples = parallel_map(functions, |&function| sample(&program.code_of(function).bytes));
    let mut chain = Chain::new(samples);
    let mut order = imports.to_vec();
    // Each function keeps the length of its index.
    for class in layout::classes(imports.len(), all.len()) {
        let places = chain.run(class.start - imports.len()..class.end - imports.len());
        order.extend(places.into_iter().map(|place| functions[place]));
    }
    program.order = order;
    program.keep = Keep::Reachable;
}

/// Spreads each bit of `word` over the result.
#[inline]
pub(super) fn scramble(word: u64) -> u64 {
    let product = word.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    product ^ product >> 32
}

/// The hashes of some runs of `bytes`. Whether a run is taken depends on it alone.
fn sample(bytes: &[u8]) -> Vec<u32> {
    let mut hashes = Vec::with_capacity(bytes.len() / SAMPLING as usize);
    let mut run = 0u64;
    let mut previous = 0;
    for &byte in bytes {
        // Locals will be numbered again. A byte that only looks like an access to one does no harm.
        let is_local = matches!(previous, 0x20..=0x22);
        previous = if is_local { 0 } else { byte };
        run = (run << 8 | u64::from(previous)) & u64::MAX >> (64 - 8 * RUN_BYTES);

        let hash = (scramble(run) >> 32) as u32;
        if hash <= u32::MAX / SAMPLING {
            hashes.push(hash);
        }
    }
    hashes
}

/// Functions are named by their places in the list of samples.
struct Chain {
    /// The functions that have each rare run.
    holders: Groups<u32>,
    /// The rare runs of each function.
    runs: Groups<u32>,
    /// How many different runs each function's sample has, and one.
    sizes: Vec<f32>,
    scores: Vec<f32>,
    /// The functions that have a score.
    candidates: Vec<usize>,
    is_placed: Vec<bool>,
}

impl Chain {
    fn new(samples: Vec<Vec<u32>>) -> Self {
        let count = samples.len();
        // Each has a hash above a function.
        let mut pairs: Vec<u64> = Vec::with_capacity(samples.iter().map(Vec::len).sum());
        for (function, sample) in (0..).zip(samples) {
            pairs.extend(sample.into_iter().map(|hash| u64::from(hash) << 32 | function));
        }
        pairs.par_sort_unstable();
        pairs.dedup();

        let mut sizes = vec![1.0; count];
        for &pair in &pairs {
            sizes[pair as u32 as usize] += 1.0;
        }
        let runs = pairs.chunk_by(|one, other| one >> 32 == other >> 32);
        let mut holders = Vec::new();
        for (run, same) in (0..).zip(runs.filter(|same| (2..=MAX_HOLDERS).contains(&same.len()))) {
            holders.extend(same.iter().map(|&pair| (run, pair as u32)));
        }
        let runs: Vec<(u32, u32)> = holders.iter().map(|&(run, function)| (function, run)).collect();

        Chain {
            holders: Groups::new(holders.last().map_or(0, |&(run, _)| run as usize + 1), &holders),
            runs: Groups::new(count, &runs),
            sizes,
            scores: vec![0.0; count],
            candidates: Vec::new(),
            is_placed: vec![false; count],
        }
    }

    /// Puts the functions of `class` in order. Where none resembles the last ones, the input's order goes on.
    fn run(&mut self, class: Range<usize>) -> Vec<usize> {
        let mut order = Vec::with_capacity(class.len());
        let mut first_free = class.start;
        while order.len() < class.len() {
            while self.is_placed[first_free] {
                first_free += 1;
            }
            let best = self.candidates.iter().copied().min_by(|&one, &other| self.rank(one, other));
            let function = best.unwrap_or(first_free);
            self.place(function, &class);
            order.push(function);
        }
        order
    }

    /// The better comes first. A large function shares many runs with any other, which its size makes up for.
    fn rank(&self, one: usize, other: usize) -> std::cmp::Ordering {
        let merit = |function: usize| self.scores[function] * self.scores[function] / self.sizes[function];
        merit(other).total_cmp(&merit(one)).then(one.cmp(&other))
    }

    fn place(&mut self, function: usize, class: &Range<usize>) {
        self.is_placed[function] = true;
        let decay = HALF_LIFE / (HALF_LIFE + self.sizes[function]);
        for &other in &self.candidates {
            self.scores[other] = f32::MIN_POSITIVE.max(self.scores[other] * decay);
        }

        for &run in self.runs.get(function) {
            let holders = self.holders.get(run as usize);
            let share = 1.0 / (holders.len() - 1) as f32;
            for other in holders.iter().map(|&other| other as usize) {
                if class.contains(&other) && !self.is_placed[other] {
                    if self.scores[other] == 0.0 {
                        self.candidates.push(other);
                    }
                    self.scores[other] += share;
                }
            }
        }

        let mut candidates = std::mem::take(&mut self.candidates);
        candidates.retain(|&other| other != function);
        if candidates.len() > 2 * MAX_CANDIDATES {
            candidates.select_nth_unstable_by(MAX_CANDIDATES, |&one, &other| self.rank(one, other));
            for other in candidates.drain(MAX_CANDIDATES..) {
                self.scores[other] = 0.0;
            }
        }
        self.candidates = candidates;
    }
}
