//! Register forwarding form: each block uses only its own parameters and results, and constants.
//!
//! A value becomes a parameter of every block through which it is live, so the result can be quadratic.

use rustc_hash::FxHashMap;
use ungoto_ir::{Block, Function, InstructionSet, Value};

pub(super) fn run<S: InstructionSet>(func: &mut Function<S>) -> bool {
    let cfg = func.cfg();
    let mut forwarder = Forwarder::default();
    for &block in cfg.blocks() {
        for inst in func.all_insts(block).collect::<Vec<_>>() {
            for index in 0..func.args(inst).len() {
                let arg = func.args(inst)[index];
                func.args_mut(inst)[index] = forwarder.local(func, block, arg);
            }
        }
        func.map_flow_values(block, |func, value| forwarder.local(func, block, value));
    }
    // In order of creation, so that arguments arrive in the order of their parameters.
    let mut fed = 0;
    while let Some(&(block, value)) = forwarder.added.get(fed) {
        for &edge in cfg.predecessors(block) {
            let arg = forwarder.local(func, edge.from, value);
            func.branch_args_mut(edge).push(arg);
        }
        fed += 1;
    }
    fed > 0
}

#[derive(Default)]
struct Forwarder {
    params: FxHashMap<(Block, Value), Value>,
    added: Vec<(Block, Value)>,
}

impl Forwarder {
    fn local<S: InstructionSet>(&mut self, func: &mut Function<S>, block: Block, value: Value) -> Value {
        if func.defining_block(value).is_none_or(|home| home == block) {
            return value;
        }
        *self.params.entry((block, value)).or_insert_with(|| {
            self.added.push((block, value));
            func.add_param(block, func.value_type(value))
        })
    }
}
