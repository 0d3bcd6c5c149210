//! Keeps values on the evaluation stack, across statements and blocks, so that they need no variable.
//!
//! The scheduler nests expressions within a block. What it leaves in variables is tried here, one value at a
//! time, the latest first. A value stays where its definition leaves it: each use but the last becomes a `dup`,
//! and a path that has no use pops it. What must lie under a use is pushed earlier. A block parameter first
//! arrives on the stack, and is then a value like any other. A budget keeps the time linear.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use ungoto_ir::analysis::{Cfg, UseCounts};
use ungoto_ir::{Block, Edge, Flow, SharedSort, Value};

use super::machine::{Id, Item, Machine, Node};
use crate::ir::{Cil, Code, Function, is_alloca, source, uncast};
use crate::metadata::Kind;

const STEPS_PER_NODE: usize = 256;
/// How many blocks one value may be carried through, unless it must be.
const MAX_BLOCKS: usize = 24;
/// A block with this many nodes is not searched to see whether a value may stay under its `throw`.
const LONG_THROW: usize = 64;

/// About how many bytes a load or a store of a variable takes, and a short jump.
const ACCESS: i32 = 1;
const JUMP: i32 = 2;

/// Gives the block parameters that now arrive on the stack. The `homeless` go first, whatever that costs.
pub(super) fn carry<'a>(
    set: &Cil<'a>,
    func: &Function<'a>,
    uses: &UseCounts,
    machine: &mut Machine,
    homeless: &FxHashSet<Value>,
) -> FxHashSet<Value> {
    let Survey { mut candidates, passes, last_use, homeless } = Survey::new(func, uses, machine, homeless);
    candidates.reverse();
    candidates.shared_sort_by_key(|candidate| !homeless.contains(&candidate.value));

    let cfg = func.cfg();
    let budget = STEPS_PER_NODE * machine.len();
    let mut carrier = Carrier {
        set,
        func,
        cfg,
        uses,
        machine,
        passes,
        last_use,
        budget,
        cost: 0,
        is_forced: false,
        must_carry: false,
    };
    let mut arrived = FxHashSet::default();
    for &Candidate { value, setter } in &candidates {
        carrier.cost = 0;
        carrier.must_carry = homeless.contains(&value);
        carrier.is_forced = carrier.must_carry;
        if let Some(setter) = setter {
            carrier.attempt(|carrier| carrier.keep_on_stack(value, setter));
        } else if carrier.parameter(value) {
            arrived.insert(value);
        }
        carrier.machine.commit();
    }

    carrier.is_forced = true;
    carrier.must_carry = false;
    for Candidate { value, setter } in candidates {
        if let Some(setter) = setter {
            carrier.attempt(|carrier| carrier.read_before_update(value, setter));
            carrier.machine.commit();
        }
    }
    arrived
}

/// A value that is in a variable so far.
#[derive(Clone, Copy)]
struct Candidate {
    value: Value,
    /// The node that stores it; `None` for a block parameter.
    setter: Option<Id>,
}

/// What one walk of the code finds.
struct Survey {
    /// In the order of their definitions.
    candidates: Vec<Candidate>,
    /// See [`Carrier`].
    passes: Vec<u32>,
    last_use: Vec<u32>,
    /// The values that found no variable, and the parameters that they are passed to.
    homeless: FxHashSet<Value>,
}

