//! Disjoint sets of small integers.

/// Disjoint sets of the numbers below a bound, with path halving.
#[derive(Clone, Debug)]
pub struct UnionFind(Vec<u32>);

impl UnionFind {
    /// One set for each number below `count`.
    pub fn new(count: usize) -> Self {
        UnionFind((0..count as u32).collect())
    }

    /// The number that stands for the set of `member`.
    pub fn find(&mut self, mut member: usize) -> usize {
        while self.0[member] as usize != member {
            self.0[member] = self.0[self.0[member] as usize];
            member = self.0[member] as usize;
        }
        member
    }

    /// Moves the set of `member` into that of `into`, whose representative stays.
    pub fn merge(&mut self, member: usize, into: usize) {
        let member = self.find(member);
        let into = self.find(into);
        self.0[member] = into as u32;
    }
}
