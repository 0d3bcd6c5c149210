//! Writes the operations on single lanes, and regroups the bits of lanes.

use rustc_hash::FxHashMap;
use ungoto_ir::{Builder, Value, Values};
use ungoto_wasm::ir::{Code, Constant, Op, Type, Wasm};

use super::shape::Shape;

pub(super) struct Scalars<'a> {
    pub builder: Builder<'a, Wasm>,
    /// For each lane that a comparison has made, whether that held.
    pub conditions: FxHashMap<Value, Value>,
}

impl Scalars<'_> {
    /// The operation whose name is that of `ty`, a dot and `name`.
    pub fn op(&mut self, ty: Type, name: &str, args: &[Value]) -> Value {
        let code = Code::named(&format!("{ty}.{name}")).expect("lanes have the operations that numbers have");
        self.builder.value(code.into(), args)
    }

    pub fn number(&mut self, ty: Type, bits: u64) -> Value {
        self.builder.constant(Constant::from_bits(ty, bits).expect("a lane is a number"))
    }

    pub fn with_number(&mut self, value: Value, name: &str, number: i64) -> Value {
        let ty = self.builder.func().value_type(value);
        let number = self.number(ty, number as u64);
        self.op(ty, name, &[value, number])
    }

    pub fn select(&mut self, then: Value, otherwise: Value, condition: Value) -> Value {
        self.builder.value(Code::Select.into(), &[then, otherwise, condition])
    }

    /// The number that a lane stands for.
    pub fn exact(&mut self, lane: Value, shape: Shape, is_signed: bool) -> Value {
        match shape {
            Shape::I8 | Shape::I16 if is_signed => {
                self.op(Type::I32, &format!("extend{}_s", shape.bits()), &[lane])
            }
            Shape::I8 | Shape::I16 => self.with_number(lane, "and", (1 << shape.bits()) - 1),
            _ => lane,
        }
    }

    /// An integer in the type `ty`, which is as wide as its own or wider.
    pub fn widened(&mut self, value: Value, ty: Type, is_signed: bool) -> Value {
        if self.builder.func().value_type(value) == ty {
            return value;
        }
        self.op(ty, if is_signed { "extend_i32_s" } else { "extend_i32_u" }, &[value])
    }

    /// The same bits as lanes of another shape.
    pub fn regrouped(&mut self, lanes: &[Value], from: Shape, to: Shape) -> Values {
        if from == to {
            return lanes.into();
        }
        let (source, target) = (from.as_integers(), to.as_integers());
        let bits = self.reinterpreted(lanes, source.ty());
        let bits = if source.bytes() <= target.bytes() {
            bits.chunks(target.bytes() / source.bytes())
                .map(|parts| self.joined(parts, source, target.ty()))
                .collect()
        } else {
            bits.iter().flat_map(|&lane| self.parts(lane, source, target)).collect::<Values>()
        };
        self.reinterpreted(&bits, to.ty())
    }

    fn reinterpreted(&mut self, lanes: &[Value], to: Type) -> Values {
        let from = self.builder.func().value_type(lanes[0]);
        if from == to {
            return lanes.into();
        }
        lanes.iter().map(|&lane| self.op(to, &format!("reinterpret_{from}"), &[lane])).collect()
    }

    fn joined(&mut self, parts: &[Value], shape: Shape, ty: Type) -> Value {
        if let &[only] = parts {
            return only;
        }
        let mut sum = self.number(ty, 0);
        for (&part, place) in parts.iter().zip(0..) {
            let part = self.exact(part, shape, false);
            let part = self.widened(part, ty, false);
            let part = self.with_number(part, "shl", place * shape.bits() as i64);
            sum = self.op(ty, "or", &[sum, part]);
        }
        sum
    }

    fn parts(&mut self, lane: Value, from: Shape, to: Shape) -> Values {
        let part = |start: u64| {
            let part = self.with_number(lane, "shr_u", start as i64);
            if from == Shape::I64 { self.op(Type::I32, "wrap_i64", &[part]) } else { part }
        };
        (0..from.bits()).step_by(to.bits() as usize).map(part).collect()
    }

    pub fn split(&mut self, vector: Value, shape: Shape) -> Values {
        if let Some(&Constant::V128(bytes)) = self.builder.func().constant(vector) {
            let bits = |lane: &[u8]| lane.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            return bytes.chunks(shape.bytes()).map(|lane| self.number(shape.ty(), bits(lane))).collect();
        }

        let code = match shape.as_integers() {
            Shape::I8 => Code::I8x16ExtractLaneU,
            Shape::I16 => Code::I16x8ExtractLaneU,
            Shape::I32 => Code::I32x4ExtractLane,
            _ => Code::I64x2ExtractLane,
        };
        let lane = |index| self.builder.value(Op::from(code).with_lane(index), &[vector]);
        let lanes: Values = (0..shape.count() as u8).map(lane).collect();
        self.reinterpreted(&lanes, shape.ty())
    }

    pub fn whole(&mut self, lanes: &[Value], shape: Shape) -> Value {
        let halves = self.regrouped(lanes, shape, Shape::I64);
        let low = self.builder.value(Code::I64x2Splat.into(), &[halves[0]]);
        self.builder.value(Op::from(Code::I64x2ReplaceLane).with_lane(1), &[low, halves[1]])
    }
}