impl Survey {
    fn new(func: &Function<'_>, uses: &UseCounts, machine: &Machine, homeless: &FxHashSet<Value>) -> Self {
        let cfg = func.cfg();
        let mut survey = Survey {
            candidates: Vec::new(),
            passes: vec![0; func.value_count()],
            last_use: vec![0; func.value_count()],
            homeless: homeless.clone(),
        };

        for &block in cfg.blocks() {
            let is_merge = |edge: &Edge| {
                !cfg.is_retreating(edge.from, block) && !machine.node(machine.end(edge.from)).is_barrier
            };
            if block != func.entry() && cfg.predecessors(block).iter().all(is_merge) {
                let first = survey.candidates.len();
                let params = func.params(block).iter().filter(|&&param| uses.of(param) > 0);
                survey.candidates.extend(params.map(|&value| Candidate { value, setter: None }));
                // The one that is used first lies lowest, and so must arrive first.
                survey.candidates[first..]
                    .shared_sort_by_key(|param| Reverse(machine.getters(param.value).first().copied()));
            }

            for node in machine.body(block) {
                match node.item {
                    Item::Set(value)
                        if source(func, value).is_none_or(|(op, _)| op.code != Code::Through) =>
                    {
                        let setter = Some(machine.node(node.next).previous);
                        survey.candidates.push(Candidate { value, setter });
                    }
                    Item::Get(value) => survey.last_use[value.index()] = cfg.number(block),
                    _ => {}
                }
            }

            for branch in func.flow(block).branches() {
                for (&param, &arg) in func.params(branch.target).iter().zip(&branch.args) {
                    survey.passes[arg.index()] += 1;
                    survey.last_use[arg.index()] = cfg.number(block);
                    // An argument can stay on the stack only if its parameter arrives there.
                    if survey.homeless.contains(&arg) {
                        survey.homeless.insert(param);
                    }
                }
            }
        }
        survey
    }
}

struct Carrier<'c, 'a> {
    set: &'c Cil<'a>,
    func: &'c Function<'a>,
    cfg: Arc<Cfg>,
    uses: &'c UseCounts,
    machine: &'c mut Machine,
    /// How many branches pass each value to a parameter in a variable.
    passes: Vec<u32>,
    /// The number of the last block that uses each value.
    last_use: Vec<u32>,
    budget: usize,
    /// About how many bytes the edits for the current value add.
    cost: i32,
    is_forced: bool,
    /// Whether the current value can have no variable.
    must_carry: bool,
}

/// Where a value is live.
#[derive(Default)]
struct Life {
    /// Its home first.
    blocks: Vec<Block>,
    getter_counts: FxHashMap<Block, u32>,
}

impl Life {
    /// Adds `block` if it is new, and gives its count of getters.
    fn enter(&mut self, block: Block) -> &mut u32 {
        self.getter_counts.entry(block).or_insert_with(|| {
            self.blocks.push(block);
            0
        })
    }
}

impl Carrier<'_, '_> {
    /// Keeps the edits if they succeed and pay.
    fn attempt(&mut self, edit: impl FnOnce(&mut Self) -> Option<()>) -> bool {
        let savepoint = self.machine.savepoint();
        let cost = self.cost;
        let is_kept = edit(self).is_some() && (self.cost < 0 || self.is_forced);
        if !is_kept {
            self.machine.undo(savepoint);
            self.cost = cost;
        }
        is_kept
    }

    fn visit(&mut self, id: Id) -> Option<Node> {
        self.budget = self.budget.checked_sub(1)?;
        Some(self.machine.node(id))
    }

    fn parameter(&mut self, param: Value) -> bool {
        let func = self.func;
        let cfg = self.cfg.clone();
        let block = func.defining_block(param).expect("a parameter has a block");
        let params = func.params(block);
        let edges = cfg.predecessors(block);
        let Some(budget) = self.budget.checked_sub(params.len() + edges.len()) else { return false };
        let index = params.iter().position(|&other| other == param).expect("it is among the block's");
        let args = || edges.iter().map(|&edge| (edge.from, func.branch(edge).args[index]));
        self.budget = budget;

        let has_arrived = args()
            .all(|(from, arg)| self.merges_soundly(param, arg) && !self.misleads_mono(param, arg, from))
            && self.attempt(|carrier| carrier.arrive_on_stack(param, block, args()));
        if has_arrived {
            for (_, arg) in args() {
                self.passes[arg.index()] -= 1;
            }
        }
        has_arrived
    }

