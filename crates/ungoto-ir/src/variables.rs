//! SSA construction: mutable variables become values and block parameters.
//!
//! As in Braun et al. (2013), a read looks backwards for its definitions and makes parameters where paths
//! meet. The look-up waits until the graph is whole, so that it can leap up the dominator tree past every
//! stretch that doesn't assign the variable. That keeps many variables across many merges near-linear.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::analysis::{Ancestors, Cfg, Loops};
use crate::ledger::{Ledger, StandIn};
use crate::{Block, Definition, Function, InstructionSet, Value, Variable, edit};

/// Assignments and reads of variables, each told in the order in which it happens within its block.
pub struct Variables<S: InstructionSet>(Ledger<S::Type>);

impl<S: InstructionSet> Default for Variables<S> {
    fn default() -> Self {
        Variables(Ledger::default())
    }
}

impl<S: InstructionSet> Variables<S> {
    /// Makes a variable.
    pub fn declare(&mut self, ty: S::Type) -> Variable {
        self.0.declare(ty)
    }

    /// Records that `block` gives `variable` a value.
    pub fn assign(&mut self, variable: Variable, block: Block, value: Value) {
        self.0.assign(variable, block, value);
    }

    /// What `variable` holds in `block`, after the assignments recorded there so far.
    pub fn read(&mut self, func: &mut Function<S>, variable: Variable, block: Block) -> Value {
        self.0.read(variable, block, |ty| func.add_value(ty, Definition::Param(block)))
    }

    /// Replaces what [`Variables::read`] gave by real values, adding the parameters that this takes.
    pub fn resolve(self, func: &mut Function<S>) {
        resolve_within(self.0, func, usize::MAX);
    }
}

/// Replaces the stand-ins, unless that takes over `budget` look-ups or arguments. Then `func` is left broken.
pub(crate) fn resolve_within<S: InstructionSet>(
    mut ledger: Ledger<S::Type>,
    func: &mut Function<S>,
    budget: usize,
) -> bool {
    let stand_ins = std::mem::take(&mut ledger.stand_ins);
    if stand_ins.is_empty() {
        func.resolve_aliases();
        return true;
    }

    let mut search = Search::new(ledger, func);
    for StandIn { variable, block, value: stand_in } in stand_ins {
        if search.cfg.is_reachable(block) {
            let value = search.at_start(func, variable, block);
            func.replace(stand_in, value);
        }
        if search.found.len() > budget {
            return false;
        }
    }

    // First in, first out: arguments arrive in the order of their parameters.
    let cfg = search.cfg.clone();
    let mut arguments = 0;
    while let Some((variable, block)) = search.unfed.pop_front() {
        arguments += cfg.predecessors(block).len();
        if arguments.max(search.found.len()) > budget {
            return false;
        }
        for &edge in cfg.predecessors(block) {
            let value = search.at_end(func, variable, edge.from);
            func.branch_args_mut(edge).push(value);
        }
    }

    edit::remove_trivial_params(func);
    true
}

struct Search<S: InstructionSet> {
    ledger: Ledger<S::Type>,
    cfg: Arc<Cfg>,
    loops: Arc<Loops>,
    /// Both trees are over places in the loop order.
    dominator_tree: Ancestors,
    loop_tree: Ancestors,
    /// The places that assign each variable, in order; `first_place` says where a variable's begin.
    places: Vec<(Variable, u32)>,
    first_place: Vec<u32>,
    found: FxHashMap<(Variable, Block), Value>,
    unfed: VecDeque<(Variable, Block)>,
    path: Vec<Block>,
}

impl<S: InstructionSet> Search<S> {
    fn new(ledger: Ledger<S::Type>, func: &Function<S>) -> Self {
        let cfg = func.cfg();
        let dominators = func.dominators();
        let loops = func.loops();

        let reachable = ledger.assignments.iter().filter(|&&(_, block)| cfg.is_reachable(block));
        let mut places: Vec<_> = reachable.map(|&(variable, block)| (variable, loops.place(block))).collect();
        places.sort_unstable();
        let mut first_place = vec![0; ledger.types.len() + 1];
        for (variable, _) in &places {
            first_place[variable.index() + 1] += 1;
        }
        for index in 1..first_place.len() {
            first_place[index] += first_place[index - 1];
        }

        let tree = |parent: &dyn Fn(Block) -> Option<Block>| {
            Ancestors::new(
                loops.order().iter().map(|&block| parent(block).map_or(0, |parent| loops.place(parent))),
            )
        };
        Search {
            dominator_tree: tree(&|block| dominators.parent(block)),
            loop_tree: tree(&|block| loops.enclosing(block)),
            ledger,
            cfg,
            loops,
            places,
            first_place,
            found: FxHashMap::default(),
            unfed: VecDeque::new(),
            path: Vec::new(),
        }
    }

    fn at_end(&mut self, func: &mut Function<S>, variable: Variable, block: Block) -> Value {
        self.ledger.assigned_in(variable, block).unwrap_or_else(|| self.at_start(func, variable, block))
    }

    fn at_start(&mut self, func: &mut Function<S>, variable: Variable, mut block: Block) -> Value {
        let ty = self.ledger.types[variable];
        let value = loop {
            let top = self.highest_unchanged(variable, block);
            if top != block
                && let Some(value) = self.ledger.assigned_in(variable, top)
            {
                break value;
            }
            if let Some(&value) = self.found.get(&(variable, top)) {
                break value;
            }
            self.path.push(top);
            match *self.cfg.predecessors(top) {
                [] => break func.add_undefined(ty),
                [only] => match self.ledger.assigned_in(variable, only.from) {
                    Some(value) => break value,
                    None => block = only.from,
                },
                _ => {
                    self.unfed.push_back((variable, top));
                    break func.add_param(top, ty);
                }
            }
        };
        self.found.extend(self.path.drain(..).map(|block| ((variable, block), value)));
        value
    }

    /// The highest dominator of `block` from whose end no path to `block` assigns `variable`; else `block`.
    ///
    /// Such paths run only through the places between the two, and through loops around `block`.
    fn highest_unchanged(&self, variable: Variable, block: Block) -> Block {
        if !self.loops.is_reducible() {
            return block;
        }
        let order = self.loops.order();
        let place = self.loops.place(block);
        let span =
            self.first_place[variable.index()] as usize..self.first_place[variable.index() + 1] as usize;
        let places = &self.places[span];
        let later = places.partition_point(|&(_, other)| other < place);
        let mut floor = later.checked_sub(1).map_or(0, |earlier| places[earlier].1);
        if let (Some(&(_, next)), Some(header)) = (places.get(later), self.loops.innermost(block)) {
            let misses_next =
                |header: u32| header != 0 && self.loops.last_place(order[header as usize]) < next;
            let mut header = self.loops.place(header);
            if misses_next(header) {
                header = self.loop_tree.parent(self.loop_tree.highest(header, misses_next));
            }
            floor = floor.max(header);
        }
        order[self.dominator_tree.highest(place, |ancestor| ancestor >= floor) as usize]
    }
}
