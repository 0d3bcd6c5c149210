//! Keeps the collector from freeing what a frame still needs. This comes after the last code motion.
//!
//! The frame gets a node that is tied to the task root. Each value that is live across a point where the
//! kernel may collect gets an entry of its own there, right where it is defined. The next turn of a loop
//! overwrites that entry, so a frame never keeps more than it has values. A callee roots its own arguments.

use ungoto_ir::analysis::{Liveness, User, Uses};
use ungoto_ir::{Builder, Flow, Value};

use crate::ir::{Constant, Function, Modelverse, Op, Request, Type};

fn may_collect(op: Op) -> bool {
    matches!(op, Op::Nop(_) | Op::Call(_) | Op::CallValue(_) | Op::Input)
}

/// Where the kernel may collect, numbered as `Liveness::compute` does: a point for each instruction and each flow.
fn collection_points(func: &Function) -> Vec<u32> {
    let mut points = Vec::new();
    let mut point = 0;
    for &block in func.loops().order() {
        for inst in func.all_insts(block) {
            point += 1;
            if may_collect(func.op(inst)) {
                points.push(point);
            }
        }
        point += 1;
    }
    points
}

/// For each value, whether it needs a root.
fn exposed_values(func: &Function) -> Vec<bool> {
    let points = collection_points(func);
    let liveness = Liveness::compute(func);
    let uses = Uses::compute(func);

    // Testing a plain form's type or value never looks into the element that it may be.
    let only_tests = |user: &User| match *user {
        User::Inst(inst) => match func.op(inst) {
            Op::Check(ty) => ty.is_scalar(),
            Op::Apply(primitive) => primitive.operands().starts_with('A'),
            _ => false,
        },
        _ => false,
    };
    let is_exposed = |value| {
        matches!(func.value_type(value), Type::Element | Type::Container | Type::Keys | Type::Any)
            && !uses.of(value).iter().all(only_tests)
            && liveness.spans(value).iter().any(|span| {
                points
                    .get(points.partition_point(|&point| point <= span.start))
                    .is_some_and(|&point| point < span.end)
            })
    };
    (0..func.value_count() as u32).map(Value::from_u32).map(is_exposed).collect()
}

pub(super) fn place(set: &Modelverse, func: &mut Function) {
    let is_exposed = exposed_values(func);
    if !is_exposed.contains(&true) {
        return;
    }

    let cfg = func.cfg();
    let mut builder = Builder::new(set, func);
    let mut frame = None;
    for &block in cfg.blocks() {
        builder.switch_to(block);
        let insts = builder.func_mut().take_insts(block);
        let (node, tie) = *frame.get_or_insert_with(|| {
            let node = builder.value(Op::Request(Request::CN, Type::Element), &[]);
            let task_root = builder.constant(Constant::TaskRoot);
            (node, builder.value(Op::Request(Request::CE, Type::Element), &[task_root, node]))
        });
        let root = |builder: &mut Builder<'_, Modelverse>, value: Value| {
            if is_exposed[value.index()] {
                let is_unsure = builder.func().value_type(value) == Type::Any;
                let key = builder.constant(Constant::Integer(value.index() as i64));
                let op = if is_unsure { Op::RootIfElement } else { Op::Request(Request::CD, Type::Any) };
                builder.inst(op, &[node, key, value]);
            }
        };

        for param in builder.func().params(block).to_vec() {
            root(&mut builder, param);
        }
        for inst in insts {
            builder.func_mut().append(block, inst);
            for result in builder.func().results(inst) {
                root(&mut builder, result);
            }
        }

        // An error ends the task, and takes the task root with it.
        if matches!(builder.func().flow(block), Flow::Return(_) | Flow::TailCall(_)) {
            builder.inst(Op::Request(Request::DE, Type::Any), &[tie]);
        }
    }
}
