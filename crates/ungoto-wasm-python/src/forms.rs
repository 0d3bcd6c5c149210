//! Guesses how each integer is best held: signed or unsigned, wrapped early or late, tested or masked.
//!
//! These are preferences only. Any answer gives correct code.

use ungoto_ir::analysis::{Range, Ranges, UnionFind, UseCounts, as_offset};
use ungoto_ir::{Arithmetic, Block, Comparison, Edge, Flow, Inst, InstructionSet, Value};
use ungoto_wasm::analysis::Signs;
use ungoto_wasm::ir::{Body, Code, Kind, Type, Wasm};

use crate::passes::conventions::Conventions;

/// What a use needs of an integer.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    /// Only its residue, as an addition does.
    Residue,
    /// Either range, as a store does.
    Either,
    Unsigned,
    Signed,
}

impl Need {
    fn of(signed: bool) -> Need {
        if signed { Need::Signed } else { Need::Unsigned }
    }
}

/// How large a value tends to be, which decides how it is best wrapped.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Spread {
    /// Mostly small, so that a test usually spares the mask.
    Small,
    /// All over its range, as a hash is.
    Mixed,
}

/// What a signed use counts for, where an unsigned one counts for 1.
const SIGNED_VOTE: i64 = 2;

/// The weights of one value's uses.
#[derive(Clone, Copy, Default)]
struct Demand {
    wrapped: u64,
    signed: u64,
    unsigned: u64,
}

pub(crate) struct Forms {
    /// Values that flow into each other, and so had better agree.
    classes: Vec<u32>,
    /// For each class, the weight of the uses that want it signed, less those that want it unsigned.
    votes: Vec<i64>,
    is_mixed: Vec<bool>,
    demand: Vec<Demand>,
    /// Whether some use of a float sees its bits.
    shows_bits: Vec<bool>,
}

struct Poll<'a> {
    set: &'a Wasm,
    func: &'a Body,
    ranges: &'a Ranges,
    uses: &'a UseCounts,
    conventions: &'a Conventions,
    classes: UnionFind,
    forms: Forms,
    weight: u64,
}

impl Forms {
    pub fn compute(
        set: &Wasm,
        func: &Body,
        ranges: &Ranges,
        uses: &UseCounts,
        conventions: &Conventions,
        own: Signs,
    ) -> Self {
        let count = func.value_count();
        let forms = Forms {
            classes: Vec::new(),
            votes: vec![0; count],
            is_mixed: vec![false; count],
            demand: vec![Demand::default(); count],
            shows_bits: vec![false; count],
        };
        let mut poll =
            Poll { set, func, ranges, uses, conventions, classes: UnionFind::new(count), forms, weight: 1 };

        for (index, param) in func.params(func.entry()).iter().enumerate() {
            if own.is_param_signed(index) {
                poll.forms.votes[param.index()] += SIGNED_VOTE;
            }
        }
        for &block in func.cfg().blocks() {
            poll.block(block, own);
        }

        let Poll { mut forms, mut classes, .. } = poll;
        forms.classes = (0..count).map(|value| classes.find(value) as u32).collect();
        for value in 0..count {
            let class = forms.classes[value] as usize;
            if class != value {
                forms.votes[class] += forms.votes[value];
                forms.is_mixed[class] |= forms.is_mixed[value];
            }
        }
        forms
    }

    /// Whether to hold `value`, which is in `range`, as a signed number.
    pub fn prefers_signed(&self, value: Value, range: Range) -> bool {
        let (low, high) = range.bounds(true);
        let (least, most) = range.bounds(false);
        match (high - low).cmp(&(most - least)) {
            std::cmp::Ordering::Equal if high - low < range.mask().into() => low < 0,
            _ if (high - low).min(most - least) < (range.mask() / 4 * 3).into() => high - low < most - least,
            _ => self.votes[self.classes[value.index()] as usize] > 0,
        }
    }

