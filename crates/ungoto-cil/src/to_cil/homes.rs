//! Gives an argument or a local to each value that does not stay on the stack, and to each `alloca`.

use rustc_hash::FxHashSet;
use ungoto_ir::{Block, Region, SecondaryMap, Value};
use ungoto_lower::{Schedule, Slot, Slots, Step, edge_copies};

use super::locals::{Need, Request, Signatures};
use super::machine::{Item, Machine};
use crate::analysis::{Fits, Widths};
use crate::image::tables::Token;
use crate::ir::{Code, Function, flags, is_alloca, is_handler_entry, unseen_region};
use crate::metadata::{Kind, Local, Metadata, Type};
use crate::method::Method;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Home {
    pub is_argument: bool,
    pub index: u16,
    /// What a store to it cuts a number down to.
    pub kind: Kind,
}

pub(super) struct Homes {
    pub signature: Token,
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
    weight: usize,
    is_assigned: bool,
    handler: Option<Region>,
}

/// `Err` has the values for which there is no room.
pub(super) fn find<'a>(
    metadata: &Metadata<'_>,
    signatures: &Signatures,
    method: &Method<'a>,
    func: &Function<'a>,
    machine: &Machine,
    schedule: &mut Schedule,
    widths: &Widths,
) -> Result<Homes, Vec<Value>> {
    let cfg = func.cfg();
    for &block in cfg.blocks() {
        let step = |item| match item {
            Item::Get(value) => Some(Step::Get(value)),
            Item::Set(value) => Some(Step::Set(value)),
            _ => None,
        };
        schedule
            .set_steps(block, &machine.body(block).filter_map(|node| step(node.item)).collect::<Vec<_>>());
    }
    // In this order, their starts increase.
    let handlers: Vec<Block> =
        func.loops().order().iter().copied().filter(|&block| is_handler_entry(func, block)).collect();
    let is_seen_by_handler = |slots: &Slots, slot| {
        slots.spans(Slot(slot)).iter().any(|span| {
            let next = handlers.partition_point(|&handler| slots.start_of(handler) < span.start);
            handlers.get(next).is_some_and(|&handler| slots.start_of(handler) < span.end)
        })
    };
    let params = func.params(func.entry()).to_vec();
    let mut read_only = FxHashSet::from_iter(params.first().copied().filter(|_| method.has_this));
    let (slots, classes) = loop {
        let slots = Slots::compute_unshared(func, schedule, |value| read_only.contains(&value));
        let classes = classes(func, machine, &slots, widths);
        let must_be_read_only = |&index: &usize| {
            let (class, ty) = (&classes[index], method.arguments[index]);
            let is_too_narrow = ty.on_stack() == Type::I32 && !class.fits.has(ty.kind);
            class.is_assigned && (is_too_narrow || is_seen_by_handler(&slots, index as u32))
        };
        let count = read_only.len();
        read_only.extend((0..params.len()).filter(must_be_read_only).map(|index| params[index]));
        if read_only.len() == count {
            break (slots, classes);
        }
    };
    let argument =
        |index: usize| Home { is_argument: true, index: index as u16, kind: method.arguments[index].kind };
    let mut of_slot: Vec<_> =
        (0..classes.len()).map(|slot| (slot < params.len()).then(|| argument(slot))).collect();
    let mut of_alloca = SecondaryMap::new();
    let (mut requests, mut askers) = (Vec::new(), Vec::new());
    let mut accesses = SecondaryMap::<Value, usize>::new();
    for inst in cfg.blocks().iter().flat_map(|&block| func.insts(block)).copied() {
        let op = func.op(inst);
        match op.code {
            Code::Load | Code::Store => accesses[func.args(inst)[0]] += 1,
            Code::Argument => {
                of_alloca[func.result(inst)] = slots.of(func.args(inst)[0]).map(|it| argument(it.0 as usize))
            }
            Code::Alloca if schedule.uses().of(func.result(inst)) > 0 => {
                askers.push(func.result(inst));
                requests.push(Request {
                    need: Need::Memory(Local { ty: op.ty, is_pinned: op.has(flags::PINNED) }),
                    weight: 0,
                });
            }
            _ => {}
        }
    }
    requests.iter_mut().zip(&askers).for_each(|(request, &alloca)| request.weight = accesses[alloca]);
    for (class, slot) in classes.iter().zip(0..).skip(params.len()).filter(|(class, _)| class.weight > 0) {
        // A handler may start at any point of its region, which its one edge does not say.
        if is_seen_by_handler(&slots, slot) {
            return Err(Vec::new());
        }
        let founder = slots.founders()[slot as usize];
        let (ty, spans) = (func.value_type(founder), slots.spans(Slot(slot)));
        requests.push(Request {
            need: Need::Register { ty, fits: class.fits, spans, handler: class.handler },
            weight: class.weight,
        });
        askers.push(founder);
    }
    let members = |request: usize| match slots.of(askers[request]) {
        Some(slot) => classes[slot.0 as usize].members.clone(),
        None => Vec::new(),
    };
    let allocation = signatures.allocate(metadata, method.body.frame.locals, &requests);
    let allocation = allocation.map_err(|unmet| unmet.into_iter().flat_map(members).collect::<Vec<_>>())?;
    for (&asker, &(index, local)) in askers.iter().zip(&allocation.locals) {
        let home = Some(Home { is_argument: false, index, kind: local.ty.kind });
        match slots.of(asker).filter(|_| !is_alloca(func, asker)) {
            Some(slot) => of_slot[slot.0 as usize] = home,
            None => of_alloca[asker] = home,
        }
    }
    Ok(Homes { signature: allocation.signature, slots, of_slot, of_alloca })
}

fn classes(func: &Function<'_>, machine: &Machine, slots: &Slots, widths: &Widths) -> Vec<Class> {
    let unknown =
        Class { members: Vec::new(), fits: Fits::ALL, weight: 0, is_assigned: false, handler: None };
    let mut classes = vec![unknown; slots.founders().len()];
    for &block in func.cfg().blocks() {
        let handler = unseen_region(func, block);
        let mut assigned =
            func.params(block).iter().copied().filter(|_| block != func.entry()).collect::<Vec<_>>();
        let mut accessed = Vec::new();
        for node in machine.body(block) {
            if let Item::Get(value) | Item::Set(value) = node.item {
                accessed.extend(slots.of(value));
                assigned.extend((node.item == Item::Set(value)).then_some(value));
            }
        }
        for branch in func.flow(block).branches() {
            for (slot, value) in edge_copies(func, slots, branch).into_iter().flatten() {
                accessed.extend([slot].into_iter().chain(slots.of(value)));
            }
        }
        accessed.into_iter().for_each(|slot| classes[slot.0 as usize].weight += 1);
        for (value, slot) in assigned.into_iter().filter_map(|value| Some((value, slots.of(value)?))) {
            let class = &mut classes[slot.0 as usize];
            class.members.push(value);
            (class.fits, class.is_assigned, class.handler) =
                (class.fits.and(widths.of(value)), true, handler);
        }
    }
    classes
}
