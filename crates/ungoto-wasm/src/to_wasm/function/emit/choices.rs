//! Switches as `if`, `br_if` or `br_table`, whichever is shortest.

use smallvec::SmallVec;
use ungoto_ir::{Arithmetic, Block, Flow, InstructionSet, SharedSort};
use wasmparser::BlockType;

use super::{Emitter, Ins, Label, Landing, Way};
use crate::encoded::code::Origin;
use crate::ir::Code;

// Costs are in half bytes, so that a tie can be broken against running copies on both sides.
const HOISTING: usize = 1;
const EQZ: usize = 2;
const ELSE: usize = 2;
/// A `br` or a `br_if`, with its label.
const BRANCH: usize = 4;
/// An `if` or a `block`, with its type and its `end`.
const CONSTRUCT: usize = 6;

/// The most groups of copies that run before a branch, and so also where it is not taken.
const MAX_HOISTED: usize = 8;
/// The most branches of a table whose copies are compared, each with each.
const MAX_COMPARED: usize = 300;

/// One way to write a two-way branch.
struct Plan {
    cost: usize,
    /// Which of the two branches the condition, or its opposite, leads to.
    side: usize,
    form: Form,
    /// The side whose copies run beforehand.
    hoisted: Option<usize>,
}

enum Form {
    BrIf,
    If,
}

