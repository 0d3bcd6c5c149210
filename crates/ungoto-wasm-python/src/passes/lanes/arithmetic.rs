//! Each vector operation, as operations on its lanes.

use ungoto_ir::{Value, Values};
use ungoto_wasm::ir::{Code, Op, Type};

use super::roles::Lanewise;
use super::scalars::Scalars;
use super::shape::Shape;

/// What an operation gives.
pub(super) enum Outcome {
    Lanes(Values),
    Scalar(Value),
}

impl Scalars<'_> {
    /// `vectors` are the lanes of the arguments that are vectors, and `scalar` is any other.
    pub fn lanewise(
        &mut self,
        op: Op,
        operation: Lanewise,
        vectors: &[Values],
        scalar: Option<Value>,
    ) -> Outcome {
        let shape = operation.shape;
        let lanes = &vectors[0];
        Outcome::Lanes(match (operation.stem(), scalar) {
            ("extract", _) => {
                return Outcome::Scalar(self.exact(lanes[usize::from(op.lane())], shape, operation.has("s")));
            }
            ("all", _) => return Outcome::Scalar(self.of_all(lanes, shape, "and")),
            ("bitmask", _) => return Outcome::Scalar(self.signs(lanes, shape)),
            ("replace", Some(new)) => {
                let mut lanes = lanes.clone();
                lanes[usize::from(op.lane())] = new;
                lanes
            }
            (_, Some(count)) => self.shifted(operation, lanes, count),
            _ if operation.source != shape => self.reshaped(operation, vectors),
            _ => (0..shape.count()).map(|index| self.one_lane(operation, &column(vectors, index))).collect(),
        })
    }

    pub fn bitwise(&mut self, code: Code, shape: Shape, vectors: &[Values]) -> Outcome {
        if code == Code::V128AnyTrue {
            return Outcome::Scalar(self.of_all(&vectors[0], shape, "or"));
        }
        let ty = shape.ty();
        let lane = |index| {
            let args = column(vectors, index);
            match code {
                Code::V128And => self.op(ty, "and", &args),
                Code::V128Or => self.op(ty, "or", &args),
                Code::V128Xor => self.op(ty, "xor", &args),
                Code::V128Not => self.with_number(args[0], "xor", -1),
                Code::V128AndNot => {
                    let inverse = self.with_number(args[1], "xor", -1);
                    self.op(ty, "and", &[args[0], inverse])
                }
                _ => {
                    let differences = self.op(ty, "xor", &args[..2]);
                    let chosen = self.op(ty, "and", &[differences, args[2]]);
                    self.op(ty, "xor", &[chosen, args[1]])
                }
            }
        };
        Outcome::Lanes((0..shape.count()).map(lane).collect())
    }

    /// A `bitselect` whose mask has only ones or only zeros in each lane.
    pub fn blended(&mut self, shape: Shape, vectors: &[Values]) -> Values {
        let lane = |index: usize| {
            let condition = self.is_set(vectors[2][index], shape.as_integers());
            self.select(vectors[0][index], vectors[1][index], condition)
        };
        (0..shape.count()).map(lane).collect()
    }

    /// 1 if the lane is not zero, and else 0.
    fn is_set(&mut self, lane: Value, shape: Shape) -> Value {
        if let Some(&condition) = self.conditions.get(&lane) {
            return condition;
        }
        let number = self.exact(lane, shape, false);
        self.with_number(number, "ne", 0)
    }

    fn mask(&mut self, condition: Value, ty: Type) -> Value {
        let (ones, zeros) = (self.number(ty, u64::MAX), self.number(ty, 0));
        let mask = self.select(ones, zeros, condition);
        self.conditions.insert(mask, condition);
        mask
    }

    /// Joins whether each lane is set, by `and` or by `or`.
    fn of_all(&mut self, lanes: &[Value], shape: Shape, joiner: &str) -> Value {
        let mut result = self.is_set(lanes[0], shape);
        for &lane in &lanes[1..] {
            let is_set = self.is_set(lane, shape);
            result = self.op(Type::I32, joiner, &[result, is_set]);
        }
        result
    }

    fn signs(&mut self, lanes: &[Value], shape: Shape) -> Value {
        let mut result = self.number(Type::I32, 0);
        for (&lane, place) in lanes.iter().zip(0..) {
            let sign = self.conditions.get(&lane).copied().unwrap_or_else(|| {
                let number = self.exact(lane, shape, true);
                self.with_number(number, "lt_s", 0)
            });
            let bit = self.with_number(sign, "shl", place);
            result = self.op(Type::I32, "or", &[result, bit]);
        }
        result
    }

    fn shifted(&mut self, operation: Lanewise, lanes: &[Value], count: Value) -> Values {
        let shape = operation.shape;
        let count = self.with_number(count, "and", shape.bits() as i64 - 1);
        let count = self.widened(count, shape.ty(), false);
        let lane = |&lane: &Value| {
            let number =
                if operation.name == "shl" { lane } else { self.exact(lane, shape, operation.has("s")) };
            self.op(shape.ty(), operation.name, &[number, count])
        };
        lanes.iter().map(lane).collect()
    }

    /// Of an operation whose result has the shape of its arguments.
    fn one_lane(&mut self, operation: Lanewise, args: &[Value]) -> Value {
        let Lanewise { name, shape, .. } = operation;
        let ty = shape.ty();
        if shape.is_float() {
            return self.float_lane(operation, args);
        } else if matches!(name, "add" | "sub" | "mul") {
            return self.op(ty, name, args);
        }

        let is_signed = operation.has("s") || name == "abs";
        let less = if is_signed { "lt_s" } else { "lt_u" };
        let numbers: Values = args.iter().map(|&arg| self.exact(arg, shape, is_signed)).collect();
        let zero = self.number(ty, 0);
        match operation.stem() {
            "neg" => self.op(ty, "sub", &[zero, args[0]]),
            "abs" => {
                let is_negative = self.op(ty, less, &[numbers[0], zero]);
                let negated = self.op(ty, "sub", &[zero, numbers[0]]);
                self.select(negated, numbers[0], is_negative)
            }
            stem @ ("min" | "max") => {
                let is_less = self.op(ty, less, &numbers);
                let chosen = usize::from(stem == "max");
                self.select(numbers[chosen], numbers[1 - chosen], is_less)
            }
            stem @ ("add" | "sub") => {
                let result = self.op(ty, stem, &numbers);
                self.saturated(result, shape, is_signed)
            }
            "avgr" => {
                let sum = self.op(ty, "add", &numbers);
                self.halved(sum, 1)
            }
            "q15mulr" => {
                let product = self.op(ty, "mul", &numbers);
                let result = self.halved(product, 15);
                self.saturated(result, shape, true)
            }
            _ => {
                let holds = self.op(ty, name, &numbers);
                self.mask(holds, ty)
            }
        }
    }

    fn float_lane(&mut self, operation: Lanewise, args: &[Value]) -> Value {
        let ty = operation.shape.ty();
        match operation.name {
            "pmin" | "pmax" => {
                let takes_second = self.op(ty, if operation.name == "pmin" { "gt" } else { "lt" }, args);
                self.select(args[1], args[0], takes_second)
            }
            "madd" | "nmadd" => {
                let product = self.op(ty, "mul", &args[..2]);
                self.op(ty, if operation.name == "madd" { "add" } else { "sub" }, &[args[2], product])
            }
            name if operation.is_comparison() => {
                let holds = self.op(ty, name, args);
                self.mask(holds, operation.result().ty())
            }
            name => self.op(ty, name, args),
        }
    }

    /// Of an operation whose result has another shape than its arguments.
    fn reshaped(&mut self, operation: Lanewise, vectors: &[Values]) -> Values {
        let Lanewise { source, shape, .. } = operation;
        let ty = shape.ty();
        let is_signed = operation.has("s");
        let first = if operation.has("high") { shape.count() } else { 0 };
        let suffix = if is_signed { "_s" } else { "_u" };
        // The argument's lane at `index`, or the product of the arguments' lanes.
        let term = |scalars: &mut Self, index: usize| {
            let mut factors = column(vectors, index);
            for factor in &mut factors {
                let number = scalars.exact(*factor, source, is_signed);
                *factor = scalars.widened(number, ty, is_signed);
            }
            if factors.len() == 1 { factors[0] } else { scalars.op(ty, "mul", &factors) }
        };

        let lane = |index: usize| match operation.stem() {
            "extend" | "extmul" => term(self, first + index),
            "extadd" | "dot" => {
                let terms = [term(self, 2 * index), term(self, 2 * index + 1)];
                self.op(ty, "add", &terms)
            }
            "narrow" => {
                let number =
                    self.exact(vectors[index / source.count()][index % source.count()], source, true);
                self.saturated(number, shape, is_signed)
            }
            _ if index >= source.count() => self.number(ty, 0),
            "trunc" => self.op(ty, &format!("trunc_sat_{}{suffix}", source.ty()), &[vectors[0][index]]),
            "convert" => self.op(ty, &format!("convert_{}{suffix}", source.ty()), &[vectors[0][index]]),
            stem => self.op(ty, &format!("{stem}_{}", source.ty()), &[vectors[0][index]]),
        };
        (0..shape.count()).map(lane).collect()
    }

    /// `number` over two to the power of `count`, rounded up from a half.
    fn halved(&mut self, number: Value, count: i64) -> Value {
        let sum = self.with_number(number, "add", 1 << (count - 1));
        self.with_number(sum, "shr_s", count)
    }

    /// The nearest number that a lane of `shape` can hold, to a signed `i32`.
    fn saturated(&mut self, number: Value, shape: Shape, is_signed: bool) -> Value {
        let least = if is_signed { -1 << (shape.bits() - 1) } else { 0 };
        let greatest = least + (1 << shape.bits()) - 1;
        let mut result = number;
        for (bound, beyond) in [(least, "lt_s"), (greatest, "gt_s")] {
            let is_beyond = self.with_number(number, beyond, bound);
            let bound = self.number(Type::I32, bound as u64);
            result = self.select(bound, result, is_beyond);
        }
        result
    }
}

/// The lane at `index` of each vector.
fn column(vectors: &[Values], index: usize) -> Values {
    vectors.iter().map(|lanes| lanes[index]).collect()
}
