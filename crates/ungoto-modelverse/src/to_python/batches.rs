//! Turns reads and new nodes into requests, and gathers requests into as few batches as their replies allow.
//!
//! A block is cut at each call and each operation that yields by itself. In between, every instruction gets
//! the earliest *round* that its arguments and the order of effects allow; a round's requests are one batch,
//! which follows the round's other instructions. The requests here never fail, and touch only what the frame
//! owns, so they may pass a failure or an output unnoticed. The time is that of a sort.

use ungoto_ir::{Block, Effects, Inst, InstructionSet, SecondaryMap, SharedSort, Value};

use crate::ir::{Function, Modelverse, Op, Request, Type};
use crate::primitives::{Conduct, Primitive};

pub(super) fn lower_to_requests(func: &mut Function) {
    for &block in func.cfg().blocks() {
        for inst in func.take_insts(block) {
            match (func.op(inst), func.args(inst)) {
                // What is no scalar is its own plain form.
                (Op::Read(Type::Container | Type::Opaque), _) => {}
                (Op::Read(ty), &[element]) if ty.is_scalar() => {
                    func.rewrite(inst, Op::Request(Request::RV, ty), &[element]);
                }
                (Op::Read(ty), &[element]) => {
                    let read = func.add_inst(
                        Op::Request(Request::RV, Type::Any),
                        &[element],
                        &[Type::Any],
                        func.position(inst),
                    );
                    func.append(block, read);
                    func.rewrite(inst, Op::Plain(ty), &[element, func.result(read)]);
                }
                (Op::Box, &[plain]) if func.value_type(plain).is_scalar() => {
                    func.rewrite(inst, Op::Request(Request::CNV, Type::Element), &[plain]);
                }
                (Op::Collect(Primitive::CreateNode, ..), _) => {
                    func.rewrite(inst, Op::Request(Request::CN, Type::Element), &[]);
                }
                _ => {}
            }
            func.append(block, inst);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Local,
    Request,
    /// A request that must be the last of its batch.
    Call,
    /// Nothing may pass it.
    Barrier,
}

fn role(op: Op) -> Role {
    match op {
        Op::Request(..) => Role::Request,
        Op::Call(_) | Op::CallPrimitive(_) => Role::Call,
        Op::Apply(primitive) if matches!(primitive.conduct(), Conduct::Total | Conduct::Partial) => {
            Role::Local
        }
        Op::Read(_)
        | Op::Plain(_)
        | Op::Check(_)
        | Op::Filled(_)
        | Op::Require(_)
        | Op::Output
        | Op::Trace => Role::Local,
        _ => Role::Barrier,
    }
}

struct Member {
    round: u32,
    role: Role,
    inst: Inst,
}

/// The instructions since the last cut.
#[derive(Default)]
struct Stretch {
    members: Vec<Member>,
    /// The round from which each value is there. Rounds count on through the function.
    ready: SecondaryMap<Value, u32>,
    first: u32,
    last: u32,
    /// The rounds of the latest local instruction, and of the latest request, that has effects.
    ordered: [u32; 2],
}

pub(super) fn gather(set: &mut Modelverse, func: &mut Function) {
    let mut stretch = Stretch::default();
    for &block in func.cfg().blocks() {
        for inst in func.take_insts(block) {
            let role = role(func.op(inst));
            if role == Role::Barrier {
                stretch.write(set, func, block);
                func.append(block, inst);
            } else {
                stretch.add(set, func, inst, role);
            }
            if role == Role::Call {
                stretch.write(set, func, block);
            }
        }
        stretch.write(set, func, block);
    }
    func.resolve_aliases();
}

impl Stretch {
    fn add(&mut self, set: &Modelverse, func: &Function, inst: Inst, role: Role) {
        let mut round = func.args(inst).iter().map(|&arg| self.ready[arg]).fold(self.first, u32::max);
        if role == Role::Call {
            round = round.max(self.last);
        } else if !set.effects(func, inst).without(Effects::ALLOCATES).is_none() {
            round = round.max(self.ordered[role as usize]);
            self.ordered[role as usize] = round;
        }
        for result in func.results(inst) {
            self.ready[result] = round + u32::from(role != Role::Local);
        }
        self.last = self.last.max(round);
        self.members.push(Member { round, role, inst });
    }

    fn write(&mut self, set: &mut Modelverse, func: &mut Function, block: Block) {
        self.members.shared_sort_by_key(|member| (member.round, member.role));
        for group in self.members.chunk_by(|one, next| one.round == next.round && one.role != Role::Local) {
            for members in group.chunks(Function::MAX_ARITY / 512) {
                let insts: Vec<Inst> = members.iter().map(|member| member.inst).collect();
                let inst =
                    if members[0].role == Role::Local { insts[0] } else { batch_of(set, func, &insts) };
                func.append(block, inst);
            }
        }
        self.members.clear();
        self.last += 1;
        self.first = self.last;
    }
}

fn batch_of(set: &mut Modelverse, func: &mut Function, members: &[Inst]) -> Inst {
    set.batches.push(members.iter().map(|&member| (func.op(member), func.args(member).len())).collect());
    let args: Vec<Value> = members.iter().flat_map(|&member| func.args(member)).copied().collect();
    let types: Vec<Type> = members.iter().map(|&member| func.value_type(func.result(member))).collect();
    let position = func.position(members[members.len() - 1]);
    let batch = func.add_inst(Op::Batch(set.batches.len() as u32 - 1), &args, &types, position);
    for (&member, result) in members.iter().zip(func.results(batch)) {
        func.replace(func.result(member), result);
    }
    batch
}
