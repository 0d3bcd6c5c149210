//! Makes every cycle a loop, by giving each irreducible region one dispatcher as its header.
//!
//! The branches that enter the region, or go backwards in it, pass a selector to the dispatcher instead.
//! Nothing is copied, and the other branches stay direct.

use rustc_hash::FxHashMap;
use ungoto_ir::{Block, Branch, Edge, Flow, Function, InstructionSet, Value, Values, edit};

/// A block that is to be reached through a dispatcher.
struct Target {
    block: Block,
    /// The branches to it that go to the dispatcher instead.
    edges: Vec<Edge>,
}

/// Rewrites `func` so that [`Loops::is_reducible`](ungoto_ir::analysis::Loops::is_reducible) holds.
pub fn make_reducible<S: InstructionSet>(set: &S, func: &mut Function<S>) -> bool {
    let mut changed = false;
    while !func.loops().is_reducible() {
        // The first round leaves a region's inner loops alone. If it had to enter one, the second doesn't.
        let keeps_loops = !changed;
        let cfg = func.cfg();
        let dominators = func.dominators();
        let regions = func.loops().irreducible_regions(func);

        let mut region_of = vec![usize::MAX; func.block_count()];
        for (index, region) in regions.iter().enumerate() {
            for block in region {
                region_of[block.index()] = index;
            }
        }

        for (index, region) in regions.iter().enumerate() {
            let is_rerouted = |edge: &Edge, to: Block| {
                if cfg.is_retreating(edge.from, to) {
                    !(keeps_loops && dominators.dominates(to, edge.from))
                } else {
                    region_of[edge.from.index()] != index
                }
            };
            let mut targets = Vec::new();
            for &block in region {
                let edges: Vec<Edge> =
                    cfg.predecessors(block).iter().copied().filter(|edge| is_rerouted(edge, block)).collect();
                if !edges.is_empty() {
                    targets.push(Target { block, edges });
                }
            }
            add_dispatcher(set, func, &targets);
        }

        edit::repair_dominance(func, &[]);
        changed = true;
    }
    changed
}

fn add_dispatcher<S: InstructionSet>(set: &S, func: &mut Function<S>, targets: &[Target]) {
    let dispatcher = func.add_block_like(targets[0].block);
    let selector = func.add_param(dispatcher, set.constant_type(&set.selector(0)));
    let places = add_shared_params(func, dispatcher, targets);
    let params = func.params(dispatcher).to_vec();
    let blanks: Vec<Value> = params.iter().map(|&param| func.add_undefined(func.value_type(param))).collect();

    let mut cases = Vec::new();
    for ((target, places), number) in targets.iter().zip(&places).zip(0..) {
        let constant = set.selector(number);
        let case = set.as_integer(&constant).expect("a switch can select on a selector");
        let args = places.iter().map(|&place| params[place]).collect();
        cases.push((case, Branch { target: target.block, args }));

        let constant = func.add_constant(set, constant);
        for edge in &target.edges {
            let branch = &mut func.branches_mut(edge.from)[edge.index as usize];
            let mut args = Values::from_slice(&blanks);
            args[0] = constant;
            for (&place, &arg) in places.iter().zip(&branch.args) {
                args[place] = arg;
            }
            *branch = Branch { target: dispatcher, args };
        }
    }

    let (_, last) = cases.pop().expect("a region has a way in");
    func.set_flow(dispatcher, Flow::switch(selector, cases, last));
}

/// Targets share the dispatcher's parameters: each takes the first ones of the types that it needs.
///
/// Gives, for each target, the places of its parameters among the dispatcher's.
fn add_shared_params<S: InstructionSet>(
    func: &mut Function<S>,
    dispatcher: Block,
    targets: &[Target],
) -> Vec<Vec<usize>> {
    let mut by_type = FxHashMap::<S::Type, Vec<usize>>::default();
    let mut places = Vec::new();
    for target in targets {
        let mut taken = FxHashMap::<S::Type, usize>::default();
        let mut own = Vec::new();
        for param in Values::from_slice(func.params(target.block)) {
            let ty = func.value_type(param);
            let shared = by_type.entry(ty).or_default();
            let taken = taken.entry(ty).or_default();
            if *taken == shared.len() {
                shared.push(func.params(dispatcher).len());
                func.add_param(dispatcher, ty);
            }
            own.push(shared[*taken]);
            *taken += 1;
        }
        places.push(own);
    }
    places
}
