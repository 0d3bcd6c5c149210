//! The answers that the generic core asks of WebAssembly.

use std::borrow::Cow;

use ungoto_ir::analysis::Range;
use ungoto_ir::{Access, Arithmetic, Builder, Effects, FuncId, Inst, InstructionSet, Thrown, Types, Value};

use super::{Body, Code, Constant, EXCEPTION, Kind, Op, Tracing, Type, Wasm, fold, text};

impl InstructionSet for Wasm {
    type Op = Op;
    type Type = Type;
    type Constant = Constant;

    fn result_types(&self, op: Op, args: &[Type]) -> Result<Types<Self>, String> {
        let info = op.code.info();
        if info.kind == Kind::Numeric && *info.params == *args {
            return Ok(Types::<Self>::from_slice(info.result.as_slice()));
        }
        if self.tracing != Tracing::Off && matches!(op.code, Code::Nop | Code::Unreachable) {
            return Ok(Types::<Self>::new());
        }
        let Some((params, results)) = self.signature(op, args.first().copied()) else {
            return Err(format!("`{}` does not fit the module's declarations", info.name));
        };
        if params.len() != args.len()
            || args.iter().zip(&params).any(|(&arg, &param)| !self.is_subtype_of(arg, param))
        {
            let list =
                |types: &[Type]| types.iter().copied().map(text::type_name).collect::<Vec<_>>().join(", ");
            return Err(format!("`{}` takes ({}), not ({})", info.name, list(&params), list(args)));
        }
        Ok(results)
    }

    #[inline]
    fn effects(&self, func: &Body, inst: Inst) -> Effects {
        self.effects_of(func, inst)
    }

    fn constant_type(&self, constant: &Constant) -> Type {
        constant.ty()
    }

    fn as_integer(&self, constant: &Constant) -> Option<u64> {
        match *constant {
            Constant::I32(bits) => Some(bits.into()),
            Constant::I64(bits) => Some(bits),
            _ => None,
        }
    }

    fn selector(&self, index: u32) -> Constant {
        Constant::I32(index)
    }

    fn is_subtype(&self, actual: Type, expected: Type) -> bool {
        self.is_subtype_of(actual, expected)
    }

    fn is_selectable(&self, ty: Type) -> bool {
        ty == Type::I32
    }

    fn fold(&self, op: Op, args: &[&Constant]) -> Option<Constant> {
        match (op.code, args) {
            (Code::GlobalGet, _) => self.globals[op.index() as usize].constant(),
            (Code::RefIsNull, _) => Some(Constant::I32(1)),
            _ => fold::fold(op, args),
        }
    }

    fn simplify(&self, builder: &mut Builder<'_, Self>, inst: Inst) -> Option<Value> {
        self.apply_rules(builder, inst)
    }

    fn cost(&self, op: Op) -> u32 {
        if matches!(op.code, Code::Call | Code::CallIndirect) { 2 } else { 1 }
    }

    fn callee(&self, op: Op) -> Option<FuncId> {
        (op.code == Code::Call).then(|| FuncId::from_u32(op.index()))
    }

    fn direct_call(&self, func: &Body, inst: Inst) -> Option<(Op, Vec<Value>)> {
        self.known_call(func, inst)
    }

    fn access(&self, func: &Body, inst: Inst) -> Option<Access> {
        self.access_of(func, inst)
    }

    fn reads_back(&self, func: &Body, store: Inst, load: Inst) -> bool {
        use Code::*;
        let stored = func.args(store)[func.args(store).len() - 1];
        let loaded = func.result(load);
        matches!(
            func.op(load).code,
            I32Load | I64Load | F32Load | F64Load | V128Load | GlobalGet | StructGet | ArrayGet
        ) && self.is_subtype_of(func.value_type(stored), func.value_type(loaded))
    }

    fn forward(&self, builder: &mut Builder<'_, Self>, store: Inst, load: Inst) -> Option<Value> {
        self.forward_store(builder, store, load)
    }

    fn initial_value(&self, builder: &mut Builder<'_, Self>, inst: Inst, place: Inst) -> Option<Value> {
        match builder.func().op(place).code {
            Code::ArrayGet | Code::ArraySet => self.initial_element(builder, inst, place),
            _ => self.initial_field(builder, inst, place),
        }
    }

    fn exception_type(&self) -> Option<Type> {
        Some(EXCEPTION)
    }

    fn thrown(&self, func: &Body, inst: Inst) -> Option<Thrown<Op>> {
        (func.op(inst).code == Code::ThrowRef && func.value_type(func.args(inst)[0]) == EXCEPTION)
            .then_some(Thrown::Rethrown)
    }

    fn integer_bits(&self, ty: Type) -> Option<u32> {
        match ty {
            Type::I32 => Some(32),
            Type::I64 => Some(64),
            _ => None,
        }
    }

    fn integer(&self, ty: Type, bits: u64) -> Option<Constant> {
        self.integer_bits(ty).and(Constant::from_bits(ty, bits))
    }

    #[inline]
    fn arithmetic(&self, op: Op) -> Option<Arithmetic> {
        op.code.info().arithmetic
    }

    fn arithmetic_op(&self, arithmetic: Arithmetic, ty: Type) -> Option<Op> {
        Code::for_arithmetic(arithmetic, ty).map(Op::from)
    }

    fn result_range(&self, op: Op) -> Option<Range> {
        use Code::*;
        let info = op.code.info();
        let (low, high) = match op.code {
            _ if info.kind == Kind::Load && info.is_signed => {
                (-(1 << (8 * info.width - 1)), (1 << (8 * info.width - 1)) - 1)
            }
            _ if info.kind == Kind::Load && info.width <= 4 => (0, (1 << (8 * info.width)) - 1),
            I8x16ExtractLaneU => (0, 0xFF),
            I16x8ExtractLaneU | I8x16Bitmask | I16x8Bitmask | I32x4Bitmask | I64x2Bitmask => (0, 0xFFFF),
            V128AnyTrue | I8x16AllTrue | I16x8AllTrue | I32x4AllTrue | I64x2AllTrue => (0, 1),
            I32Clz | I32Ctz | I32Popcnt => (0, 32),
            I64Clz | I64Ctz | I64Popcnt => (0, 64),
            F32Eq | F32Ne | F32Lt | F32Le | F32Gt | F32Ge | F64Eq | F64Ne | F64Lt | F64Le | F64Gt | F64Ge => {
                (0, 1)
            }
            RefIsNull | RefEq | RefTestNonNull | RefTestNullable | ExnIs => {
                return Some(Range::between(32, 0, 1));
            }
            _ => return None,
        };
        Some(Range::between(self.integer_bits(info.result?)?, low, high))
    }

    fn function_name(&self, function: FuncId) -> Option<Cow<'_, str>> {
        self.name_of(function.as_u32()).map(Cow::from)
    }

    fn write_op(&self, op: Op, out: &mut String) {
        self.write_operation(op, out);
    }

    fn write_type(&self, ty: Type, out: &mut String) {
        out.push_str(&text::type_name(ty));
    }

    fn write_constant(&self, constant: &Constant, out: &mut String) {
        text::write_constant(*constant, out);
    }
}
