//! Finds each web a local of its type that no other holds at the same time.

use std::cmp::Reverse;

use ungoto_ir::SharedSort;

use super::events::LocalSet;
use super::webs::{Webs, members};
use crate::ir::Type;
use crate::to_wasm::layout::SHORT_INDICES;

/// How many locals may be added where earlier choices have left a web no room. More could swell the frame.
const MAX_ADDED: usize = 2;

/// The parameters and the locals that have short indices.
pub(super) struct Frame {
    types: Vec<Type>,
    param_count: usize,
    /// All but the locals without a default, for which validation tracks each write.
    pub movable: LocalSet,
    /// Whether the function has no others.
    is_whole: bool,
}

/// Which locals are in use at each point.
struct Occupancy<'a> {
    webs: &'a Webs,
    points: Vec<LocalSet>,
}

impl Occupancy<'_> {
    fn during(&self, web: usize) -> LocalSet {
        self.webs.spans(web).flat_map(|span| &self.points[span]).fold(0, |all, set| all | set)
    }

    fn occupy(&mut self, web: usize, index: u8) {
        let bit: LocalSet = 1 << index;
        for span in self.webs.spans(web) {
            for set in &mut self.points[span] {
                *set |= bit;
            }
        }
    }
}

impl Frame {
    pub fn of(params: &[Type], locals: &[(u32, Type)]) -> Self {
        let locals = locals.iter().flat_map(|&(count, ty)| std::iter::repeat_n(ty, count as usize));
        let mut types: Vec<Type> = params.iter().copied().chain(locals).take(SHORT_INDICES + 1).collect();
        let is_whole = types.len() <= SHORT_INDICES;
        types.truncate(SHORT_INDICES);

        let mut movable = 0;
        for (index, ty) in types.iter().enumerate() {
            movable |= LocalSet::from(index < params.len() || ty.is_defaultable()) << index;
        }
        Frame { types, param_count: params.len(), movable, is_whole }
    }

    /// For each movable index, those that have its type.
    fn alike(&self) -> Vec<LocalSet> {
        let mut alike = vec![0; self.types.len()];
        let mut rest = self.movable;
        while let Some(first) = members(rest).next() {
            let same = members(rest).filter(|&index| self.types[index] == self.types[first]);
            let same = same.fold(0, |set: LocalSet, index| set | 1 << index);
            for index in members(same) {
                alike[index] = same;
            }
            rest &= !same;
        }
        alike
    }

    /// An index for each web; `None` if one finds no room.
    ///
    /// `choose` may pick one for a web, from those that are free. It sees those that have been given so far.
    pub fn assign(
        &mut self,
        webs: &Webs,
        choose: impl Fn(usize, LocalSet, &[Option<u8>]) -> Option<u8>,
    ) -> Option<Vec<u8>> {
        let mut alike = self.alike();
        let mut indices = vec![None; webs.locals.len()];
        let mut occupancy = Occupancy { webs, points: vec![0; webs.point_count] };

        // An argument stays where it arrives, and nothing else that is read unwritten may have a parameter.
        let is_argument =
            |&web: &usize| webs.is_live_at_start(web) && usize::from(webs.locals[web]) < self.param_count;
        let (arguments, mut others): (Vec<usize>, Vec<usize>) = (0..webs.locals.len()).partition(is_argument);
        occupancy.points[0] = !LocalSet::MAX.checked_shl(self.param_count as u32).unwrap_or(0);
        for web in arguments {
            occupancy.occupy(web, webs.locals[web]);
            indices[web] = Some(webs.locals[web]);
        }

        // The most used choose first. Those with about as many uses keep their order, so that models come first.
        let mut uses = vec![0u32; webs.locals.len()];
        for access in &webs.accesses {
            uses[access.web as usize] += 1;
        }
        others.shared_sort_by_key(|&web| Reverse(uses[web] / 2));

        for web in others {
            let old = webs.locals[web];
            let mut free = alike[usize::from(old)] & !occupancy.during(web);
            if free == 0 {
                free = self.add_like(old.into(), &mut alike)?;
            }
            let plain = if free >> old & 1 == 1 { old } else { free.trailing_zeros() as u8 };
            let index = choose(web, free, &indices).unwrap_or(plain);
            occupancy.occupy(web, index);
            indices[web] = Some(index);
        }
        indices.into_iter().collect()
    }

    /// Adds a local with the type of the one at `index`, if there is room. `alike` has the original ones.
    fn add_like(&mut self, index: usize, alike: &mut [LocalSet]) -> Option<LocalSet> {
        let limit = SHORT_INDICES.min(alike.len() + MAX_ADDED);
        if self.types.len() >= limit || !self.types[index].is_defaultable() {
            return None;
        }
        let (added, same) = (1 << self.types.len(), alike[index]);
        for set in alike.iter_mut().filter(|set| **set == same) {
            *set |= added;
        }
        self.movable |= added;
        self.types.push(self.types[index]);
        Some(added)
    }

    /// The locals, up to the last that is still in use; `None` if those of longer indices pin them all.
    pub fn declared(&self, indices: &[u8]) -> Option<Vec<(u32, Type)>> {
        let pinned = (0..self.types.len()).filter(|&index| self.movable >> index & 1 == 0);
        let end =
            indices.iter().map(|&index| usize::from(index)).chain(pinned).max().map_or(0, |last| last + 1);
        self.is_whole.then(|| self.types[..end].iter().skip(self.param_count).map(|&ty| (1, ty)).collect())
    }
}
