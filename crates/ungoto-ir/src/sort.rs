//! One stable sort for all types, to keep the build short.
//!
//! The standard sorts are compiled again for each element type and each closure, at about 8 kB a time. This one
//! sorts places, through a function pointer, and then moves the elements. It is slower, so the few sorts
//! that show in a profile use the standard ones.

use std::cmp::Ordering;

/// Stable sorts of a slice, which share their code.
pub trait SharedSort<T> {
    /// Sorts by the elements' own order.
    fn shared_sort(&mut self)
    where
        T: Ord;

    /// Sorts by `key`, which is called at most once for each element.
    fn shared_sort_by_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K);
}

impl<T> SharedSort<T> for [T] {
    fn shared_sort(&mut self)
    where
        T: Ord,
    {
        let sources = sorted_places(self.len(), &|one, other| self[one].cmp(&self[other]));
        permute(sources, &mut |one, other| self.swap(one, other));
    }

    fn shared_sort_by_key<K: Ord>(&mut self, mut key: impl FnMut(&T) -> K) {
        if self.len() < 2 {
            return;
        }
        let mut keys = Vec::with_capacity(self.len());
        for element in &*self {
            keys.push(key(element));
        }
        let sources = sorted_places(keys.len(), &|one, other| keys[one].cmp(&keys[other]));
        permute(sources, &mut |one, other| self.swap(one, other));
    }
}

fn sorted_places(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut places: Vec<usize> = (0..count).collect();
    places.sort_by(|&one, &other| compare(one, other));
    places
}

/// Brings to each place the element at its entry of `sources`, a cycle at a time.
fn permute(mut sources: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..sources.len() {
        let mut place = start;
        loop {
            let source = std::mem::replace(&mut sources[place], place);
            if source == start {
                break;
            }
            swap(place, source);
            place = source;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::SharedSort;

    #[test]
    fn it_agrees_with_the_standard_stable_sort() {
        // Every list of up to six keys from 0 to 3, each tagged with its place.
        for length in 0..=6 {
            for digits in 0..4usize.pow(length) {
                let list: Vec<_> = (0..length).map(|place| (digits >> (2 * place) & 3, place)).collect();
                let mut expected = list.clone();
                expected.sort_by_key(|pair| pair.0);

                let mut by_key = list.clone();
                by_key.shared_sort_by_key(|pair| pair.0);
                assert_eq!(by_key, expected);

                let mut whole = list;
                whole.shared_sort();
                assert_eq!(whole, expected);
            }
        }
    }
}