impl Emitter<'_> {
    /// Whether the copies of `way` may run before the branch, on `other` too.
    fn can_hoist(&self, way: &Way, other: &Way) -> bool {
        let read_by_other = || {
            other
                .copies
                .iter()
                .flatten()
                .map(|copy| copy.1)
                .chain(other.pushed)
                .filter_map(|value| self.slots.of(value))
        };
        let is_free =
            |slot| !self.slots.is_busy_at(slot, other.target) && read_by_other().all(|read| read != slot);
        let loops = self.func.loops();
        let leaves_loop = loops.depth(way.target) < loops.depth(way.edge.from) && !self.level.favors_size();
        way.pushed.is_none()
            && way.arm.is_none()
            && way.copies.len() <= MAX_HOISTED
            && !leaves_loop
            && way.copies.iter().flatten().all(|copy| is_free(copy.0))
    }

    /// How the last instruction, if it computes the condition, can be changed to give the opposite.
    fn opposite(&self, start: usize) -> Option<Ins> {
        let Some(&Ins::Op(op, inst)) = self.code[start..].last() else { return None };
        let info = op.code.info();
        let code = match (op.code, info.arithmetic) {
            (Code::I32Eqz, _) => return Some(Ins::Nothing),
            (_, Some(Arithmetic::Compare(relation))) => {
                self.set.arithmetic_op(Arithmetic::Compare(relation.negated()), info.params[0])?.code
            }
            (Code::F32Eq, _) => Code::F32Ne,
            (Code::F32Ne, _) => Code::F32Eq,
            (Code::F64Eq, _) => Code::F64Ne,
            (Code::F64Ne, _) => Code::F64Eq,
            _ => return None,
        };
        Some(Ins::Op(code.into(), inst))
    }

    pub(super) fn two_ways(&mut self, block: Block, start: usize, next: Landing) {
        let mut ways = [self.way(block, 0), self.way(block, 1)];
        let opposite = self.opposite(start);
        let plan = self.cheapest_plan(&ways, next, if opposite.is_some() { 0 } else { EQZ });

        if plan.side == 1 {
            match opposite {
                Some(ins) => *self.code.last_mut().expect("it has an opposite") = ins,
                None => self.code.push(Ins::op(Code::I32Eqz)),
            }
        }
        if let Some(side) = plan.hoisted {
            for group in std::mem::take(&mut ways[side].copies) {
                self.copy(&group);
            }
        }

        if let Some(cold) = self.markers.cold_sides[block] {
            self.code.push(Ins::Note(Origin { offset: 0, is_likely: Some(cold != plan.side) }));
        }

        let taken = &ways[plan.side];
        let other = &ways[1 - plan.side];
        match plan.form {
            Form::BrIf => {
                let label = self.label(block, taken.target);
                self.code.push(Ins::BrIf(label));
                self.follow(other, next);
            }
            Form::If => self.conditional(taken, other, next),
        }
    }

    /// `negation` is what it costs to turn the condition round.
    fn cheapest_plan(&self, ways: &[Way; 2], next: Landing, negation: usize) -> Plan {
        let can_hoist =
            |side: usize| !ways[side].copies.is_empty() && self.can_hoist(&ways[side], &ways[1 - side]);
        let falls = |side: usize| self.falls(&ways[side], next);
        let jump = |side: usize| if ways[side].arm.is_some() || falls(side) { 0 } else { BRANCH };

        let mut plans: SmallVec<[Plan; 12]> = SmallVec::new();
        for side in [0, 1] {
            let other = 1 - side;
            for hoisted in
                [None, Some(0), Some(1)].into_iter().filter(|hoisted| hoisted.is_none_or(can_hoist))
            {
                let is_bare = |side: usize| ways[side].is_bare() || hoisted == Some(side);
                let mut common = jump(other);
                if side == 1 {
                    common += negation;
                }
                if hoisted.is_some() {
                    common += HOISTING;
                }

                if is_bare(side) {
                    let has_label = !falls(side) || self.has_label(ways[side].target);
                    let cost = common + BRANCH + if has_label { 0 } else { CONSTRUCT };
                    plans.push(Plan { cost, side, form: Form::BrIf, hoisted });
                }
                let needs_else = jump(side) == 0 && !(is_bare(other) && falls(other));
                let cost = common + CONSTRUCT + jump(side) + if needs_else { ELSE } else { 0 };
                plans.push(Plan { cost, side, form: Form::If, hoisted });
            }
        }
        plans.into_iter().min_by_key(|plan| plan.cost).expect("an `if` always works")
    }

    fn has_label(&self, target: Block) -> bool {
        self.open_ifs.contains_key(&Landing::Block(target))
            || self.wanted[target].is_some()
            || self.only_returns(target)
    }

    fn conditional(&mut self, taken: &Way, other: &Way, next: Landing) {
        let label = self.new_label();
        let place = self.code.len();
        self.code.push(Ins::If(label, self.block_type(next)));
        let outer = self.open_ifs.insert(next, label);
        self.follow(taken, next);
        let goes_on_after = self.has_left() && !self.is_used[label as usize];
        if goes_on_after {
            self.code[place] = Ins::If(label, BlockType::Empty);
        } else if !(other.is_bare() && self.falls(other, next)) {
            self.code.push(Ins::Else);
            self.follow(other, next);
        }
        self.code.push(Ins::End);
        match outer {
            Some(outer) => self.open_ifs.insert(next, outer),
            None => self.open_ifs.remove(&next),
        };
        if goes_on_after {
            self.follow(other, next);
        }
    }

    /// Branches that have something to do get a `block` each, around all of the table's own block.
    pub(super) fn table(&mut self, block: Block, start: usize, next: Landing) {
        let Flow::Switch { cases, branches, .. } = self.func.flow(block) else {
            unreachable!("only a switch is a table")
        };
        let mut ways: Vec<Way> = (0..branches.len() as u32).map(|index| self.way(block, index)).collect();
        if ways.len() <= MAX_COMPARED {
            self.hoist_copies(&mut ways);
        }

        let labels: Vec<Label> = ways
            .iter()
            .map(|way| if way.is_bare() { self.label(block, way.target) } else { self.new_label() })
            .collect();
        let mut busy: Vec<usize> = (0..ways.len()).filter(|&index| !ways[index].is_bare()).collect();
        busy.shared_sort_by_key(|&index| self.falls(&ways[index], next));
        let opened = busy.iter().rev().map(|&index| Ins::Block(labels[index], BlockType::Empty));
        self.code.splice(start..start, opened);

        self.code.push(Ins::BrTable(cases.iter().map(|case| labels[case.branch as usize]).collect()));
        for (place, &index) in busy.iter().enumerate() {
            self.code.push(Ins::End);
            self.follow(&ways[index], if place + 1 == busy.len() { next } else { self.nowhere() });
        }
    }

    /// Runs before the table those copies that do no harm on its other branches.
    fn hoist_copies(&mut self, ways: &mut [Way]) {
        for index in 0..ways.len() {
            let way = &ways[index];
            let allows = |other: &Way| {
                if other.copies == way.copies { other.arm.is_none() } else { self.can_hoist(way, other) }
            };
            if way.copies.is_empty() || !ways.iter().all(allows) {
                continue;
            }

            let copies = way.copies.clone();
            for group in &copies {
                self.copy(group);
            }
            for other in ways.iter_mut().filter(|other| other.copies == copies) {
                other.copies.clear();
            }
        }
    }
}
