//! Loads and stores: each is one subscript of a view, which checks the bounds and ignores alignment.
//!
//! An index must be the true address, since a negative one would count from the end.

use ungoto_ir::{Effects, Inst, Value};
use ungoto_python::Operator;
use ungoto_wasm::ir::{Op, Type};

use super::addresses::MAX_BYTES;
use super::held::{Held, window};
use super::{Selector, Use};
use crate::forms::Spread;
use crate::low::{Action, View};

/// Views are made again whenever memory grows, so one function may ask for only so many.
const MAX_VIEWS: usize = 400;

impl Selector<'_> {
    /// The view with the given letter for an access, and the index into it.
    fn place(&mut self, op: Op, letter: char, address: Use) -> (View, Value) {
        let mut view = View { letter, bits: 8 * op.code.info().width, memory: op.memory(), offset: 0 };
        let offset = i128::from(op.offset());
        if let Some(constant) = self.constant_of(address, false) {
            return (view, self.number(constant + offset));
        }

        // A constant that is added without wrapping joins the offset, unless the sum is there anyway.
        let (_, greatest) = window(address.range.bits(), false);
        let is_exact = |&(base, amount): &(Held, i128)| {
            base.low + amount.min(0) >= 0 && base.high + amount <= greatest && offset + amount >= 0
        };
        let split = if self.uses.of(address.value) <= 2 { self.split_offset(address) } else { None };
        let (index, offset) = match split.filter(is_exact) {
            Some((base, amount)) => (base.raw, offset + amount),
            None => (self.plain(address), offset),
        };

        view.offset = offset.min(MAX_BYTES) as u32;
        if offset == 0
            || self.views.contains(&view)
            || self.views.len() < MAX_VIEWS && self.views.insert(view)
        {
            return (view, index);
        }
        (View { offset: 0, ..view }, self.with_number(index, Operator::Add, offset))
    }

    pub(super) fn load(&mut self, inst: Inst, effects: Effects, address: Use) -> Option<Held> {
        let op = self.source.op(inst);
        let result = self.source.result(inst);
        let info = op.code.info();
        let bits = 8 * info.width;
        let signed =
            if self.bits(result) == Some(bits) { self.is_held_signed(result) } else { info.is_signed };
        let letter = match info.result? {
            Type::I32 | Type::I64 => {
                if signed {
                    'S'
                } else {
                    'U'
                }
            }
            Type::F32 | Type::F64 => 'F',
            _ => return None,
        };
        let (view, index) = self.place(op, letter, address);
        let keeps_bits = info.result == Some(Type::F32) && self.forms.shows_bits(result);
        let action = if keeps_bits { Action::LoadExactly(view) } else { Action::Load(view) };
        let (low, high) = window(bits, signed);
        Some(Held::new(self.effectful(action, effects, &[index]), low, high))
    }

    pub(super) fn store(&mut self, op: Op, effects: Effects, address: Use, value: Use) -> Option<()> {
        let info = op.code.info();
        let bits = 8 * info.width;
        let mut held = self.get(value);
        let letter = match info.params[0] {
            Type::I32 | Type::I64 => {
                if !held.is_wrapped(bits) {
                    held = self.wrap_for_store(value, held, bits);
                }
                if held.fits(bits, false) { 'U' } else { 'S' }
            }
            Type::F32 | Type::F64 => 'F',
            _ => return None,
        };
        let (view, index) = self.place(op, letter, address);

        let func = self.out.func();
        let is_rounded = func
            .defining_inst(held.raw)
            .is_some_and(|inst| matches!(func.op(inst).action, Action::Through(..)));
        let may_signal = info.params[0] == Type::F32
            && !is_rounded
            && self.source.constant(value.value).is_none_or(|constant| constant.is_nan());
        let action = if may_signal { Action::StoreExactly(view) } else { Action::Store(view) };
        self.emit(action, effects, &[index, held.raw], 0);
        Some(())
    }

    /// Brings the integer `value`, which is `held`, into the `bits` that are stored.
    fn wrap_for_store(&mut self, value: Use, held: Held, bits: u32) -> Held {
        if let Some(constant) = self.constant_of(value, false) {
            let (_, mask) = window(bits, false);
            return Held::new(self.number(constant & mask), 0, 0);
        }
        let signed = bits == value.range.bits() && self.is_held_signed(value.value);
        let spread = if bits < value.range.bits() { Spread::Mixed } else { self.forms.spread(value.value) };
        self.wrap(held, bits, signed, spread)
    }
}
