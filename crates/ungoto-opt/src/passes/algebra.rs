//! Identities of wrapping integer arithmetic, for every instruction set that describes its operations.
//!
//! No rule adds an instruction. Constants go to the right, and a subtracted constant becomes an added one.

use smallvec::SmallVec;
use ungoto_ir::Arithmetic::{self, *};
use ungoto_ir::analysis::{Range, UseCounts, operation};
use ungoto_ir::{Builder, Comparison, Function, Inst, InstructionSet, Value};

/// How many operations deep the rules look for known bits.
const RANGE_DEPTH: u32 = 2;

pub(super) enum Outcome {
    Equals(Value),
    Rewritten,
}

pub(super) fn apply<S: InstructionSet>(
    builder: &mut Builder<'_, S>,
    uses: &UseCounts,
    inst: Inst,
) -> Option<Outcome> {
    let set = builder.set();
    let func = builder.func();
    let arithmetic = set.arithmetic(func.op(inst))?;
    let args: SmallVec<[Value; 3]> = SmallVec::from_slice(func.args(inst));
    let operand = *args.get(if arithmetic == Select { 2 } else { 0 })?;
    let ty = func.value_type(operand);
    let mask = Range::full(set.integer_bits(ty)?).mask();

    let mut rules = Rules { builder, uses, inst, ty, mask };
    match args[..] {
        [then, otherwise, condition] => rules.select(then, otherwise, condition),
        [left, right] => match (rules.integer(left), rules.integer(right)) {
            (_, Some(constant)) => rules.with_constant(arithmetic, left, constant),
            (Some(_), None) if arithmetic.is_commutative() => rules.rewrite(arithmetic, &[right, left]),
            (Some(_), None) if let Compare(relation) = arithmetic => {
                rules.rewrite(Compare(relation.swapped()), &[right, left])
            }
            _ => rules.binary(arithmetic, left, right),
        },
        [arg] => rules.unary(arithmetic, arg),
        _ => None,
    }
}

/// What the nearest few operations say of `value`.
pub(super) fn local_range<S: InstructionSet>(
    set: &S,
    func: &Function<S>,
    value: Value,
    depth: u32,
) -> Option<Range> {
    let bits = set.integer_bits(func.value_type(value))?;
    let known = match (func.integer(set, value), operation(set, func, value)) {
        (Some(constant), _) => Some(Range::constant(bits, constant)),
        (_, Some((Compare(_) | IsZero, _))) => Some(Range::between(bits, 0, 1)),
        (_, Some((arithmetic, args))) if depth > 0 => {
            let args: Option<SmallVec<[Range; 3]>> =
                args.iter().map(|&arg| local_range(set, func, arg, depth - 1)).collect();
            args.map(|args| Range::apply(arithmetic, bits, &args))
        }
        _ => func.defining_inst(value).and_then(|inst| set.result_range(func.op(inst))),
    };
    Some(known.unwrap_or(Range::full(bits)))
}

/// The value that `condition` only tests against zero, and whether the test is inverted.
pub(super) fn tested_value<S: InstructionSet>(
    set: &S,
    func: &Function<S>,
    condition: Value,
) -> Option<(Value, bool)> {
    let (value, is_inverted) = match operation(set, func, condition)? {
        (IsZero, &[value]) => (value, true),
        (Compare(Comparison::NotEqual), &[value, zero]) if func.integer(set, zero) == Some(0) => {
            (value, false)
        }
        _ => return None,
    };
    (func.value_type(value) == func.value_type(condition)).then_some((value, is_inverted))
}

struct Rules<'r, 'a, S: InstructionSet> {
    builder: &'r mut Builder<'a, S>,
    uses: &'r UseCounts,
    inst: Inst,
    /// The type of the first argument, or of a `select`'s condition, and all its bits.
    ty: S::Type,
    mask: u64,
}

impl<S: InstructionSet> Rules<'_, '_, S> {
    fn integer(&self, value: Value) -> Option<u64> {
        self.builder.func().integer(self.builder.set(), value)
    }

    fn range(&self, value: Value) -> Option<Range> {
        local_range(self.builder.set(), self.builder.func(), value, RANGE_DEPTH)
    }

    fn is_boolean(&self, value: Value) -> bool {
        self.range(value).is_some_and(|range| range.possible_ones() <= 1)
    }

    fn result_type(&self) -> S::Type {
        self.builder.func().value_type(self.builder.func().result(self.inst))
    }

    /// The operation that makes `value`, its first argument, and its last.
    fn parts(&self, value: Value) -> Option<(Arithmetic, Value, Value)> {
        let (arithmetic, args) = operation(self.builder.set(), self.builder.func(), value)?;
        Some((arithmetic, *args.first()?, *args.last()?))
    }

    /// The same, if nothing else uses `value`, so that a rule can do away with it.
    fn sole_parts(&self, value: Value) -> Option<(Arithmetic, Value, Value)> {
        self.parts(value).filter(|_| self.uses.of(value) == 1)
    }

