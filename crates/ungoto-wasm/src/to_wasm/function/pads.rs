//! Reshapes try flow so that it can be written as constructs with clauses.
//!
//! Afterwards each failure branch goes to a *pad*, and nothing else does. A pad has no code, and a branch for each
//! clause: one for each of its tags, and last one for all other exceptions. All that may throw in one block goes
//! to one place, and ends the block.
//!
//! The result is no longer valid IR. What a clause finds on the stack is a parameter that no branch passes.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use ungoto_ir::analysis::{Cfg, UseCounts};
use ungoto_ir::{
    Block, Branch, Case, Definition, Edge, Flow, Inst, InstructionSet, Position, SecondaryMap, Value, Values,
    edit,
};
use ungoto_lower::{Slots, edge_copies};

use crate::encoded::code::Encoded;
use crate::ir::{Body, Code, Constant, EXCEPTION, Op, Wasm};

/// The index of a try's failure branch.
pub(super) const FAILURE: u32 = 1;

/// How handlers are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// `try_table`, with exceptions as values.
    #[default]
    Tables,
    /// `try` and `catch`. An exception can only be thrown again, and only from inside its clause.
    Legacy,
}

impl Encoding {
    /// The one that `code` has. Tables can stand for both.
    pub fn of(code: &Encoded) -> Self {
        if code.has_legacy_try && !code.has_try_table { Encoding::Legacy } else { Encoding::Tables }
    }
}

pub(super) struct Pad {
    pub tags: Vec<u32>,
    /// What it catches, if any code needs that.
    pub exception: Option<Value>,
}

#[derive(Default)]
pub(super) struct Pads {
    pub encoding: Encoding,
    pub by_block: FxHashMap<Block, Pad>,
    /// Whether a block has an instruction that may throw.
    pub throws: SecondaryMap<Block, bool>,
}

/// The blocks that end in a try.
pub(super) fn tries(func: &Body) -> Vec<Block> {
    let is_try = |&block: &Block| matches!(func.flow(block), Flow::Try { .. });
    func.cfg().blocks().iter().copied().filter(is_try).collect()
}

/// The instructions of the tries that can't assign their pads' parameters beforehand, since a success needs those
/// variables as they were.
pub(super) fn clashing_tries(func: &Body, slots: &Slots) -> FxHashSet<Inst> {
    let clashing = |block| {
        let Flow::Try { inst, branches: [success, failure], .. } = func.flow(block) else { return None };
        let is_needed = |slot| {
            slots.is_busy_at(slot, success.target)
                && func.results(*inst).all(|result| slots.of(result) != Some(slot))
        };
        let copies = edge_copies(func, slots, failure);
        (success != failure && copies.iter().flatten().any(|&(slot, _)| is_needed(slot))).then_some(*inst)
    };
    tries(func).into_iter().filter_map(clashing).collect()
}

impl Pads {
    /// The tries of `isolated` instructions get pads to themselves, which have no parameters.
    ///
    /// `None` if the encoding can't say what the function does with an exception.
    pub fn make(set: &Wasm, func: &mut Body, encoding: Encoding, isolated: &FxHashSet<Inst>) -> Option<Self> {
        let mut pads = Pads { encoding, ..Pads::default() };
        tidy(func);
        for from in tries(func) {
            if func.flow(from).inst().is_some_and(|inst| isolated.contains(&inst)) {
                edit::split_edge(func, Edge { from, index: FAILURE });
            }
        }
        throw_instead_of_passing(func, encoding);
        pads.add_shared(func);
        tidy(func);
        pads.find_clauses(set, func);
        pads.end_blocks_at_throws(set, func);

        let cfg = func.cfg();
        for block in tries(func) {
            open_up_try(func, &cfg, block);
        }
        func.resolve_aliases();
        (encoding == Encoding::Tables || name_rethrows(func)).then_some(pads)
    }

    /// The clauses that can do their work outside a legacy `catch`, since no `rethrow` follows them.
    pub fn clauses_without_rethrow(&self, func: &Body) -> FxHashSet<Block> {
        let dominators = func.dominators();
        let mut leads_to_rethrow = FxHashSet::default();
        for &block in func.cfg().blocks() {
            let mut above =
                func.flow(block).inst().filter(|&inst| func.op(inst).code == Code::Rethrow).map(|_| block);
            while let Some(block) = above.filter(|&block| leads_to_rethrow.insert(block)) {
                above = dominators.parent(block);
            }
        }
        let clauses =
            self.by_block.keys().flat_map(|&pad| func.flow(pad).branches()).map(|branch| branch.target);
        clauses.filter(|clause| !leads_to_rethrow.contains(clause)).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.by_block.is_empty()
    }

    pub fn contains(&self, block: Block) -> bool {
        self.by_block.contains_key(&block)
    }

