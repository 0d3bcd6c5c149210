//! The instruction graph: a program as the store holds it, and its serialized form.
//!
//! Node 0 has an entry for each function, by name. The one named [`INITIALIZER`] sets up a task's globals.

use std::borrow::Cow;
use std::fmt::Write;

use serde_json::Value as Json;
use ungoto_ir::{Error, Result};

/// The function that declares the globals and runs their initializers.
pub(crate) const INITIALIZER: &str = "<globals>";
/// The most parameters of a function, and arguments of a call.
pub(crate) const MAX_ARITY: usize = 255;
const VERSION: u64 = 1;

/// The name by which an argument is passed.
pub(crate) fn parameter_name(index: usize) -> String {
    if index < 26 { char::from(b'a' + index as u8).into() } else { format!("z{index}") }
}

/// Whether a global's name can be part of a Python global's, and be read back from a `NameError`.
pub(crate) fn can_be_slot(name: &str) -> bool {
    name.len() <= 100 && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node(u32);

impl Node {
    pub(crate) fn index(self) -> u32 {
        self.0
    }
}

/// What a node holds.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Content {
    Nothing,
    /// In decimal, without leading zeros.
    Integer(String),
    Float(f64),
    String(String),
    Boolean(bool),
    Action(Cow<'static, str>),
    /// A function that programs can't look inside, with its name.
    Opaque(String),
}

type Entries = Vec<(Cow<'static, str>, Node)>;

/// A program's functions, as nodes with named entries.
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    nodes: Vec<(Content, Entries)>,
}

impl Graph {
    pub(crate) const ROOT: Node = Node(0);

    pub(crate) fn new() -> Self {
        Graph { nodes: vec![(Content::Nothing, Vec::new())] }
    }

    pub(crate) fn add(&mut self, content: Content, entries: &[(&'static str, Node)]) -> Node {
        self.nodes.push((content, entries.iter().map(|&(key, node)| (key.into(), node)).collect()));
        Node(self.nodes.len() as u32 - 1)
    }

    pub(crate) fn add_string(&mut self, text: &str) -> Node {
        self.add(Content::String(text.to_owned()), &[])
    }

    pub(crate) fn add_action(&mut self, action: &'static str, entries: &[(&'static str, Node)]) -> Node {
        self.add(Content::Action(action.into()), entries)
    }

    /// Gives `node` an entry that it doesn't have yet.
    pub(crate) fn link(&mut self, node: Node, key: impl Into<Cow<'static, str>>, target: Node) {
        self.nodes[node.0 as usize].1.push((key.into(), target));
    }

    pub(crate) fn len(&self) -> u32 {
        self.nodes.len() as u32
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = Node> + use<> {
        (0..self.len()).map(Node)
    }

    pub(crate) fn content(&self, node: Node) -> &Content {
        &self.nodes[node.0 as usize].0
    }

    pub(crate) fn entries(&self, node: Node) -> impl ExactSizeIterator<Item = (&str, Node)> {
        self.nodes[node.0 as usize].1.iter().map(|(key, target)| (&**key, *target))
    }

    pub(crate) fn get(&self, node: Node, key: &str) -> Option<Node> {
        self.entries(node).find_map(|(name, target)| (name == key).then_some(target))
    }

    /// The String or Action in `node`.
    pub(crate) fn text(&self, node: Node) -> Option<&str> {
        match self.content(node) {
            Content::String(text) => Some(text),
            Content::Action(name) => Some(name),
            _ => None,
        }
    }

    /// The functions for which `keep` holds, and just the nodes that they reach.
    pub(crate) fn restricted(&self, keep: impl Fn(Node) -> bool) -> Graph {
        let mut copy = Graph::new();
        let mut copies = vec![None; self.nodes.len()];
        let mut work = vec![(Self::ROOT, Self::ROOT)];
        while let Some((original, node)) = work.pop() {
            for (key, target) in &self.nodes[original.0 as usize].1 {
                if node != Self::ROOT || keep(*target) {
                    let target = *copies[target.0 as usize].get_or_insert_with(|| {
                        let made = copy.add(self.content(*target).clone(), &[]);
                        work.push((*target, made));
                        made
                    });
                    copy.link(node, key.clone(), target);
                }
            }
        }
        copy
    }

    /// The serialized form, which the kernel loads: JSON, with one `[kind, text, [[key, node]]]` a line.
    pub fn to_json(&self) -> String {
        let mut out = format!("{{\"version\":{VERSION},\"nodes\":[");
        for (index, (content, entries)) in self.nodes.iter().enumerate() {
            let (kind, text): (_, Cow<str>) = match content {
                Content::Nothing => ("node", "".into()),
                Content::Integer(digits) => ("integer", digits.into()),
                Content::Float(number) => ("float", format!("{number:?}").into()),
                Content::String(text) => ("string", text.into()),
                Content::Boolean(truth) => ("boolean", truth.to_string().into()),
                Content::Action(name) => ("action", name.clone()),
                Content::Opaque(name) => ("opaque", name.into()),
            };
            let entries: Vec<_> = entries.iter().map(|(key, node)| (key, node.0)).collect();
            let _ = write!(
                out,
                "{}\n{}",
                if index == 0 { "" } else { "," },
                serde_json::json!([kind, text, entries])
            );
        }
        out + "\n]}\n"
    }

    /// Reads what [`Graph::to_json`] writes. The instructions are checked only when they are lifted.
    pub fn from_json(text: &str) -> Result<Graph> {
        let damaged =
            |why: &dyn std::fmt::Display| Error::invalid(format!("this is no instruction graph: {why}"));
        let mut json: Json = serde_json::from_str(text).map_err(|error| damaged(&error))?;
        if json["version"] != VERSION {
            return Err(damaged(&format_args!("its version is not {VERSION}")));
        }
        type Record = (String, String, Vec<(String, u32)>);
        let records: Vec<Record> =
            serde_json::from_value(json["nodes"].take()).map_err(|error| damaged(&error))?;
        let count = records.len();

        let mut nodes = Vec::with_capacity(count);
        for (index, (kind, text, entries)) in records.into_iter().enumerate() {
            let ill_formed = || damaged(&format_args!("node {index} is ill-formed"));
            let content = content_from(&kind, text).ok_or_else(ill_formed)?;
            if entries.iter().any(|&(_, target)| target as usize >= count) {
                return Err(ill_formed());
            }
            let entries = entries.into_iter().map(|(key, target)| (key.into(), Node(target))).collect();
            nodes.push((content, entries));
        }
        if nodes.is_empty() { Err(damaged(&"it has no nodes")) } else { Ok(Graph { nodes }) }
    }
}

/// Whether `text` is an integer as [`Content::Integer`] holds it.
pub(crate) fn is_decimal(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    text == "0"
        || digits.starts_with(|first| first != '0') && digits.bytes().all(|byte| byte.is_ascii_digit())
}

fn content_from(kind: &str, text: String) -> Option<Content> {
    Some(match kind {
        "node" => Content::Nothing,
        "integer" if is_decimal(&text) => Content::Integer(text),
        "float" => Content::Float(text.parse().ok()?),
        "string" => Content::String(text),
        "boolean" => Content::Boolean(text.parse().ok()?),
        "action" => Content::Action(text.into()),
        "opaque" => Content::Opaque(text),
        _ => return None,
    })
}