    /// Has each predecessor of `block` push its argument for `param`.
    fn arrive_on_stack(
        &mut self,
        param: Value,
        block: Block,
        args: impl Iterator<Item = (Block, Value)>,
    ) -> Option<()> {
        for (from, arg) in args {
            self.cost += self.cost_of_pushing(arg, from, block);
            let end = self.machine.end(from);
            self.machine.insert(end, Item::Get(arg), 0);
            self.machine.edit(end).depth += 1;
        }

        let start = self.machine.start(block);
        let setter = self.machine.insert(self.machine.node(start).next, Item::Set(param), 1);
        self.machine.edit(start).depth += 1;
        self.machine.edit(setter).depth += 1;
        self.cost += ACCESS;

        let is_on_stack = self.attempt(|carrier| carrier.keep_on_stack(param, setter));
        (is_on_stack || self.cost < 0).then_some(())
    }

    /// Whether the verifier, which does not see casts, still finds the parameter's type where paths meet.
    fn merges_soundly(&self, param: Value, arg: Value) -> bool {
        let ty = self.func.value_type(param);
        let metadata = self.set.metadata;
        let mut chain = std::iter::successors(Some(arg), |&value| {
            source(self.func, value).filter(|(op, _)| op.code == Code::As).map(|(_, args)| args[0])
        });
        let is_subclass = |value| metadata.is_class(ty) && metadata.is_class(self.func.value_type(value));
        ty.kind != Kind::Object
            || ty.is_nameless()
            || ty == metadata.object
            || chain.by_ref().take(4).skip(1).all(is_subclass) && chain.next().is_none()
    }

    /// Whether Mono's verifier would lose a type if `arg` went from the block `from` to `param` on the stack.
    ///
    /// It merges null and an array to no array. And after a branch to a merge, it goes on with the merged type.
    fn misleads_mono(&self, param: Value, arg: Value, from: Block) -> bool {
        let func = self.func;
        if func.constant(arg).is_some() {
            return self.set.metadata.is_array(func.value_type(param));
        }
        let object = uncast(func, arg);
        let &[edge] = self.cfg.predecessors(from) else { return false };
        let is_only_a_branch = func.insts(from).iter().all(|&inst| func.op(inst).code == Code::As);
        let tests = u32::from(func.flow(edge.from).operands() == [object]);
        object != arg && is_only_a_branch && self.uses.of(object) > 1 + tests
    }

    /// How much longer it is to push `arg` at the end of `from` than to have it in the parameter's variable.
    fn cost_of_pushing(&self, arg: Value, from: Block, merge: Block) -> i32 {
        let home = self.func.defining_block(arg);
        let is_tested =
            |edge: &Edge| home == Some(edge.from) && self.func.flow(edge.from).operands() == [arg];
        if home.is_none() || self.last_use[arg.index()] >= self.cfg.number(merge) {
            // It would be copied.
            -ACCESS
        } else if home == Some(from) && self.func.defining_inst(arg).is_some() && self.uses.of(arg) == 1 {
            -ACCESS
        } else if self.uses.of(arg) == 2 && self.cfg.predecessors(from).iter().any(is_tested) {
            0
        } else {
            self.cost_of_adding_to(from)
        }
    }

    /// A block with nothing in it costs nothing, but one with a byte in it needs a jump too.
    fn cost_of_adding_to(&self, block: Block) -> i32 {
        let is_empty =
            self.machine.body(block).next().is_none() && matches!(self.func.flow(block), Flow::Jump(_));
        if is_empty { ACCESS + JUMP } else { ACCESS }
    }

    fn keep_on_stack(&mut self, value: Value, setter: Id) -> Option<()> {
        let mut getters = self.machine.getters(value);
        if getters.is_empty() || self.passes[value.index()] > 0 {
            return None;
        }

        // Clears the way: whatever lies above the value at a use is pushed before it instead.
        for &getter in &getters {
            loop {
                let position = self.machine.node(setter).depth - 1;
                let node = self.visit(getter)?;
                let before = self.machine.node(node.previous).item;
                let is_twin = |item| item == Item::Get(value) || item == Item::Dup(value);
                if node.depth == position {
                    break;
                }
                let under =
                    if is_twin(before) { node.previous } else { self.pusher(getter, position, setter)? };
                if !is_twin(self.machine.node(under).item) {
                    self.hoist(under, setter)?;
                } else if is_twin(before) || node.depth == position + 1 {
                    *self.machine.edit(getter) = Node { item: Item::Dup(value), pops: 1, ..node };
                    break;
                } else {
                    return None;
                }
            }
        }

        getters.retain(|&getter| self.machine.node(getter).item == Item::Get(value));
        let position = self.machine.node(setter).depth - 1;
        self.machine.remove(setter);
        self.cost -= ACCESS;
        self.thread(value, setter, position, &getters)
    }

