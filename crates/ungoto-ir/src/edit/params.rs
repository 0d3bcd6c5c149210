//! Removes block parameters.

use rustc_hash::FxHashMap;

use crate::{Block, Definition, Function, InstructionSet, Value};

/// Removes the parameters for which `is_dead` holds, with their arguments. The entry's stay.
pub fn remove_params<S: InstructionSet>(
    func: &mut Function<S>,
    is_dead: impl Fn(&Function<S>, Value) -> bool,
) -> bool {
    let cfg = func.cfg();
    let mut changed = false;
    let mut keep = Vec::new();
    for &block in &cfg.blocks()[1..] {
        keep.clear();
        keep.extend(func.params(block).iter().map(|&param| !is_dead(func, param)));
        if keep.contains(&false) {
            changed = true;
            let filter = |values: &mut crate::Values| {
                let mut keep = keep.iter();
                values.retain(|_| keep.next() == Some(&true));
            };
            for &edge in cfg.predecessors(block) {
                filter(func.branch_args_mut(edge));
            }
            let mut params = func.take_params(block);
            filter(&mut params);
            func.set_params(block, params);
        }
    }
    changed
}

/// A parameter that may turn out to get only one value.
struct Candidate {
    param: Value,
    block: Block,
    /// Its position among the block's parameters.
    index: usize,
    /// The arguments before this one are each the parameter itself, or `only`.
    scanned: usize,
    /// The one other value that it has been seen to get.
    only: Option<Value>,
}

/// Replaces each parameter that only ever gets one value by that value, and so on for those that this makes
/// trivial. Parameters fed by a `try`'s results or exception stay. Also resolves all aliases.
///
/// A parameter with two different arguments sleeps until one of the two is replaced, and goes on scanning
/// from where it stopped.
pub fn remove_trivial_params<S: InstructionSet>(func: &mut Function<S>) -> bool {
    let cfg = func.cfg();
    let mut candidates = Vec::new();
    for &block in &cfg.blocks()[1..] {
        for (index, &param) in func.params(block).iter().enumerate() {
            candidates.push(Candidate { param, block, index, scanned: 0, only: None });
        }
    }

    // The candidates to look at again when a value is replaced.
    let mut sleepers = FxHashMap::<Value, smallvec::SmallVec<[u32; 4]>>::default();
    let mut work: Vec<u32> = (0..candidates.len() as u32).rev().collect();
    while let Some(id) = work.pop() {
        let candidate = &mut candidates[id as usize];
        let param = candidate.param;
        let edges = cfg.predecessors(candidate.block);
        if func.resolve(param) != param {
            continue;
        }

        candidate.only = candidate.only.map(|only| func.resolve(only)).filter(|&only| only != param);
        while let Some(&edge) = edges.get(candidate.scanned) {
            let arg = func.resolve(func.branch(edge).args[candidate.index]);
            if func.is_made_by_flow(edge.from, arg) {
                break;
            }
            match candidate.only {
                _ if arg == param => {}
                None => candidate.only = Some(arg),
                Some(only) if only == arg => {}
                Some(only) => {
                    for value in [only, arg] {
                        if matches!(func.definition(value), Definition::Param(_)) {
                            sleepers.entry(value).or_default().push(id);
                        }
                    }
                    break;
                }
            }
            candidate.scanned += 1;
        }

        if candidate.scanned == edges.len() {
            let only = candidate.only.unwrap_or_else(|| func.add_undefined(func.value_type(param)));
            func.replace(param, only);
            work.extend(sleepers.remove(&param).into_iter().flatten());
        }
    }

    let changed = remove_params(func, |func, param| matches!(func.definition(param), Definition::Alias(_)));
    func.resolve_aliases();
    changed
}
