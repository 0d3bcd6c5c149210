//! A component without its nesting: what an instance of it is made of.

use std::rc::Rc;

use crate::types::{Signature, Type, Types};

#[derive(Default)]
pub struct Plan {
    pub types: Types,
    pub resources: Vec<Resource>,
    /// How many component instances there are, with the outermost. Each has a table of handles.
    pub instance_count: usize,
    /// What instantiating does, in order. Others name what a step makes by its index.
    pub steps: Vec<Step>,
    pub imports: Entries,
    pub exports: Entries,
}

/// Imports or exports, by their names in WIT.
pub type Entries = Vec<(String, Entry)>;

#[derive(Clone)]
pub enum Entry {
    Function(Function),
    Type(Type),
    Resource(usize),
    Interface(Entries),
}

#[derive(Clone)]
pub struct Function {
    pub signature: Rc<Signature>,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// By a [`Step::Lift`].
    Lifted(usize),
    /// The names that lead to it from the component's imports.
    Imported(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Host,
    /// With the component instance that implements it.
    Guest(usize),
}

pub enum Step {
    /// A core module, by its index among the component's, and its imports.
    Instantiate(usize, Vec<(String, CoreInstance)>),
    /// Makes a core function for a component instance.
    Builtin(usize, Builtin),
    Lift(CoreItem, Options),
    /// Gives a resource its destructor.
    Destructor(usize, CoreItem),
}

pub enum Builtin {
    Lower(Function, Options),
    ResourceNew(usize),
    ResourceDrop(usize),
    ResourceRep(usize),
}

#[derive(Clone)]
pub enum CoreInstance {
    /// By a [`Step::Instantiate`].
    Made(usize),
    Gathered(Rc<Vec<(String, CoreItem)>>),
}

#[derive(Clone)]
pub enum CoreItem {
    /// Of the instance that a step made.
    Export(usize, String),
    /// By a [`Step::Builtin`].
    Builtin(usize),
}

/// How one side of a call holds its values.
#[derive(Clone, Default)]
pub struct Options {
    pub instance: usize,
    pub encoding: Encoding,
    pub memory: Option<CoreItem>,
    pub realloc: Option<CoreItem>,
    pub post_return: Option<CoreItem>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    #[default]
    Utf8,
    Utf16,
    Latin1OrUtf16,
}
