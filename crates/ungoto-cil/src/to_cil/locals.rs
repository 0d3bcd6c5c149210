//! Puts variables in locals. Those whose lives don't overlap share a local of their type.
//!
//! A new signature has just the locals that are needed, the busiest first. Where size counts, the method's own
//! signature or another's is most often cheaper. There an `int32` may use a smaller integer that holds all its values.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use ungoto_ir::analysis::Span;
use ungoto_ir::{Region, SharedSort};

use super::local_signature;
use super::written::NEW_SIGNATURE;
use crate::analysis::Fits;
use crate::image::tables::{SIGNATURE, Token};
use crate::metadata::{Local, Metadata, Type};

/// How many signatures of other methods are tried.
const MAX_BORROWED: usize = 48;
/// How many locals are tried for one variable.
const MAX_TRIED: usize = 512;
/// How many locals have opcodes of their own, and how many have an index of one byte.
const SHORTEST_INDICES: usize = 4;
const SHORT_INDICES: usize = 256;
const MAX_LOCALS: usize = 0xFFFE;
/// What a new signature takes beside its own bytes, at most: its length and its row.
const ROW_SIZE: usize = 6;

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

impl Need<'_> {
    /// The local that suits it best.
    fn local(&self) -> Local {
        match *self {
            Need::Memory(local) => local,
            Need::Register { ty, .. } => Local { ty, is_pinned: false },
        }
    }
}

pub(super) struct Request<'n> {
    pub need: Need<'n>,
    /// How many loads and stores it has.
    pub weight: usize,
}

pub(super) struct Signature {
    /// 0 if there are no locals, and [`NEW_SIGNATURE`] if the assembly lacks it.
    pub token: Token,
    pub locals: Vec<Local>,
    /// About how many bytes it adds to the metadata.
    pub metadata_size: usize,
}

pub(super) struct Allocation {
    pub signature: Signature,
    /// The local of each request.
    pub indices: Vec<u16>,
    /// The bytes of the loads and stores, and of new metadata.
    cost: usize,
}

/// An allocation if there is one, and the requests that would better not be made.
pub(super) type Choice = (Option<Allocation>, Vec<usize>);

/// The signatures of locals that the assembly has.
pub(crate) struct Signatures {
    /// Shortest first, by the types in them that are not primitive.
    by_types: FxHashMap<Vec<Local>, Vec<Token>>,
    by_bytes: FxHashMap<Vec<u8>, Token>,
}

/// An unused local must be harmless, so a method borrows no signature with a type that it has no need of.
fn key(metadata: &Metadata<'_>, locals: impl Iterator<Item = Local>) -> Vec<Local> {
    let is_special =
        |local: &Local| local.is_pinned || !local.ty.is_nameless() && !metadata.is_primitive(local.ty);
    let mut key: Vec<Local> = locals.filter(is_special).collect();
    key.shared_sort();
    key.dedup();
    key
}

fn provisional_bytes(metadata: &Metadata<'_>, locals: &[Local]) -> Vec<u8> {
    local_signature::encode(locals, |ty| metadata.types.signature(ty).to_vec())
}

impl Signatures {
    pub fn new(metadata: &Metadata<'_>) -> Self {
        let tables = &metadata.image.tables;
        let mut by_types = FxHashMap::<_, Vec<Token>>::default();
        let mut by_bytes = FxHashMap::default();
        for token in tables.tokens(SIGNATURE) {
            if let Some(locals) = metadata.locals.get(&token) {
                by_types.entry(key(metadata, locals.iter().copied())).or_default().push(token);
                let bytes = provisional_bytes(metadata, locals);
                if tables.blob(tables.row(token)[0]).is_ok_and(|blob| blob.rest() == bytes) {
                    by_bytes.entry(bytes).or_insert(token);
                }
            }
        }
        for tokens in by_types.values_mut() {
            tokens.shared_sort_by_key(|token| metadata.locals[token].len());
        }
        Signatures { by_types, by_bytes }
    }

