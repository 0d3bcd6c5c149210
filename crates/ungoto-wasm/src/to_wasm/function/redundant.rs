//! Removes assignments of what a local already holds: its initial zero, a constant, or another local's value.
//!
//! One forward walk over the structured code follows a bounded number of locals, so the time is linear.

use rustc_hash::FxHashMap;

use super::{Ins, Label};
use crate::ir::{Constant, Type};

const FOLLOWED: usize = 64;

/// What each followed local holds: 0 if that is unknown, else the number of a constant or of a local.
type State = Vec<u32>;

fn meet(into: &mut Option<State>, state: &Option<State>) {
    match (into.as_mut(), state) {
        (Some(into), Some(state)) => {
            into.iter_mut().zip(state).filter(|(one, other)| one != other).for_each(|(one, _)| *one = 0)
        }
        (None, _) => into.clone_from(state),
        _ => {}
    }
}

struct Construct {
    label: Label,
    /// What holds where an `if` has not been taken.
    skipped: Option<State>,
    is_loop: bool,
}

pub(super) fn remove_sets(code: &mut [Ins], types: &[Type], param_count: usize) {
    let mut counts = vec![0u32; types.len()];
    for pair in code.windows(2) {
        if let [Ins::Constant(_) | Ins::Get(_), Ins::Set(local)] = pair {
            counts[*local as usize] += 1;
        }
    }
    let mut followed: Vec<usize> = (0..types.len()).filter(|&local| counts[local] > 0).collect();
    if followed.is_empty() || code.iter().any(|ins| matches!(ins, Ins::TryTable(..))) {
        return;
    }
    followed.sort_by_key(|&local| std::cmp::Reverse(counts[local]));
    followed.truncate(FOLLOWED);
    let mut places = vec![None; types.len()];
    followed.iter().enumerate().for_each(|(place, &local)| places[local] = Some(place));
    let mut constants = FxHashMap::<Constant, u32>::default();
    let mut number = |constant| {
        let next = (types.len() + 1 + constants.len()) as u32;
        *constants.entry(constant).or_insert(next)
    };
    let initial = |&local: &usize| {
        Constant::default_of(types[local]).filter(|_| local >= param_count).map_or(0, &mut number)
    };
    let mut state: Option<State> = Some(followed.iter().map(initial).collect());
    let mut written_in_loops = written_in_loops(code, &places).into_iter();
    let (mut open, mut at_labels) = (Vec::<Construct>::new(), FxHashMap::<Label, Option<State>>::default());
    for at in 0..code.len() {
        match &code[at] {
            &Ins::Set(local) | &Ins::Tee(local) => {
                let Some(state) = &mut state else { continue };
                let source = match code[at.max(1) - 1] {
                    Ins::Constant(constant) => number(constant),
                    Ins::Get(other) => other + 1,
                    _ => 0,
                };
                if source != 0 && places[local as usize].is_some_and(|place| state[place] == source) {
                    let emptied = if matches!(code[at], Ins::Set(_)) { at - 1 } else { at };
                    code[emptied..=at].fill(Ins::Nothing);
                } else {
                    state.iter_mut().filter(|held| **held == local + 1).for_each(|held| *held = 0);
                    places[local as usize].into_iter().for_each(|place| state[place] = source);
                }
            }
            &Ins::Block(label, _) => open.push(Construct { label, skipped: None, is_loop: false }),
            &Ins::If(label, _) => open.push(Construct { label, skipped: state.clone(), is_loop: false }),
            &Ins::Loop(label, _) => {
                let written = written_in_loops.next().unwrap_or(u64::MAX);
                for (place, held) in state.iter_mut().flatten().enumerate() {
                    *held =
                        if written >> place & 1 == 1 || *held as usize <= types.len() { 0 } else { *held };
                }
                open.push(Construct { label, skipped: None, is_loop: true });
            }
            Ins::Else => {
                let construct = open.last_mut().expect("an `else` is in an `if`");
                meet(at_labels.entry(construct.label).or_default(), &state);
                state = construct.skipped.take();
            }
            Ins::End => {
                let construct = open.pop().expect("an `end` closes something");
                meet(&mut state, &construct.skipped);
                meet(
                    &mut state,
                    &at_labels.remove(&construct.label).flatten().filter(|_| !construct.is_loop),
                );
            }
            Ins::BrIf(label) => meet(at_labels.entry(*label).or_default(), &state),
            Ins::Br(label) => meet(at_labels.entry(*label).or_default(), &state.take()),
            Ins::BrTable(labels) => {
                let state = state.take();
                labels.iter().for_each(|&label| meet(at_labels.entry(label).or_default(), &state));
            }
            Ins::Return | Ins::Unreachable => state = None,
            _ => {}
        }
    }
}

/// For each loop in order, a bit for each followed local that it assigns.
fn written_in_loops(code: &[Ins], places: &[Option<usize>]) -> Vec<u64> {
    let (mut written, mut open, mut current) = (Vec::new(), Vec::new(), 0u64);
    for ins in code {
        match *ins {
            Ins::Set(local) | Ins::Tee(local) => {
                current |= places[local as usize].map_or(0, |place| 1 << place)
            }
            Ins::Block(..) | Ins::If(..) => open.push(None),
            Ins::Loop(..) => {
                open.push(Some((written.len(), std::mem::take(&mut current))));
                written.push(0);
            }
            Ins::End => {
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
