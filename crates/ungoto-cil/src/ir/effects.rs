//! What each instruction does to memory, and whether it may throw.
//!
//! A managed pointer can lead to a variable, a field or an element alike, so there is one heap.

use ungoto_ir::{Access, Effects, Heap, Inst};

use super::{Cil, Code, Does, Function, Names, Op, flags, is_alloca};
use crate::image::tables::FIELD;
use crate::metadata::Kind;

const MEMORY: Heap = Heap::new(0);

impl Cil<'_> {
    pub(super) fn effects_of(&self, func: &Function<'_>, inst: Inst) -> Effects {
        let op = func.op(inst);
        let args = func.args(inst);
        if op.has(flags::VOLATILE | flags::PINNED) && !op.code.is_alloca() {
            return Effects::ANY;
        }

        let first = || func.value_type(args[0]).kind;
        let failure = || if is_alloca(func, args[0]) { Effects::NONE } else { Effects::THROWS };
        // Where the collector starts or stops following a pointer, the object must be pinned as it was.
        let crosses = op.code == Code::Through && op.ty.kind == Kind::Address
            || op.code.is_conversion() && matches!(first(), Kind::Address | Kind::Object | Kind::Unknown);

        let own = match op.code.row().does {
            Does::Pure => Effects::NONE,
            Does::Divides => {
                let is_safe = op.has(flags::INTEGER)
                    && func.constant(args[1]).is_some_and(|divisor| !matches!(divisor.signed(), 0 | -1));
                if is_safe || first().is_float() { Effects::NONE } else { Effects::THROWS }
            }
            Does::Throws | Does::Reads | Does::Writes if self.may_be_static(op) => Effects::ANY,
            Does::Throws if op.code == Code::FieldAddress => failure(),
            Does::Throws => Effects::THROWS,
            Does::Reads if op.code == Code::LoadField && first() == Kind::Value => Effects::NONE,
            Does::Reads => Effects::reading(MEMORY) | failure(),
            Does::Writes => Effects::writing(MEMORY) | failure(),
            Does::Allocates => Effects::ALLOCATES,
            Does::Boxes if self.names_value_type(op) => Effects::ALLOCATES,
            // To the core, what also reads may give an object that already existed.
            Does::Boxes => Effects::ALLOCATES | Effects::reading(MEMORY),
            Does::Anything => Effects::ANY,
        };
        if crosses { own | Effects::reading(MEMORY) } else { own }
    }

    /// `ldfld`, `ldflda` and `stfld` may name a static field, and then run its type's constructor.
    fn may_be_static(&self, op: Op) -> bool {
        op.code.row().names == Names::Field && !self.metadata.instance_fields.contains(&op.token)
    }

    /// Never for a generic parameter, whatever its constraints.
    fn names_value_type(&self, op: Op) -> bool {
        let kind = self.metadata.named[&op.token].ty.kind;
        kind.is_number() || kind == Kind::Value
    }

    /// Whether `op` throws, before it does anything else, if its first argument is null.
    pub fn checks_first_argument(&self, op: Op) -> bool {
        match op.code {
            Code::LoadField | Code::StoreField | Code::FieldAddress => !self.may_be_static(op),
            Code::CallVirtual => op.constraint.0 == 0 && self.metadata.callables[&op.token].has_this,
            code => code.takes_array(),
        }
    }

    /// Whether `op` names an instance field that no other overlaps.
    pub fn has_separate_field(&self, op: Op) -> bool {
        op.flags == 0
            && op.token.table() == FIELD
            && !self.may_be_static(op)
            && !self.metadata.definitions.of(self.metadata.fields[&op.token].owner).has_explicit_layout
    }

    pub(super) fn access_of(&self, func: &Function<'_>, inst: Inst) -> Option<Access> {
        let op = func.op(inst);
        let args = func.args(inst);
        let (offset, size) = match op.code {
            Code::Load | Code::Store if op.flags == 0 => (0, u32::MAX),
            // Through an address, unsafe code can see the same bytes as another struct.
            Code::LoadField | Code::StoreField
                if self.has_separate_field(op) && func.value_type(args[0]).kind == Kind::Object =>
            {
                (op.token.row().into(), 1)
            }
            _ => return None,
        };
        let access = match *args {
            [base, value] => Access::store(MEMORY, 0, Some(base), value),
            _ => Access::load(MEMORY, 0, Some(args[0])),
        };
        Some(access.spanning(offset, size))
    }
}
