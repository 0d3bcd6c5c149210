//! What operations do besides giving their results.
//!
//! An error names its line, so no two failures are alike, and they keep their order.

use ungoto_ir::{Effects, Heap, Inst};

use super::{Constant, Function, Layout, Modelverse, Op, Request};
use crate::primitives::{Conduct, Primitive};

pub(super) const GLOBALS: Heap = Heap::new(0);
const STORE: Heap = Heap::new(1);
const NATIVE: Heap = Heap::new(2);
const CONSOLE: Heap = Heap::new(3);
/// Locals' cells and roots, which only their own function touches.
const FRAME: Heap = Heap::new(4);

fn changing(heap: Heap) -> Effects {
    Effects::reading(heap) | Effects::writing(heap)
}

fn heap_of(layout: Layout) -> Heap {
    if layout == Layout::Store { STORE } else { NATIVE }
}

fn reading(set: &Modelverse, layout: Layout) -> Effects {
    // Another task may write at any nop, and nops are placed last: the read must stay where it is.
    let is_shared = layout == Layout::Store && set.may_start_tasks;
    Effects::reading(heap_of(layout)) | if is_shared { Effects::SYNCHRONIZES } else { Effects::NONE }
}

fn of_primitive(set: &Modelverse, primitive: Primitive, layout: Layout) -> Effects {
    match primitive.conduct() {
        Conduct::Total => Effects::NONE,
        Conduct::Partial => Effects::TRAPS,
        Conduct::Makes if primitive == Primitive::CreateNode => Effects::ALLOCATES,
        Conduct::Makes if primitive == Primitive::DictKeys => Effects::ALLOCATES | reading(set, layout),
        Conduct::Makes => Effects::ALLOCATES | Effects::TRAPS,
        Conduct::Reads => reading(set, layout),
        Conduct::Seeks => reading(set, layout) | Effects::TRAPS,
        Conduct::Writes => changing(heap_of(layout)) | Effects::TRAPS,
        Conduct::Acts => changing(CONSOLE) | Effects::reading(STORE) | Effects::TRAPS,
    }
}

fn is_safe_divisor(constant: Option<&Constant>) -> bool {
    match constant {
        Some(Constant::Integer(number)) => *number != 0,
        Some(Constant::Long(_)) => true,
        Some(Constant::Float(bits)) => f64::from_bits(*bits) != 0.0,
        _ => false,
    }
}

pub(super) fn of(set: &Modelverse, func: &Function, inst: Inst) -> Effects {
    use Primitive::{FloatDivision, IntegerDivision, IntegerModulo};
    let constant = |index: usize| func.constant(func.args(inst)[index]);
    match func.op(inst) {
        Op::Apply(IntegerDivision | IntegerModulo | FloatDivision) if is_safe_divisor(constant(1)) => {
            Effects::NONE
        }
        Op::Require(_) if constant(0) == Some(&Constant::Boolean(true)) => Effects::NONE,
        Op::Apply(primitive) => of_primitive(set, primitive, Layout::Store),
        Op::Collect(primitive, layout, _) => of_primitive(set, primitive, layout),
        Op::KeyList(layout) => of_primitive(set, Primitive::DictKeys, layout),
        Op::KeyCount(_) => Effects::reading(NATIVE),
        Op::KeyPop(..) => changing(NATIVE) | Effects::TRAPS,
        // A node's value never changes.
        Op::Read(_) | Op::Refine | Op::Plain(_) | Op::Request(Request::RV, _) => Effects::NONE,
        Op::Box | Op::Rebox | Op::Request(Request::CN | Request::CNV, _) => Effects::ALLOCATES,
        Op::Request(Request::RD, _) => Effects::reading(FRAME),
        Op::Request(..) | Op::RootIfElement => changing(FRAME),
        Op::Check(_) | Op::Require(_) | Op::Filled(_) | Op::NoReturn => Effects::TRAPS,
        Op::HasGlobal(_) | Op::PeekGlobal(_) => Effects::reading(GLOBALS),
        Op::LoadGlobal(_) => Effects::reading(GLOBALS) | Effects::TRAPS,
        Op::StoreGlobal(_) if set.is_unit => changing(GLOBALS) | Effects::TRAPS,
        Op::IsStale => Effects::reading(STORE) | Effects::SYNCHRONIZES,
        Op::DeclareGlobal(_) | Op::StoreGlobal(_) => Effects::writing(GLOBALS),
        Op::Output | Op::Trace => changing(CONSOLE) | Effects::TRAPS,
        Op::Input => changing(CONSOLE) | changing(STORE) | Effects::TRAPS | Effects::SUSPENDS,
        Op::Call(_) | Op::CallPrimitive(_) | Op::CallValue(_) | Op::Batch(_) | Op::Nop(_) | Op::Descend => {
            Effects::ANY.without(Effects::THROWS | Effects::THROWS_DELAYABLY)
        }
    }
}
