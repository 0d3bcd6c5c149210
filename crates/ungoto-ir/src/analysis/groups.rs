//! Many short lists in one allocation.

/// Items grouped by a small integer key. Each group keeps the order in which its items were given.
#[derive(Clone, Debug)]
pub struct Groups<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Groups<T> {
    /// Groups `pairs` by their keys, which are below `key_count`.
    pub fn new(key_count: usize, pairs: &[(u32, T)]) -> Self {
        let mut starts = vec![0u32; key_count + 2];
        for &(key, _) in pairs {
            starts[key as usize + 2] += 1;
        }
        for key in 2..starts.len() {
            starts[key] += starts[key - 1];
        }
        let mut items: Vec<T> = pairs.iter().map(|pair| pair.1).collect();
        for &(key, item) in pairs {
            let next = &mut starts[key as usize + 1];
            items[*next as usize] = item;
            *next += 1;
        }
        starts.pop();
        Groups { starts, items }
    }

    /// The items of `key`; none if the key is out of range.
    pub fn get(&self, key: usize) -> &[T] {
        match self.starts.get(key..key + 2) {
            Some(&[start, end]) => &self.items[start as usize..end as usize],
            _ => &[],
        }
    }
}
