//! Puts variables in the locals of a signature that the assembly already has: the method's own, or another's.
//!
//! Variables whose lives don't overlap share a local of their type. An `int32` may use a smaller integer that
//! holds all its values.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use ungoto_ir::Region;
use ungoto_ir::analysis::Span;

use crate::analysis::Fits;
use crate::image::tables::{SIGNATURE, Token};
use crate::metadata::{Local, Metadata, Type};

/// How many signatures of other methods are tried.
const MAX_BORROWED: usize = 48;
/// How many locals are tried for one variable.
const MAX_TRIED: usize = 512;

pub(super) enum Need<'n> {
    /// A local of exactly this type, to itself.
    Memory(Local),
    Register {
        ty: Type,
        fits: Fits,
        spans: &'n [Span],
        /// The `finally` or filter that it is in. That runs while other variables are live, so it shares with none.
        handler: Option<Region>,
    },
}

pub(super) struct Request<'n> {
    pub need: Need<'n>,
    /// How many loads and stores it has.
    pub weight: usize,
}

pub(super) struct Allocation {
    pub signature: Token,
    /// For each request.
    pub locals: Vec<(u16, Local)>,
    cost: usize,
}

/// The signatures of locals, shortest first, by the types in them that are not primitive.
pub(crate) struct Signatures(FxHashMap<Vec<Local>, Vec<Token>>);

/// An unused local must be harmless, so a method borrows no signature with a type that it has no need of.
fn key(metadata: &Metadata<'_>, locals: impl Iterator<Item = Local>) -> Vec<Local> {
    let is_special =
        |local: &Local| local.is_pinned || !local.ty.is_nameless() && !metadata.is_primitive(local.ty);
    let mut key: Vec<Local> = locals.filter(is_special).collect();
    key.sort_unstable();
    key.dedup();
    key
}

impl Signatures {
    pub fn new(metadata: &Metadata<'_>) -> Self {
        let mut all = FxHashMap::<_, Vec<Token>>::default();
        for token in metadata.image.tables.tokens(SIGNATURE) {
            if let Some(locals) = metadata.locals.get(&token) {
                all.entry(key(metadata, locals.iter().copied())).or_default().push(token);
            }
        }
        for tokens in all.values_mut() {
            tokens.sort_by_key(|token| metadata.locals[token].len());
        }
        Signatures(all)
    }

    /// The allocation with the shortest code, and then the fewest locals; or the requests that `own` can't meet.
    pub(super) fn allocate(
        &self,
        metadata: &Metadata<'_>,
        own: Token,
        requests: &[Request<'_>],
    ) -> Result<Allocation, Vec<usize>> {
        let mut by_weight: Vec<usize> = (0..requests.len()).collect();
        by_weight.sort_by_key(|&index| Reverse(requests[index].weight));
        // The choosiest first, and then as in a linear scan.
        let mut by_need = by_weight.clone();
        by_need.sort_by_key(|&index| match requests[index].need {
            Need::Memory(_) => (0, 0),
            Need::Register { fits, spans, .. } => (fits.count(), spans[0].start),
        });

        let locals = |signature| metadata.locals.get(&signature).map_or(&[][..], Vec::as_slice);
        let fit = |signature| {
            place(signature, locals(signature), requests, &by_weight)
                .or_else(|_| place(signature, locals(signature), requests, &by_need))
        };
        let mut best = fit(if requests.is_empty() { Token(0) } else { own });

        let needed = requests.iter().map(|request| match request.need {
            Need::Memory(local) => local,
            Need::Register { ty, .. } => Local { ty, is_pinned: false },
        });
        let least_cost: usize = requests.iter().map(|request| request.weight).sum();
        let rank = |allocation: &Allocation| (allocation.cost, locals(allocation.signature).len());
        for &signature in self.0.get(&key(metadata, needed)).into_iter().flatten().take(MAX_BORROWED) {
            if best.as_ref().is_ok_and(|best| rank(best) <= (least_cost, locals(signature).len())) {
                break;
            } else if let Ok(other) = fit(signature)
                && !best.as_ref().is_ok_and(|best| rank(best) <= rank(&other))
            {
                best = Ok(other);
            }
        }
        best
    }
}

#[derive(Clone, Default)]
struct Occupancy {
    /// Each start with its end.
    spans: BTreeMap<u32, u32>,
    handler: Option<Region>,
}

impl Occupancy {
    /// Whether `local`, which is occupied thus, can also meet `need`.
    fn has_room(&self, local: Local, need: &Need<'_>) -> bool {
        let overlaps =
            |span: &Span| self.spans.range(..span.end).next_back().is_some_and(|(_, &end)| end > span.start);
        match *need {
            Need::Memory(wanted) => local == wanted && self.spans.is_empty(),
            Need::Register { ty, fits, spans, handler } => {
                !local.is_pinned
                    && (ty != Type::I32 || fits.has(local.ty.kind))
                    && (self.spans.is_empty() || self.handler == handler && !spans.iter().any(overlaps))
            }
        }
    }
}

fn place(
    signature: Token,
    locals: &[Local],
    requests: &[Request<'_>],
    order: &[usize],
) -> Result<Allocation, Vec<usize>> {
    // The locals that no `alloca` has taken, by their type on the stack.
    let mut open = FxHashMap::<Type, Vec<u16>>::default();
    for (local, index) in locals.iter().zip(0..u16::MAX) {
        open.entry(local.ty.on_stack()).or_default().push(index);
    }

    let mut occupancy = vec![Occupancy::default(); locals.len()];
    let mut placed = vec![None; requests.len()];
    for &request in order {
        let need = &requests[request].need;
        let has_room =
            |&index: &u16| occupancy[usize::from(index)].has_room(locals[usize::from(index)], need);
        let (Need::Memory(Local { ty, .. }) | Need::Register { ty, .. }) = *need;
        let Some(candidates) = open.get_mut(&ty.on_stack()) else { continue };
        let Some(found) = candidates.iter().take(MAX_TRIED).position(has_room) else { continue };

        let index = candidates[found];
        placed[request] = Some((index, locals[usize::from(index)]));
        if let Need::Register { spans, handler, .. } = *need {
            let taken = &mut occupancy[usize::from(index)];
            taken.spans.extend(spans.iter().map(|span| (span.start, span.end)));
            taken.handler = handler;
        } else {
            candidates.remove(found);
        }
    }

    let unmet = || (0..requests.len()).filter(|&request| placed[request].is_none()).collect::<Vec<_>>();
    let locals: Vec<(u16, Local)> = placed.iter().copied().collect::<Option<_>>().ok_or_else(unmet)?;
    let cost =
        locals.iter().zip(requests).map(|(&(index, _), request)| request.weight * access_size(index)).sum();
    Ok(Allocation { signature, locals, cost })
}

/// The bytes of `ldloc` or `stloc` in its shortest form.
fn access_size(index: u16) -> usize {
    match index {
        0..4 => 1,
        4..256 => 2,
        _ => 4,
    }
}
