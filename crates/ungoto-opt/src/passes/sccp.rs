//! Sparse conditional constant propagation (Wegman and Zadeck, 1991).
//!
//! Values are taken to be constant, and branches to be dead, until shown otherwise. Each value changes its
//! state at most twice, so the time is linear.

use smallvec::SmallVec;
use ungoto_ir::analysis::{User, Uses};
use ungoto_ir::{Block, Edge, Flow, Function, Inst, InstructionSet, Value, edit};

use crate::Context;

#[derive(Clone, PartialEq)]
enum State<C> {
    Unseen,
    Constant(C),
    Varies,
}

pub(super) fn run<S: InstructionSet>(func: &mut Function<S>, cx: &Context<'_, S>) -> bool {
    let set = cx.set;
    let cfg = func.cfg();
    let Solver { states, is_live, .. } = Solver::solve(set, func);

    let mut changed = false;
    let mut make_constant = |func: &mut Function<S>, value: Value| {
        let State::Constant(constant) = &states[value.index()] else { return false };
        let constant = func.add_constant(set, constant.clone());
        func.replace(value, constant);
        changed = true;
        true
    };
    let mut jumps = Vec::new();
    for &block in cfg.blocks().iter().filter(|block| is_live[block.index()]) {
        for index in 0..func.params(block).len() {
            make_constant(func, func.params(block)[index]);
        }
        for inst in func.take_insts(block) {
            if !func.results(inst).next().is_some_and(|result| make_constant(func, result)) {
                func.append(block, inst);
            }
        }
        if let flow @ Flow::Switch { selector, .. } = func.flow(block)
            && let Some(value) =
                constant_of(func, &states, *selector).and_then(|constant| set.as_integer(constant))
        {
            jumps.push((block, flow.selected(value)));
        }
    }

    edit::remove_params(func, |_, param| matches!(states[param.index()], State::Constant(_)));
    for &(block, index) in &jumps {
        func.set_flow(block, Flow::Jump(func.flow(block).branches()[index].clone()));
    }
    func.resolve_aliases();
    changed || !jumps.is_empty()
}

fn constant_of<'a, S: InstructionSet>(
    func: &'a Function<S>,
    states: &'a [State<S::Constant>],
    value: Value,
) -> Option<&'a S::Constant> {
    match &states[value.index()] {
        State::Constant(constant) => Some(constant),
        _ => func.constant(value),
    }
}

struct Solver<'a, S: InstructionSet> {
    set: &'a S,
    func: &'a Function<S>,
    states: Vec<State<S::Constant>>,
    is_live: Vec<bool>,
    taken: rustc_hash::FxHashSet<Edge>,
    /// The blocks that have just been reached, and the values whose state has just changed.
    blocks: Vec<Block>,
    values: Vec<Value>,
}

impl<'a, S: InstructionSet> Solver<'a, S> {
    fn solve(set: &'a S, func: &'a Function<S>) -> Self {
        let uses = Uses::compute(func);
        let mut solver = Solver {
            set,
            func,
            states: vec![State::Unseen; func.value_count()],
            is_live: vec![false; func.block_count()],
            taken: Default::default(),
            blocks: vec![func.entry()],
            values: Vec::new(),
        };
        for &param in func.params(func.entry()) {
            solver.lower(param, State::Varies);
        }

        loop {
            if let Some(value) = solver.values.pop() {
                for &user in uses.of(value) {
                    match user {
                        _ if !solver.is_live[user.block(func).index()] => {}
                        User::Inst(inst) => solver.inst(inst),
                        User::Flow(block) => solver.flow(block),
                        User::Branch(edge, index) if solver.taken.contains(&edge) => {
                            solver.pass(edge, index as usize)
                        }
                        User::Branch(..) => {}
                    }
                }
            } else if let Some(block) = solver.blocks.pop() {
                if !std::mem::replace(&mut solver.is_live[block.index()], true) {
                    for inst in func.all_insts(block) {
                        solver.inst(inst);
                    }
                    solver.flow(block);
                }
            } else {
                return solver;
            }
        }
    }

    fn constant(&self, value: Value) -> Option<&S::Constant> {
        constant_of(self.func, &self.states, value)
    }

    fn lower(&mut self, value: Value, to: State<S::Constant>) {
        let state = &mut self.states[value.index()];
        if *state != to && *state != State::Varies {
            *state = if *state == State::Unseen { to } else { State::Varies };
            self.values.push(value);
        }
    }

    /// In a live block, every argument has been seen.
    fn inst(&mut self, inst: Inst) {
        let func = self.func;
        let is_foldable =
            func.results(inst).len() == 1 && func.flow(func.block_of(inst)).inst() != Some(inst);
        let fold = || {
            let args: SmallVec<[_; 3]> =
                func.args(inst).iter().map(|&arg| self.constant(arg)).collect::<Option<_>>()?;
            self.set.fold(func.op(inst), &args)
        };
        let folded = if is_foldable { fold() } else { None };
        let state = folded.map_or(State::Varies, State::Constant);
        for result in func.results(inst) {
            self.lower(result, state.clone());
        }
    }

    fn flow(&mut self, block: Block) {
        let flow = self.func.flow(block);
        let only = match *flow {
            Flow::Switch { selector, .. } => {
                self.constant(selector).and_then(|constant| self.set.as_integer(constant))
            }
            _ => None,
        };
        let only = only.map(|value| flow.selected(value));
        for index in only.map_or(0..flow.branches().len(), |only| only..only + 1) {
            let edge = Edge { from: block, index: index as u32 };
            if self.taken.insert(edge) {
                for index in 0..flow.branches()[index].args.len() {
                    self.pass(edge, index);
                }
                self.blocks.push(flow.branches()[index].target);
            }
        }
    }

    fn pass(&mut self, edge: Edge, index: usize) {
        let branch = self.func.branch(edge);
        let state = self.constant(branch.args[index]).cloned().map_or(State::Varies, State::Constant);
        self.lower(self.func.params(branch.target)[index], state);
    }
}
