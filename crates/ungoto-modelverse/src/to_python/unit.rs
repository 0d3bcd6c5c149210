//! Writes one function of a running program. The kernel's `jit.py` runs the text among its own names, with
//! the elements of the graph in `nodes`.

use std::fmt::Write;

use ungoto_ir::{FuncId, Result};
use ungoto_opt::Pipeline;
use ungoto_python::Expr;

use super::conventions::{Convention, Conventions};
use super::dialect::spell_constant;
use super::functions::FunctionWriter;
use super::lines;
use super::names::function_name;
use super::scalars::call;
use crate::graph::{Graph, Node};
use crate::ir::Constant;
use crate::lift::Unit;

fn element(node: Node) -> Expr {
    Expr::name("nodes").index(Expr::integer(node.index().into()))
}

fn elements(nodes: &[Node]) -> Expr {
    Expr::tuple(nodes.iter().copied().map(element))
}

pub(crate) fn compiled_unit(graph: &Graph, mut unit: Unit, pipeline: &Pipeline) -> Result<String> {
    let set = &mut unit.module.set;
    let function = FuncId::from_u32(0);
    let conventions = &Conventions::with_default(Convention::Generator);
    let mut writer = FunctionWriter::new(set, conventions, pipeline);
    writer.write(function, unit.module.bodies.remove(0), false)?;
    let FunctionWriter { set, mut code, .. } = writer;

    let mut bind = |name: Expr, value: Expr| _ = writeln!(code.text, "{name} = {value}");
    bind(Expr::name("CODE"), Expr::name(function_name(set, function)));
    for (node, constant) in &unit.constants {
        bind(spell_constant(set, constant), element(*node));
    }
    for (exit, number) in unit.exits.iter().zip(graph.len()..) {
        let calls =
            exit.point.calls.iter().map(|(node, reached)| Expr::tuple([element(*node), elements(reached)]));
        let arity = Expr::integer(exit.arity as i128);
        let operands =
            [arity, element(exit.point.statement), elements(&exit.point.enclosing), Expr::tuple(calls)];
        bind(spell_constant(set, &Constant::Held(number)), call("exit_at", operands));
    }
    if let Some(entry) = &unit.entry {
        let place = graph.get(entry.place, "__debug").map_or(Expr::name("None"), element);
        bind(Expr::name("ENTRY"), Expr::tuple([elements(&entry.enclosing), elements(&entry.filled), place]));
    }
    let mut out = String::new();
    lines::resolve(set, &code, &mut out);
    Ok(out)
}
