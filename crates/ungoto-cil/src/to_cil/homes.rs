//! Gives an argument or a local to each value that does not stay on the stack, and to each `alloca`.

use rustc_hash::FxHashSet;
use ungoto_ir::{Block, Region, SecondaryMap, Value};
use ungoto_lower::{Schedule, Slot, Slots, Step, edge_copies};

use super::backend::Backend;
use super::locals::{Need, Request, Signature};
use super::machine::{Item, Machine};
use crate::analysis::{Fits, Widths};
use crate::ir::{Code, Function, flags, is_alloca, is_handler_entry, unseen_region};
use crate::metadata::{Kind, Local, Type};
use crate::method::Method;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Home {
    pub is_argument: bool,
    pub index: u16,
    /// What a store to it cuts a number down to.
    pub kind: Kind,
}

pub(super) struct Homes {
    pub signature: Signature,
    slots: Slots,
    of_slot: Vec<Option<Home>>,
    of_alloca: SecondaryMap<Value, Option<Home>>,
}

impl Homes {
    /// Where `value` is kept, or the variable that it is the `alloca` of.
    pub fn of(&self, value: Value) -> Option<Home> {
        self.of_alloca[value].or_else(|| self.of_slot[self.slots.of(value)?.0 as usize])
    }
}

/// What is known of the values that share a variable.
#[derive(Clone)]
struct Class {
    members: Vec<Value>,
    fits: Fits,
    /// How many loads and stores it has.
    weight: usize,
    is_assigned: bool,
    /// The `finally` or filter that it is in.
    handler: Option<Region>,
}

#[derive(Default)]
pub(super) struct Found {
    /// `None` if a value can have no local.
    pub homes: Option<Homes>,
    /// The values that are worth forcing onto the stack: those that can have no local, or only in a new signature.
    pub homeless: Vec<Value>,
}

pub(super) fn find<'a>(
    backend: &Backend<'_, 'a>,
    method: &Method<'a>,
    func: &Function<'a>,
    machine: &Machine,
    schedule: &mut Schedule,
    widths: &Widths,
) -> Found {
    schedule_accesses(func, machine, schedule);
    let handlers = Handlers::of(func);
    let (slots, classes) = group(method, func, machine, schedule, widths, &handlers);

    let argument_count = method.arguments.len();
    let argument =
        |index: usize| Home { is_argument: true, index: index as u16, kind: method.arguments[index].kind };
    let mut of_slot: Vec<_> =
        (0..classes.len()).map(|slot| (slot < argument_count).then(|| argument(slot))).collect();
    let mut of_alloca = SecondaryMap::new();
    for &inst in func.cfg().blocks().iter().flat_map(|&block| func.insts(block)) {
        if func.op(inst).code == Code::Argument {
            of_alloca[func.result(inst)] = slots.of(func.args(inst)[0]).map(|slot| argument(slot.0 as usize));
        }
    }

    // The rest needs locals. Each request has the value that it is made for among `askers`.
    let (mut askers, mut requests) = memory_requests(func, schedule);
    for (class, slot) in classes.iter().zip(0..).skip(argument_count).filter(|(class, _)| class.weight > 0) {
        if handlers.may_see(&slots, Slot(slot)) {
            return Found::default();
        }
        let founder = slots.founders()[slot as usize];
        let ty = func.value_type(founder);
        let need =
            Need::Register { ty, fits: class.fits, spans: slots.spans(Slot(slot)), handler: class.handler };
        requests.push(Request { need, weight: class.weight });
        askers.push(founder);
    }

    let members = |request: usize| match slots.of(askers[request]) {
        Some(slot) => classes[slot.0 as usize].members.clone(),
        None => Vec::new(),
    };
    let metadata = backend.set.metadata;
    let (allocation, unmet) = if backend.favors_size {
        backend.signatures.allocate_smallest(metadata, method.body.frame.locals, &requests)
    } else {
        backend.signatures.allocate_exact(metadata, &requests)
    };
    let homeless = unmet.into_iter().flat_map(members).collect();
    let Some(allocation) = allocation else { return Found { homes: None, homeless } };

    for (&asker, &index) in askers.iter().zip(&allocation.indices) {
        let local = allocation.signature.locals[usize::from(index)];
        let home = Some(Home { is_argument: false, index, kind: local.ty.kind });
        match slots.of(asker) {
            Some(slot) if !is_alloca(func, asker) => of_slot[slot.0 as usize] = home,
            _ => of_alloca[asker] = home,
        }
    }
    Found { homes: Some(Homes { signature: allocation.signature, slots, of_slot, of_alloca }), homeless }
}

