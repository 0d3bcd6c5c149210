//! A store as the machine of the IR's interpreter: calls, exceptions and globals.

use std::rc::Rc;

use ungoto_ir::interpret::{self, Halt, Machine};

use super::store::{Addresses, Callable, Compiled};
use super::{Bits, Reference, Stop, Store};
use crate::ir::{Body, Code, Constant, Kind, Op, Wasm, fold};

type Step = interpret::Step<Rc<Compiled>, Bits>;

/// Keeps the instruction set out of the store's public interface.
pub(super) struct Running<'a>(pub &'a mut Store);

impl Machine for Running<'_> {
    type Set = Wasm;
    type Code = Rc<Compiled>;
    type Datum = Bits;
    type Stop = Stop;

    fn body(code: &Rc<Compiled>) -> &Body {
        &code.body
    }

    fn constant(constant: &Constant) -> Bits {
        fold::of_constant(*constant)
    }

    fn selector(datum: &Bits) -> u64 {
        *datum as u64
    }

    fn execute(
        &mut self,
        code: &Rc<Compiled>,
        op: Op,
        args: &[Bits],
        out: &mut Vec<Bits>,
    ) -> Result<Step, Stop> {
        let store = &mut *self.0;
        let instance = &*code.instance;
        let index = op.index() as usize;
        match (op.code, args) {
            (Code::Call, _) => return store.start_call(instance.functions[index], args, out),
            (Code::CallRef, [args @ .., callee]) => {
                let Reference::Function(address) = Reference::of(*callee) else {
                    return Err(Stop::Trap("null function reference"));
                };
                return store.start_call(address as usize, args, out);
            }
            (Code::CallIndirect, [args @ .., slot]) => {
                return store.start_call(store.look_up(instance, op, *slot)?, args, out);
            }
            (Code::Throw, _) => {
                let address = store.heap.allocate(instance.tags[index] as u32, args.into());
                return Ok(Step::Throw(Reference::Exception(address).bits()));
            }
            (Code::ThrowRef, [0]) => return Err(Stop::Trap("null exception reference")),
            (Code::ThrowRef, &[exception]) => return Ok(Step::Throw(exception)),
            (Code::ExnIs, _) => out.push(store.payload(instance.tags[index], args[0]).is_some().into()),
            (Code::ExnPayload, _) => {
                out.extend(store.payload(instance.tags[index], args[0]).ok_or(Stop::Trap("unreachable"))?)
            }
            _ => out.extend(store.compute(instance, op, args)?),
        }
        Ok(Step::Done)
    }

    fn halt(&mut self, halt: Halt<Bits>) -> Stop {
        match halt {
            Halt::Unreachable => Stop::Trap("unreachable"),
            Halt::StackExhausted => Stop::Trap("call stack exhausted"),
            Halt::Uncaught(_) => Stop::Exception,
        }
    }

    fn poll(&mut self, roots: &[Bits]) -> Result<(), Stop> {
        let store = &mut *self.0;
        if let Some(fuel) = &mut store.fuel {
            *fuel = fuel.checked_sub(1).ok_or(Stop::OutOfFuel)?;
        }
        if store.heap.is_due() {
            let lists =
                store.tables.iter().map(|table| &table.items).chain(&store.elements).chain([&store.pinned]);
            store
                .heap
                .collect(lists.flatten().chain(store.globals.iter().map(|global| &global.bits)).chain(roots));
        }
        Ok(())
    }
}

impl Store {
    pub(super) fn start_call(
        &mut self,
        address: usize,
        args: &[Bits],
        out: &mut Vec<Bits>,
    ) -> Result<Step, Stop> {
        match &self.functions[address].code {
            Callable::Compiled(code) => {
                out.extend_from_slice(args);
                Ok(Step::Call(code.clone()))
            }
            Callable::Wasi(call, memory) => {
                let memory = memory.map_or(&mut [][..], |memory| &mut self.memories[memory].bytes);
                out.push(self.wasi.get_or_insert_default().call(*call, args, memory)?.into());
                Ok(Step::Done)
            }
        }
    }

    fn look_up(&self, instance: &Addresses, op: Op, slot: Bits) -> Result<usize, Stop> {
        let table = &self.tables[instance.tables[op.second_index() as usize]].items;
        let item = usize::try_from(slot)
            .ok()
            .and_then(|slot| table.get(slot))
            .ok_or(Stop::Trap("undefined element"))?;
        let Reference::Function(address) = Reference::of(*item) else {
            return Err(Stop::Trap("uninitialized element"));
        };
        let fits = self
            .types
            .all
            .is_declared_subtype(self.functions[address as usize].ty, instance.types[op.index() as usize]);
        if fits { Ok(address as usize) } else { Err(Stop::Trap("indirect call type mismatch")) }
    }

    fn payload(&self, tag: usize, exception: Bits) -> Option<&[Bits]> {
        let object = &self.heap.objects[Reference::of(exception).object()?];
        (object.kind as usize == tag).then_some(&object.items)
    }

    /// An operation that neither calls nor throws, and so has at most one result.
    pub(super) fn compute(
        &mut self,
        instance: &Addresses,
        op: Op,
        args: &[Bits],
    ) -> Result<Option<Bits>, Stop> {
        let index = op.index() as usize;
        Ok(Some(match (op.code.info().kind, op.code) {
            (Kind::Numeric, _) => fold::apply(op, args).map_err(Stop::Trap)?,
            (Kind::Load | Kind::Store | Kind::Atomic, _) => return self.access(instance, op, args),
            (_, Code::Select | Code::TypedSelect) => args[usize::from(args[2] == 0)],
            (_, Code::GlobalGet) => self.globals[instance.globals[index]].bits,
            (_, Code::GlobalSet) => {
                self.globals[instance.globals[index]].bits = args[0];
                return Ok(None);
            }
            (_, Code::AtomicFence) => return Ok(None),
            (_, Code::RefFunc) => Reference::Function(instance.functions[index] as u32).bits(),
            _ => return self.on_storage(instance, op, args),
        }))
    }
}
