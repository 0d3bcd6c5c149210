//! A module: its declarations, and where its bodies are.

mod decode;
pub(crate) mod errors;
mod signs;
mod stored;
mod usage;

use std::ops::Range;
use std::sync::OnceLock;

pub use decode::lexer;
use rustc_hash::FxHashMap;
pub(crate) use signs::Signs;
pub use stored::IrOptions;
use ungoto_ir::stored::Names;
use ungoto_ir::{FuncId, Result};
use ungoto_opt::{Context, Level, Pipeline};
pub(crate) use usage::Usage;
use wasmparser::{
    CompositeInnerType, ExternalKind, FuncType, GlobalType, MemoryType, RefType, SubType, TableType,
};

use crate::lift;
use crate::ops::{Body, Code, Constant, Op};
use crate::work::{self, Bodies};

/// A valid WebAssembly module.
pub struct Module {
    pub(crate) set: Wasm,
    /// The binary form.
    pub(crate) bytes: Vec<u8>,
    /// For each function that is not imported.
    pub(crate) sources: Vec<Source>,
}

/// One function's code.
pub(crate) struct Source {
    /// Where its locals and instructions are in the binary form. For IR, only the length means anything.
    pub range: Range<usize>,
    pub usage: Usage,
    /// The body, if it came as IR.
    pub ir: Option<Box<(Body, Names)>>,
}

/// A module's declarations, which is all that its operations need to see. Imports come first in each list.
#[derive(Clone, Default)]
pub(crate) struct Wasm {
    pub(crate) types: Vec<SubType>,
    /// For each type, the first index that is the same type.
    pub(crate) canonical_types: Vec<u32>,
    /// The indices of each recursion group.
    pub(crate) groups: Vec<Range<u32>>,
    pub(crate) imports: Vec<Import>,
    pub(crate) imported: Counts,
    /// The type of each function, and of each tag.
    pub(crate) functions: Vec<u32>,
    pub(crate) tags: Vec<u32>,
    pub(crate) tables: Vec<Table>,
    pub(crate) memories: Vec<MemoryType>,
    pub(crate) globals: Vec<Global>,
    pub(crate) exports: Vec<Export>,
    pub(crate) start: Option<u32>,
    pub(crate) elements: Vec<Elements>,
    pub(crate) data: Vec<Data>,
    pub(crate) function_names: FxHashMap<u32, String>,
    pub(crate) global_names: Vec<(u32, String)>,
    /// Made on first use. A name that several functions share has none.
    pub(crate) functions_by_name: OnceLock<FxHashMap<String, Option<u32>>>,
    /// Made on first use: a name under which each exported function is known.
    pub(crate) export_names: OnceLock<FxHashMap<u32, String>>,
    /// Each custom section's name and contents.
    pub(crate) custom_sections: Vec<(String, Range<usize>)>,
    pub(crate) uses: Features,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    pub functions: u32,
    pub tables: u32,
    pub memories: u32,
    pub globals: u32,
    pub tags: u32,
}

/// Features that the code uses, as far as anything depends on knowing.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Features {
    pub sign_extension: bool,
    pub tail_calls: bool,
    pub legacy_exceptions: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Import {
    pub module: String,
    pub name: String,
    pub kind: ExternalKind,
    /// In the list of its kind.
    pub index: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Export {
    pub name: String,
    pub kind: ExternalKind,
    pub index: u32,
}

/// One step of a constant expression, in postfix order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Term {
    Constant(Constant),
    Op(Op),
}

pub(crate) type Initializer = smallvec::SmallVec<[Term; 1]>;

#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub ty: TableType,
    /// Empty for an import, and for null.
    pub initializer: Initializer,
    /// The function at each index that has one, if nothing can ever change that.
    pub fixed_contents: Option<FxHashMap<u64, u32>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Global {
    pub ty: GlobalType,
    /// Empty for an import.
    pub initializer: Initializer,
    /// Whether it keeps its first value for good.
    pub is_fixed: bool,
    /// Whether no other index can be the same global.
    pub is_distinct: bool,
}

