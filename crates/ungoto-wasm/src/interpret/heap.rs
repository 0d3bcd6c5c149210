//! Structs, arrays and exceptions, with a conservative mark-and-sweep collector.

use super::{Bits, Reference};

/// The collector runs when this many values, or as many as survived it, have been allocated.
const LEAST_BUDGET: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Object {
    /// The number of its type, or an exception's tag.
    pub kind: u32,
    pub items: Box<[Bits]>,
}

#[derive(Default)]
pub(super) struct Heap {
    pub objects: Vec<Object>,
    free: Vec<u32>,
    allocated: usize,
    survived: usize,
}

impl Heap {
    pub fn allocate(&mut self, kind: u32, items: Box<[Bits]>) -> u32 {
        self.allocated += 2 + items.len();
        let address = self.free.pop().unwrap_or_else(|| {
            self.objects.push(Object::default());
            self.objects.len() as u32 - 1
        });
        self.objects[address as usize] = Object { kind, items };
        address
    }

    pub fn is_due(&self) -> bool {
        self.allocated > LEAST_BUDGET.max(self.survived)
    }

    pub fn collect<'a>(&mut self, roots: impl Iterator<Item = &'a Bits>) {
        let object = |&bits: &Bits| Reference::of(bits).object().filter(|&at| at < self.objects.len());
        let mut is_live = vec![false; self.objects.len()];
        let mut pending = Vec::from_iter(roots.filter_map(object));
        let mut survived = 0;
        while let Some(at) = pending.pop() {
            if !std::mem::replace(&mut is_live[at], true) {
                survived += 2 + self.objects[at].items.len();
                pending.extend(self.objects[at].items.iter().filter_map(object));
            }
        }
        self.free = (0..is_live.len() as u32).filter(|&at| !is_live[at as usize]).collect();
        for &at in &self.free {
            self.objects[at as usize] = Object::default();
        }
        self.allocated = 0;
        self.survived = survived;
    }
}
