//! Whether a function may leave a pointer that it was given where it outlives the call.
//!
//! Each value is followed as a sum: how many times the pointer is in it. `end - start` has it no times, and so is
//! a length. Any other value that is stored, or handed to unknown code, may be the pointer.

use rustc_hash::FxHashMap;
use ungoto_ir::{Arithmetic, Definition, Flow, Inst, Result, Value};

use crate::Module;
use crate::ir::{Body, Code, Kind};

const MOST_CALL_DEPTH: u32 = 16;
const MOST_ROUNDS: u32 = 8;
/// How many times over the module's code may be lifted, for all questions together.
const MOST_LIFTINGS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Dropped,
    Returned,
    Kept,
}

/// The counts that a value may have, as a set. That of a value which has not been reached is empty.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Counts(u8);

impl Counts {
    const MINUS_ONE: Counts = Counts(1);
    const ZERO: Counts = Counts(2);
    const ONE: Counts = Counts(4);
    const ANY: Counts = Counts(15);

    fn may_have_it(self) -> bool {
        self.0 & !Self::ZERO.0 != 0
    }

    fn or(self, other: Counts) -> Counts {
        Counts(self.0 | other.0)
    }

    /// `self + sign * other`.
    fn sum(self, other: Counts, sign: i8) -> Counts {
        if self == Self::ANY || other == Self::ANY {
            return Self::ANY;
        }
        let members = |set: Counts| (-1..=1).filter(move |count: &i8| set.0 >> (count + 1) & 1 == 1);
        let sums = members(self).flat_map(|left| members(other).map(move |right| left + sign * right));
        let known = sums.map(|sum| if sum.abs() > 1 { Self::ANY } else { Counts(1 << (sum + 1)) });
        known.fold(Counts::default(), Counts::or)
    }
}

/// Answers for one module, and remembers what it has found.
pub struct Retention<'a> {
    module: &'a Module,
    known: FxHashMap<(u32, usize), Fate>,
    bytes_left: usize,
}

impl<'a> Retention<'a> {
    pub fn new(module: &'a Module) -> Self {
        Retention { module, known: FxHashMap::default(), bytes_left: module.bytes.len() * MOST_LIFTINGS }
    }

    /// False only if nothing can point to what `param` points to, once `function` has returned.
    pub fn may_keep(&mut self, function: u32, param: usize) -> Result<bool> {
        Ok(self.fate(function, param, 0)? != Fate::Dropped)
    }

    fn fate(&mut self, function: u32, param: usize, depth: u32) -> Result<Fate> {
        if let Some(&known) = self.known.get(&(function, param)) {
            return Ok(known);
        }
        if !self.module.defined_functions().contains(&function) || depth > MOST_CALL_DEPTH {
            return Ok(Fate::Kept);
        }
        let Some(left) = self.bytes_left.checked_sub(self.module.source(function).range.len()) else {
            return Ok(Fate::Kept);
        };
        self.bytes_left = left;

        // This is the answer for a recursive call.
        self.known.insert((function, param), Fate::Kept);
        let fate = self.follow(&self.module.lifted(function)?, param, depth)?;
        self.known.insert((function, param), fate);
        Ok(fate)
    }

    fn follow(&mut self, func: &Body, param: usize, depth: u32) -> Result<Fate> {
        let mut walk = Walk { func, counts: vec![Counts::default(); func.value_count()], has_changed: false };
        for (index, &value) in func.params(func.entry()).iter().enumerate() {
            walk.add(value, if index == param { Counts::ONE } else { Counts::ZERO });
        }

        let mut fate = Fate::Dropped;
        for _ in 0..MOST_ROUNDS {
            walk.has_changed = false;
            for &block in func.cfg().blocks() {
                for inst in func.all_insts(block) {
                    let Some(counts) = self.step(&walk, inst, depth)? else { return Ok(Fate::Kept) };
                    for result in func.results(inst) {
                        walk.add(result, counts);
                    }
                    if counts.may_have_it()
                        && matches!(func.flow(block), &Flow::TailCall(last) if last == inst)
                    {
                        fate = Fate::Returned;
                    }
                }
                for branch in func.flow(block).branches() {
                    for (&arg, &param) in branch.args.iter().zip(func.params(branch.target)) {
                        walk.add(param, walk.of(arg));
                    }
                }
                if matches!(func.flow(block), Flow::Return(values) if walk.any_has_it(values)) {
                    fate = Fate::Returned;
                }
            }
            if !walk.has_changed {
                return Ok(fate);
            }
        }
        Ok(Fate::Kept)
    }

