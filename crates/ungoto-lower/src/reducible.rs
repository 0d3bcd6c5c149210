//! Makes every cycle a loop, by giving each irreducible region one dispatcher as its header.
//!
//! The branches that enter the region, or go backwards in it, pass a selector to the dispatcher instead.
//! Nothing is copied, and the other branches stay direct.

use rustc_hash::FxHashMap;
use ungoto_ir::{Block, Branch, Edge, Flow, Function, InstructionSet, Value, Values, edit};

/// Rewrites `func` so that [`Loops::is_reducible`](ungoto_ir::analysis::Loops::is_reducible) holds.
pub fn make_reducible<S: InstructionSet>(set: &S, func: &mut Function<S>) -> bool {
    let mut changed = false;
    while !func.loops().is_reducible() {
        // The first round leaves a region's inner loops alone. If it had to enter one, the second doesn't.
        let keeps_loops = !changed;
        let (cfg, dominators) = (func.cfg(), func.dominators());
        let regions = func.loops().irreducible_regions(func);
        let mut homes = vec![usize::MAX; func.block_count()];
        for (index, region) in regions.iter().enumerate() {
            region.iter().for_each(|block| homes[block.index()] = index);
        }
        for (index, region) in regions.iter().enumerate() {
            let is_rerouted = |edge: &Edge, to: Block| match cfg.is_retreating(edge.from, to) {
                true => !(keeps_loops && dominators.dominates(to, edge.from)),
                false => homes[edge.from.index()] != index,
            };
            let incoming = |&to: &Block| {
                cfg.predecessors(to).iter().copied().filter(|edge| is_rerouted(edge, to)).collect()
            };
            let targets: Vec<(Block, Vec<Edge>)> = region
                .iter()
                .copied()
                .zip(region.iter().map(incoming))
                .filter(|(_, edges): &(_, Vec<_>)| !edges.is_empty())
                .collect();
            add_dispatcher(set, func, &targets);
        }
        edit::repair_dominance(func, &[]);
        changed = true;
    }
    changed
}

fn add_dispatcher<S: InstructionSet>(set: &S, func: &mut Function<S>, targets: &[(Block, Vec<Edge>)]) {
    let dispatcher = func.add_block_like(targets[0].0);
    let selector = func.add_param(dispatcher, set.constant_type(&set.selector(0)));
    // Targets share the dispatcher's parameters: each takes the first ones of the types that it needs.
    let mut by_type = FxHashMap::<S::Type, Vec<usize>>::default();
    let mut places = Vec::new();
    for &(target, _) in targets {
        let mut taken = FxHashMap::<S::Type, usize>::default();
        let mut own = Vec::new();
        for param in Values::from_slice(func.params(target)) {
            let ty = func.value_type(param);
            let (shared, taken) = (by_type.entry(ty).or_default(), taken.entry(ty).or_default());
            if *taken == shared.len() {
                shared.push(func.params(dispatcher).len());
                func.add_param(dispatcher, ty);
            }
            own.push(shared[*taken]);
            *taken += 1;
        }
        places.push(own);
    }
    let params = func.params(dispatcher).to_vec();
    let blanks: Vec<Value> = params.iter().map(|&param| func.add_undefined(func.value_type(param))).collect();
    let mut cases = Vec::new();
    for (((target, edges), places), number) in targets.iter().zip(&places).zip(0..) {
        let constant = set.selector(number);
        let case = set.as_integer(&constant).expect("a switch can select on a selector");
        cases.push((
            case,
            Branch { target: *target, args: places.iter().map(|&place| params[place]).collect() },
        ));
        let constant = func.add_constant(set, constant);
        for edge in edges {
            let mut args = Values::from_slice(&blanks);
            args[0] = constant;
            let branch = &mut func.branches_mut(edge.from)[edge.index as usize];
            places.iter().zip(&branch.args).for_each(|(&place, &arg)| args[place] = arg);
            *branch = Branch { target: dispatcher, args };
        }
    }
    let (_, last) = cases.pop().expect("a region has a way in");
    func.set_flow(dispatcher, Flow::switch(selector, cases, last));
}
