//! Vectors and atomic accesses. Those that `swar` doesn't write out are functions of the runtime, named after them.

use ungoto_ir::{Effects, Inst, Value, Values};
use ungoto_python::{Operator, bytes_literal};
use ungoto_wasm::ir::{Code, Kind, Op};

use super::{Selector, Use};
use crate::templates;

/// Where an access has its vector among the runtime's arguments: after the memory, the width and the address.
const OPERAND: usize = 3;

impl Selector<'_> {
    pub(super) fn vector(&mut self, inst: Inst, args: &[Use]) -> Value {
        use Code::*;
        if self.is_tuned
            && let Some(raw) = self.on_whole(inst, args)
        {
            return raw;
        }

        let op = self.source.op(inst);
        let mut raws: Values = args.iter().map(|&arg| self.plain(arg)).collect();
        let mut template = |template| self.template(template, Effects::NONE, &raws);
        let code = match op.code {
            V128And => return self.binary(raws[0], Operator::BitAnd, raws[1]),
            V128Or => return self.binary(raws[0], Operator::BitOr, raws[1]),
            V128Xor => return self.binary(raws[0], Operator::BitXor, raws[1]),
            V128Not => return template(&templates::VECTOR_NOT),
            V128AndNot => return template(&templates::AND_NOT),
            V128AnyTrue => return self.any_bit(args[0]),
            V128Bitselect
            | I8x16RelaxedLaneselect
            | I16x8RelaxedLaneselect
            | I32x4RelaxedLaneselect
            | I64x2RelaxedLaneselect => return template(&templates::BIT_SELECT),
            F32x4RelaxedMadd => return self.multiply_add(F32x4Mul, F32x4Add, &raws),
            F32x4RelaxedNmadd => return self.multiply_add(F32x4Mul, F32x4Sub, &raws),
            F64x2RelaxedMadd => return self.multiply_add(F64x2Mul, F64x2Add, &raws),
            F64x2RelaxedNmadd => return self.multiply_add(F64x2Mul, F64x2Sub, &raws),
            I16x8RelaxedQ15mulrS => I16x8Q15MulrSatS,
            code => code,
        };

        match code.info().immediates {
            ["lane"] => raws.push(self.number(op.lane().into())),
            ["lanes"] => raws.push(self.name(bytes_literal(&op.lanes()))),
            _ => {}
        }
        self.on_lanes(code, &raws)
    }

    fn on_lanes(&mut self, code: Code, args: &[Value]) -> Value {
        let name = code.info().name.replace("relaxed_trunc", "trunc_sat").replace("relaxed_", "");
        self.helper(&format!("_{}", name.replace('.', "_")), Effects::NONE, args)
    }

    fn multiply_add(&mut self, multiply: Code, add: Code, args: &[Value]) -> Value {
        let product = self.on_lanes(multiply, &args[..2]);
        self.on_lanes(add, &[args[2], product])
    }

    /// An access that is atomic, or of a vector.
    pub(super) fn special_access(&mut self, inst: Inst, effects: Effects, args: &[Use]) -> Value {
        let op = self.source.op(inst);
        let info = op.code.info();
        let mut address = self.plain(args[0]);
        if op.offset() != 0 {
            address = self.with_number(address, Operator::Add, op.offset().into());
        }
        let place = [self.name(format!("M{}", op.memory())), self.number(info.width.into()), address];
        let mut raws: Values =
            place.into_iter().chain(args[1..].iter().map(|&arg| self.plain(arg))).collect();

        match info.kind {
            Kind::Atomic => {
                let verb = info.name.rsplit('.').next().unwrap_or_default().trim_end_matches("_u");
                let verb = verb.trim_end_matches(char::is_numeric);
                if verb == "wait" {
                    // No timeout could end a sleep.
                    let may_sleep = !self.counts_fuel;
                    raws.push(self.number(may_sleep.into()));
                }
                self.helper(&format!("_atomic_{verb}"), effects, &raws)
            }
            Kind::Store => {
                if op.lane() != 0 {
                    let shift = 8 * info.width * u32::from(op.lane());
                    raws[OPERAND] = self.with_number(raws[OPERAND], Operator::ShiftRight, shift.into());
                }
                self.helper("_store_bits", effects, &raws)
            }
            _ => {
                let bits = self.helper("_load_bits", effects, &place);
                self.loaded_vector(op, bits, &raws)
            }
        }
    }

    /// The vector that the load `op` makes of the `bits` that it has read.
    fn loaded_vector(&mut self, op: Op, bits: Value, raws: &[Value]) -> Value {
        use Code::*;
        let info = op.code.info();
        let size = info.width.ilog2() as usize;
        let code = match op.code {
            V128Load8x8S => I16x8ExtendLowI8x16S,
            V128Load8x8U => I16x8ExtendLowI8x16U,
            V128Load16x4S => I32x4ExtendLowI16x8S,
            V128Load16x4U => I32x4ExtendLowI16x8U,
            V128Load32x2S => I64x2ExtendLowI32x4S,
            V128Load32x2U => I64x2ExtendLowI32x4U,
            _ if info.name.ends_with("splat") => [I8x16Splat, I16x8Splat, I32x4Splat, I64x2Splat][size],
            _ if info.name.ends_with("lane") => {
                let code = [I8x16ReplaceLane, I16x8ReplaceLane, I32x4ReplaceLane, I64x2ReplaceLane][size];
                let lane = self.number(op.lane().into());
                return self.on_lanes(code, &[raws[OPERAND], bits, lane]);
            }
            _ => return bits,
        };
        self.on_lanes(code, &[bits])
    }
}