    /// For `i++`: pushes the old value before the new one is stored, so that both can have one variable.
    fn read_before_update(&mut self, new: Value, setter: Id) -> Option<()> {
        let func = self.func;
        let Node { item, block, .. } = self.machine.node(setter);
        let (op, args) =
            source(func, new).filter(|_| item == Item::Set(new) && self.passes[new.index()] > 0)?;
        let old = *args.first()?;
        if !matches!(op.code, Code::Add | Code::Sub) {
            return None;
        }
        let mut later = Vec::new();
        let mut id = setter;
        while self.last_use[old.index()] == self.cfg.number(block) && id != self.machine.end(block) {
            id = self.visit(id)?.next;
            if self.machine.node(id).item == Item::Get(old) {
                later.push(id);
            }
        }

        let &[getter] = &later[..] else { return None };
        while self.machine.node(getter).depth >= self.machine.node(setter).depth {
            let under = self
                .pusher(getter, self.machine.node(setter).depth - 1, setter)
                .filter(|&under| self.machine.node(under).item != Item::Get(new))?;
            self.hoist(under, setter)?;
        }
        (self.machine.node(getter).depth + 1 == self.machine.node(setter).depth)
            .then(|| self.hoist(getter, setter))?
    }

    /// The `Get` that pushed what is at `position` when `user` runs, if that is after `setter` in its block.
    fn pusher(&mut self, user: Id, position: u32, setter: Id) -> Option<Id> {
        let mut id = user;
        loop {
            id = self.machine.node(id).previous;
            let node = self.visit(id).filter(|node| id != setter && node.item != Item::Start)?;
            if node.depth - node.pops <= position {
                return (node.depth == position && matches!(node.item, Item::Get(_))).then_some(id);
            }
        }
    }

    /// Moves `getter` to before the code that computes what `setter` stores.
    fn hoist(&mut self, getter: Id, setter: Id) -> Option<()> {
        let Node { item: Item::Get(value), depth: position, .. } = self.machine.node(getter) else {
            return None;
        };
        let dominators = self.func.dominators();
        let mut id = setter;
        let place = loop {
            let node = self.visit(id)?;
            id = match node.item {
                Item::Start => self.machine.end(dominators.parent(node.block)?),
                _ if node.depth == position => break node,
                _ => node.previous,
            };
        };

        let is_defined =
            self.func.defining_block(value).is_none_or(|home| dominators.dominates(home, place.block));
        let early = is_defined.then(|| self.machine.insert(id, Item::Get(value), 0))?;
        self.cost += ACCESS;
        self.thread(value, early, position, &[getter])
    }

    /// The blocks on the paths from `home` to `getters`; `None` if they are too many, or make a loop.
    fn life(&mut self, home: Block, getters: &[Id]) -> Option<Life> {
        let mut life = Life::default();
        life.enter(home);
        for &getter in getters {
            *life.enter(self.machine.node(getter).block) += 1;
        }

        let mut searched = 1;
        while let Some(&block) = life.blocks.get(searched) {
            searched += 1;
            let edges = self.cfg.predecessors(block);
            self.budget = self.budget.checked_sub(1 + edges.len())?;
            for edge in edges {
                if self.cfg.is_retreating(edge.from, block)
                    || life.blocks.len() > MAX_BLOCKS && !self.is_forced
                {
                    return None;
                }
                life.enter(edge.from);
            }
        }
        Some(life)
    }

