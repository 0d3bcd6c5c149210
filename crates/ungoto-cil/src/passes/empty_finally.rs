//! Removes a `finally` or a `fault` that does nothing, and with it its protected region. Linear time.

use rustc_hash::{FxHashMap, FxHashSet};
use ungoto_ir::{Block, Flow, Region};

use crate::ir::{Code, Function, enclosing};

pub(crate) fn run(func: &mut Function<'_>) -> bool {
    if func.regions().len() == 0 {
        return false;
    }
    let mut guards = FxHashMap::<Region, Vec<Block>>::default();
    for &block in func.cfg().blocks() {
        if let (Flow::Try { .. }, Some(region)) = (func.flow(block), func.region(block)) {
            guards.entry(region).or_default().push(block);
        }
    }

    let mut dissolved = FxHashSet::default();
    for (&region, blocks) in &guards {
        if let &[guard] = &blocks[..]
            && let Flow::Try { branches: [body, handler], .. } = func.flow(guard)
            && func.insts(handler.target).is_empty()
            && matches!(*func.flow(handler.target), Flow::Throw(end) if func.op(end).code == Code::EndFinally)
        {
            func.set_flow(guard, Flow::Jump(body.clone()));
            dissolved.insert(region);
        }
    }

    // Some passes are more careful in a function that has any region, so those that are empty by now go too.
    let in_use: FxHashSet<Region> =
        func.cfg().blocks().iter().flat_map(|&block| enclosing(func, block)).collect();
    let count = func.regions().len();
    func.retain_regions(|region| in_use.contains(&region) && !dissolved.contains(&region));
    func.regions().len() < count
}
