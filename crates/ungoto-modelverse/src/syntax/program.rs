//! The graph that is being built, and what its global names stand for.

use rustc_hash::FxHashMap;

use super::declared::Declared;
use super::outline::Item;
use super::source::PRIMITIVE_PREFIX;
use crate::graph::{Content, Graph, Node, parameter_name};
use crate::primitives::Primitive;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Header {
    pub params: Vec<Declared>,
    pub result: Declared,
    pub is_mutable: bool,
}

impl Header {
    pub fn of_item(item: &Item) -> Self {
        let params = item.params.iter().map(|param| param.1).collect();
        Header { params, result: item.ty, is_mutable: item.is_mutable }
    }

    pub fn of_primitive(primitive: Primitive) -> Self {
        let params = primitive.operands().chars().map(Declared::of_letter).collect();
        Header { params, result: Declared::of_letter(primitive.result()), is_mutable: false }
    }
}

/// What a name stands for.
#[derive(Clone, Debug)]
pub(super) struct Binding {
    /// The node that holds the name.
    pub variable: Node,
    pub ty: Declared,
    /// If it is a function's name.
    pub header: Option<Header>,
}

/// The program so far.
pub(super) struct Program<'a> {
    pub graph: Graph,
    pub globals: FxHashMap<&'a str, Binding>,
    /// The functions that operators call, which no global can hide.
    pub operators: FxHashMap<Primitive, Node>,
}

impl Program<'_> {
    pub fn add_function(&mut self, name: &str, variables: &[Node], is_opaque: bool) -> Node {
        let params = self.graph.add(Content::Nothing, &[]);
        for (index, &variable) in variables.iter().enumerate() {
            self.graph.link(params, parameter_name(index), variable);
        }
        let content = if is_opaque { Content::Opaque(name.to_owned()) } else { Content::Nothing };
        let label = self.graph.add_string(name);
        let function = self.graph.add(content, &[("name", label), ("params", params)]);
        self.graph.link(Graph::ROOT, name.to_owned(), function);
        function
    }

    pub fn add_primitive(&mut self, name: &str, primitive: Primitive) -> Node {
        let arity = primitive.operands().len();
        let variables: Vec<_> =
            (0..arity).map(|index| self.graph.add_string(&parameter_name(index))).collect();
        let function = self.add_function(name, &variables, true);
        let implementation = self.graph.add_string(primitive.name());
        self.graph.link(function, "primitive", implementation);
        function
    }

    pub fn operator(&mut self, primitive: Primitive) -> Node {
        if let Some(&function) = self.operators.get(&primitive) {
            return function;
        }
        let function = self.add_primitive(&format!("{PRIMITIVE_PREFIX}{}", primitive.name()), primitive);
        self.operators.insert(primitive, function);
        function
    }
}
