//! What each instruction does to memory, and whether it may throw.
//!
//! Fields of objects and elements of arrays have heaps of their own. A managed pointer can lead to either, so a
//! store there also changes [`MEMORY`], and a store through a pointer changes all three.

use ungoto_ir::{Access, Effects, Heap, Inst};

use super::{Cil, Code, Does, Function, Op, flags, is_alloca, uncast};
use crate::metadata::{Kind, Storage};

/// Variables, static fields, and whatever is seen through a pointer.
const MEMORY: Heap = Heap::new(0);
const FIELDS: Heap = Heap::new(1);
const ELEMENTS: Heap = Heap::new(2);

/// The space of variables. No static field has this number.
const VARIABLES: u32 = 0;

impl Cil<'_> {
    pub(super) fn effects_of(&self, func: &Function<'_>, inst: Inst) -> Effects {
        let op = func.op(inst);
        let args = func.args(inst);
        if op.has(flags::VOLATILE | flags::PINNED) && !op.code.is_alloca() {
            return Effects::ANY;
        }

        let first = || func.value_type(args[0]).kind;
        let failure = || if is_alloca(func, args[0]) { Effects::NONE } else { Effects::THROWS };
        let heap = || self.access_of(func, inst).map_or(MEMORY, |access| access.heap);
        // Where the collector starts or stops following a pointer, the object must be pinned as it was.
        let crosses = op.code == Code::Through && op.ty.kind == Kind::Address
            || op.code.is_conversion() && matches!(first(), Kind::Address | Kind::Object | Kind::Unknown);

        let own = match op.code.row().does {
            // No local can hold it, so it must not be shared or hoisted. That is so for an allocation too.
            _ if func.results(inst).any(|result| func.value_type(result).kind == Kind::Unrounded) => {
                Effects::ALLOCATES
            }
            Does::Pure => Effects::NONE,
            Does::Divides => {
                let is_safe = op.has(flags::INTEGER)
                    && func.constant(args[1]).is_some_and(|divisor| !matches!(divisor.signed(), 0 | -1));
                if is_safe || first().is_float() { Effects::NONE } else { Effects::THROWS }
            }
            _ if op.code.takes_instance() && self.may_be_static(op) => Effects::ANY,
            Does::Throws if op.code == Code::FieldAddress => failure(),
            Does::Throws => Effects::THROWS,
            Does::Reads if op.code == Code::LoadField && first() == Kind::Value => Effects::NONE,
            Does::Reads => Effects::reading(heap()) | failure(),
            Does::Writes if is_alloca(func, args[0]) => Effects::writing(MEMORY),
            Does::Writes if heap() == MEMORY => Effects::WRITES_ALL | Effects::THROWS,
            Does::Writes => Effects::writing(heap()) | Effects::writing(MEMORY) | Effects::THROWS,
            Does::Allocates => Effects::ALLOCATES,
            Does::Boxes if self.names_value_type(op) => Effects::ALLOCATES,
            // To the core, what also reads may give an object that already existed.
            Does::Boxes => Effects::ALLOCATES | Effects::reading(MEMORY),
            Does::Anything => self.effects_of_static(op).unwrap_or(Effects::ANY),
        };
        if crosses { own | Effects::reading(MEMORY) } else { own }
    }

    /// Those of a load or a store of a static field, if it can run no constructor that matters.
    fn effects_of_static(&self, op: Op) -> Option<Effects> {
        if !matches!(op.code, Code::LoadStatic | Code::StoreStatic) || op.flags != 0 {
            return None;
        }
        match (op.code, self.metadata.fields[&op.token].storage) {
            (Code::LoadStatic, Storage::LambdaTarget) => Some(Effects::NONE),
            (Code::LoadStatic, Storage::Static(_)) => Some(Effects::reading(MEMORY)),
            (Code::StoreStatic, Storage::Static(_)) => Some(Effects::writing(MEMORY)),
            _ => None,
        }
    }

    /// `ldfld`, `ldflda` and `stfld` may name a static field, and then ignore their object.
    pub fn may_be_static(&self, op: Op) -> bool {
        !matches!(self.metadata.fields[&op.token].storage, Storage::Instance | Storage::Separate(_))
    }

    /// Never for a generic parameter, whatever its constraints.
    pub fn names_value_type(&self, op: Op) -> bool {
        let kind = self.metadata.named[&op.token].ty.kind;
        kind.is_number() || kind == Kind::Value
    }

    /// Whether `op` throws, before it does anything else, if its first argument is null.
    pub fn checks_first_argument(&self, op: Op) -> bool {
        match op.code {
            Code::CheckNull => true,
            Code::CallVirtual => op.constraint.0 == 0 && self.metadata.callables[&op.token].has_this,
            code if code.takes_instance() => !self.may_be_static(op),
            code => code.takes_array(),
        }
    }

    /// Whether `op` names an instance field that no other overlaps.
    pub fn has_separate_field(&self, op: Op) -> bool {
        op.flags == 0 && matches!(self.metadata.fields[&op.token].storage, Storage::Separate(_))
    }

    pub(super) fn access_of(&self, func: &Function<'_>, inst: Inst) -> Option<Access> {
        let op = func.op(inst);
        let args = func.args(inst);
        if op.flags != 0 {
            return None;
        }

        let storage = || self.metadata.fields[&op.token].storage;
        let object = || Some(uncast(func, args[0]));
        let load = match op.code {
            Code::Load | Code::Store => Access::load(MEMORY, VARIABLES, Some(args[0])),
            Code::LoadStatic | Code::StoreStatic if let Storage::Static(field) = storage() => {
                Access::load(MEMORY, field, None)
            }
            // Through an address, unsafe code can see the same bytes as another struct.
            Code::LoadField | Code::StoreField
                if let Storage::Separate(field) = storage()
                    && func.value_type(args[0]).kind == Kind::Object =>
            {
                Access::load(FIELDS, field, object())
            }
            // It checks the type of what it stores, which can run the program's code.
            Code::SetElementRef => return None,
            code if code.takes_array() => {
                Access::load(ELEMENTS, code.element_kind()?.signed() as u32, object()).indexed(args[1])
            }
            _ => return None,
        };

        let mut access = load;
        if func.results(inst).len() == 0 {
            access.stored = args.last().copied();
        }
        Some(access)
    }
}