    pub fn spread(&self, value: Value) -> Spread {
        if self.is_mixed[self.classes[value.index()] as usize] { Spread::Mixed } else { Spread::Small }
    }

    /// The weight of the uses that need `value` wrapped.
    pub fn demand(&self, value: Value) -> u64 {
        self.demand[value.index()].wrapped
    }

    pub fn signed_demand(&self, value: Value) -> u64 {
        self.demand[value.index()].signed
    }

    /// Whether its own uses want it unsigned, whatever its class prefers.
    pub fn is_used_unsigned(&self, value: Value) -> bool {
        let Demand { wrapped, signed, unsigned } = self.demand[value.index()];
        signed == 0 && 2 * unsigned > wrapped
    }

    pub fn shows_bits(&self, value: Value) -> bool {
        self.shows_bits[value.index()]
    }
}

impl Poll<'_> {
    fn join(&mut self, one: Value, other: Value) {
        match self.func.integer(self.set, one) {
            Some(bits) => {
                let is_small_negative =
                    (-1 << 29..0).contains(&Range::constant(self.ranges.of(one).bits(), bits).bounds(true).0);
                self.forms.votes[other.index()] += i64::from(is_small_negative);
            }
            None if self.func.constant(other).is_none() => self.classes.merge(one.index(), other.index()),
            None => {}
        }
    }

    fn need(&mut self, value: Value, range: Range, need: Need) {
        let weight = self.weight;
        let index = value.index();
        // A use that knows more than the definition may well need no wrapping.
        if need != Need::Residue && range == self.ranges.of(value) {
            self.forms.demand[index].wrapped += weight;
        }
        if range.bounds(true).0 < 0 {
            match need {
                Need::Signed => {
                    self.forms.votes[index] += SIGNED_VOTE * weight as i64;
                    self.forms.demand[index].signed += weight;
                }
                Need::Unsigned => {
                    self.forms.votes[index] -= weight as i64;
                    self.forms.demand[index].unsigned += weight;
                }
                _ => {}
            }
        }
    }

    /// `own` is the convention of the function.
    fn block(&mut self, block: Block, own: Signs) {
        let func = self.func;
        let ranges = self.ranges;
        let loops = func.loops();
        self.weight = loops.weight(block);
        for inst in func.all_insts(block) {
            self.inst(inst);
        }

        let flow = func.flow(block);
        for value in flow.values() {
            self.forms.shows_bits[value.index()] = true;
        }
        if let Flow::Return(values) = flow {
            for (index, &value) in values.iter().enumerate() {
                self.need(value, ranges.operand(block, index), Need::of(own.is_result_signed()));
            }
        }
        for (index, branch) in (0..).zip(flow.branches()) {
            self.weight = loops.weight(block).min(loops.weight(branch.target));
            for (place, (&arg, &param)) in branch.args.iter().zip(func.params(branch.target)).enumerate() {
                self.need(arg, ranges.branch_argument(Edge { from: block, index }, place), Need::Either);
                self.join(arg, param);
            }
        }
    }

    fn inst(&mut self, inst: Inst) {
        use Arithmetic::*;
        let func = self.func;
        let args = func.args(inst);
        let constant = args.get(1).and_then(|&arg| func.integer(self.set, arg));
        self.arguments(inst, constant);

        let Some(result) = func.results(inst).next() else { return };
        match func.op(inst).code.info().arithmetic {
            Some(Add | Sub) if constant.is_some() => self.join(args[0], result),
            Some(Select) => {
                self.join(args[0], result);
                self.join(args[1], result);
            }
            Some(Compare(Comparison::Equal | Comparison::NotEqual)) => self.join(args[1], args[0]),
            _ => {}
        }
        self.forms.is_mixed[result.index()] = self.mixes(inst, result, constant);
    }

    /// `constant` is the second argument, if that is one.
    fn arguments(&mut self, inst: Inst, constant: Option<u64>) {
        let set = self.set;
        let func = self.func;
        let info = func.op(inst).code.info();
        let signs = self.conventions.of_op(set, func.op(inst));
        let needs = self.needs(inst, constant);
        let only_computes = info.kind == Kind::Numeric
            && info.result != Some(Type::V128)
            && !["neg", "abs", "copysign", "reinterpret"].iter().any(|name| info.name[4..].starts_with(name));

        for (index, (&arg, &range)) in
            func.args(inst).iter().zip(self.ranges.arguments(func, inst)).enumerate()
        {
            let is_condition = info.arithmetic == Some(Arithmetic::Select) && index == 2;
            if set.integer_bits(func.value_type(arg)).is_none() {
                self.forms.shows_bits[arg.index()] |= !only_computes;
            } else if !is_condition {
                let need = if signs.is_param_signed(index) { Need::Signed } else { needs[index.min(1)] };
                self.need(arg, range, need);
            }
        }
    }

    /// What `inst` needs of its first argument, and of each later one.
    fn needs(&self, inst: Inst, constant: Option<u64>) -> [Need; 2] {
        use Arithmetic::*;
        let args = self.func.args(inst);
        let info = self.func.op(inst).code.info();
        let by_sign = Need::of(info.is_signed);
        let is_range_check = || {
            constant.is_some()
                && as_offset(self.set, self.func, args[0]).is_some()
                && (self.uses.of(args[0]) == 1 || !info.is_signed)
        };

        match (info.kind, info.arithmetic) {
            (_, Some(Add | Sub | Mul | And | Or | Xor | ShiftLeft)) => [Need::Residue; 2],
            (_, Some(Resize)) if info.code == Code::I32WrapI64 => [Need::Residue; 2],
            (_, Some(SignExtend(..32))) => [Need::Residue; 2],
            (_, Some(ShiftRightSigned | ShiftRightUnsigned)) => [by_sign, Need::Residue],
            // A range check of a sum needs neither the sum nor a wrap.
            (_, Some(Compare(_))) if is_range_check() => [Need::Residue; 2],
            (_, Some(Compare(Comparison::Equal | Comparison::NotEqual) | IsZero | Select)) => {
                [Need::Either; 2]
            }
            (Kind::Store, _) => [Need::Unsigned, if info.width >= 4 { Need::Either } else { Need::Residue }],
            (Kind::Load, _) => [Need::Unsigned; 2],
            _ => [by_sign; 2],
        }
    }

    /// Whether `result` looks like a step of a hash.
    fn mixes(&self, inst: Inst, result: Value, constant: Option<u64>) -> bool {
        use Arithmetic::*;
        let code = self.func.op(inst).code;
        let args = self.func.args(inst);
        let inherits = args.iter().any(|arg| self.forms.is_mixed[arg.index()]);
        let is_large = |bits: u64| {
            let width = self.ranges.arguments(self.func, inst)[0].bits();
            Range::constant(width, bits).bounds(true).0.abs() >= 1 << 28
        };
        // From 31, the smallest that hashes use, up to what would be a small negative number.
        let is_odd_multiplier =
            |factor: u64| factor % 2 == 1 && (31..u64::from(u32::MAX) - 64).contains(&factor);

        match code.info().arithmetic {
            Some(Mul) => {
                inherits || constant.is_some_and(|factor| is_odd_multiplier(factor) || is_large(factor))
            }
            Some(Add | Sub | Or) => inherits || constant.is_some_and(is_large),
            Some(Xor) => {
                inherits || constant.is_none_or(is_large) && self.ranges.of(result).possible_ones() >> 30 != 0
            }
            Some(ShiftLeft) => inherits || constant.is_some_and(|count| count >= 16),
            Some(Resize | Select) => inherits,
            _ => matches!(code, Code::I32Rotl | Code::I32Rotr | Code::I64Rotl | Code::I64Rotr),
        }
    }
}
