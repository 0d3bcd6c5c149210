//! Splits each local into webs: the writes and the reads that must agree on one index.
//!
//! Time is counted in writes, since two webs clash only where one is written while the other is live. Point 0 is
//! the function's start. Sets of locals are single words, so the work is linear in the code.

use std::ops::Range;

use ungoto_ir::analysis::{Groups, UnionFind};

use super::events::{Event, Events, LocalSet};

/// Liveness settles in a round for each level of loops that a value goes round. Deeper code is left alone.
const MAX_ROUNDS: usize = 16;

pub(super) struct Access {
    /// Where the local's index is in the body.
    pub offset: u32,
    pub web: u32,
}

/// Webs are numbered in the order of their first accesses.
pub(super) struct Webs {
    /// In the order of the code.
    pub accesses: Vec<Access>,
    /// The local that each web had.
    pub locals: Vec<u8>,
    /// The points at which each web holds its local, as starts and ends.
    spans: Groups<(u32, u32)>,
    pub point_count: usize,
}

pub(super) fn members(mut set: LocalSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let local = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        local
    })
}

impl Webs {
    pub fn of(bytes: &[u8], events: &Events) -> Option<Self> {
        let live_at = live_at_labels(bytes, events)?;
        let point_count = 1 + events.list.iter().filter(|event| matches!(event, Event::Write(_))).count();

        let mut walk = Walk::new(&live_at, point_count as u32);
        for &event in events.list.iter().rev() {
            walk.step(bytes, event);
        }
        walk.point = 0;
        walk.close_all();

        let mut pieces = UnionFind::new(walk.piece_count as usize);
        for (one, other) in walk.joins {
            let (one, other) = (pieces.find(one as usize), pieces.find(other as usize));
            if one != other {
                pieces.merge(one, other);
            }
        }

        let mut numbers = vec![None; walk.piece_count as usize];
        let mut locals = Vec::new();
        let mut accesses = walk.accesses;
        accesses.reverse();
        for access in &mut accesses {
            access.web = *numbers[pieces.find(access.web as usize)].get_or_insert_with(|| {
                locals.push(bytes[access.offset as usize]);
                locals.len() as u32 - 1
            });
        }

        let mut spans = walk.spans;
        for (piece, _) in &mut spans {
            *piece = numbers[pieces.find(*piece as usize)].expect("what is live is read");
        }
        Some(Webs { accesses, spans: Groups::new(locals.len(), &spans), locals, point_count })
    }

    pub fn spans(&self, web: usize) -> impl Iterator<Item = Range<usize>> + '_ {
        self.spans.get(web).iter().map(|&(start, end)| start as usize..end as usize)
    }

    /// Whether it reads what its local holds when the function starts.
    pub fn is_live_at_start(&self, web: usize) -> bool {
        self.spans.get(web).last().is_some_and(|&(start, _)| start == 0)
    }
}

fn live_at_labels(bytes: &[u8], events: &Events) -> Option<Vec<LocalSet>> {
    let mut live_at: Vec<LocalSet> = vec![0; events.label_count];
    // Whether a branch has taken a label's set before this round reached the label.
    let mut was_taken = vec![false; events.label_count];
    for _ in 0..MAX_ROUNDS {
        let mut live: LocalSet = 0;
        let mut is_settled = true;
        was_taken.fill(false);
        for &event in events.list.iter().rev() {
            match event {
                Event::Read(at) => live |= 1 << bytes[at as usize],
                Event::Write(at) => live &= !(1 << bytes[at as usize]),
                Event::Stop => live = 0,
                Event::Branch(label) => {
                    live |= live_at[label as usize];
                    was_taken[label as usize] = true;
                }
                Event::Label(label) => {
                    is_settled &= !was_taken[label as usize] || live_at[label as usize] == live;
                    live_at[label as usize] = live;
                }
            }
        }
        if is_settled {
            return Some(live_at);
        }
    }
    None
}

/// A stretch of one local's life whose start has not been reached yet.
#[derive(Clone, Copy, Default)]
struct Stretch {
    piece: u32,
    end: u32,
}

/// Goes backwards, and finds pieces of webs. Each local that is live at a label has a piece there.
struct Walk<'a> {
    live_at: &'a [LocalSet],
    /// The first of each label's pieces.
    label_pieces: Vec<u32>,
    piece_count: u32,
    live: LocalSet,
    stretches: [Stretch; LocalSet::BITS as usize],
    /// The first point that has been passed.
    point: u32,
    /// These three name pieces.
    joins: Vec<(u32, u32)>,
    spans: Vec<(u32, (u32, u32))>,
    accesses: Vec<Access>,
}

impl<'a> Walk<'a> {
    fn new(live_at: &'a [LocalSet], point: u32) -> Self {
        let mut piece_count = 0;
        let mut label_pieces = Vec::with_capacity(live_at.len());
        for live in live_at {
            label_pieces.push(piece_count);
            piece_count += live.count_ones();
        }
        Walk {
            live_at,
            label_pieces,
            piece_count,
            live: 0,
            stretches: [Stretch::default(); LocalSet::BITS as usize],
            point,
            joins: Vec::new(),
            spans: Vec::new(),
            accesses: Vec::new(),
        }
    }

    fn step(&mut self, bytes: &[u8], event: Event) {
        match event {
            Event::Read(offset) => self.access(bytes, offset),
            Event::Write(offset) => {
                self.access(bytes, offset);
                self.point -= 1;
                self.close(bytes[offset as usize].into());
            }
            Event::Stop => self.close_all(),
            Event::Branch(label) | Event::Label(label) => {
                let first = self.label_pieces[label as usize];
                for (local, piece) in members(self.live_at[label as usize]).zip(first..) {
                    if self.live >> local & 1 == 1 {
                        self.joins.push((piece, self.stretches[local].piece));
                    } else {
                        self.open(local, piece);
                    }
                }
            }
        }
    }

    fn access(&mut self, bytes: &[u8], offset: u32) {
        let local = usize::from(bytes[offset as usize]);
        if self.live >> local & 1 == 0 {
            self.open(local, self.piece_count);
            self.piece_count += 1;
        }
        self.accesses.push(Access { offset, web: self.stretches[local].piece });
    }

    fn open(&mut self, local: usize, piece: u32) {
        self.live |= 1 << local;
        self.stretches[local] = Stretch { piece, end: self.point };
    }

    fn close(&mut self, local: usize) {
        self.live &= !(1 << local);
        let Stretch { piece, end } = self.stretches[local];
        if self.point < end {
            self.spans.push((piece, (self.point, end)));
        }
    }

    fn close_all(&mut self) {
        for local in members(self.live) {
            self.close(local);
        }
    }
}
