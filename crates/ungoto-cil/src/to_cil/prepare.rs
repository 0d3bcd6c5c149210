//! Changes the graph into one that CIL can spell, and spells briefly.

use ungoto_ir::analysis::UseCounts;
use ungoto_ir::{Edge, Flow, Inst, InstructionSet, edit};
use ungoto_lower::{SwitchCosts, lower_switches};

use super::encode::constant_size;
use super::handler_values::keep_values_for_handlers;
use crate::ir::{
    Builder, Cil, Code, Constant, Function, Op, all_insts, build, flags, is_handler_entry, source,
};
use crate::metadata::{Kind, Type};
use crate::outcome::{Kept, unsupported};
use crate::passes::direct_tests;

/// A table's entry takes four bytes, and a test four to eight.
const SWITCH_COSTS: SwitchCosts = SwitchCosts {
    min_table_ranges: 3,
    max_table_size: 1 << 16,
    table_entries_per_range: 3,
    max_table_padding: 0,
    max_bit_test_branches: 2,
    max_chain: 6,
};

/// Each test costs an interpreter three steps, and a table two.
const SWITCH_COSTS_FOR_SPEED: SwitchCosts =
    SwitchCosts { table_entries_per_range: 8, max_table_padding: 4, max_chain: 3, ..SWITCH_COSTS };

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Switches {
    /// Each becomes one table.
    AsTheyAre,
    /// Each becomes the tests and tables that [`SWITCH_COSTS`] asks for.
    Lowered,
    /// The same by [`SWITCH_COSTS_FOR_SPEED`].
    LoweredForSpeed,
}

pub(super) fn prepare<'a>(set: &Cil<'a>, func: &mut Function<'a>, switches: Switches) -> Result<(), Kept> {
    match switches {
        Switches::AsTheyAre => {}
        Switches::Lowered => _ = lower_switches(set, func, SWITCH_COSTS),
        Switches::LoweredForSpeed => _ = lower_switches(set, func, SWITCH_COSTS_FOR_SPEED),
    }
    direct_tests::run(func);
    keep_values_for_handlers(set, func)?;
    spell_null_checks(set, func);
    name_methods_last(set, func);
    respell(set, func)?;
    keep_merged_types(set, func);
    split_edges(func);
    Ok(())
}

/// A check becomes a test, and a `throw` of null, which gives the same exception.
fn spell_null_checks<'a>(set: &Cil<'a>, func: &mut Function<'a>) {
    let checks: Vec<Inst> =
        all_insts(func).into_iter().filter(|&it| func.op(it).code == Code::CheckNull).collect();
    let mut builder = Builder::new(set, func);
    for check in checks.into_iter().rev() {
        let object = builder.func().args(check)[0];
        let rest = build::cut_out(&mut builder, check);
        let failure = builder.add_block(&[]);
        builder.end(Flow::branch_if(object, rest, failure));

        builder.switch_to(failure);
        let null = build::null(&mut builder);
        let throw = builder.detached(Op::new(Code::Throw), &[null]);
        builder.end(Flow::Throw(throw));
    }
}

/// The `ldftn` or `ldvirtftn` of the delegate that `inst` makes, if it makes one.
pub(super) fn method_pointer(func: &Function<'_>, inst: Inst) -> Option<Inst> {
    let (Code::NewObject, &[_, pointer]) = (func.op(inst).code, func.args(inst)) else { return None };
    func.defining_inst(pointer)
        .filter(|&it| matches!(func.op(it).code, Code::FunctionPointer | Code::VirtualPointer))
}

/// The verifier wants a delegate's method right before its `newobj`. Passes may have put casts in between.
fn name_methods_last<'a>(set: &Cil<'a>, func: &mut Function<'a>) {
    for &block in func.cfg().blocks() {
        let mut insts = func.take_insts(block);
        for end in 0..insts.len() {
            let Some(pointer) = method_pointer(func, insts[end]) else { continue };
            let is_idle = |&&inst: &&Inst| {
                set.effects(func, inst).is_none() && !func.args(inst).contains(&func.result(pointer))
            };
            let idle = insts[..end].iter().rev().take_while(is_idle).count();
            if let Some(start) = end.checked_sub(idle + 1).filter(|&start| insts[start] == pointer) {
                insts[start..end].rotate_left(1);
            }
        }
        for inst in insts {
            func.append(block, inst);
        }
    }
}

