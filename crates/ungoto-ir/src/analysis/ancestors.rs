//! Searches a node's ancestors in logarithmic time, by the skew-binary jump pointers of Myers (1983).

pub(crate) struct Ancestors {
    parents: Vec<u32>,
    jumps: Vec<u32>,
}

impl Ancestors {
    /// A tree from each node's parent, which comes earlier. Node 0 is the root, and its own parent.
    pub(crate) fn new(parents: impl Iterator<Item = u32>) -> Self {
        let parents: Vec<u32> = parents.collect();
        let mut jumps = vec![0u32; parents.len()];
        let mut depths = vec![0u32; parents.len()];
        for node in 1..parents.len() {
            let parent = parents[node] as usize;
            let once = jumps[parent] as usize;
            let twice = jumps[once] as usize;
            depths[node] = depths[parent] + 1;
            let is_even = depths[parent] - depths[once] == depths[once] - depths[twice];
            jumps[node] = if is_even { twice } else { parent } as u32;
        }
        Ancestors { parents, jumps }
    }

    pub(crate) fn parent(&self, node: u32) -> u32 {
        self.parents[node as usize]
    }

    /// The highest ancestor up to which `holds` is true, or `node`. Once false on the way up, it stays so.
    pub(crate) fn highest(&self, mut node: u32, holds: impl Fn(u32) -> bool) -> u32 {
        while node != 0 && holds(self.parent(node)) {
            let jump = self.jumps[node as usize];
            node = if holds(jump) { jump } else { self.parent(node) };
        }
        node
    }
}
