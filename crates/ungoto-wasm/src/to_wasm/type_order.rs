//! Puts the types that a module needs into recursion groups, and those in order.

use super::favourites::{self, Unit};
use super::layout::SHORT_INDICES;
use crate::analysis::needs::is_plain_type;
use crate::analysis::visibility::{public_types, types_named_by};
use crate::ir::Wasm;

/// A recursion group of the output.
#[derive(Default)]
pub(super) struct Group {
    /// By their old indices.
    pub members: Vec<u32>,
    /// How many empty structs follow them, only so that no other group is the same.
    pub padding: usize,
}

/// The input's groups that are needed, as it has them. `counts` says how often each type is named.
pub(super) fn as_in_input(set: &Wasm, counts: &[u32]) -> Vec<Group> {
    let needed = |group: &std::ops::Range<u32>| group.clone().filter(|&ty| counts[ty as usize] > 0).collect();
    let groups = set.groups.iter().map(|group| Group { members: needed(group), padding: 0 });
    groups.filter(|group| !group.members.is_empty()).collect()
}

/// The same groups, with those first that are named most.
pub(super) fn by_use(set: &Wasm, counts: &[u32], groups: Vec<Group>) -> Vec<Group> {
    reordered(set, counts, groups, |ty| types_named_by(set, ty))
}

/// For a closed world: the private types share one group. That keeps them distinct, and frees their order.
pub(super) fn with_private_joined(set: &Wasm, counts: &[u32]) -> Vec<Group> {
    let is_public = public_types(set);
    let (public, private): (Vec<Group>, Vec<Group>) =
        as_in_input(set, counts).into_iter().partition(|group| is_public[group.members[0] as usize]);
    let members = private.into_iter().flat_map(|group| group.members);
    let alone = members.map(|ty| Group { members: vec![ty], padding: 0 }).collect();
    let ordered = reordered(set, counts, alone, |ty| set.ancestors(ty).skip(1).take(1).collect());
    let mut joined =
        Group { members: ordered.into_iter().flat_map(|group| group.members).collect(), padding: 0 };
    if joined.members.is_empty() {
        return by_use(set, counts, public);
    }

    let rivals = public.iter().filter(|group| !is_plain_type(set, group.members[0]));
    let sizes: Vec<usize> = rivals.map(|group| group.members.len()).collect();
    while sizes.contains(&(joined.members.len() + joined.padding)) {
        joined.padding += 1;
    }

    // Only the public types that the private ones lead to come before them.
    let mut is_early = vec![false; set.types.len()];
    let mut early = Vec::new();
    let mut late = Vec::new();
    let mark = |is_early: &mut [bool], group: &Group| {
        for named in group.members.iter().flat_map(|&ty| types_named_by(set, ty)) {
            is_early[set.canonical_types[named as usize] as usize] = true;
        }
    };
    mark(&mut is_early, &joined);
    for group in public.into_iter().rev() {
        if group.members.iter().any(|&ty| is_early[ty as usize]) {
            mark(&mut is_early, &group);
            early.push(group);
        } else {
            late.push(group);
        }
    }
    early.into_iter().rev().chain([joined]).chain(late.into_iter().rev()).collect()
}

/// `earlier` gives the types that must not come after a type. Those that are not in `groups` don't count.
fn reordered(
    set: &Wasm,
    counts: &[u32],
    mut groups: Vec<Group>,
    earlier: impl Fn(u32) -> Vec<u32>,
) -> Vec<Group> {
    let mut places = vec![None; set.types.len()];
    for (place, group) in groups.iter().enumerate() {
        for &ty in &group.members {
            places[ty as usize] = Some(place);
        }
    }

    let unit = |(place, Group { members, .. }): (usize, &Group)| {
        let uses = members.iter().map(|&ty| u64::from(counts[ty as usize])).sum();
        let named = members.iter().flat_map(|&ty| earlier(ty));
        let needs = named.filter_map(|ty| places[set.canonical_types[ty as usize] as usize]);
        Unit::new(place, members.len(), uses, needs)
    };
    let units: Vec<Unit> = groups.iter().enumerate().map(unit).collect();
    favourites::order(&units, SHORT_INDICES)
        .into_iter()
        .map(|place| std::mem::take(&mut groups[place]))
        .collect()
}