/// Gives each instruction its shortest form, and refuses those that have none.
fn respell<'a>(set: &Cil<'a>, func: &mut Function<'a>) -> Result<(), Kept> {
    let cfg = func.cfg();
    let uses = UseCounts::compute(func);
    let mut builder = Builder::new(set, func);
    for &block in cfg.blocks() {
        builder.switch_to(block);
        let insts = builder.func_mut().take_insts(block);
        for (index, &inst) in insts.iter().enumerate() {
            let func = builder.func();
            match func.op(inst).code {
                Code::Capture if index > 0 || !is_handler_entry(func, block) => {
                    return unsupported("a `capture` that does not start a handler");
                }
                Code::Argument if uses.of(func.args(inst)[0]) > 1 => {
                    return unsupported("an argument in two places");
                }
                // The store that follows is its way through a variable.
                Code::Through
                    if uses.of(func.result(inst)) == 1
                        && insts.get(index + 1).is_some_and(|&next| {
                            func.op(next).code == Code::Store && func.args(next)[1] == func.result(inst)
                        }) =>
                {
                    let op = func.op(inst);
                    let args = [func.args(inst)[0]];
                    builder.func_mut().rewrite(inst, Op { code: Code::As, ..op }, &args);
                }
                code if code.takes_array() && func.constant(func.args(inst)[0]).is_some() => {
                    return unsupported("an element of null, whose type the verifier can't tell");
                }
                _ => shorten(&mut builder, inst),
            }
            builder.func_mut().append(block, inst);
        }
    }
    Ok(())
}

fn shorten(builder: &mut Builder<'_, '_>, inst: Inst) {
    let func = builder.func();
    let (op, &[left, right]) = (func.op(inst), func.args(inst)) else { return };
    let (code, right) = match (op.code, func.constant(right).copied()) {
        (Code::Shl | Code::Shr | Code::ShrUn, count) if func.value_type(right) == Type::I64 => match count {
            Some(count) => (op.code, builder.constant(Constant::int(count.bits as i32))),
            None => (op.code, builder.value(Op::on_integers(Code::ConvI4), &[right])),
        },
        (Code::Add, Some(added)) if op.has(flags::INTEGER) && added.signed() < 0 => {
            let negated = builder.set().integer(added.ty, added.bits.wrapping_neg());
            let Some(negated) = negated.filter(|&it| constant_size(it) <= constant_size(added)) else {
                return;
            };
            (Code::Sub, builder.constant(negated))
        }
        _ => return,
    };
    builder.func_mut().rewrite(inst, Op { code, ..op }, &[left, right]);
}

/// The verifier may not find the interface that two classes share. So a value that the input cast to one, by
/// way of a variable, before it met another on the stack, goes through a variable again.
fn keep_merged_types(set: &Cil<'_>, func: &mut Function<'_>) {
    for &block in func.cfg().blocks() {
        for inst in func.insts(block).to_vec() {
            if func.op(inst) == Op::typed(Code::As, Type::OBJECT)
                && let cast = func.args(inst)[0]
                && let (Some((op, &[value])), Some(inner)) = (source(func, cast), func.defining_inst(cast))
                && op.code == Code::As
                && op.ty.kind == Kind::Object
                && !op.ty.is_nameless()
                && !set.metadata.is_class(op.ty)
            {
                func.rewrite(inner, Op { code: Code::Through, ..op }, &[value]);
            }
        }
    }
}

/// Gives each branch of a conditional flow a block to itself, for its copies, pops and `leave`.
fn split_edges(func: &mut Function<'_>) {
    let cfg = func.cfg();
    for &from in cfg.blocks() {
        let count = match func.flow(from) {
            Flow::Switch { branches, .. } => branches.len(),
            Flow::Try { branches, .. } => usize::from(!branches[0].args.is_empty()),
            _ => 0,
        };
        for edge in (0..count as u32).map(|index| Edge { from, index }) {
            let branch = func.branch(edge).clone();
            if cfg.predecessors(branch.target).len() == 1
                && branch.args.is_empty()
                && func.region(branch.target) == func.region(from)
            {
                continue;
            }
            let middle = edit::split_edge(func, edge);
            // To return a value is shorter than to store it and jump.
            if let (Flow::Return(values), [param]) = (func.flow(branch.target), func.params(branch.target))
                && values[..] == [*param]
                && func.insts(branch.target).is_empty()
                && func.region(from).is_none()
            {
                func.set_flow(middle, Flow::Return(branch.args));
            }
        }
    }
}