    /// Puts one pad on all the failure branches that go to one block in the same way.
    fn add_shared(&mut self, func: &mut Body) {
        let cfg = func.cfg();
        let mut shared = FxHashMap::default();
        for block in tries(func) {
            let Flow::Try { exception, branches: [_, ref failure], .. } = *func.flow(block) else { continue };
            let Branch { target, mut args } = failure.clone();
            let is_caught: SmallVec<[bool; 8]> = args.iter().map(|&arg| arg == exception).collect();

            // A pad that was entered from before a loop and from within would be a second way into it.
            let key = (target, cfg.is_retreating(block, target), is_caught);
            let pad = *shared
                .entry(key)
                .or_insert_with_key(|(.., is_caught)| self.add_pad(func, target, is_caught));
            args.retain(|&mut arg| arg != exception);
            args.push(exception);
            func.branches_mut(block)[FAILURE as usize] = Branch { target: pad, args };
        }
    }

    /// A pad that jumps to `target`. The exception is its last parameter.
    fn add_pad(&mut self, func: &mut Body, target: Block, is_caught: &[bool]) -> Block {
        let pad = func.add_block();
        let mut args = Vec::new();
        for (&param, &is_caught) in Values::from_slice(func.params(target)).iter().zip(is_caught) {
            args.push((!is_caught).then(|| func.add_param(pad, func.value_type(param))));
        }
        let exception = func.add_param(pad, EXCEPTION);
        let args = args.into_iter().map(|arg| arg.unwrap_or(exception)).collect();
        func.set_flow(pad, Flow::Jump(Branch { target, args }));
        self.by_block.insert(pad, Pad { tags: Vec::new(), exception: Some(exception) });
        pad
    }

    /// Turns each chain of tests for tags into the clauses of a pad.
    fn find_clauses(&mut self, set: &Wasm, func: &mut Body) {
        let cfg = func.cfg();
        let uses = UseCounts::without_blocks(func);
        let is_alone = |branch: &Branch| cfg.predecessors(branch.target).len() == 1 && branch.args.is_empty();
        let mut is_in_chain = SecondaryMap::<Block, bool>::new();

        for &block in cfg.blocks() {
            if is_in_chain[block] {
                continue;
            }
            let mut next = Test::ending(func, &uses, block);
            let caught = self.by_block.get(&block).and_then(|pad| pad.exception);
            let mut pad = block;
            if caught.is_some() && !next.as_ref().is_some_and(|test| test.is_all_of(func, block, caught)) {
                // The pad has code of its own, which becomes its one clause.
                pad = edit::split_block(func, block, 0);
                set_clauses(set, func, block, vec![pad.into()]);
            }
            let Some(exception) = next.as_ref().map(|test| test.exception) else { continue };
            if caught.is_none() || pad != block {
                pad = catch_again(func, pad, exception);
            }

            let mut tags = Vec::new();
            let mut clauses = Vec::new();
            while let Some(test) = next.take() {
                tags.push(test.tag);
                clauses.push(tagged_clause(set, func, &test, is_alone(&test.hit)));
                let miss = test.miss.target;
                next = Test::ending(func, &uses, miss)
                    .filter(|next| is_alone(&test.miss) && next.is_all_of(func, miss, Some(exception)));
                match next {
                    Some(_) => is_in_chain[miss] = true,
                    None if is_alone(&test.miss) => clauses.push(test.miss),
                    None => clauses.push(block_with(func, test.miss).into()),
                }
            }
            set_clauses(set, func, pad, clauses);
            self.by_block.insert(pad, Pad { tags, exception: Some(exception) });
        }
    }

    fn end_blocks_at_throws(&mut self, set: &Wasm, func: &mut Body) {
        for &block in func.cfg().blocks() {
            let last = func.insts(block).iter().rposition(|&inst| set.effects(func, inst).may_throw());
            let mut rest = block;
            if let Some(last) = last
                && !matches!(func.flow(block), Flow::Throw(_))
            {
                self.throws[block] = true;
                rest = edit::split_block(func, block, last + 1);
            }
            self.throws[rest] = matches!(func.flow(rest), Flow::Try { .. } | Flow::Throw(_));
        }
    }
}

fn tidy(func: &mut Body) {
    edit::remove_trivial_params(func);
    edit::fuse_blocks(func);
}

fn block_with(func: &mut Body, jump: Branch) -> Block {
    let block = func.add_block();
    func.set_flow(block, Flow::Jump(jump));
    block
}

/// Ends `block` by throwing `exception` again. `failure` makes the branch from what is then caught.
fn rethrow(func: &mut Body, block: Block, exception: Value, failure: impl FnOnce(Value) -> Branch) {
    let inst = func.add_inst(Code::ThrowRef.into(), &[exception], &[], Position::default());
    let exception = func.add_exception(EXCEPTION);
    let branches = [func.add_block().into(), failure(exception)];
    func.set_flow(block, Flow::Try { inst, exception, branches });
}