impl Global {
    pub fn constant(&self) -> Option<Constant> {
        match self.initializer[..] {
            [Term::Constant(constant)] if self.is_fixed => Some(constant),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Mode {
    /// Copied into this table or memory, at this offset, when the module is instantiated.
    Active(u32, Initializer),
    Passive,
    Declared,
}

#[derive(Clone, Debug)]
pub(crate) struct Elements {
    pub ty: RefType,
    pub mode: Mode,
    pub items: Vec<Initializer>,
}

#[derive(Clone, Debug)]
pub(crate) struct Data {
    pub mode: Mode,
    /// Where the bytes are in the binary form.
    pub range: Range<usize>,
}

impl Wasm {
    pub(crate) fn func_type(&self, index: u32) -> Option<&FuncType> {
        match &self.types.get(index as usize)?.composite_type.inner {
            CompositeInnerType::Func(ty) => Some(ty),
            _ => None,
        }
    }

    pub(crate) fn signature_of(&self, function: u32) -> &FuncType {
        self.func_type(self.functions[function as usize]).expect("a function has a function type")
    }

    pub(crate) fn context(&self, function: u32) -> Context<'_, Wasm> {
        Context::new(self, FuncId::from_u32(function))
    }

    /// By the `name` section, or else by an export.
    pub(crate) fn name_of(&self, function: u32) -> Option<&str> {
        let exported = || {
            let functions = self.exports.iter().rev().filter(|export| export.kind == ExternalKind::Func);
            functions.map(|export| (export.index, export.name.clone())).collect()
        };
        let name = self.function_names.get(&function);
        name.or_else(|| self.export_names.get_or_init(exported).get(&function)).map(String::as_str)
    }

    /// Every constant expression of the module.
    pub(crate) fn initializers(&self) -> impl Iterator<Item = &Initializer> {
        let modes = self
            .elements
            .iter()
            .map(|segment| &segment.mode)
            .chain(self.data.iter().map(|segment| &segment.mode));
        let offsets =
            modes.filter_map(|mode| if let Mode::Active(_, offset) = mode { Some(offset) } else { None });
        let own = self
            .tables
            .iter()
            .map(|table| &table.initializer)
            .chain(self.globals.iter().map(|global| &global.initializer));
        own.chain(self.elements.iter().flat_map(|segment| &segment.items)).chain(offsets)
    }

    /// For each function, whether anything but a direct call can reach it. Code may only name those that are.
    pub(crate) fn escaping_functions(&self) -> Vec<bool> {
        let mut escapes = vec![false; self.functions.len()];
        let exported =
            self.exports.iter().filter(|export| export.kind == ExternalKind::Func).map(|export| export.index);
        let named = self.initializers().flatten().filter_map(|term| term.function());
        exported.chain(named).chain(self.start).for_each(|function| escapes[function as usize] = true);
        escapes
    }
}

impl Term {
    /// The function of a `ref.func`.
    pub fn function(self) -> Option<u32> {
        match self {
            Term::Op(op) if op.code == Code::RefFunc => Some(op.index()),
            _ => None,
        }
    }
}

impl Module {
    /// The indices of the functions that have code.
    pub(crate) fn defined_functions(&self) -> Range<u32> {
        self.set.imported.functions..self.set.functions.len() as u32
    }

    pub(crate) fn source(&self, function: u32) -> &Source {
        &self.sources[(function - self.set.imported.functions) as usize]
    }

    /// Lifts and verifies every function.
    pub fn check(&self) -> Result<()> {
        let pipeline = Pipeline::for_level(Level::O0).verify_each(true);
        let check = |function| {
            let cx = self.set.context(function);
            pipeline.inspect(Some("lift"), &pipeline.phase("lift", &cx, || self.body(function))?, &cx)
        };
        work::for_each_function(self, self.defined_functions().collect(), &|_, _| {}, check).map(|_| ())
    }
}

impl Bodies for Module {
    fn set(&self) -> &Wasm {
        &self.set
    }

    fn body(&self, function: u32) -> Result<Body> {
        match self.source(function) {
            Source { ir: Some(ir), .. } => Ok(ir.0.clone()),
            Source { range, .. } => lift::lift(&self.set, function, &self.bytes, range.clone()),
        }
    }

    fn size(&self, function: u32) -> Option<usize> {
        self.defined_functions().contains(&function).then(|| self.source(function).range.len())
    }
}
