//! The module's tables, filled from the graph before any body is lifted; and how to read a node.

use rustc_hash::FxHashMap;
use ungoto_ir::{Error, ErrorKind, FuncId, Position, Result};

use crate::graph::{Content, Graph, MAX_ARITY, Node};
use crate::ir::{Code, Constant, Declaration, Global, Modelverse, Place, Signature, Type};
use crate::primitives::Primitive;

/// The tables that the functions of one module share.
pub(super) struct Lifter<'a> {
    pub graph: &'a Graph,
    /// Its tables must be whole before a builder borrows it, so [`Lifter::survey`] fills them first.
    pub set: Modelverse,
    /// The declarations by node and by name, the globals by name, and the constant that each node is.
    pub declarations: FxHashMap<&'a str, u32>,
    pub globals: FxHashMap<&'a str, u32>,
    pub constants: FxHashMap<Node, Constant>,
    /// The variables that some function declares, each with its name's number.
    pub locals: FxHashMap<Node, u32>,
    pub places: FxHashMap<Place, Position>,
}

/// A graph that only the interpreter can run, or whose errors are best left to it.
pub(super) fn unliftable(why: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unsupported, format!("the instruction graph cannot be compiled: {why}"))
}

pub(super) fn operand(graph: &Graph, node: Node, key: &str) -> Result<Node> {
    graph.get(node, key).ok_or_else(|| unliftable(format_args!("a node lacks its entry `{key}`")))
}

pub(super) fn text_of(graph: &Graph, node: Node) -> Result<&str> {
    graph.text(node).ok_or_else(|| unliftable("a name is no String"))
}

pub(super) fn action_of(graph: &Graph, node: Node) -> Option<&str> {
    if let Content::Action(name) = graph.content(node) { Some(name) } else { None }
}

pub(super) fn is_mutable(graph: &Graph, function: Node) -> bool {
    graph.get(function, "mutable").is_some()
}

impl<'a> Lifter<'a> {
    pub fn new(graph: &'a Graph, set: Modelverse) -> Self {
        let (declarations, globals, constants, locals, places) = Default::default();
        Lifter { graph, set, declarations, globals, constants, locals, places }
    }

    /// Gives the functions that have a body to compile, in the order of their numbers.
    pub fn declare_functions(&mut self) -> Result<Vec<(&'a str, Node)>> {
        let graph = self.graph;
        let mut compiled = Vec::new();
        for (name, function) in graph.entries(Graph::ROOT).filter(|entry| !is_mutable(graph, entry.1)) {
            let arity = graph.entries(operand(graph, function, "params")?).len();
            let code = match graph.get(function, "primitive") {
                Some(primitive) => {
                    let known = Primitive::named(text_of(graph, primitive)?);
                    let known = known.filter(|primitive| primitive.operands().len() == arity);
                    Code::Primitive(known.ok_or_else(|| unliftable("a primitive is unknown"))?)
                }
                None if arity > MAX_ARITY => return Err(unliftable("a function has too many parameters")),
                None => {
                    let params = vec![Type::Element; arity];
                    self.set.signatures.push(Signature { name: name.into(), params, result: Type::Element });
                    compiled.push((name, function));
                    Code::Compiled(FuncId::from_u32(compiled.len() as u32 - 1))
                }
            };
            let index = self.set.declarations.len() as u32;
            self.set.declarations.push(Declaration { name: name.into(), arity, code });
            self.declarations.insert(name, index);
            self.constants.insert(function, Constant::Function(index));
        }
        Ok(compiled)
    }

    pub fn entry_point(&self, name: &str) -> Option<FuncId> {
        match self.set.declarations[*self.declarations.get(name)? as usize] {
            Declaration { arity: 0, code: Code::Compiled(function), .. } => Some(function),
            _ => None,
        }
    }

    /// Enters the locals, globals, literals and places of one function in the module's tables.
    pub fn survey(&mut self, name: &str, function: Node) -> Result<()> {
        let graph = self.graph;
        let mut variables: Vec<Node> =
            graph.entries(operand(graph, function, "params")?).map(|entry| entry.1).collect();
        let mut used = Vec::new();
        let mut seen = rustc_hash::FxHashSet::default();
        let mut work = vec![function];

        while let Some(node) = work.pop() {
            self.add_place(name, node);
            match action_of(graph, node) {
                Some("constant") => self.add_literal(operand(graph, node, "node")?)?,
                Some("declare") => variables.push(operand(graph, node, "var")?),
                Some("resolve" | "global") => used.push(operand(graph, node, "var")?),
                _ => {}
            }
            for (_, part) in
                graph.entries(node).filter(|entry| !matches!(entry.0, "node" | "while" | "__debug"))
            {
                if graph.entries(part).len() == 0 {
                    continue;
                } else if !seen.insert(part) {
                    return Err(unliftable("an instruction is used twice"));
                }
                work.push(part);
            }
        }

        for variable in variables {
            self.locals.insert(variable, self.set.local_names.len() as u32);
            self.set.local_names.push(text_of(graph, variable)?.into());
        }

        for variable in used.into_iter().filter(|variable| !self.locals.contains_key(variable)) {
            let name = text_of(graph, variable)?;
            if !self.declarations.contains_key(name) {
                self.globals.entry(name).or_insert_with(|| {
                    self.set.globals.push(Global { name: name.into(), ty: Type::Element, is_slot: false });
                    self.set.globals.len() as u32 - 1
                });
            }
        }
        Ok(())
    }

    fn add_place(&mut self, function: &str, node: Node) {
        if let Some(place) = self.place(function, node) {
            self.places.entry(place).or_insert_with_key(|place| {
                self.set.places.push(place.clone());
                Position(self.set.places.len() as u32)
            });
        }
    }

    pub fn add_literal(&mut self, node: Node) -> Result<()> {
        let scalar = match self.graph.content(node) {
            _ if self.constants.contains_key(&node) => return Ok(()),
            Content::Integer(digits) => Constant::from_decimal(digits),
            Content::Float(number) => Constant::float(*number),
            Content::String(text) => Constant::String(text.as_str().into()),
            Content::Boolean(truth) => Constant::Boolean(*truth),
            _ => return Err(unliftable("a constant is neither a scalar nor an opaque function")),
        };
        self.constants.insert(node, Constant::Literal(self.set.literals.len() as u32));
        self.set.literals.push(scalar);
        Ok(())
    }

    /// Where `node` of the function `function` says that it starts.
    pub fn place(&self, function: &str, node: Node) -> Option<Place> {
        let graph = self.graph;
        let debug = graph.get(node, "__debug")?;
        let Content::Integer(line) = graph.content(graph.get(debug, "line")?) else { return None };
        let file = graph.text(graph.get(debug, "file")?)?.into();
        Some(Place { file, line: line.parse().ok()?, function: function.into() })
    }
}
