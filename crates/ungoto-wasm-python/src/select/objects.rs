//! Typed references, structs, arrays and the contents of exceptions.

use ungoto_ir::{Effects, Inst, Value, Values};
use ungoto_python::{Operator, string_literal};
use ungoto_wasm::ir::{Code, Constant, Type};
use wasmparser::{FieldType, RefType, StorageType};

use super::Selector;
use super::held::{Held, window};
use crate::forms::Spread;
use crate::low::{Action, Literal};
use crate::templates;

impl Selector<'_> {
    /// The argument `index` of `inst`, which is `raw`. A null traps with "null `what`".
    pub(super) fn non_null(&mut self, inst: Inst, index: usize, raw: Value, what: &str) -> Value {
        let ty = self.source.value_type(self.source.args(inst)[index]);
        if ty.as_reference_type().is_some_and(|ty| !ty.is_nullable()) {
            return raw;
        }
        let args = [raw, self.name(string_literal(&format!("null {what}")))];
        self.template(&templates::NON_NULL, Effects::TRAPS, &args)
    }

    fn default_of(&mut self, field: FieldType) -> Value {
        let constant = Constant::default_of(field.element_type.unpack()).expect("the field has a default");
        self.out.constant(Literal::of(constant))
    }

    fn make_object(&mut self, ty: u32, items: &[Value], effects: Effects) -> Value {
        let args = [self.name(format!("Y[{ty}]")), self.pure(Action::Tuple, items)];
        self.effectful(Action::Call, effects, &args)
    }

    /// `raws` are the arguments, unsigned. Each family gives `None` for what is not its own.
    pub(super) fn object(&mut self, inst: Inst, effects: Effects, raws: &[Value]) -> Option<()> {
        self.on_reference(inst, effects, raws)
            .or_else(|| self.on_struct(inst, effects, raws))
            .or_else(|| self.on_array(inst, effects, raws))
            .or_else(|| self.on_exception(inst, effects, raws))
    }

    fn on_reference(&mut self, inst: Inst, effects: Effects, raws: &[Value]) -> Option<()> {
        use Code::*;
        let op = self.source.op(inst);
        let raw = match op.code {
            AnyConvertExtern | ExternConvertAny => raws[0],
            RefAsNonNull => self.non_null(inst, 0, raws[0], "reference"),
            RefEq => self.binary(raws[0], Operator::Equal, raws[1]),
            RefI31 => self.helper("_i31", effects, raws),
            I31GetS | I31GetU => {
                let raw = self.non_null(inst, 0, raws[0], "i31 reference");
                let raw = self.template(&templates::I31_VALUE, effects, &[raw]);
                let (low, high) = window(31, true);
                let held = self.wrap(Held::new(raw, low, high), 31, op.code == I31GetS, Spread::Mixed);
                self.define(self.source.result(inst), held);
                return Some(());
            }
            RefTestNonNull | RefTestNullable | RefCastNonNull | RefCastNullable => {
                let ty = RefType::new(matches!(op.code, RefTestNullable | RefCastNullable), op.heap_type())?;
                let args = [raws[0], self.name(self.names.types.literal(Type::Ref(ty)))];
                let is_test = matches!(op.code, RefTestNonNull | RefTestNullable);
                self.helper(if is_test { "_is_a" } else { "_cast" }, effects, &args)
            }
            _ => return None,
        };
        self.define_unsigned(inst, raw);
        Some(())
    }

    fn on_struct(&mut self, inst: Inst, effects: Effects, raws: &[Value]) -> Option<()> {
        use Code::*;
        let op = self.source.op(inst);
        let set = self.set;
        let index = op.index();
        let second = op.second_index();
        let raw = match op.code {
            StructNew => self.make_object(index, raws, effects),
            StructNewDefault => {
                let items: Values =
                    set.struct_fields(index)?.iter().map(|&field| self.default_of(field)).collect();
                self.make_object(index, &items, effects)
            }
            StructGet | StructGetS | StructGetU | StructSet => {
                let place =
                    [self.non_null(inst, 0, raws[0], "structure reference"), self.number(second.into())];
                if let Some(&value) = raws.get(1) {
                    self.emit(
                        Action::Statement(&templates::SET_ITEM),
                        effects,
                        &[place[0], place[1], value],
                        0,
                    );
                    return Some(());
                }
                let raw = self.template(&templates::ITEM, effects, &place);
                self.define_field(inst, raw, set.struct_fields(index)?[second as usize]);
                return Some(());
            }
            _ => return None,
        };
        self.define_unsigned(inst, raw);
        Some(())
    }

    fn on_array(&mut self, inst: Inst, effects: Effects, raws: &[Value]) -> Option<()> {
        use Code::*;
        let op = self.source.op(inst);
        let set = self.set;
        let index = op.index();
        let second = op.second_index();
        let class = || format!("Y[{index}]");
        let segment = || {
            let is_data = matches!(op.code, ArrayNewData | ArrayInitData);
            let list = if is_data { "D" } else { "E" };
            let item = match set.array_field(index) {
                Some(item) if is_data => item.element_type.to_string(),
                _ => String::new(),
            };
            [list.into(), second.to_string(), string_literal(&item)]
        };

        let raw = match op.code {
            ArrayNewFixed => self.make_object(index, raws, effects),
            ArrayGet | ArrayGetS | ArrayGetU => {
                let raw = self.helper("_array_get", effects, raws);
                self.define_field(inst, raw, set.array_field(index)?);
                return Some(());
            }
            ArrayLen => {
                let array = self.non_null(inst, 0, raws[0], "array reference");
                self.helper("len", effects, &[array])
            }
            ArrayNew => self.helper_after("_array_new", &[class()], effects, raws),
            ArrayNewDefault => {
                let item = self.default_of(set.array_field(index)?);
                self.helper_after("_array_new", &[class()], effects, &[item, raws[0]])
            }
            ArrayNewData | ArrayNewElem => self.helper_after(
                "_array_from_segment",
                &[&[class()][..], &segment()].concat(),
                effects,
                raws,
            ),
            ArrayInitData | ArrayInitElem => self.helper_after("_array_init", &segment(), effects, raws),
            ArraySet => self.helper("_array_set", effects, raws),
            ArrayFill => self.helper("_array_fill", effects, raws),
            ArrayCopy => self.helper("_array_copy", effects, raws),
            _ => return None,
        };
        self.define_unsigned(inst, raw);
        Some(())
    }

    fn on_exception(&mut self, inst: Inst, effects: Effects, raws: &[Value]) -> Option<()> {
        use Code::*;
        let op = self.source.op(inst);
        let index = op.index();
        let raw = match op.code {
            ExnIs => {
                let args = [raws[0], self.name(format!("X{index}"))];
                self.template(&templates::HAS_TAG, effects, &args)
            }
            ExnPayload => {
                for (place, result) in self.source.results(inst).enumerate() {
                    let args = [raws[0], self.number(place as i128)];
                    let raw = self.template(&templates::PAYLOAD, effects, &args);
                    self.define(result, Held::within(raw, self.ranges.of(result), false));
                }
                return Some(());
            }
            _ => return None,
        };
        self.define_unsigned(inst, raw);
        Some(())
    }

    fn helper_after(&mut self, name: &str, first: &[String], effects: Effects, rest: &[Value]) -> Value {
        let args: Values = first.iter().map(|name| self.name(name)).chain(rest.iter().copied()).collect();
        self.helper(name, effects, &args)
    }

    /// A packed field keeps whatever i32 was stored in it.
    fn define_field(&mut self, inst: Inst, raw: Value, field: FieldType) {
        let bits = match field.element_type {
            StorageType::I8 => 8,
            StorageType::I16 => 16,
            StorageType::Val(_) => return self.define_unsigned(inst, raw),
        };
        let is_signed = self.source.op(inst).code.info().is_signed;
        let held = self.wrap(Held::new(raw, 0, u32::MAX.into()), bits, is_signed, Spread::Mixed);
        self.define(self.source.result(inst), held);
    }
}
