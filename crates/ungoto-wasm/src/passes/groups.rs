//! Sorts functions into groups by a key, for the passes that merge them.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use ungoto_ir::SharedSort;

/// The groups that have several members. Members keep their order, and so do groups, by their first members.
pub(super) fn by_key<K: Eq + Hash>(
    functions: impl IntoIterator<Item = u32>,
    mut key_of: impl FnMut(u32) -> K,
) -> Vec<Vec<u32>> {
    let mut places = FxHashMap::default();
    let mut groups: Vec<Vec<u32>> = Vec::new();
    for function in functions {
        let place = *places.entry(key_of(function)).or_insert(groups.len());
        match groups.get_mut(place) {
            Some(group) => group.push(function),
            None => groups.push(vec![function]),
        }
    }
    groups.retain(|group| group.len() > 1);
    groups
}

/// Splits each group by a further key.
pub(super) fn refined<K: Eq + Hash>(groups: &[Vec<u32>], mut key_of: impl FnMut(u32) -> K) -> Vec<Vec<u32>> {
    let mut parts: Vec<Vec<u32>> =
        groups.iter().flat_map(|group| by_key(group.iter().copied(), &mut key_of)).collect();
    parts.shared_sort_by_key(|group| group[0]);
    parts
}
