//! Guesses how each integer is best held: signed or unsigned, wrapped early or late, tested or masked.
//!
//! These are preferences only. Any answer gives correct code.

use ungoto_ir::analysis::{Range, Ranges, UnionFind, UseCounts, as_offset};
use ungoto_ir::{Arithmetic, Comparison, Edge, Flow, Inst, InstructionSet, Value};
use ungoto_wasm::analysis::Signs;
use ungoto_wasm::ir::{Body, Code, Kind, Wasm};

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

pub(crate) struct Forms {
    /// Values that flow into each other, and so had better agree.
    classes: Vec<u32>,
    /// For each class, the weight of the uses that want it signed, less those that want it unsigned.
    votes: Vec<i64>,
    is_mixed: Vec<bool>,
    /// For each value, the weight of the uses that need it wrapped, and of those that need it signed.
    demand: Vec<(u64, u64)>,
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
            demand: vec![(0, 0); count],
            shows_bits: vec![false; count],
        };
        let mut poll =
            Poll { set, func, ranges, uses, conventions, classes: UnionFind::new(count), forms, weight: 1 };
        let (cfg, loops) = (func.cfg(), func.loops());
        for (index, param) in func.params(func.entry()).iter().enumerate() {
            poll.forms.votes[param.index()] += 2 * i64::from(own.is_param_signed(index));
        }
        for &block in cfg.blocks() {
            poll.weight = loops.weight(block);
            func.all_insts(block).for_each(|inst| poll.inst(inst));
            let flow = func.flow(block);
            flow.values().for_each(|value| poll.forms.shows_bits[value.index()] = true);
            if let Flow::Return(values) = flow {
                values.iter().enumerate().for_each(|(index, &value)| {
                    poll.need(value, ranges.operand(block, index), Need::of(own.is_result_signed()))
                });
            }
            for (branch, index) in flow.branches().iter().zip(0..) {
                poll.weight = loops.weight(block).min(loops.weight(branch.target));
                for (place, (&arg, &param)) in branch.args.iter().zip(func.params(branch.target)).enumerate()
                {
                    poll.need(arg, ranges.branch_argument(Edge { from: block, index }, place), Need::Either);
                    poll.join(arg, param);
                }
            }
        }
        let Poll { mut forms, mut classes, .. } = poll;
        forms.classes = (0..count).map(|value| classes.find(value) as u32).collect();
        for (value, class) in forms
            .classes
            .iter()
            .map(|&class| class as usize)
            .enumerate()
            .filter(|(value, class)| value != class)
        {
            forms.votes[class] += forms.votes[value];
            forms.is_mixed[class] |= forms.is_mixed[value];
        }
        forms
    }

    /// Whether to hold `value`, which is in `range`, as a signed number.
    pub fn prefers_signed(&self, value: Value, range: Range) -> bool {
        let ((low, high), (least, most)) = (range.bounds(true), range.bounds(false));
        match (high - low).cmp(&(most - least)) {
            std::cmp::Ordering::Equal if high - low < range.mask().into() => low < 0,
            _ if (high - low).min(most - least) < (range.mask() / 4 * 3).into() => high - low < most - least,
            _ => self.votes[self.classes[value.index()] as usize] > 0,
        }
    }

    /// Whether `value` looks like a hash, so that it is seldom small.
    pub fn is_mixed(&self, value: Value) -> bool {
        self.is_mixed[self.classes[value.index()] as usize]
    }

    /// The weight of the uses that need `value` wrapped.
    pub fn demand(&self, value: Value) -> u64 {
        self.demand[value.index()].0
    }

    pub fn signed_demand(&self, value: Value) -> u64 {
        self.demand[value.index()].1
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
        let (weight, index) = (self.weight, value.index());
        // A use that knows more than the definition may well need no wrapping.
        if need != Need::Residue && range == self.ranges.of(value) {
            self.forms.demand[index].0 += weight;
        }
        if range.bounds(true).0 < 0 {
            match need {
                Need::Signed => {
                    self.forms.votes[index] += 2 * weight as i64;
                    self.forms.demand[index].1 += weight;
                }
                Need::Unsigned => self.forms.votes[index] -= weight as i64,
                _ => {}
            }
        }
    }

    fn inst(&mut self, inst: Inst) {
        use Arithmetic::*;
        let (set, func) = (self.set, self.func);
        let (code, args, ranges) = (func.op(inst).code, func.args(inst), self.ranges.arguments(func, inst));
        let (info, result) = (code.info(), func.results(inst).next());
        let (by_sign, signs) = (Need::of(info.is_signed), self.conventions.of_op(set, func.op(inst)));
        let constant = args.get(1).and_then(|&arg| func.integer(set, arg));
        let needs = match (info.kind, info.arithmetic) {
            (_, Some(Add | Sub | Mul | And | Or | Xor | ShiftLeft)) => [Need::Residue; 2],
            (_, Some(Resize)) if code == Code::I32WrapI64 => [Need::Residue; 2],
            (_, Some(SignExtend(..32))) => [Need::Residue; 2],
            (_, Some(ShiftRightSigned | ShiftRightUnsigned)) => [by_sign, Need::Residue],
            // A range check of a sum needs neither the sum nor a wrap.
            (_, Some(Compare(_)))
                if constant.is_some()
                    && as_offset(set, func, args[0]).is_some()
                    && (self.uses.of(args[0]) == 1 || !info.is_signed) =>
            {
                [Need::Residue; 2]
            }
            (_, Some(Compare(Comparison::Equal | Comparison::NotEqual) | IsZero | Select)) => {
                [Need::Either; 2]
            }
            (Kind::Store, _) => [Need::Unsigned, if info.width >= 4 { Need::Either } else { Need::Residue }],
            (Kind::Load, _) => [Need::Unsigned; 2],
            _ => [by_sign; 2],
        };
        let only_computes = info.kind == Kind::Numeric
            && info.result != Some(ungoto_wasm::ir::Type::V128)
            && !["neg", "abs", "copysign", "reinterpret"].iter().any(|name| info.name[4..].starts_with(name));
        for (index, (&arg, &range)) in args.iter().zip(ranges).enumerate() {
            if set.integer_bits(func.value_type(arg)).is_none() {
                self.forms.shows_bits[arg.index()] |= !only_computes;
            } else if info.arithmetic != Some(Select) || index < 2 {
                self.need(
                    arg,
                    range,
                    if signs.is_param_signed(index) { Need::Signed } else { needs[index.min(1)] },
                );
            }
        }
        let Some(result) = result else { return };
        match info.arithmetic {
            Some(Add | Sub) if constant.is_some() => self.join(args[0], result),
            Some(Select) => args[..2].iter().for_each(|&arg| self.join(arg, result)),
            Some(Compare(Comparison::Equal | Comparison::NotEqual)) => self.join(args[1], args[0]),
            _ => {}
        }
        let is_large = |bits: u64| Range::constant(ranges[0].bits(), bits).bounds(true).0.abs() >= 1 << 28;
        let inherits = args.iter().any(|arg| self.forms.is_mixed[arg.index()]);
        self.forms.is_mixed[result.index()] = match info.arithmetic {
            Some(Mul) => {
                inherits
                    || constant.is_some_and(|factor| {
                        factor % 2 == 1 && factor >= 31 && factor < u64::from(u32::MAX) - 64
                            || is_large(factor)
                    })
            }
            Some(Add | Sub | Or) => inherits || constant.is_some_and(is_large),
            Some(Xor) => {
                inherits || constant.is_none_or(is_large) && self.ranges.of(result).possible_ones() >> 30 != 0
            }
            Some(ShiftLeft) => inherits || constant.is_some_and(|count| count >= 16),
            Some(Resize | Select) => inherits,
            _ => matches!(code, Code::I32Rotl | Code::I32Rotr | Code::I64Rotl | Code::I64Rotr),
        };
    }
}
