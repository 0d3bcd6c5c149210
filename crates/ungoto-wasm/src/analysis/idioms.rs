//! Recognizes loops that only copy, fill, compare or search bytes.
//!
//! Such a loop is never replaced. Before it starts, the runtime does as many of its turns as it safely can in
//! one `bytes` operation, and its counters are moved on by that many. The loop itself then does the rest, so
//! its exits and its traps stay its own.

use smallvec::SmallVec;
use ungoto_ir::analysis::{Range, as_offset, operation};
use ungoto_ir::{Arithmetic, Block, Comparison, Inst, InstructionSet, Value};

use crate::ir::{Body, Kind, Type, Wasm};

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

pub fn recognize(set: &Wasm, func: &Body, header: Block) -> Option<Idiom> {
    let (loops, matcher) = (func.loops(), Matcher { set, func, header });
    let (first, last) = (loops.place(header), loops.last_place(header));
    let blocks = (loops.is_header(header) && last - first < MAX_BLOCKS)
        .then(|| &loops.order()[first as usize..=last as usize])?;
    // Each block leads to the next, or out; the conditions are those under which it stays.
    let (mut conditions, mut accesses, mut back) = (Vec::new(), Vec::new(), None);
    for (place, &block) in blocks.iter().enumerate() {
        let (flow, next) = (func.flow(block), blocks.get(place + 1).copied().unwrap_or(header));
        let mut staying =
            flow.branches().iter().enumerate().filter(|(_, branch)| loops.contains(header, branch.target));
        let (Some((index, branch)), None) = (staying.next(), staying.next()) else { return None };
        back = Some(branch).filter(|branch| branch.target == next && flow.inst().is_none());
        back?;
        if flow.branches().len() > 1 {
            conditions.push((flow.as_branch_if()?.0, index == 0));
        }
        accesses.extend(func.insts(block).iter().filter(|&&inst| !set.effects(func, inst).is_none()));
    }
    let step = |(&param, &next): (&Value, &Value)| {
        as_offset(set, func, next)
            .filter(|sum| sum.0 == param && func.value_type(param) == Type::I32)
            .map(|sum| signed(sum.1))
    };
    let steps: SmallVec<[i128; 4]> =
        func.params(header).iter().zip(&back?.args).map(step).collect::<Option<_>>()?;
    let counts: Vec<Option<Count>> =
        conditions.iter().map(|&(condition, holds)| matcher.count(condition, holds, &steps)).collect();
    let mut tests = conditions.iter().zip(&counts).filter(|pair| pair.1.is_none()).map(|pair| *pair.0);
    let (count, test) = (counts.iter().flatten().next().copied(), tests.next());
    if accesses.len() > MAX_ACCESSES || tests.next().is_some() || counts.iter().flatten().count() > 1 {
        return None;
    }
    let work = match test {
        Some((condition, holds)) => matcher.scan(condition, holds, &accesses)?,
        None => matcher.transfer(&accesses)?,
    };
    let (one, other) = match work {
        Work::Copy { to: one, from: other } | Work::Compare(one, other) => (one, other),
        Work::Fill { to: one, .. } | Work::Search(one, _) => (one, one),
    };
    let is_store = |inst: &&Inst| func.op(**inst).code.info().kind == Kind::Store;
    let stride = accesses
        .iter()
        .filter(is_store)
        .map(|&inst| i128::from(func.op(inst).code.info().width))
        .sum::<i128>()
        .max(1);
    let is_bounded = count.is_some() || matches!(work, Work::Search(..));
    (is_bounded && steps[one.param] == stride && steps[other.param] == stride).then_some(Idiom {
        steps,
        count,
        work,
        stride,
    })
}

impl Matcher<'_> {
    fn is_outside(&self, value: Value) -> bool {
        self.func.defining_block(value).is_none_or(|home| !self.func.loops().contains(self.header, home))
    }

    fn moving(&self, mut value: Value) -> Option<Moving> {
        let (mut outside, mut added) = (None, 0);
        for _ in 0..4 {
            if let Some(param) = self.func.params(self.header).iter().position(|&param| param == value) {
                return Some(Moving { param, outside, added });
            }
            match (as_offset(self.set, self.func, value), operation(self.set, self.func, value)?) {
                (Some((base, amount)), _) => (value, added) = (base, added + signed(amount)),
                (_, (Arithmetic::Add, &[fixed, other] | &[other, fixed]))
                    if outside.is_none() && self.is_outside(fixed) =>
                {
                    (value, outside) = (other, Some(fixed))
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
        self.moving(*self.func.args(inst).first().filter(|_| is_plain)?)
            .map(|base| Moving { added: base.added + i128::from(op.offset()), ..base })
    }

    /// The relation under which the loop stays, with `None` for a zero on the right.
    fn relation(&self, condition: Value, holds: bool) -> (Comparison, Value, Option<Value>) {
        let (relation, left, right) = match operation(self.set, self.func, condition) {
            Some((Arithmetic::Compare(relation), &[left, right])) => (relation, left, Some(right)),
            _ => (Comparison::NotEqual, condition, None),
        };
        (if holds { relation } else { relation.negated() }, left, right)
    }

    fn count(&self, condition: Value, holds: bool, steps: &[i128]) -> Option<Count> {
        let (relation, counter, limit) = match self.relation(condition, holds) {
            (relation, left, Some(right)) if self.is_outside(left) => (relation.swapped(), right, Some(left)),
            plain => plain,
        };
        let counter = self.moving(counter).filter(|_| limit.is_none_or(|limit| self.is_outside(limit)))?;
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

    fn scan(&self, condition: Value, holds: bool, accesses: &[Inst]) -> Option<Work> {
        let byte = |value: Value| {
            let inst = self.func.defining_inst(value).filter(|inst| accesses.contains(inst))?;
            self.address(inst).filter(|_| self.func.op(inst).code == crate::ir::Code::I32Load8U)
        };
        match (self.relation(condition, holds), accesses.len()) {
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
        let stores = accesses.iter().copied().filter(|&inst| func.op(inst).code.info().kind == Kind::Store);
        let mut stores: Vec<(Moving, Inst)> =
            stores.map(|inst| Some((self.address(inst)?, inst))).collect::<Option<_>>()?;
        stores.sort_by_key(|store| store.0.added);
        let &(to, first) = stores.first()?;
        let is_next = |pair: &[(Moving, Inst)]| {
            pair[1].0 == Moving { added: pair[0].0.added + i128::from(width(pair[0].1)), ..to }
        };
        let value = func.args(first)[1];
        if !stores.windows(2).all(is_next)
            || stores
                .iter()
                .any(|store| self.set.integer_bits(func.value_type(func.args(store.1)[1])).is_none())
        {
            return None;
        }
        if stores.len() == accesses.len() {
            let is_same =
                |&(_, inst): &(Moving, Inst)| func.args(inst)[1] == value && width(inst) == width(first);
            return (self.is_outside(value) && stores.iter().all(is_same)).then(|| Work::Fill {
                to,
                value,
                width: width(first),
            });
        }
        let source = |&(at, inst): &(Moving, Inst)| {
            let load = func
                .defining_inst(func.args(inst)[1])
                .filter(|load| accesses.contains(load) && width(*load) == width(inst))?;
            self.address(load).map(|from| Moving { added: from.added - (at.added - to.added), ..from })
        };
        let from = source(&stores[0])?;
        (2 * stores.len() == accesses.len() && stores.iter().all(|store| source(store) == Some(from)))
            .then_some(Work::Copy { to, from })
    }
}
