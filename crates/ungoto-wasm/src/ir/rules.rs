//! The rewrites that are particular to WebAssembly. None needs a feature that the module doesn't use.

use ungoto_ir::analysis::operation;
use ungoto_ir::{Arithmetic, Builder, Inst, InstructionSet, Value};
use wasmparser::StorageType;

use super::{Body, Code, Constant, Kind, Op, Type, Wasm};

impl Wasm {
    pub(super) fn apply_rules(&self, builder: &mut Builder<'_, Wasm>, inst: Inst) -> Option<Value> {
        let func = builder.func();
        let op = func.op(inst);
        let args = func.args(inst);
        let maker =
            |value: Value| func.defining_inst(value).map(|inst| (func.op(inst).code, func.args(inst)));

        match op.code {
            _ if op.code.info().kind == Kind::Store => self.drop_unstored_bits(builder.func_mut(), inst),
            Code::I32Shl | Code::I32ShrS | Code::I32ShrU | Code::I32Rotl | Code::I32Rotr => {
                self.shift(builder, inst, 32)
            }
            Code::I64Shl | Code::I64ShrS | Code::I64ShrU | Code::I64Rotl | Code::I64Rotr => {
                self.shift(builder, inst, 64)
            }
            Code::I32ReinterpretF32
            | Code::F32ReinterpretI32
            | Code::I64ReinterpretF64
            | Code::F64ReinterpretI64 => {
                let (inner, inner_args) = maker(args[0])?;
                inner.info().name.contains("reinterpret").then(|| inner_args[0])
            }
            Code::I64Eqz => {
                let (Code::I64ExtendI32U | Code::I64ExtendI32S, &[inner]) = maker(args[0])? else {
                    return None;
                };
                builder.func_mut().rewrite(inst, Code::I32Eqz.into(), &[inner]);
                None
            }
            Code::I32Eqz => {
                let (Code::F32Eq | Code::F64Eq, &[left, right]) = maker(args[0])? else { return None };
                let code = if func.value_type(left) == Type::F32 { Code::F32Ne } else { Code::F64Ne };
                builder.func_mut().rewrite(inst, code.into(), &[left, right]);
                None
            }
            _ if op.code.info().kind == Kind::Other => self.apply_reference_rules(builder, inst),
            _ => None,
        }
    }

    /// A narrow store sees only the low bits of its value.
    fn drop_unstored_bits(&self, func: &mut Body, inst: Inst) -> Option<Value> {
        let op = func.op(inst);
        let &[address, value] = func.args(inst) else { return None };
        let bits = 8 * op.code.info().width;
        let low = u64::MAX.checked_shr(64u32.checked_sub(bits)?)?;
        let inner = match operation(self, func, value)? {
            (Arithmetic::And, &[inner, mask]) if func.integer(self, mask)? & low == low => inner,
            (Arithmetic::SignExtend(from), &[inner]) if from >= bits => inner,
            (Arithmetic::Resize, &[inner]) if bits <= 32 => inner,
            _ => return None,
        };
        let code = match (func.value_type(inner), bits) {
            (Type::I32, 8) => Code::I32Store8,
            (Type::I32, 16) => Code::I32Store16,
            (Type::I32, _) => Code::I32Store,
            (_, 8) => Code::I64Store8,
            (_, 16) => Code::I64Store16,
            (_, 32) => Code::I64Store32,
            _ => Code::I64Store,
        };
        func.rewrite(inst, op.with_code(code), &[address, inner]);
        None
    }

    /// A count is taken modulo the width, and a pair of shifts may be a sign extension.
    fn shift(&self, builder: &mut Builder<'_, Wasm>, inst: Inst, bits: u64) -> Option<Value> {
        let func = builder.func();
        let op = func.op(inst);
        let &[value, count] = func.args(inst) else { return None };
        let (op, args) = match (func.integer(self, count), operation(self, func, count)) {
            (Some(count), _) if count % bits == 0 => return Some(value),
            (Some(large), _) if large >= bits => {
                (op, vec![value, builder.integer(func.value_type(count), large % bits)?])
            }
            (Some(amount), _) if self.uses.sign_extension && op.code.info().is_signed => {
                let (Arithmetic::ShiftLeft, &[inner, other]) = operation(self, func, value)? else {
                    return None;
                };
                if other != count {
                    return None;
                }

                let code = match (bits, bits - amount) {
                    (32, 8) => Code::I32Extend8S,
                    (32, 16) => Code::I32Extend16S,
                    (64, 8) => Code::I64Extend8S,
                    (64, 16) => Code::I64Extend16S,
                    (64, 32) => Code::I64Extend32S,
                    _ => return None,
                };
                (code.into(), vec![inner])
            }
            (_, Some((Arithmetic::And, &[inner, mask]))) if func.integer(self, mask)? % bits == bits - 1 => {
                (op, vec![value, inner])
            }
            _ => return None,
        };
        builder.func_mut().rewrite(inst, op, &args);
        None
    }

    pub(super) fn forward_store(
        &self,
        builder: &mut Builder<'_, Wasm>,
        store: Inst,
        load: Inst,
    ) -> Option<Value> {
        let func = builder.func();
        let stored = self.access(func, store)?.stored?;
        let op = func.op(load);
        let info = op.code.info();
        let ty = func.value_type(func.result(load));
        if self.reads_back(func, store, load) {
            Some(stored)
        } else if func.value_type(stored) != ty {
            None
        } else {
            let is_narrow = info.kind == Kind::Load && !info.is_signed && matches!(ty, Type::I32 | Type::I64);
            let mask = builder.integer(ty, is_narrow.then(|| (1 << (8 * info.width)) - 1)?)?;
            builder.arithmetic(Arithmetic::And, &[stored, mask])
        }
    }

    pub(super) fn initial_field(
        &self,
        builder: &mut Builder<'_, Wasm>,
        inst: Inst,
        place: Inst,
    ) -> Option<Value> {
        let func = builder.func();
        let op = func.op(inst);
        let index = func.op(place).second_index() as usize;
        let StorageType::Val(ty) = self.struct_fields(op.index())?.get(index)?.element_type else {
            return None;
        };
        match op.code {
            Code::StructNew => Some(func.args(inst)[index]),
            Code::StructNewDefault => Some(builder.constant(Constant::default_of(ty)?)),
            _ => None,
        }
    }

    pub(super) fn known_call(&self, func: &Body, inst: Inst) -> Option<(Op, Vec<Value>)> {
        let op = func.op(inst);
        let (&last, args) = func.args(inst).split_last()?;
        let callee = match op.code {
            Code::CallIndirect => *self.tables[op.second_index() as usize]
                .fixed_contents
                .as_ref()?
                .get(&func.integer(self, last)?)?,
            Code::CallRef => self.known_function(func, last)?,
            _ => return None,
        };
        self.is_declared_subtype(self.functions[callee as usize], op.index())
            .then(|| (Op::indexed(Code::Call, callee), args.to_vec()))
    }
}
