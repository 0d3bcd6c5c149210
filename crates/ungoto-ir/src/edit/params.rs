//! Removes block parameters.

use rustc_hash::FxHashMap;

use crate::{Block, Definition, Function, InstructionSet, Value};

/// Removes the parameters for which `is_dead` holds, with their arguments. The entry's stay.
pub fn remove_params<S: InstructionSet>(
    func: &mut Function<S>,
    is_dead: impl Fn(&Function<S>, Value) -> bool,
) -> bool {
    let cfg = func.cfg();
    let (mut changed, mut keep) = (false, Vec::new());
    for &block in &cfg.blocks()[1..] {
        keep.clear();
        keep.extend(func.params(block).iter().map(|&param| !is_dead(func, param)));
        if keep.contains(&false) {
            changed = true;
            let filter = |values: &mut crate::Values| {
                let mut keep = keep.iter();
                values.retain(|_| keep.next() == Some(&true));
            };
            cfg.predecessors(block).iter().for_each(|&edge| filter(func.branch_args_mut(edge)));
            let mut params = func.take_params(block);
            filter(&mut params);
            func.set_params(block, params);
        }
    }
    changed
}

struct Candidate {
    param: Value,
    block: Block,
    index: usize,
    /// The arguments before this one are each the parameter itself, or `only`.
    scanned: usize,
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
        let params = func.params(block).iter().enumerate();
        candidates.extend(params.map(|(index, &param)| Candidate {
            param,
            block,
            index,
            scanned: 0,
            only: None,
        }));
    }
    let mut sleepers = FxHashMap::<Value, smallvec::SmallVec<[u32; 4]>>::default();
    let mut work: Vec<u32> = (0..candidates.len() as u32).rev().collect();
    while let Some(id) = work.pop() {
        let candidate = &mut candidates[id as usize];
        let (param, edges) = (candidate.param, cfg.predecessors(candidate.block));
        if func.resolve(param) != param {
            continue;
        }
        candidate.only = candidate.only.map(|only| func.resolve(only)).filter(|&only| only != param);
        while let Some(&edge) = edges.get(candidate.scanned) {
            let arg = func.resolve(func.branch(edge).args[candidate.index]);
            if func.is_made_by_flow(edge.from, arg) {
                break;
            }
            if let Some(only) = candidate.only.filter(|&only| only != arg && arg != param) {
                let replaceable = [only, arg]
                    .into_iter()
                    .filter(|&value| matches!(func.definition(value), Definition::Param(_)));
                replaceable.for_each(|value| sleepers.entry(value).or_default().push(id));
                break;
            }
            candidate.only = candidate.only.or((arg != param).then_some(arg));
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
