//! Finds the exception clauses of a function, and checks that CIL can say how its regions are entered and left.

use ungoto_ir::{Block, Flow, Region, RegionKind, SecondaryMap, SharedSort};

use crate::ir::{Code, Function, MAX_REGION_DEPTH, Op, enclosing, is_handler_entry, tags, unseen_region};
use crate::outcome::{Kept, unsupported};

/// For each protected region, its guards in order, each with its handler's first block.
pub(super) type Handlers = SecondaryMap<Region, Vec<(Op, Block)>>;

pub(super) fn handlers(func: &Function<'_>) -> Result<Handlers, Kept> {
    let mut survey = Survey { func, handlers: Handlers::new(), entries: SecondaryMap::new() };
    let mut is_legal = func.region(func.entry()).is_none();
    for &block in func.cfg().blocks() {
        let flow = func.flow(block);
        if enclosing(func, block).nth(MAX_REGION_DEPTH).is_some() {
            return unsupported("exception clauses nested over 64 deep");
        }

        let mut branches = flow.branches();
        if let Flow::Try { inst, branches: [_, failure], .. } = flow {
            is_legal &= survey.add_guard(block, func.op(*inst), failure.target)?;
            branches = &branches[..1];
        }
        is_legal &= func.region(block).is_none() || !matches!(flow, Flow::Return(_) | Flow::TailCall(_));
        for branch in branches {
            is_legal &= survey.may_branch(block, branch.target);
        }
    }

    let handlers = survey.handlers;
    if !do_filters_end(func, &handlers) {
        return unsupported("a filter without exactly one `endfilter`");
    }
    let is_whole =
        |guards: &Vec<(Op, Block)>| guards.last().is_none_or(|last| last.0.code != Code::GuardFilter);
    if is_legal && handlers.values().all(is_whole) { Ok(handlers) } else { illegal() }
}

/// What is known of the regions of the blocks so far, in reverse postorder.
struct Survey<'s, 'a> {
    func: &'s Function<'a>,
    handlers: Handlers,
    /// The one block at which each region is entered.
    entries: SecondaryMap<Region, Option<Block>>,
}

impl Survey<'_, '_> {
    /// Notes the `guard` that ends `block`, with its handler's `start`. Says whether the two are as CIL has them.
    fn add_guard(&mut self, block: Block, guard: Op, start: Block) -> Result<bool, Kept> {
        let Survey { func, handlers, entries } = self;
        let cfg = func.cfg();
        let Some((region, handler)) = func.region(block).zip(func.region(start)) else { return illegal() };
        let protected = func.region_data(region);
        let data = func.region_data(handler);
        let is_catch = matches!(guard.code, Code::GuardCatch | Code::GuardFiltered);
        let last = handlers[region].last();
        let is_in_order = match last {
            None => entries[region] == Some(block),
            Some(&(_, previous)) => {
                matches!(cfg.predecessors(block), [edge] if edge.from == cfg.predecessors(previous)[0].from)
            }
        };

        let captures = func.insts(start).first().is_some_and(|&inst| func.op(inst).code == Code::Capture);
        let is_legal = is_in_order
            && func.insts(block).is_empty()
            && (protected.kind, data.kind, protected.parent)
                == (RegionKind::Protected, RegionKind::Handler, data.parent)
            && data.tag == if is_catch { tags::CATCH } else { tags::UNSEEN }
            && captures == (is_catch || guard.code == Code::GuardFilter)
            && (guard.code == Code::GuardFiltered)
                == last.is_some_and(|last| last.0.code == Code::GuardFilter)
            && is_handler_entry(func, start)
            && entries[handler].replace(start).is_none();
        handlers[region].push((guard, start));
        Ok(is_legal)
    }

    /// Whether `block` may go to `target`: a region is entered only at its first guard, and no `finally` is left.
    fn may_branch(&mut self, block: Block, target: Block) -> bool {
        let Survey { func, entries, .. } = self;
        let is_around =
            |outer: Option<Region>| outer.is_none_or(|outer| enclosing(func, block).any(|it| it == outer));
        let mut is_legal = unseen_region(func, target) == unseen_region(func, block);
        if let Some(entered) = func.region(target).filter(|&entered| !is_around(Some(entered))) {
            is_legal &= is_around(func.region_data(entered).parent)
                && is_guard(func, target)
                && *entries[entered].get_or_insert(target) == target;
        }
        is_legal
    }
}

/// Whether each filter has exactly one `endfilter`.
fn do_filters_end(func: &Function<'_>, handlers: &Handlers) -> bool {
    let cfg = func.cfg();
    let filters =
        handlers.values().flatten().filter(|guard| guard.0.code == Code::GuardFilter).map(|guard| guard.1);
    let ends = cfg.blocks().iter().copied().filter(|&block| ends_filter(func, block));
    let regions = |blocks: Vec<Block>| {
        let mut regions: Vec<_> = blocks.into_iter().map(|block| func.region(block)).collect();
        regions.shared_sort();
        regions
    };
    regions(filters.collect()) == regions(ends.collect())
}

fn illegal<T>() -> Result<T, Kept> {
    unsupported("regions that are no exception clauses")
}

/// A filter has one such block, and it must come last.
pub(super) fn ends_filter(func: &Function<'_>, block: Block) -> bool {
    matches!(*func.flow(block), Flow::Throw(inst) if func.op(inst).code == Code::EndFilter)
}

pub(super) fn is_guard(func: &Function<'_>, block: Block) -> bool {
    matches!(func.flow(block), Flow::Try { .. })
}

/// Whether a branch between the two takes a `leave`.
pub(super) fn leaves(func: &Function<'_>, from: Block, to: Block) -> bool {
    func.region(from).is_some_and(|region| enclosing(func, to).all(|other| other != region))
}
