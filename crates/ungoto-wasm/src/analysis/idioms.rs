//! Recognizes loops that only copy, fill, compare or search bytes.
//!
//! Such a loop is never replaced. Before it starts, the runtime does as many of its turns as it safely can in
//! one `bytes` operation, and its counters are moved on by that many. The loop itself then does the rest, so
//! its exits and its traps stay its own.

use smallvec::SmallVec;
use ungoto_ir::analysis::{Range, as_offset, operation};
use ungoto_ir::{Arithmetic, Block, Branch, Comparison, Inst, InstructionSet, SharedSort, Value};

use crate::ir::{Body, Code, Kind, Type, Wasm};

const MAX_BLOCKS: u32 = 3;
const MAX_ACCESSES: usize = 32;

/// A header parameter, plus perhaps a value from outside the loop, plus a constant; all modulo 2^32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moving {
    pub param: usize,
    pub outside: Option<Value>,
    pub added: i128,
}

/// The loop goes on while `counter` has not reached `limit`; zero if that is `None`.
#[derive(Clone, Copy, Debug)]
pub struct Count {
    pub counter: Moving,
    pub limit: Option<Value>,
    /// Whether it also ends when the counter starts beyond the limit, as an unsigned number.
    pub is_ordered: bool,
}

/// Each `Moving` is the address of the first byte that a turn touches.
#[derive(Clone, Copy, Debug)]
pub enum Work {
    Copy {
        to: Moving,
        from: Moving,
    },
    Fill {
        to: Moving,
        value: Value,
        width: u32,
    },
    /// Goes on while the bytes are equal.
    Compare(Moving, Moving),
    /// Goes on until the byte is this value, or zero.
    Search(Moving, Option<Value>),
}

#[derive(Clone, Debug)]
pub struct Idiom {
    /// What each turn adds to each parameter.
    pub steps: SmallVec<[i128; 4]>,
    pub count: Option<Count>,
    pub work: Work,
    /// How many bytes a turn takes.
    pub stride: i128,
}

fn signed(bits: u64) -> i128 {
    Range::constant(32, bits).bounds(true).0
}

struct Matcher<'a> {
    set: &'a Wasm,
    func: &'a Body,
    header: Block,
}

/// The loop stays while `value` is true if `holds`, and else while it is false.
#[derive(Clone, Copy)]
struct Condition {
    value: Value,
    holds: bool,
}

/// One turn of a loop that has no other way round.
struct Turn<'a> {
    conditions: Vec<Condition>,
    /// The instructions that have any effect.
    accesses: Vec<Inst>,
    back: &'a Branch,
}

pub fn recognize(set: &Wasm, func: &Body, header: Block) -> Option<Idiom> {
    let matcher = Matcher { set, func, header };
    let Turn { conditions, accesses, back } = matcher.turn()?;
    let steps = matcher.steps(back)?;

    // At most one condition counts the turns, and at most one looks at the bytes.
    let mut count = None;
    let mut test = None;
    for condition in conditions {
        let is_second = match matcher.count(condition, &steps) {
            Some(found) => count.replace(found).is_some(),
            None => test.replace(condition).is_some(),
        };
        if is_second {
            return None;
        }
    }
    let work = match test {
        Some(condition) => matcher.scan(condition, &accesses)?,
        None => matcher.transfer(&accesses)?,
    };

    let stores =
        accesses.iter().map(|&inst| func.op(inst).code.info()).filter(|info| info.kind == Kind::Store);
    let stride = stores.map(|info| i128::from(info.width)).sum::<i128>().max(1);
    let pointers = match work {
        Work::Copy { to: one, from: other } | Work::Compare(one, other) => [one, other],
        Work::Fill { to: only, .. } | Work::Search(only, _) => [only, only],
    };
    let leaves_no_gap = pointers.iter().all(|pointer| steps[pointer.param] == stride);
    let is_bounded = count.is_some() || matches!(work, Work::Search(..));
    (is_bounded && leaves_no_gap).then_some(Idiom { steps, count, work, stride })
}