    fn equals(&self, value: Value) -> Option<Outcome> {
        let fits = self.builder.set().is_subtype(self.builder.func().value_type(value), self.result_type());
        fits.then_some(Outcome::Equals(value))
    }

    fn equals_constant(&mut self, bits: u64) -> Option<Outcome> {
        self.builder.integer(self.result_type(), bits).map(Outcome::Equals)
    }

    fn rewrite(&mut self, arithmetic: Arithmetic, args: &[Value]) -> Option<Outcome> {
        let op = self.builder.set().arithmetic_op(arithmetic, self.builder.func().value_type(args[0]))?;
        self.builder.func_mut().rewrite(self.inst, op, args);
        Some(Outcome::Rewritten)
    }

    fn rewrite_with(&mut self, arithmetic: Arithmetic, left: Value, constant: u64) -> Option<Outcome> {
        let right = self.builder.integer(self.ty, constant & self.mask)?;
        self.rewrite(arithmetic, &[left, right])
    }

    fn with_constant(&mut self, arithmetic: Arithmetic, left: Value, constant: u64) -> Option<Outcome> {
        let bits = u64::from(self.mask.count_ones());
        // Offsets from one base can be told apart, so those from a frame that many share are joined too.
        let func = self.builder.func();
        let is_frame = arithmetic == Add && func.defining_block(left) == Some(func.entry());
        let parts = if is_frame { self.parts(left) } else { self.sole_parts(left) };
        let inner = parts.and_then(|(inner, base, last)| Some((inner, base, self.integer(last)?)));

        match (arithmetic, constant, inner) {
            (Add | Sub | Or | Xor | ShiftLeft | ShiftRightUnsigned | ShiftRightSigned, 0, _)
            | (Mul | DivUnsigned | DivSigned, 1, _) => self.equals(left),
            (Mul | And, 0, _) | (RemUnsigned | RemSigned, 1, _) => self.equals_constant(0),
            (Or, ..) if constant == self.mask => self.equals_constant(constant),
            (And, ..) if self.range(left)?.possible_ones() & !constant == 0 => self.equals(left),
            (Sub, ..) => self.rewrite_with(Add, left, constant.wrapping_neg()),
            (Add, _, Some((Add, base, other))) => self.rewrite_with(Add, base, constant.wrapping_add(other)),
            (Mul, _, Some((Mul, base, other))) => self.rewrite_with(Mul, base, constant.wrapping_mul(other)),
            (And, _, Some((And, base, other))) => self.rewrite_with(And, base, constant & other),
            (Or, _, Some((Or, base, other))) => self.rewrite_with(Or, base, constant | other),
            (Xor, _, Some((Xor, base, other))) => self.rewrite_with(Xor, base, constant ^ other),
            (ShiftLeft | ShiftRightUnsigned | ShiftRightSigned, _, Some((inner, base, other)))
                if inner == arithmetic && constant.saturating_add(other) < bits =>
            {
                self.rewrite_with(arithmetic, base, constant + other)
            }
            (ShiftRightUnsigned, _, Some((ShiftLeft, base, other)))
                if other == constant && constant < bits =>
            {
                self.rewrite_with(And, base, self.mask >> constant)
            }
            (Mul, ..) if constant.is_power_of_two() => {
                self.rewrite_with(ShiftLeft, left, constant.ilog2().into())
            }
            (DivUnsigned, ..) if constant.is_power_of_two() => {
                self.rewrite_with(ShiftRightUnsigned, left, constant.ilog2().into())
            }
            (RemUnsigned, ..) if constant.is_power_of_two() => self.rewrite_with(And, left, constant - 1),
            (Xor, 1, _) if self.result_is_like_a_comparison() && self.is_boolean(left) => {
                self.rewrite(IsZero, &[left])
            }
            (Compare(relation), ..) => self.comparison(relation, left, constant, inner),
            _ => None,
        }
    }

    /// Whether a comparison would have the type of this result, as selectors do.
    fn result_is_like_a_comparison(&self) -> bool {
        let set = self.builder.set();
        let results = set.arithmetic_op(IsZero, self.ty).and_then(|op| set.result_types(op, &[self.ty]).ok());
        results.is_some_and(|results| results[..] == [self.result_type()])
    }

