//! Uses ranges and known bits, as they are at each instruction, in linear time.
//!
//! Arithmetic with one possible result becomes that constant. A mask or a sign extension that changes nothing
//! goes. A switch loses the cases that its selector can't be.

use ungoto_ir::analysis::{Range, Ranges};
use ungoto_ir::{Arithmetic, Block, Flow, Function, Inst, InstructionSet, Value};

use crate::Context;

pub(super) fn run<S: InstructionSet>(func: &mut Function<S>, cx: &Context<'_, S>) -> bool {
    let set = cx.set;
    let ranges = Ranges::compute(cx.set, func);
    let mut changed = false;
    for &block in func.cfg().blocks() {
        for inst in func.take_insts(block) {
            match known_result(set, func, &ranges, inst) {
                Some(value) => {
                    func.replace(func.result(inst), value);
                    changed = true;
                }
                None => func.append(block, inst),
            }
        }
        if let Some(flow) = narrowed_switch(set, func, &ranges, block) {
            func.set_flow(block, flow);
            changed = true;
        }
    }
    func.resolve_aliases();
    changed
}

fn known_result<S: InstructionSet>(
    set: &S,
    func: &mut Function<S>,
    ranges: &Ranges,
    inst: Inst,
) -> Option<Value> {
    let arithmetic = set.arithmetic(func.op(inst))?;
    if !set.effects(func, inst).is_none() {
        return None;
    }
    let result = func.result(inst);
    let args = func.args(inst);
    let ty = func.value_type(result);
    if let Some(constant) = ranges.of(result).as_constant().and_then(|bits| set.integer(ty, bits)) {
        return Some(func.add_constant(set, constant));
    }
    let same = match (arithmetic, ranges.arguments(func, inst)) {
        (Arithmetic::And, &[value, mask])
            if mask.as_constant().is_some_and(|mask| value.possible_ones() & !mask == 0) =>
        {
            args[0]
        }
        (Arithmetic::SignExtend(from), &[value]) => {
            let (low, high) = value.bounds(true);
            (low >= -(1 << (from - 1)) && high < 1 << (from - 1)).then_some(args[0])?
        }
        (Arithmetic::Select, &[_, _, condition]) if condition.as_constant() == Some(0) => args[1],
        (Arithmetic::Select, &[_, _, condition]) if !condition.contains(0) => args[0],
        _ => return None,
    };
    set.is_subtype(func.value_type(same), ty).then_some(same)
}

fn narrowed_switch<S: InstructionSet>(
    set: &S,
    func: &Function<S>,
    ranges: &Ranges,
    block: Block,
) -> Option<Flow> {
    let flow = func.flow(block);
    let Flow::Switch { selector, cases, branches } = flow else { return None };
    set.integer_bits(func.value_type(*selector))?;
    let range: Range = ranges.operand(block, 0);
    if let Some(value) = range.as_constant() {
        return Some(Flow::Jump(branches[flow.selected(value)].clone()));
    }
    let possible = cases.iter().filter(|case| range.contains(case.value));
    (possible.clone().count() < cases.len()).then(|| {
        Flow::switch(
            *selector,
            possible.map(|case| (case.value, branches[case.branch as usize].clone())),
            branches[0].clone(),
        )
    })
}