    /// Whether Mono's interpreter might push `value`, which `from` leaves, only on the way to one of `getters`.
    ///
    /// It joins a load of a local to the store that takes it, also across a branch, and also where it has inlined
    /// a call that does either. A `dup` or a merge in between keeps it from that.
    fn could_be_pushed_late(&self, value: Value, from: Id, getters: &[Id]) -> bool {
        let machine = &*self.machine;
        let from = machine.node(from);
        let may_be_load = match from.item {
            Item::Get(_) => self.func.constant(value).is_none() && !is_alloca(self.func, value),
            _ => source(self.func, value).is_some_and(|(op, args)| {
                op.code.is_call() || args.len() == 1 && !matches!(op.code, Code::LoadField | Code::IsInstance)
            }),
        };
        let is_after_merge = |getter: Node| {
            let is_passed_on = machine.node(getter.next).item == Item::End
                && matches!(self.func.flow(getter.block), Flow::Jump(_));
            is_passed_on || self.cfg.predecessors(getter.block).len() > 1
        };
        let getters = getters.iter().map(|&getter| machine.node(getter));
        may_be_load
            && getters.clone().all(|it| it.block != from.block)
            && !getters.clone().all(is_after_merge)
    }

    /// Has `value` lie at `position` on every path from the node `from` to its `getters`.
    fn thread(&mut self, value: Value, from: Id, position: u32, getters: &[Id]) -> Option<()> {
        let home = self.machine.node(from).block;
        let Life { blocks, getter_counts: live } = self.life(home, getters)?;
        if blocks.len() > 1 && !self.must_carry && self.could_be_pushed_late(value, from, getters) {
            return None;
        }
        for block in blocks {
            let successors = self.func.flow(block).branches().iter().map(|branch| branch.target);
            let is_live_at = |target: &Block| *target != home && live.contains_key(target);
            let goes_on = successors.clone().any(|target| is_live_at(&target));
            let mut id = if block == home { self.machine.node(from).next } else { self.machine.start(block) };
            let mut remaining = live[&block];

            while remaining > 0 || goes_on {
                let node =
                    self.visit(id).filter(|node| node.spares(position) && node.item != Item::Set(value))?;
                let is_getter = node.item == Item::Get(value) && (getters.len() > 1 || getters[0] == id);
                remaining -= u32::from(is_getter);
                if is_getter && node.depth != position {
                    return None;
                } else if is_getter && remaining == 0 && !goes_on {
                    self.machine.remove(id);
                    self.cost -= ACCESS;
                } else if is_getter {
                    *self.machine.edit(id) =
                        Node { item: Item::Dup(value), depth: position + 1, pops: 1, ..node };
                } else {
                    self.machine.edit(id).depth += 1;
                }

                if node.item == Item::End {
                    if remaining > 0 {
                        return None;
                    }
                    for target in successors.filter(|target| !is_live_at(target)) {
                        self.discard(target, position)?;
                    }
                    break;
                }
                id = node.next;
            }
        }
        Some(())
    }

    /// Pops what `block` now finds at `position`, as soon as it is on top. A `throw` may leave it there.
    fn discard(&mut self, block: Block, position: u32) -> Option<()> {
        let throws = matches!(self.func.flow(block), Flow::Throw(_))
            && !self.machine.node(self.machine.end(block)).is_barrier;
        let stays = throws
            && self
                .machine
                .body(block)
                .take(LONG_THROW)
                .enumerate()
                .all(|(index, node)| index + 1 < LONG_THROW && node.spares(position));
        let cost = self.cost_of_adding_to(block);
        let mut id = self.machine.start(block);
        loop {
            let node = self.visit(id)?;
            if !stays && node.item != Item::Start && node.depth == position {
                let pop = self.machine.insert(id, Item::Pop, 1);
                self.machine.edit(pop).depth += 1;
                self.cost += cost;
                return Some(());
            } else if !node.spares(position) {
                return None;
            }
            self.machine.edit(id).depth += 1;
            if node.item == Item::End {
                return stays.then_some(());
            }
            id = node.next;
        }
    }
}