    fn comparison(
        &mut self,
        relation: Comparison,
        left: Value,
        constant: u64,
        inner: Option<(Arithmetic, Value, u64)>,
    ) -> Option<Outcome> {
        use Comparison::*;
        let range = self.range(left)?;
        if let Some(holds) = range.compare(relation, Range::constant(range.bits(), constant)) {
            return self.equals_constant(holds.into());
        }
        let is_boolean = range.possible_ones() <= 1;
        match (relation, constant, inner) {
            (Equal | LessOrEqual { signed: false }, 0, _) | (Less { signed: false }, 1, _) => {
                self.rewrite(IsZero, &[left])
            }
            (Greater { signed: false }, 0, _) | (GreaterOrEqual { signed: false }, 1, _) => {
                self.rewrite_with(Compare(NotEqual), left, 0)
            }
            (NotEqual, 0, _) | (Equal, 1, _) if is_boolean => self.equals(left),
            (NotEqual, 1, _) if is_boolean => self.rewrite(IsZero, &[left]),
            (Equal | NotEqual, _, Some((Add, base, other))) => {
                self.rewrite_with(Compare(relation), base, constant.wrapping_sub(other))
            }
            (Equal | NotEqual, _, Some((Xor, base, other))) => {
                self.rewrite_with(Compare(relation), base, constant ^ other)
            }
            _ => None,
        }
    }

    fn binary(&mut self, arithmetic: Arithmetic, left: Value, right: Value) -> Option<Outcome> {
        let negated = |rules: &Self, value| {
            rules.sole_parts(value).filter(|parts| parts.0 == Sub && rules.integer(parts.1) == Some(0))
        };
        match arithmetic {
            Sub | Xor if left == right => self.equals_constant(0),
            And | Or if left == right => self.equals(left),
            Compare(relation) if left == right => {
                let zero = Range::constant(8, 0);
                self.equals_constant(zero.compare(relation, zero)?.into())
            }
            Add if let Some((.., inner)) = negated(self, right) => self.rewrite(Sub, &[left, inner]),
            Add if let Some((.., inner)) = negated(self, left) => self.rewrite(Sub, &[right, inner]),
            Sub if let Some((.., inner)) = negated(self, right) => self.rewrite(Add, &[left, inner]),
            Sub => match self.parts(left)? {
                (Add, kept, other) | (Add, other, kept) if other == right => self.equals(kept),
                _ => None,
            },
            _ => None,
        }
    }

    fn unary(&mut self, arithmetic: Arithmetic, arg: Value) -> Option<Outcome> {
        let set = self.builder.set();
        let func = self.builder.func();
        let is_integer = |value| set.integer_bits(func.value_type(value)).is_some();
        let result_bits = set.integer_bits(self.result_type())?;
        match (arithmetic, self.sole_parts(arg)) {
            (IsZero, Some((Compare(relation), left, right))) if is_integer(left) => {
                self.rewrite(Compare(relation.negated()), &[left, right])
            }
            (IsZero, Some((Sub | Xor, left, right))) => {
                self.rewrite(Compare(Comparison::Equal), &[left, right])
            }
            (IsZero, Some((IsZero, inner, _))) if self.is_boolean(inner) => self.equals(inner),
            (IsZero, Some((IsZero, inner, _))) => {
                let zero = self.builder.integer(func.value_type(inner), 0)?;
                self.rewrite(Compare(Comparison::NotEqual), &[inner, zero])
            }
            (Resize, _) if result_bits < self.mask.count_ones() => match self.parts(arg)? {
                (Resize, inner, _) => self.equals(inner),
                (SignExtend(from), inner, _) if from >= result_bits => self.equals(inner),
                _ => None,
            },
            (SignExtend(from), _) => {
                let (low, high) = self.range(arg)?.bounds(true);
                (low >= -(1 << (from - 1)) && high < 1 << (from - 1)).then(|| self.equals(arg))?
            }
            _ => None,
        }
    }

    fn select(&mut self, then: Value, otherwise: Value, condition: Value) -> Option<Outcome> {
        let set = self.builder.set();
        let func = self.builder.func();
        if let Some(chosen) = self.integer(condition).map(|holds| if holds != 0 { then } else { otherwise }) {
            return self.equals(chosen);
        } else if then == otherwise {
            return self.equals(then);
        } else if let Some((tested, is_inverted)) = tested_value(set, func, condition) {
            let op = func.op(self.inst);
            let args = if is_inverted { [otherwise, then, tested] } else { [then, otherwise, tested] };
            self.builder.func_mut().rewrite(self.inst, op, &args);
            return Some(Outcome::Rewritten);
        }

        // Two choices of one value become one, which then needs that value in only one place.
        if let Some((Select, &[inner_then, rest, inner_condition])) = operation(set, func, otherwise)
            && inner_then == then
            && self.uses.of(otherwise) == 1
            && func.value_type(inner_condition) == self.ty
            && let Some(either) = self.builder.arithmetic(Or, &[condition, inner_condition])
        {
            let op = self.builder.func().op(self.inst);
            self.builder.func_mut().rewrite(self.inst, op, &[then, rest, either]);
            return Some(Outcome::Rewritten);
        }

        match (self.integer(then)?, self.integer(otherwise)?) {
            (1, 0) if self.is_boolean(condition) => self.equals(condition),
            (1, 0) if self.result_is_like_a_comparison() => {
                self.rewrite_with(Compare(Comparison::NotEqual), condition, 0)
            }
            (0, 1) if self.result_is_like_a_comparison() => self.rewrite(IsZero, &[condition]),
            _ => None,
        }
    }
}
