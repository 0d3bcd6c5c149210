//! Removes assignments of what a local already holds: its initial zero, a constant, or another local's value.
//!
//! One forward walk over the structured code follows a bounded number of locals, so the time is linear.

use rustc_hash::FxHashMap;
use ungoto_ir::SharedSort;

use super::ins::{Ins, Label};
use crate::encoded::code::target_of;
use crate::ir::{Constant, Type};

const FOLLOWED: usize = 64;

/// What a local is known to hold.
#[derive(Clone, Copy, PartialEq)]
enum Content {
    Unknown,
    /// By its number in [`Walk::constants`].
    Constant(u32),
    /// The same as this other local.
    Local(u32),
}

/// The content of each followed local; `None` where the code can't be reached.
type State = Option<Vec<Content>>;

fn meet(into: &mut State, state: &State) {
    match (into.as_mut(), state) {
        (Some(into), Some(state)) => {
            for (one, other) in into.iter_mut().zip(state) {
                if one != other {
                    *one = Content::Unknown;
                }
            }
        }
        (None, _) => into.clone_from(state),
        _ => {}
    }
}

struct Construct {
    label: Label,
    /// What holds where an `if` has not been taken.
    skipped: State,
    is_loop: bool,
}

struct Walk {
    /// For each local that is followed, its place in a state.
    places: Vec<Option<usize>>,
    followed: usize,
    constants: FxHashMap<Constant, u32>,
    state: State,
    open: Vec<Construct>,
    /// What holds on all the branches so far to each open label.
    at_labels: FxHashMap<Label, State>,
}

pub(super) fn remove_sets(code: &mut [Ins], types: &[Type], param_count: usize) {
    let followed = most_often_copied_to(code, types.len());
    if followed.is_empty() {
        return;
    }

    let mut walk = Walk {
        places: vec![None; types.len()],
        followed: followed.len(),
        constants: FxHashMap::default(),
        state: None,
        open: Vec::new(),
        at_labels: FxHashMap::default(),
    };
    let mut initial = Vec::new();
    for (place, &local) in followed.iter().enumerate() {
        walk.places[local] = Some(place);
        initial.push(match Constant::default_of(types[local]) {
            Some(zero) if local >= param_count => walk.content_of(zero),
            _ => Content::Unknown,
        });
    }
    walk.state = Some(initial);

    let mut written_in_loops = written_in_loops(code, &walk.places).into_iter();
    for at in 0..code.len() {
        match code[at] {
            Ins::Set(local) | Ins::Tee(local) => walk.assign(code, at, local.slot),
            Ins::Loop(label, _) => walk.enter_loop(label, written_in_loops.next().unwrap_or(u64::MAX)),
            ref other => walk.control(other),
        }
    }
}

/// The locals that most often get a constant or another local.
fn most_often_copied_to(code: &[Ins], local_count: usize) -> Vec<usize> {
    let mut counts = vec![0u32; local_count];
    for pair in code.windows(2) {
        if let [Ins::Constant(_) | Ins::Get(_), Ins::Set(local)] = pair {
            counts[local.slot as usize] += 1;
        }
    }
    let mut locals: Vec<usize> = (0..local_count).filter(|&local| counts[local] > 0).collect();
    locals.shared_sort_by_key(|&local| std::cmp::Reverse(counts[local]));
    locals.truncate(FOLLOWED);
    locals
}

impl Walk {
    /// The state of a handler, which any point of what it covers may lead to.
    fn unknown(&self) -> State {
        Some(vec![Content::Unknown; self.followed])
    }

    fn content_of(&mut self, constant: Constant) -> Content {
        let next = self.constants.len() as u32;
        Content::Constant(*self.constants.entry(constant).or_insert(next))
    }

    fn assign(&mut self, code: &mut [Ins], at: usize, local: u32) {
        let source = match code[at.saturating_sub(1)] {
            Ins::Constant(constant) => self.content_of(constant),
            Ins::Get(other) => Content::Local(other.slot),
            _ => Content::Unknown,
        };
        let place = self.places[local as usize];
        let Some(state) = &mut self.state else { return };

        if source != Content::Unknown && place.is_some_and(|place| state[place] == source) {
            // A tee's value is still wanted.
            let first = if matches!(code[at], Ins::Set(_)) { at - 1 } else { at };
            code[first..=at].fill(Ins::Nothing);
            return;
        }
        for held in state.iter_mut().filter(|held| **held == Content::Local(local)) {
            *held = Content::Unknown;
        }
        if let Some(place) = place {
            state[place] = source;
        }
    }

    /// Only a constant in a local that the loop doesn't assign is known in every turn.
    fn enter_loop(&mut self, label: Label, written: u64) {
        for (place, held) in self.state.iter_mut().flatten().enumerate() {
            if written >> place & 1 == 1 || !matches!(held, Content::Constant(_)) {
                *held = Content::Unknown;
            }
        }
        self.open.push(Construct { label, skipped: None, is_loop: true });
    }

    fn control(&mut self, ins: &Ins) {
        match *ins {
            Ins::Block(label, _) | Ins::Try(label, _) => {
                self.open.push(Construct { label, skipped: None, is_loop: false })
            }
            Ins::TryTable(label, _, ref catches) => {
                for mut catch in catches.iter().copied() {
                    self.at_labels.insert(*target_of(&mut catch), self.unknown());
                }
                self.open.push(Construct { label, skipped: None, is_loop: false });
            }
            Ins::If(label, _) => {
                self.open.push(Construct { label, skipped: self.state.clone(), is_loop: false })
            }
            Ins::Else | Ins::Catch(_) => {
                let construct = self.open.last_mut().expect("a construct is open");
                meet(self.at_labels.entry(construct.label).or_default(), &self.state);
                self.state = if *ins == Ins::Else { construct.skipped.take() } else { self.unknown() };
            }
            Ins::End | Ins::Delegate(_) => {
                let construct = self.open.pop().expect("an `end` closes something");
                meet(&mut self.state, &construct.skipped);
                let branched = self.at_labels.remove(&construct.label).flatten();
                if !construct.is_loop {
                    meet(&mut self.state, &branched);
                }
            }

            Ins::BrIf(label) | Ins::BrOnNull(label) | Ins::BrOnNonNull(label) => {
                meet(self.at_labels.entry(label).or_default(), &self.state)
            }
            Ins::Br(label) => meet(self.at_labels.entry(label).or_default(), &self.state.take()),
            Ins::BrTable(ref labels) => {
                let state = self.state.take();
                for &label in labels {
                    meet(self.at_labels.entry(label).or_default(), &state);
                }
            }
            _ if ins.leaves() => self.state = None,
            _ => {}
        }
    }
}

/// For each loop in order, a bit for each followed local that it assigns.
fn written_in_loops(code: &[Ins], places: &[Option<usize>]) -> Vec<u64> {
    let mut written = Vec::new();
    // For each open construct that is a loop: its number, and the bits from before it.
    let mut open = Vec::new();
    let mut current = 0u64;
    for ins in code {
        match *ins {
            Ins::Set(local) | Ins::Tee(local) => {
                current |= places[local.slot as usize].map_or(0, |place| 1 << place)
            }
            Ins::Loop(..) => {
                open.push(Some((written.len(), std::mem::take(&mut current))));
                written.push(0);
            }
            _ if ins.opens().is_some() => open.push(None),
            Ins::End | Ins::Delegate(_) => {
                if let Some((index, outer)) = open.pop().flatten() {
                    written[index] = current;
                    current |= outer;
                }
            }
            _ => {}
        }
    }
    written
}
