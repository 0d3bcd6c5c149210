//! Gives the tries that have one handler one region.
//!
//! A run of parts can be covered if it is entered only at its start, all its tries fail in the same way, and
//! nothing else in it throws. The outermost such runs are taken, so regions never nest. Linear time.

use ungoto_ir::{Block, Flow, Function, InstructionSet, SecondaryMap, Value};

use crate::{Part, Sequence, Slots, Structure};

/// Where the exceptions of some code go.
#[derive(Clone, Copy)]
enum Exceptions {
    None,
    /// There are `count` tries, which all fail as that of `sample` does.
    Alike {
        sample: Block,
        count: u32,
    },
    Various,
}

impl Structure {
    /// Puts runs of parts into a [`Part::Try`], wherever that saves a handler.
    ///
    /// `can_start` says whether the target can open a region right before a block.
    pub fn share_handlers<S: InstructionSet>(
        &mut self,
        set: &S,
        func: &Function<S>,
        slots: &Slots,
        can_start: impl Fn(Block) -> bool,
    ) {
        let cfg = func.cfg();
        let tries = cfg.blocks().iter().filter(|&&block| matches!(func.flow(block), Flow::Try { .. }));
        // A flattened loop is resumed in the middle of its sequence.
        if tries.count() < 2 || cfg.blocks().iter().any(|&block| self.is_flattened(block)) {
            return;
        }
        for &block in cfg.blocks() {
            let throws = func.insts(block).iter().any(|&inst| set.effects(func, inst).may_throw());
            self.throws_outwards[block] =
                throws || matches!(func.flow(block), Flow::Throw(_) | Flow::TailCall(_));
        }

        let survey = Survey::new(self, func, slots);
        // A sequence comes after the one that it is nested in.
        let mut is_inside = vec![false; self.sequences.len()];
        for index in 0..is_inside.len() {
            let sequence = Sequence(index as u32);
            let parts = std::mem::take(&mut self.sequences[index]);
            let mut rest = &parts[..];
            while let Some(&first) = rest.first() {
                let mut run = None;
                if !is_inside[index] && can_start(first.first_block()) {
                    run = survey.run_at_start(self, sequence, rest);
                }
                let (taken, after) = rest.split_at(run.map_or(1, |(length, _)| length));
                rest = after;

                if is_inside[index] || run.is_some() {
                    self.cover(func, taken, &mut is_inside);
                }
                let part = run.map_or(first, |(_, sample)| {
                    let body = self.add_sequence();
                    self.sequences[body.0 as usize] = taken.to_vec();
                    Part::Try { first: first.first_block(), sample, body }
                });
                self.sequences[index].push(part);
            }
        }
    }

    fn cover<S: InstructionSet>(&mut self, func: &Function<S>, parts: &[Part], is_inside: &mut [bool]) {
        for &part in parts {
            self.is_covered[part.first_block()] = true;
            for inner in self.nested(func, part) {
                is_inside[inner.0 as usize] = true;
            }
        }
    }

    /// The sequences right inside `part`.
    fn nested<S: InstructionSet>(&self, func: &Function<S>, part: Part) -> Vec<Sequence> {
        match part {
            Part::Loop(_, body) | Part::Try { body, .. } => vec![body],
            Part::Block(block) => {
                let cfg = func.cfg();
                let targets = func.flow(block).branches().iter().map(|branch| branch.target);
                targets
                    .filter(|&target| !cfg.is_retreating(block, target))
                    .filter_map(|target| self.arm(target))
                    .collect()
            }
        }
    }
}

struct Survey<'a, S: InstructionSet> {
    func: &'a Function<S>,
    slots: &'a Slots,
    of_sequence: Vec<Exceptions>,
    /// The outermost sequence that has a part which begins with each block.
    homes: SecondaryMap<Block, Sequence>,
}

impl<'a, S: InstructionSet> Survey<'a, S> {
    fn new(structure: &Structure, func: &'a Function<S>, slots: &'a Slots) -> Self {
        let of_sequence = vec![Exceptions::None; structure.sequences.len()];
        let mut survey = Survey { func, slots, of_sequence, homes: SecondaryMap::new() };
        for (index, parts) in structure.sequences.iter().enumerate().rev() {
            for &part in parts {
                survey.homes[part.first_block()] = Sequence(index as u32);
                survey.of_sequence[index] =
                    survey.join(survey.of_sequence[index], survey.of_part(structure, part));
            }
        }
        survey
    }

    /// If a region should begin with the first of `parts`: how many it covers, and one of its tries.
    fn run_at_start(
        &self,
        structure: &Structure,
        sequence: Sequence,
        parts: &[Part],
    ) -> Option<(usize, Block)> {
        let mut all = self.of_part(structure, parts[0]);
        let Exceptions::Alike { sample, .. } = all else { return None };
        let handler = self.func.flow(sample).branches()[1].target;
        if self.homes[handler].0 > sequence.0 {
            // The handler is inside the first part.
            return None;
        }

        let dominators = self.func.dominators();
        let mut length = 1;
        for (place, &part) in parts.iter().enumerate().skip(1) {
            let own = self.of_part(structure, part);
            let joined = self.join(all, own);
            let is_entered_from_outside = !dominators.dominates(parts[0].first_block(), part.first_block());
            if matches!(joined, Exceptions::Various)
                || is_entered_from_outside
                || part.first_block() == handler
            {
                break;
            }
            all = joined;
            if !matches!(own, Exceptions::None) {
                length = place + 1;
            }
        }
        matches!(all, Exceptions::Alike { count: 2.., .. }).then_some((length, sample))
    }

    fn of_part(&self, structure: &Structure, part: Part) -> Exceptions {
        let own = match part {
            Part::Block(block) if structure.throws_outwards[block] => Exceptions::Various,
            Part::Block(block) => match self.func.flow(block) {
                Flow::Try { branches: [_, failure], .. }
                    if self.func.cfg().is_retreating(block, failure.target) =>
                {
                    Exceptions::Various
                }
                Flow::Try { .. } => Exceptions::Alike { sample: block, count: 1 },
                _ => Exceptions::None,
            },
            _ => Exceptions::None,
        };
        let nested = structure.nested(self.func, part).into_iter();
        nested.fold(own, |all, inner| self.join(all, self.of_sequence[inner.0 as usize]))
    }

    fn join(&self, one: Exceptions, other: Exceptions) -> Exceptions {
        match (one, other) {
            (Exceptions::None, only) | (only, Exceptions::None) => only,
            (Exceptions::Alike { sample, count }, Exceptions::Alike { sample: second, count: more })
                if self.fail_alike(sample, second) =>
            {
                Exceptions::Alike { sample, count: count + more }
            }
            _ => Exceptions::Various,
        }
    }

    /// Whether the two tries keep their exceptions in one variable, assign the same, and go to one block.
    fn fail_alike(&self, one: Block, other: Block) -> bool {
        let failure = |block| match self.func.flow(block) {
            Flow::Try { exception, branches: [_, failure], .. } => (self.slots.of(*exception), failure),
            _ => unreachable!("a sample ends in a try"),
        };
        let (slot, branch) = failure(one);
        let (other_slot, other_branch) = failure(other);
        let source = |&value: &Value| (self.slots.of(value), self.func.constant(value));
        slot == other_slot
            && branch.target == other_branch.target
            && branch.args.iter().map(source).eq(other_branch.args.iter().map(source))
    }
}
