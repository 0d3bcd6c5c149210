//! What an instruction does besides computing its results.

use crate::Value;

/// One of up to eight kinds of state that never overlap, such as linear memory and globals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Heap(u8);

impl Heap {
    /// How many heaps there are.
    pub const COUNT: usize = 8;

    /// The heap numbered `index`, which is below [`Heap::COUNT`].
    #[inline]
    pub const fn new(index: usize) -> Self {
        assert!(index < Self::COUNT);
        Heap(index as u8)
    }

    /// The heap's number.
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// Every heap.
    pub fn all() -> impl Iterator<Item = Heap> {
        (0..Self::COUNT).map(Heap::new)
    }
}

/// A set of separate facts about an instruction. Combine them with `|` or [`Effects::and`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Effects(u32);

impl Effects {
    /// The results depend on the arguments alone, and nothing else happens.
    pub const NONE: Self = Effects(0);
    /// May read every heap.
    pub const READS_ALL: Self = Effects(0xFF);
    /// May write every heap.
    pub const WRITES_ALL: Self = Effects(0xFF << 8);
    /// May end the whole call, past every handler. The heaps stay observable afterwards.
    pub const TRAPS: Self = Effects(1 << 16);
    /// May trap, in a way that can't be told from any other trap of this kind; so two may swap.
    pub const TRAPS_ALIKE: Self = Effects(1 << 17);
    /// May throw an exception, which a [`Flow::Try`](crate::Flow::Try) can catch.
    pub const THROWS: Self = Effects(1 << 18);
    /// May throw, but the exception may wait for the first use of a result, which would fail alike.
    pub const THROWS_DELAYABLY: Self = Effects(1 << 19);
    /// May not return.
    pub const DIVERGES: Self = Effects(1 << 20);
    /// Makes an object with an identity of its own, so it is never merged with its twin.
    pub const ALLOCATES: Self = Effects(1 << 21);
    /// May let other code run, such as a collector or another task.
    pub const SUSPENDS: Self = Effects(1 << 22);
    /// Orders every memory access around it, as a fence does.
    pub const SYNCHRONIZES: Self = Effects(1 << 23);
    /// May do anything, as a call to an unknown function does.
    pub const ANY: Self = Effects(0xFF_FFFF);

    const THROWING: Self = Self::THROWS.and(Self::THROWS_DELAYABLY);
    const TRAPPING: Self = Self::TRAPS.and(Self::TRAPS_ALIKE);
    const FIRM_EXITS: Self = Self::TRAPS.and(Self::THROWS).and(Self::DIVERGES).and(Self::SUSPENDS);
    const EXITS: Self = Self::FIRM_EXITS.and(Self::THROWING).and(Self::TRAPPING);

    /// May read `heap`.
    pub const fn reading(heap: Heap) -> Self {
        Effects(1 << heap.0)
    }

    /// May write `heap`.
    pub const fn writing(heap: Heap) -> Self {
        Effects(1 << (8 + heap.0))
    }

    /// The facts of both.
    pub const fn and(self, other: Self) -> Self {
        Effects(self.0 | other.0)
    }

    /// These facts, less those of `other`.
    pub const fn without(self, other: Self) -> Self {
        Effects(self.0 & !other.0)
    }

    /// Whether any fact of `other` is among these.
    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether there is no effect at all, so that the instruction may run anywhere its arguments exist.
    pub const fn is_none(self) -> bool {
        self.0 == 0
    }

    /// Whether a handler may be reached.
    pub const fn may_throw(self) -> bool {
        self.intersects(Self::THROWING)
    }

    /// Whether what follows may not run, or the heaps may be seen by others first.
    pub const fn may_exit(self) -> bool {
        self.intersects(Self::EXITS)
    }

    /// Whether the instruction can be dropped when nothing uses its results.
    pub const fn is_removable(self) -> bool {
        self.without(Self::READS_ALL.and(Self::ALLOCATES)).is_none()
    }

    /// Whether a second run, with the same arguments and heaps, would give the same and add nothing.
    pub const fn is_repeatable(self) -> bool {
        self.without(Self::READS_ALL.and(Self::TRAPPING).and(Self::THROWING)).is_none()
    }

    /// Whether the instruction is repeatable whatever the heaps hold.
    pub const fn depends_only_on_arguments(self) -> bool {
        self.is_repeatable() && !self.intersects(Self::READS_ALL)
    }

    /// The facts that another instruction must lack to change places with this one.
    #[doc(hidden)]
    pub const fn conflicting(self) -> Self {
        let reads = self.0 & 0xFF;
        let writes = self.0 >> 8 & 0xFF;
        let mut all = Effects(writes | (reads | writes) << 8);
        let rules = [
            (Self::WRITES_ALL, Self::EXITS),
            (Self::EXITS, Self::WRITES_ALL.and(Self::FIRM_EXITS).and(Self::SYNCHRONIZES)),
            (Self::FIRM_EXITS, Self::EXITS),
            (Self::TRAPS_ALIKE, Self::THROWS_DELAYABLY),
            (Self::THROWS_DELAYABLY, Self::TRAPS_ALIKE),
            (Self::SUSPENDS, Self::ALLOCATES),
            (Self::ALLOCATES, Self::SUSPENDS),
            (Self::SYNCHRONIZES, Self::ANY.without(Self::ALLOCATES)),
            (Self::READS_ALL.and(Self::WRITES_ALL), Self::SYNCHRONIZES),
        ];
        let mut rule = 0;
        while rule < rules.len() {
            if self.intersects(rules[rule].0) {
                all = all.and(rules[rule].1);
            }
            rule += 1;
        }
        all
    }

    /// Whether two instructions must keep their order, with nothing known of their addresses.
    pub const fn conflicts_with(self, other: Self) -> bool {
        self.conflicting().intersects(other)
    }

    /// Each fact by itself, with a number below 24 that identifies it.
    #[doc(hidden)]
    pub fn facts(self) -> impl Iterator<Item = usize> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let fact = (rest != 0).then(|| rest.trailing_zeros() as usize);
            rest &= rest.wrapping_sub(1);
            fact
        })
    }
}

impl std::ops::BitOr for Effects {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.and(other)
    }
}

impl std::ops::BitOrAssign for Effects {
    fn bitor_assign(&mut self, other: Self) {
        *self = self.and(other);
    }
}

/// The one place in one heap that a load or a store touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Access {
    /// The heap.
    pub heap: Heap,
    /// A part of the heap that overlaps no other, such as one global or one field.
    pub space: u32,
    /// The pointer or object, if there is one.
    pub base: Option<Value>,
    /// Which element of `base` it is, if that is an array.
    pub index: Option<Value>,
    /// What is added to `base`, without wrapping.
    pub offset: u64,
    /// How many units are touched.
    pub size: u32,
    /// What a store writes; `None` for a load.
    pub stored: Option<Value>,
}

impl Access {
    /// A load of one unit, from `space` of `heap`, through `base`.
    pub fn load(heap: Heap, space: u32, base: Option<Value>) -> Self {
        Access { heap, space, base, index: None, offset: 0, size: 1, stored: None }
    }

    /// A store of one unit.
    pub fn store(heap: Heap, space: u32, base: Option<Value>, value: Value) -> Self {
        Access { stored: Some(value), ..Self::load(heap, space, base) }
    }

    /// The same, for the element at `index`. Every access of its space must have an index.
    pub fn indexed(self, index: Value) -> Self {
        Access { index: Some(index), ..self }
    }

    /// The same, for `size` units from `offset`.
    pub fn spanning(self, offset: u64, size: u32) -> Self {
        Access { offset, size, ..self }
    }
}