    /// The counts of the instruction's results; `None` if it may keep the pointer.
    fn step(&mut self, walk: &Walk<'_>, inst: Inst, depth: u32) -> Result<Option<Counts>> {
        let op = walk.func.op(inst);
        let args = walk.func.args(inst);
        if !walk.any_has_it(args) {
            return Ok(Some(Counts::ZERO));
        }
        Ok(match (op.code, op.code.info().kind) {
            (Code::Call, _) => {
                let mut result = Counts::ZERO;
                for (param, _) in args.iter().enumerate().filter(|&(_, &arg)| walk.of(arg).may_have_it()) {
                    match self.fate(op.index(), param, depth + 1)? {
                        Fate::Dropped => {}
                        Fate::Returned => result = Counts::ANY,
                        Fate::Kept => return Ok(None),
                    }
                }
                Some(result)
            }
            (Code::Select | Code::TypedSelect, _) => Some(walk.of(args[0]).or(walk.of(args[1]))),
            (Code::MemoryCopy, _) => Some(Counts::ZERO),
            (Code::MemoryFill, _) | (_, Kind::Load | Kind::Store) => {
                (!walk.any_has_it(&args[1..])).then_some(Counts::ZERO)
            }
            (_, Kind::Numeric) => Some(self.arithmetic(walk, inst)),
            _ => None,
        })
    }

    fn arithmetic(&self, walk: &Walk<'_>, inst: Inst) -> Counts {
        let args = walk.func.args(inst);
        let constant = args.get(1).and_then(|&arg| walk.func.integer(&self.module.set, arg));
        match (walk.func.op(inst).code.info().arithmetic, constant) {
            (Some(Arithmetic::Add), _) => walk.of(args[0]).sum(walk.of(args[1]), 1),
            (Some(Arithmetic::Sub), _) => walk.of(args[0]).sum(walk.of(args[1]), -1),
            (Some(Arithmetic::Compare(_) | Arithmetic::IsZero), _) => Counts::ZERO,
            // These ask how it is aligned, and align it.
            (Some(Arithmetic::And), Some(0..=255)) => Counts::ZERO,
            (Some(Arithmetic::And), Some(0xFFFF_FF00..=0xFFFF_FFFF)) => walk.of(args[0]),
            (Some(Arithmetic::Xor), Some(0xFFFF_FFFF)) if walk.of(args[0]) == Counts::ONE => {
                Counts::MINUS_ONE
            }
            _ => Counts::ANY,
        }
    }
}

struct Walk<'f> {
    func: &'f Body,
    counts: Vec<Counts>,
    has_changed: bool,
}

impl Walk<'_> {
    fn of(&self, value: Value) -> Counts {
        match self.func.definition(value) {
            Definition::Result(_) | Definition::Param(_) => self.counts[value.index()],
            Definition::Alias(_) => Counts::ANY,
            _ => Counts::ZERO,
        }
    }

    fn any_has_it(&self, values: &[Value]) -> bool {
        values.iter().any(|&value| self.of(value).may_have_it())
    }

    fn add(&mut self, value: Value, counts: Counts) {
        let known = &mut self.counts[value.index()];
        self.has_changed |= known.or(counts) != *known;
        *known = known.or(counts);
    }
}