    /// Just the locals that `requests` need. Names the requests whose type no local can have.
    pub(super) fn allocate_exact(&self, metadata: &Metadata<'_>, requests: &[Request<'_>]) -> Choice {
        let is_unmet = |&index: &usize| !local_signature::can_name(metadata, requests[index].need.local().ty);
        let unmet: Vec<usize> = (0..requests.len()).filter(is_unmet).collect();
        if !unmet.is_empty() {
            return (None, unmet);
        }
        let Some((locals, indices)) = make_locals(metadata, requests) else { return (None, Vec::new()) };

        let bytes = provisional_bytes(metadata, &locals);
        let (token, metadata_size) = match self.by_bytes.get(&bytes) {
            _ if locals.is_empty() => (Token(0), 0),
            Some(&token) => (token, 0),
            None => (NEW_SIGNATURE, bytes.len() + ROW_SIZE),
        };
        let cost = access_cost(&indices, requests) + metadata_size;
        (
            Some(Allocation { signature: Signature { token, locals, metadata_size }, indices, cost }),
            Vec::new(),
        )
    }

    /// What adds least to the file. If no signature of the assembly will do, names the requests that `own` can't meet.
    pub(super) fn allocate_smallest(
        &self,
        metadata: &Metadata<'_>,
        own: Token,
        requests: &[Request<'_>],
    ) -> Choice {
        let (exact, _) = self.allocate_exact(metadata, requests);
        match self.borrow(metadata, own, requests) {
            Ok(borrowed) => {
                (Some(exact.filter(|exact| exact.cost < borrowed.cost).unwrap_or(borrowed)), Vec::new())
            }
            Err(unmet) => (exact, unmet),
        }
    }

    /// The allocation with the shortest code, and then the fewest locals; or the requests that `own` can't meet.
    fn borrow(
        &self,
        metadata: &Metadata<'_>,
        own: Token,
        requests: &[Request<'_>],
    ) -> Result<Allocation, Vec<usize>> {
        let by_weight = by_weight(requests);
        // The choosiest first, and then as in a linear scan.
        let mut by_need = by_weight.clone();
        by_need.shared_sort_by_key(|&index| match requests[index].need {
            Need::Memory(_) => (0, 0),
            Need::Register { fits, spans, .. } => (fits.count(), spans[0].start),
        });

        let locals = |signature| metadata.locals.get(&signature).map_or(&[][..], Vec::as_slice);
        let fit = |signature| {
            place(signature, locals(signature), requests, &by_weight)
                .or_else(|_| place(signature, locals(signature), requests, &by_need))
        };
        let mut best = fit(if requests.is_empty() { Token(0) } else { own });

        let needed = requests.iter().map(|request| request.need.local());
        let least_cost: usize = requests.iter().map(|request| request.weight).sum();
        let rank = |allocation: &Allocation| (allocation.cost, allocation.signature.locals.len());
        for &signature in self.by_types.get(&key(metadata, needed)).into_iter().flatten().take(MAX_BORROWED) {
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

    fn take(&mut self, need: &Need<'_>) {
        if let Need::Register { spans, handler, .. } = *need {
            self.spans.extend(spans.iter().map(|span| (span.start, span.end)));
            self.handler = handler;
        }
    }
}

/// The indices of `requests`, the busiest first.
fn by_weight(requests: &[Request<'_>]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..requests.len()).collect();
    order.shared_sort_by_key(|&index| Reverse(requests[index].weight));
    order
}

/// New locals, and that of each request; `None` if they are too many.
fn make_locals(metadata: &Metadata<'_>, requests: &[Request<'_>]) -> Option<(Vec<Local>, Vec<u16>)> {
    struct Made {
        local: Local,
        occupancy: Occupancy,
        requests: Vec<usize>,
    }

    let mut made: Vec<Made> = Vec::new();
    // The locals that are for registers, by their type.
    let mut open = FxHashMap::<Type, Vec<usize>>::default();
    for request in by_weight(requests) {
        let need = &requests[request].need;
        let local = need.local();
        let candidates = open.entry(local.ty).or_default();
        let has_room = |&index: &usize| made[index].occupancy.has_room(local, need);
        let index = candidates.iter().copied().take(MAX_TRIED).find(has_room).unwrap_or(made.len());
        if index == made.len() {
            made.push(Made { local, occupancy: Occupancy::default(), requests: Vec::new() });
            if matches!(need, Need::Register { .. }) {
                candidates.push(index);
            }
        }
        made[index].occupancy.take(need);
        made[index].requests.push(request);
    }
    if made.len() > MAX_LOCALS {
        return None;
    }

    let weight = |made: &Made| made.requests.iter().map(|&request| requests[request].weight).sum::<usize>();
    made.shared_sort_by_key(|made| Reverse(weight(made)));
    // Where the order costs nothing, it goes by type, so that more methods have the same signature.
    let count = made.len();
    for class in [0..SHORTEST_INDICES, SHORTEST_INDICES..SHORT_INDICES] {
        made[count.min(class.start)..count.min(class.end)]
            .shared_sort_by_key(|made| steady_order(metadata, made.local));
    }

    let mut indices = vec![0; requests.len()];
    for (made, index) in made.iter().zip(0..) {
        for &request in &made.requests {
            indices[request] = index;
        }
    }
    Some((made.iter().map(|made| made.local).collect(), indices))
}

/// A key that does not depend on which thread added a type or a row first.
fn steady_order(metadata: &Metadata<'_>, local: Local) -> impl Ord + use<> {
    let is_provisional = metadata.tokens_in(local.ty).into_iter().any(|token| metadata.is_added(token));
    let signature = (!is_provisional).then(|| metadata.types.signature(local.ty).to_vec());
    (local.ty.kind, signature, local.is_pinned)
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
        let Some(candidates) = open.get_mut(&need.local().ty.on_stack()) else { continue };
        let Some(found) = candidates.iter().take(MAX_TRIED).position(has_room) else { continue };

        let index = candidates[found];
        placed[request] = Some(index);
        occupancy[usize::from(index)].take(need);
        if matches!(need, Need::Memory(_)) {
            candidates.remove(found);
        }
    }

    let unmet = || (0..requests.len()).filter(|&request| placed[request].is_none()).collect::<Vec<_>>();
    let indices: Vec<u16> = placed.iter().copied().collect::<Option<_>>().ok_or_else(unmet)?;
    let cost = access_cost(&indices, requests);
    Ok(Allocation {
        signature: Signature { token: signature, locals: locals.to_vec(), metadata_size: 0 },
        indices,
        cost,
    })
}

/// The bytes of all loads and stores in their shortest forms, if `requests` get the locals `indices`.
fn access_cost(indices: &[u16], requests: &[Request<'_>]) -> usize {
    let size = |index: u16| match usize::from(index) {
        0..SHORTEST_INDICES => 1,
        SHORTEST_INDICES..SHORT_INDICES => 2,
        _ => 4,
    };
    indices.iter().zip(requests).map(|(&index, request)| request.weight * size(index)).sum()
}