/// A block that tests the tag of its parameter, or in the legacy encoding has any use for it, must catch it.
fn throw_instead_of_passing(func: &mut Body, encoding: Encoding) {
    let cfg = func.cfg();
    for &block in cfg.blocks() {
        let is_tested = |param: Value| {
            func.insts(block)
                .first()
                .is_some_and(|&inst| func.op(inst).code == Code::ExnIs && func.args(inst) == [param])
        };
        let must_be_caught = |&param: &Value| {
            func.value_type(param) == EXCEPTION && (encoding == Encoding::Legacy || is_tested(param))
        };
        let Some(index) = func.params(block).iter().position(must_be_caught) else { continue };

        for &edge in cfg.predecessors(block) {
            let passed = func.branch(edge).args[index];
            let is_caught =
                matches!(*func.flow(edge.from), Flow::Try { exception, .. } if exception == passed);
            if is_caught || func.definition(passed) == Definition::Undefined {
                continue;
            }
            let middle = edit::split_edge(func, edge);
            let mut onward = func.flow(middle).branches()[0].clone();
            rethrow(func, middle, onward.args[index], |caught| {
                onward.args[index] = caught;
                onward
            });
        }
    }
}

/// Replaces the test that ends `block` by a throw of its `exception`, and gives the new pad that catches it.
fn catch_again(func: &mut Body, block: Block, exception: Value) -> Block {
    let pad = edit::split_block(func, block, func.insts(block).len() - 1);
    rethrow(func, block, exception, |_| pad.into());
    pad
}

/// A branch on whether an exception has a tag.
struct Test {
    exception: Value,
    tag: u32,
    hit: Branch,
    miss: Branch,
}

impl Test {
    fn ending(func: &Body, uses: &UseCounts, block: Block) -> Option<Self> {
        let (condition, hit, miss) = func.flow(block).as_branch_if()?;
        let &inst = func.insts(block).last()?;
        let is_test =
            func.op(inst).code == Code::ExnIs && func.result(inst) == condition && uses.of(condition) == 1;
        is_test.then(|| Test {
            exception: func.args(inst)[0],
            tag: func.op(inst).index(),
            hit: hit.clone(),
            miss: miss.clone(),
        })
    }

    /// Whether it is of `exception`, and `block` does nothing else.
    fn is_all_of(&self, func: &Body, block: Block, exception: Option<Value>) -> bool {
        func.insts(block).len() == 1 && Some(self.exception) == exception
    }
}

/// The clause for a hit of `test`, with the exception's values as its parameters.
fn tagged_clause(set: &Wasm, func: &mut Body, test: &Test, is_alone: bool) -> Branch {
    let block = if is_alone { test.hit.target } else { block_with(func, test.hit.clone()) };
    let unpacks = |&inst: &Inst| {
        func.op(inst) == Op::indexed(Code::ExnPayload, test.tag) && func.args(inst) == [test.exception]
    };
    if let Some(payload) = func.insts(block).iter().copied().find(unpacks) {
        func.retain_insts(block, |_, inst| inst != payload);
        func.set_params(block, func.results(payload).collect());
    } else {
        for &ty in set.payload_of(test.tag) {
            func.add_param(block, ty);
        }
    }
    block.into()
}

fn set_clauses(set: &Wasm, func: &mut Body, pad: Block, clauses: Vec<Branch>) {
    // The selector and the cases only make it a switch.
    let selector = func.add_constant(set, Constant::I32(0));
    let cases = (1..clauses.len() as u32).map(|branch| Case { value: branch.into(), branch }).collect();
    func.take_insts(pad);
    func.set_flow(pad, Flow::Switch { selector, cases, branches: clauses.into() });
}

/// Leaves a try's failure branch only what must be assigned beforehand, and its success branch nothing.
///
/// A throw has no success, so both its branches are the failure.
fn open_up_try(func: &mut Body, cfg: &Cfg, block: Block) {
    let Flow::Try { inst, exception, .. } = *func.flow(block) else { return };
    func.branch_args_mut(Edge { from: block, index: FAILURE }).retain(|&mut arg| arg != exception);
    if matches!(func.op(inst).code, Code::Throw | Code::ThrowRef) {
        let branches = func.branches_mut(block);
        branches[0] = branches[FAILURE as usize].clone();
        return;
    }

    let success = func.flow(block).branches()[0].clone();
    let mut next = success.target;
    if cfg.predecessors(next).len() == 1 {
        for (param, &arg) in func.take_params(next).into_iter().zip(&success.args) {
            func.replace(param, arg);
        }
    } else {
        next = block_with(func, success);
    }
    func.branches_mut(block)[0] = next.into();
}

/// Makes each `throw_ref` of a caught exception a `rethrow` that names its pad. Says whether no other use is left.
fn name_rethrows(func: &mut Body) -> bool {
    let cfg = func.cfg();
    for &block in cfg.blocks() {
        if let Some(inst) = func.flow(block).inst()
            && func.op(inst).code == Code::ThrowRef
            && func.value_type(func.args(inst)[0]) == EXCEPTION
            && let Definition::Param(pad) = func.definition(func.args(inst)[0])
        {
            func.rewrite(inst, Op::indexed(Code::Rethrow, pad.as_u32()), &[]);
        }
    }
    cfg.blocks().iter().all(|&block| {
        let args = func.all_insts(block).flat_map(|inst| func.args(inst)).copied();
        args.chain(func.flow(block).values()).all(|value| func.value_type(value) != EXCEPTION)
    })
}
