//! Short arrays that have just been made. Their elements are places, as the fields of a struct are.

use ungoto_ir::{Builder, Inst, Value};
use wasmparser::StorageType;

use super::{Body, Code, Constant, Wasm};

/// No engine refuses to make an array of this length.
const MAX_LENGTH: u64 = 64;

impl Wasm {
    /// The length of the array that `inst` makes, if that is a small constant.
    pub(super) fn made_length(&self, func: &Body, inst: Inst) -> Option<u64> {
        let length = match func.op(inst).code {
            Code::ArrayNewFixed => func.args(inst).len() as u64,
            Code::ArrayNew | Code::ArrayNewDefault => func.integer(self, *func.args(inst).last()?)?,
            _ => return None,
        };
        (length <= MAX_LENGTH).then_some(length)
    }

    /// The index of an `array.get` or `array.set`, if it is a constant within such an array of unpacked elements.
    pub(super) fn known_element(&self, func: &Body, access: Inst) -> Option<u64> {
        let &[array, index, ..] = func.args(access) else { return None };
        let length = self.made_length(func, func.defining_inst(array)?)?;
        let is_unpacked =
            matches!(self.array_field(func.op(access).index())?.element_type, StorageType::Val(_));
        func.integer(self, index).filter(|&index| index < length && is_unpacked)
    }

    /// What the element of `access` holds when `maker` has made the array.
    pub(super) fn initial_element(
        &self,
        builder: &mut Builder<'_, Wasm>,
        maker: Inst,
        access: Inst,
    ) -> Option<Value> {
        let func = builder.func();
        let index = self.known_element(func, access)?;
        let op = func.op(maker);
        match op.code {
            Code::ArrayNewFixed => Some(func.args(maker)[index as usize]),
            Code::ArrayNew => Some(func.args(maker)[0]),
            _ => Some(
                builder.constant(Constant::default_of(self.array_field(op.index())?.element_type.unpack())?),
            ),
        }
    }
}
