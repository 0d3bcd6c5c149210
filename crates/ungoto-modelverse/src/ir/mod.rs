//! The Modelverse as an instruction set.

mod effects;
mod expand;
mod fold;
mod module;
mod notation;
mod ops;
mod set;
mod simplify;
mod text;
mod typing;

use ungoto_ir::{FuncId, Inst, Position, Value};

pub(crate) use self::expand::{check, expand_primitive};
pub use self::module::Module;
pub(crate) use self::notation::{scalar, variant};
pub use self::ops::{Constant, Layout, Op, Pace, Request, Type};
pub(crate) use self::text::word;
use crate::graph::Graph;
use crate::primitives::Primitive;

pub(crate) type Function = ungoto_ir::Function<Modelverse>;

#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub name: String,
    pub params: Vec<Type>,
    pub result: Type,
}

/// What runs when a declaration is called through a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Code {
    Compiled(FuncId),
    Primitive(Primitive),
}

/// An opaque function, as the program sees it.
#[derive(Clone, Debug)]
pub(crate) struct Declaration {
    pub name: String,
    pub arity: usize,
    pub code: Code,
}

#[derive(Clone, Debug)]
pub(crate) struct Global {
    pub name: String,
    pub ty: Type,
    /// Whether it is a Python global, and not a cell of the store.
    pub is_slot: bool,
}

/// A line of the source. Inlining keeps an instruction's place.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub file: String,
    pub line: u32,
    pub function: String,
}

/// How far a module has come from the kernel's own way of holding values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// Locals are cells, and primitives are called.
    Literal,
    /// Locals are values, and primitives are expanded. Functions take and give elements.
    Expanded,
    /// Scalars have been unboxed, within functions or across them. Containers are all in the store.
    Unboxed,
    /// Containers too. The code calls the store directly, and roots nothing.
    Native,
}

/// All of a module but its functions' bodies.
#[derive(Clone, Debug)]
pub struct Modelverse {
    pub(crate) stage: Stage,
    pub(crate) signatures: Vec<Signature>,
    pub(crate) declarations: Vec<Declaration>,
    pub(crate) globals: Vec<Global>,
    pub(crate) literals: Vec<Constant>,
    pub(crate) local_names: Vec<String>,
    /// A [`Position`] counts these from 1.
    pub(crate) places: Vec<Place>,
    /// The members of each [`Op::Batch`], with how many arguments each takes.
    pub(crate) batches: Vec<Vec<(Op, usize)>>,
    /// The mutable functions, which the kernel interprets.
    pub(crate) interpreted: Option<Graph>,
    pub(crate) initializer: FuncId,
    /// Unless it is mutable.
    pub(crate) main: Option<FuncId>,
    /// Whether the interpreter may run, and so any function or global may be used by name.
    pub(crate) is_open: bool,
    pub(crate) may_start_tasks: bool,
    pub(crate) is_traced: bool,
    /// Whether this is one function of a running program. It has its nops, and its globals may not exist.
    pub(crate) is_unit: bool,
}

impl Modelverse {
    /// With empty tables.
    pub(crate) fn new(stage: Stage) -> Self {
        Modelverse {
            stage,
            signatures: Vec::new(),
            declarations: Vec::new(),
            globals: Vec::new(),
            literals: Vec::new(),
            local_names: Vec::new(),
            places: Vec::new(),
            batches: Vec::new(),
            interpreted: None,
            initializer: FuncId::from_u32(0),
            main: None,
            is_open: false,
            may_start_tasks: false,
            is_traced: false,
            is_unit: false,
        }
    }

    pub(crate) fn place(&self, position: Position) -> Option<&Place> {
        self.places.get((position.0 as usize).checked_sub(1)?)
    }

    /// The declaration that `value` is known to be.
    pub(crate) fn declaration(&self, func: &Function, value: Value) -> Option<&Declaration> {
        match *func.constant(value)? {
            Constant::Function(index) => self.declarations.get(index as usize),
            _ => None,
        }
    }
}

/// Every instruction that can run, each block's flow included.
pub(crate) fn instructions(func: &Function) -> Vec<Inst> {
    func.cfg().blocks().iter().flat_map(|&block| func.all_insts(block)).collect()
}

/// Every value that an instruction or a flow uses.
pub(crate) fn used_values(func: &Function) -> Vec<Value> {
    let mut values = Vec::new();
    for &block in func.cfg().blocks() {
        values.extend(func.all_insts(block).flat_map(|inst| func.args(inst)));
        values.extend(func.flow(block).values());
    }
    values
}
