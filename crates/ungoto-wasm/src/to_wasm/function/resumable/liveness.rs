//! Finds the locals that are read after some site without being written first. Only those have to be saved.

use fixedbitset::FixedBitSet as Locals;
use rustc_hash::FxHashMap;

use super::sites::{Kind, Sites};
use crate::encoded::code::target_of;
use crate::ir::Code;
use crate::to_wasm::function::ins::{Ins, Label};

/// How many words of sets may be touched for each instruction. Past that, all locals count as live.
const BUDGET: usize = 512;

/// A construct that the backward walk is in.
struct Open {
    label: Label,
    /// What is live after it.
    after: Locals,
    /// For an `if`, what is live where its condition is false.
    otherwise: Locals,
    /// What is live in the handlers around it, and in those of its own that have been passed.
    outer_handlers: Locals,
    own_handlers: Locals,
}

struct Walk<'a> {
    code: &'a [Ins],
    /// For each `else`, `catch` and end, where its construct starts.
    starts: FxHashMap<usize, usize>,
    /// What is live where a branch to each label goes. That of a loop is from the last walk.
    at_labels: FxHashMap<Label, Locals>,
    across: Locals,
}

pub(super) fn across_sites(code: &[Ins], sites: &Sites, local_count: usize) -> Vec<bool> {
    let mut starts = FxHashMap::default();
    let mut open = Vec::new();
    for (at, ins) in code.iter().enumerate() {
        if ins.opens().is_some() {
            open.push(at);
        } else if matches!(ins, Ins::End | Ins::Delegate(_)) {
            starts.extend(open.pop().map(|start| (at, start)));
        }
    }

    let mut walk =
        Walk { code, starts, at_labels: FxHashMap::default(), across: Locals::with_capacity(local_count) };
    for _ in 0..BUDGET / (1 + local_count / 64) {
        if !walk.backwards(sites) {
            return (0..local_count).map(|local| walk.across[local]).collect();
        }
    }
    vec![true; local_count]
}

impl Walk<'_> {
    fn add_label(&self, live: &mut Locals, label: Label) {
        if let Some(there) = self.at_labels.get(&label) {
            live.union_with(there);
        }
    }

    /// Says whether more has become live at the start of a loop, so that another walk is needed.
    fn backwards(&mut self, sites: &Sites) -> bool {
        let none = Locals::with_capacity(self.across.len());
        let (mut live, mut handlers) = (none.clone(), none.clone());
        let mut open: Vec<Open> = Vec::new();
        let mut has_grown = false;

        for (at, ins) in self.code.iter().enumerate().rev() {
            if ins.leaves() {
                live.clear();
            }
            match *ins {
                Ins::Get(local) => live.insert(local.slot as usize),
                Ins::Set(local) | Ins::Tee(local) => live.remove(local.slot as usize),
                Ins::Br(label) | Ins::BrIf(label) | Ins::BrOnNull(label) | Ins::BrOnNonNull(label) => {
                    self.add_label(&mut live, label)
                }
                Ins::BrTable(ref labels) => labels.iter().for_each(|&label| self.add_label(&mut live, label)),
                Ins::Rethrow(_) => live.union_with(&handlers),
                Ins::Op(op, _) if may_throw(op.code) => {
                    live.union_with(&handlers);
                    if matches!(sites.kinds[at], Kind::Site { .. }) {
                        self.across.union_with(&live);
                    }
                }

                Ins::End | Ins::Delegate(_) => {
                    let start = &self.code[self.starts[&at]];
                    let (label, _) = start.opens().expect("it starts a construct");
                    if !matches!(start, Ins::Loop(..)) {
                        self.at_labels.insert(label, live.clone());
                    }
                    let (after, otherwise) = (live.clone(), live.clone());
                    open.push(Open {
                        label,
                        after,
                        otherwise,
                        outer_handlers: handlers.clone(),
                        own_handlers: none.clone(),
                    });
                    if let Ins::TryTable(_, _, catches) = start {
                        for mut catch in catches.iter().copied() {
                            self.add_label(&mut handlers, *target_of(&mut catch));
                        }
                    }
                }
                Ins::Else => {
                    let construct = open.last_mut().expect("a construct is open");
                    construct.otherwise = std::mem::replace(&mut live, construct.after.clone());
                }
                Ins::Catch(_) => {
                    let construct = open.last_mut().expect("a construct is open");
                    construct.own_handlers.union_with(&std::mem::replace(&mut live, construct.after.clone()));
                    handlers.union_with(&construct.own_handlers);
                }
                _ if ins.opens().is_some() => {
                    let construct = open.pop().expect("a construct is open");
                    handlers = construct.outer_handlers;
                    match ins {
                        Ins::Loop(..) => {
                            has_grown |= self
                                .at_labels
                                .insert(construct.label, live.clone())
                                .is_none_or(|old| old != live)
                        }
                        Ins::If(..) => live.union_with(&construct.otherwise),
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        has_grown
    }
}

fn may_throw(code: Code) -> bool {
    matches!(code, Code::Call | Code::CallIndirect | Code::CallRef | Code::Throw | Code::ThrowRef)
}
