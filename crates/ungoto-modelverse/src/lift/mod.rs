//! From the instruction graph to the IR.
//!
//! Opaque functions are lifted. Mutable ones stay a graph, until the running kernel asks for a [`Unit`].

mod body;
mod expressions;
mod guards;
mod tables;
mod unit;

use ungoto_ir::Result;

use self::tables::{Lifter, is_mutable, unliftable};
pub(crate) use self::unit::{Unit, lift_unit};
use crate::graph::{Content, Graph, INITIALIZER};
use crate::ir::{Code, Function, Modelverse, Module, Op, Stage, instructions, used_values};
use crate::primitives::Primitive;

/// Lifts into [`Stage::Literal`] or [`Stage::Expanded`].
pub(crate) fn lift(graph: &Graph, stage: Stage, is_traced: bool) -> Result<Module> {
    let set = Modelverse { is_traced, ..Modelverse::new(stage) };
    let mut lifter = Lifter::new(graph, set);
    let compiled = lifter.declare_functions()?;
    for &(name, function) in &compiled {
        lifter.survey(name, function)?;
    }
    let bodies = compiled.iter().map(|&(name, function)| body::lift(&lifter, name, function));
    let bodies = bodies.collect::<Result<Vec<_>>>()?;

    let initializer = lifter.entry_point(INITIALIZER);
    let main = lifter.entry_point("main");
    let mut set = lifter.set;
    set.initializer = initializer.ok_or_else(|| unliftable("it has no initializer"))?;
    set.main = main;
    if graph.entries(Graph::ROOT).any(|(_, function)| is_mutable(graph, function)) {
        let is_operator =
            |function| matches!(graph.content(function), Content::Opaque(name) if name.starts_with('?'));
        set.interpreted =
            Some(graph.restricted(|function| is_mutable(graph, function) || is_operator(function)));
    }
    set.is_open =
        set.interpreted.is_some() || main.is_none() || bodies.iter().any(|body| calls_values(&set, body));
    set.may_start_tasks = set.is_open;
    Ok(Module { set, bodies })
}

/// Until types are inferred, any such call may be of a function that the program has built.
fn calls_values(set: &Modelverse, body: &Function) -> bool {
    let starts = Primitive::TaskStart;
    let is_start =
        |value| set.declaration(body, value).is_some_and(|known| known.code == Code::Primitive(starts));
    let mut ops = instructions(body).into_iter().map(|inst| body.op(inst));
    ops.any(|op| matches!(op, Op::CallValue(_)) || op == Op::Apply(starts) || op == Op::CallPrimitive(starts))
        || used_values(body).into_iter().any(is_start)
}
