//! Lifts one function of a running program, assuming nothing of the rest.
//!
//! The kernel's `snapshot.py` writes the graph. Node 0 has the `function`, its `variables`, the marks
//! `undeclared` and `empty`, and perhaps the loop at which to `start`. A constant is a scalar, void or a
//! primitive, or else an empty node that stands for whatever the kernel holds under that number.

use ungoto_ir::{FuncId, Result};

use super::body;
use super::guards::{Exit, LoopEntry, Subject};
use super::tables::{Lifter, operand, text_of, unliftable};
use crate::graph::{Content, Graph, Node};
use crate::ir::{Code, Constant, Declaration, Modelverse, Module, Signature, Stage, Type};
use crate::primitives::Primitive;

/// A module of one function, and how it meets the kernel.
pub(crate) struct Unit {
    pub module: Module,
    /// The constants that stand for nodes of the graph.
    pub constants: Vec<(Node, Constant)>,
    pub entry: Option<LoopEntry>,
    /// They are held under the numbers that follow the graph's.
    pub exits: Vec<Exit>,
}

pub(crate) fn lift_unit(graph: &Graph, is_traced: bool) -> Result<Unit> {
    let part = |key| operand(graph, Graph::ROOT, key);
    let subject = Subject {
        function: part("function")?,
        start: graph.get(Graph::ROOT, "start"),
        variables: graph.entries(part("variables")?).map(|entry| entry.1).collect(),
        undeclared: part("undeclared")?,
        empty: part("empty")?,
    };
    let name = text_of(graph, operand(graph, subject.function, "name")?)?;
    let arity = match subject.start {
        Some(_) => 1 + subject.variables.len(),
        None => graph.entries(operand(graph, subject.function, "params")?).len(),
    };

    let mut set = Modelverse::new(Stage::Expanded);
    set.is_traced = is_traced;
    set.is_unit = true;
    set.is_open = true;
    set.may_start_tasks = true;
    let params = vec![Type::Element; arity];
    set.signatures.push(Signature { name: name.into(), params, result: Type::Element });
    set.declarations.push(Declaration {
        name: name.into(),
        arity,
        code: Code::Compiled(FuncId::from_u32(0)),
    });
    let mut lifter = Lifter::new(graph, set);
    for node in graph.nodes() {
        let constant = match graph.content(node) {
            Content::Nothing => node.into(),
            Content::Opaque(name) if name == "void" => Constant::Void,
            Content::Opaque(name) => {
                let primitive = Primitive::named(name).ok_or_else(|| unliftable("a primitive is unknown"))?;
                let arity = primitive.operands().len();
                let code = Code::Primitive(primitive);
                lifter.set.declarations.push(Declaration { name: name.clone(), arity, code });
                Constant::Function(lifter.set.declarations.len() as u32 - 1)
            }
            _ => continue,
        };
        lifter.constants.insert(node, constant);
    }
    lifter.survey(name, subject.function)?;

    let (func, guards) = body::lift_guarded(&lifter, name, &subject, arity)?;
    let constants = graph.nodes().filter_map(|node| Some((node, lifter.constants.remove(&node)?))).collect();
    let module = Module { set: lifter.set, bodies: vec![func] };
    Ok(Unit { module, constants, entry: guards.entry, exits: guards.exits })
}