impl<'a> Matcher<'a> {
    /// Each block of the loop must lead to the next, or out.
    fn turn(&self) -> Option<Turn<'a>> {
        let Matcher { set, func, header } = *self;
        let loops = func.loops();
        let first = loops.place(header);
        let last = loops.last_place(header);
        if !loops.is_header(header) || last - first >= MAX_BLOCKS {
            return None;
        }

        let blocks = &loops.order()[first as usize..=last as usize];
        let mut conditions = Vec::new();
        let mut accesses = Vec::new();
        let mut back = None;
        for (place, &block) in blocks.iter().enumerate() {
            let flow = func.flow(block);
            let next = blocks.get(place + 1).copied().unwrap_or(header);
            let mut staying = flow
                .branches()
                .iter()
                .enumerate()
                .filter(|(_, branch)| loops.contains(header, branch.target));
            let (Some((index, branch)), None) = (staying.next(), staying.next()) else { return None };
            if branch.target != next || flow.inst().is_some() {
                return None;
            }

            back = Some(branch);
            if flow.branches().len() > 1 {
                conditions.push(Condition { value: flow.as_branch_if()?.0, holds: index == 0 });
            }
            accesses.extend(func.insts(block).iter().filter(|&&inst| !set.effects(func, inst).is_none()));
        }
        (accesses.len() <= MAX_ACCESSES).then_some(Turn { conditions, accesses, back: back? })
    }

    /// What `back` adds to each parameter, if that is all that it does to them.
    fn steps(&self, back: &Branch) -> Option<SmallVec<[i128; 4]>> {
        let step = |(&param, &next): (&Value, &Value)| {
            let (base, added) = as_offset(self.set, self.func, next)?;
            (base == param && self.func.value_type(param) == Type::I32).then(|| signed(added))
        };
        self.func.params(self.header).iter().zip(&back.args).map(step).collect()
    }

    fn is_outside(&self, value: Value) -> bool {
        self.func.defining_block(value).is_none_or(|home| !self.func.loops().contains(self.header, home))
    }

    fn moving(&self, mut value: Value) -> Option<Moving> {
        const MAX_SUMS: usize = 4;
        let mut outside = None;
        let mut added = 0;
        for _ in 0..MAX_SUMS {
            if let Some(param) = self.func.params(self.header).iter().position(|&param| param == value) {
                return Some(Moving { param, outside, added });
            }
            match (as_offset(self.set, self.func, value), operation(self.set, self.func, value)?) {
                (Some((base, amount)), _) => {
                    value = base;
                    added += signed(amount);
                }
                (_, (Arithmetic::Add, &[fixed, other] | &[other, fixed]))
                    if outside.is_none() && self.is_outside(fixed) =>
                {
                    value = other;
                    outside = Some(fixed);
                }
                _ => return None,
            }
        }
        None
    }

    /// The runtime sees that the sum doesn't wrap, by leaving the first bytes of memory to the loop.
    fn address(&self, inst: Inst) -> Option<Moving> {
        let op = self.func.op(inst);
        let is_plain = matches!(op.code.info().kind, Kind::Load | Kind::Store)
            && op.memory() == 0
            && op.offset() < 256
            && !op.code.info().immediates.contains(&"lane");
        if !is_plain {
            return None;
        }
        let base = self.moving(*self.func.args(inst).first()?)?;
        Some(Moving { added: base.added + i128::from(op.offset()), ..base })
    }

    /// The relation under which the loop stays, with `None` for a zero on the right.
    fn relation(
        &self,
        Condition { value: condition, holds }: Condition,
    ) -> (Comparison, Value, Option<Value>) {
        let (relation, left, right) = match operation(self.set, self.func, condition) {
            Some((Arithmetic::Compare(relation), &[left, right])) => (relation, left, Some(right)),
            _ => (Comparison::NotEqual, condition, None),
        };
        (if holds { relation } else { relation.negated() }, left, right)
    }

    fn count(&self, condition: Condition, steps: &[i128]) -> Option<Count> {
        let (relation, counter, limit) = match self.relation(condition) {
            (relation, left, Some(right)) if self.is_outside(left) => (relation.swapped(), right, Some(left)),
            plain => plain,
        };
        if limit.is_some_and(|limit| !self.is_outside(limit)) {
            return None;
        }

        let counter = self.moving(counter)?;
        let is_ordered = match (relation, steps[counter.param].signum()) {
            (Comparison::NotEqual, 1 | -1) => false,
            (Comparison::Less { signed: false } | Comparison::LessOrEqual { signed: false }, 1) => true,
            (Comparison::Greater { signed: false } | Comparison::GreaterOrEqual { signed: false }, -1) => {
                true
            }
            _ => return None,
        };
        Some(Count { counter, limit, is_ordered })
    }

    fn scan(&self, condition: Condition, accesses: &[Inst]) -> Option<Work> {
        let byte = |value: Value| {
            let inst = self.func.defining_inst(value)?;
            let is_byte = accesses.contains(&inst) && self.func.op(inst).code == Code::I32Load8U;
            if is_byte { self.address(inst) } else { None }
        };
        match (self.relation(condition), accesses.len()) {
            ((Comparison::Equal, left, Some(right)), 2) if left != right => {
                Some(Work::Compare(byte(left)?, byte(right)?))
            }
            ((Comparison::NotEqual, left, Some(right)), 1) if self.is_outside(left) => {
                Some(Work::Search(byte(right)?, Some(left)))
            }
            ((Comparison::NotEqual, left, right), 1) if right.is_none_or(|right| self.is_outside(right)) => {
                Some(Work::Search(byte(left)?, right))
            }
            _ => None,
        }
    }

    /// Stores that tile one stretch, with one value or with the matching loads.
    fn transfer(&self, accesses: &[Inst]) -> Option<Work> {
        let func = self.func;
        let width = |inst: Inst| func.op(inst).code.info().width;
        let mut stores = Vec::new();
        for &inst in accesses.iter().filter(|&&inst| func.op(inst).code.info().kind == Kind::Store) {
            stores.push(Store { at: self.address(inst)?, value: func.args(inst)[1], width: width(inst) });
        }
        stores.shared_sort_by_key(|store| store.at.added);

        let first = stores.first()?;
        let to = first.at;
        let is_next = |pair: &[Store]| {
            pair[1].at == Moving { added: pair[0].at.added + i128::from(pair[0].width), ..to }
        };
        let is_integer = |store: &Store| self.set.integer_bits(func.value_type(store.value)).is_some();
        if !stores.windows(2).all(is_next) || !stores.iter().all(is_integer) {
            return None;
        }

        if stores.len() == accesses.len() {
            let Store { value, width, .. } = *first;
            let is_same = |store: &Store| store.value == value && store.width == width;
            return (self.is_outside(value) && stores.iter().all(is_same)).then_some(Work::Fill {
                to,
                value,
                width,
            });
        }

        // Where the stretch starts that a store's value is loaded from.
        let source = |store: &Store| {
            let load = func
                .defining_inst(store.value)
                .filter(|&load| accesses.contains(&load) && width(load) == store.width)?;
            let from = self.address(load)?;
            Some(Moving { added: from.added - (store.at.added - to.added), ..from })
        };
        let from = source(first)?;
        let is_copy =
            2 * stores.len() == accesses.len() && stores.iter().all(|store| source(store) == Some(from));
        is_copy.then_some(Work::Copy { to, from })
    }
}

struct Store {
    at: Moving,
    value: Value,
    /// In bytes.
    width: u32,
}