/// Leaves in `schedule` just the loads and stores that `machine` still has.
fn schedule_accesses(func: &Function<'_>, machine: &Machine, schedule: &mut Schedule) {
    for &block in func.cfg().blocks() {
        let steps = machine.body(block).filter_map(|node| match node.item {
            Item::Get(value) => Some(Step::Get(value)),
            Item::Set(value) => Some(Step::Set(value)),
            _ => None,
        });
        schedule.set_steps(block, &steps.collect::<Vec<_>>());
    }
}

/// The first block of each handler, in the order in which their starts increase.
struct Handlers(Vec<Block>);

impl Handlers {
    fn of(func: &Function<'_>) -> Self {
        Handlers(
            func.loops().order().iter().copied().filter(|&block| is_handler_entry(func, block)).collect(),
        )
    }

    /// A handler may start at any point of its region, which its one edge does not say.
    fn may_see(&self, slots: &Slots, slot: Slot) -> bool {
        slots.spans(slot).iter().any(|span| {
            let next = self.0.partition_point(|&handler| slots.start_of(handler) < span.start);
            self.0.get(next).is_some_and(|&handler| slots.start_of(handler) < span.end)
        })
    }
}

/// A variable for each group of values that are passed to each other, where arguments can hold them.
fn group(
    method: &Method<'_>,
    func: &Function<'_>,
    machine: &Machine,
    schedule: &Schedule,
    widths: &Widths,
    handlers: &Handlers,
) -> (Slots, Vec<Class>) {
    let params = func.params(func.entry());
    let mut read_only = FxHashSet::default();
    if method.has_this {
        read_only.insert(params[0]);
    }

    loop {
        let slots = Slots::compute_unshared(func, schedule, |value| read_only.contains(&value));
        let classes = classes(func, machine, &slots, widths);
        let mut is_settled = true;
        for (index, (class, ty)) in classes.iter().zip(&method.arguments).enumerate() {
            let is_too_narrow = ty.on_stack() == Type::I32 && !class.fits.has(ty.kind);
            if class.is_assigned && (is_too_narrow || handlers.may_see(&slots, Slot(index as u32))) {
                is_settled &= !read_only.insert(params[index]);
            }
        }
        if is_settled {
            return (slots, classes);
        }
    }
}

/// Each `alloca` that is used, and its request.
fn memory_requests<'n>(func: &Function<'_>, schedule: &Schedule) -> (Vec<Value>, Vec<Request<'n>>) {
    let mut allocas = Vec::new();
    let mut accesses = SecondaryMap::<Value, usize>::new();
    for &inst in func.cfg().blocks().iter().flat_map(|&block| func.insts(block)) {
        match func.op(inst).code {
            Code::Load | Code::Store => accesses[func.args(inst)[0]] += 1,
            Code::Alloca if schedule.uses().of(func.result(inst)) > 0 => allocas.push(inst),
            _ => {}
        }
    }

    let request = |inst| {
        let op = func.op(inst);
        let need = Need::Memory(Local { ty: op.ty, is_pinned: op.has(flags::PINNED) });
        (func.result(inst), Request { need, weight: accesses[func.result(inst)] })
    };
    allocas.into_iter().map(request).unzip()
}

fn classes(func: &Function<'_>, machine: &Machine, slots: &Slots, widths: &Widths) -> Vec<Class> {
    let unknown =
        Class { members: Vec::new(), fits: Fits::ALL, weight: 0, is_assigned: false, handler: None };
    let mut classes = vec![unknown; slots.founders().len()];
    for &block in func.cfg().blocks() {
        let handler = unseen_region(func, block);
        let mut assigned = if block == func.entry() { Vec::new() } else { func.params(block).to_vec() };
        let mut accessed = Vec::new();
        for node in machine.body(block) {
            if let Item::Get(value) | Item::Set(value) = node.item {
                accessed.extend(slots.of(value));
                if node.item == Item::Set(value) {
                    assigned.push(value);
                }
            }
        }
        for branch in func.flow(block).branches() {
            for (slot, value) in edge_copies(func, slots, branch).into_iter().flatten() {
                accessed.extend([slot].into_iter().chain(slots.of(value)));
            }
        }

        for slot in accessed {
            classes[slot.0 as usize].weight += 1;
        }
        for (value, slot) in assigned.into_iter().filter_map(|value| Some((value, slots.of(value)?))) {
            let class = &mut classes[slot.0 as usize];
            class.members.push(value);
            class.fits = class.fits.and(widths.of(value));
            class.is_assigned = true;
            class.handler = handler;
        }
    }
    classes
}
