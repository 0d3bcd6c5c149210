//! A module's declarations: its types, imports, tables, memories, globals, segments and exports.

use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use ungoto_ir::Effects;
use wasmparser::{
    BlockType, CompositeInnerType, ExternalKind, FuncType, GlobalType, MemoryType, RefType, SubType,
    TableType,
};

use super::{Code, Constant, Op, Type};

/// A function over WebAssembly's operations.
pub type Body = ungoto_ir::Function<Wasm>;

/// A module's declarations, which is all that its operations need to see. Imports come first in each list.
#[derive(Clone, Default)]
pub struct Wasm {
    pub types: Vec<SubType>,
    /// For each type, the first index that is the same type.
    pub canonical_types: Vec<u32>,
    /// The indices of each recursion group.
    pub groups: Vec<Range<u32>>,
    pub imports: Vec<Import>,
    pub imported: Counts,
    /// The type of each function, and of each tag.
    pub functions: Vec<u32>,
    pub tags: Vec<u32>,
    pub tables: Vec<Table>,
    pub memories: Vec<MemoryType>,
    pub globals: Vec<Global>,
    pub exports: Vec<Export>,
    pub start: Option<u32>,
    pub elements: Vec<Elements>,
    pub data: Vec<Data>,
    pub function_names: FxHashMap<u32, String>,
    pub global_names: Vec<(u32, String)>,
    /// Made on first use. A name that several functions share has none.
    pub functions_by_name: OnceLock<FxHashMap<String, Option<u32>>>,
    /// Made on first use: a name under which each exported function is known.
    pub export_names: OnceLock<FxHashMap<u32, String>>,
    /// Each custom section's name and contents.
    pub custom_sections: Vec<(String, Range<usize>)>,
    pub uses: Features,
    /// What a direct call of each function may do. One that a pass has added since may do anything.
    pub call_effects: Vec<Effects>,
    pub tracing: Tracing,
}

/// How closely code is followed from the input to the output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tracing {
    #[default]
    Off,
    /// An instruction's position is its offset in the input, and a hinted branch has a marker on its unlikely side.
    Positions,
    /// An `unreachable` has a marker too, so that it keeps its line.
    Lines,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub functions: u32,
    pub tables: u32,
    pub memories: u32,
    pub globals: u32,
    pub tags: u32,
}

/// Features that the code uses, as far as anything depends on knowing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Features {
    pub sign_extension: bool,
    pub tail_calls: bool,
    /// Whether its types are more than functions of abstract types.
    pub typed_references: bool,
}

#[derive(Clone, Debug)]
pub struct Import {
    pub module: String,
    pub name: String,
    pub kind: ExternalKind,
    /// In the list of its kind.
    pub index: u32,
}

#[derive(Clone, Debug)]
pub struct Export {
    pub name: String,
    pub kind: ExternalKind,
    pub index: u32,
}

/// One step of a constant expression, in postfix order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Constant(Constant),
    Op(Op),
}

pub type Initializer = smallvec::SmallVec<[Term; 1]>;

#[derive(Clone, Debug)]
pub struct Table {
    pub ty: TableType,
    /// Empty for an import, and for null.
    pub initializer: Initializer,
    /// The function at each index that has one, if nothing can ever change that.
    pub fixed_contents: Option<FxHashMap<u64, u32>>,
}

#[derive(Clone, Debug)]
pub struct Global {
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
pub enum Mode {
    /// Copied into this table or memory, at this offset, when the module is instantiated.
    Active(u32, Initializer),
    Passive,
    Declared,
}

#[derive(Clone, Debug)]
pub struct Elements {
    pub ty: RefType,
    pub mode: Mode,
    pub items: Vec<Initializer>,
}

#[derive(Clone, Debug)]
pub struct Data {
    pub mode: Mode,
    /// Where the bytes are in the binary form.
    pub range: Range<usize>,
}

impl Wasm {
    pub fn func_type(&self, index: u32) -> Option<&FuncType> {
        match &self.types.get(index as usize)?.composite_type.inner {
            CompositeInnerType::Func(ty) => Some(ty),
            _ => None,
        }
    }

    /// The parameters and the results of a block.
    pub(crate) fn block_types<'a>(&'a self, ty: &'a BlockType) -> (&'a [Type], &'a [Type]) {
        match ty {
            BlockType::Empty => (&[], &[]),
            BlockType::Type(result) => (&[], std::slice::from_ref(result)),
            BlockType::FuncType(index) => {
                self.func_type(*index).map(|ty| (ty.params(), ty.results())).expect("the code is valid")
            }
        }
    }

    pub fn signature_of(&self, function: u32) -> &FuncType {
        self.func_type(self.functions[function as usize]).expect("a function has a function type")
    }

    /// By the `name` section, or else by an export.
    pub fn name_of(&self, function: u32) -> Option<&str> {
        let exported = || {
            let functions = self.exports.iter().rev().filter(|export| export.kind == ExternalKind::Func);
            functions.map(|export| (export.index, export.name.clone())).collect()
        };
        let name = self.function_names.get(&function);
        name.or_else(|| self.export_names.get_or_init(exported).get(&function)).map(String::as_str)
    }

    /// The index of what is exported as `name`, if that is of this kind.
    pub fn export(&self, name: &str, kind: ExternalKind) -> Option<u32> {
        let export = self.exports.iter().find(|export| export.kind == kind && export.name == name)?;
        Some(export.index)
    }

    /// Every constant expression of the module.
    pub fn initializers(&self) -> impl Iterator<Item = &Initializer> {
        let modes = self
            .elements
            .iter()
            .map(|segment| &segment.mode)
            .chain(self.data.iter().map(|segment| &segment.mode));
        let offsets =
            modes.filter_map(|mode| if let Mode::Active(_, offset) = mode { Some(offset) } else { None });
        self.object_initializers().chain(offsets)
    }

    /// The constant expressions that may make references: all but the offsets of segments.
    pub(crate) fn object_initializers(&self) -> impl Iterator<Item = &Initializer> {
        let tables = self.tables.iter().map(|table| &table.initializer);
        let globals = self.globals.iter().map(|global| &global.initializer);
        tables.chain(globals).chain(self.elements.iter().flat_map(|segment| &segment.items))
    }

    pub(crate) fn object_initializers_mut(&mut self) -> impl Iterator<Item = &mut Initializer> {
        let tables = self.tables.iter_mut().map(|table| &mut table.initializer);
        let globals = self.globals.iter_mut().map(|global| &mut global.initializer);
        tables.chain(globals).chain(self.elements.iter_mut().flat_map(|segment| &mut segment.items))
    }

    /// The indices of the recursion group that has the type at `index`.
    pub(crate) fn group_of(&self, index: u32) -> Range<u32> {
        self.groups[self.groups.partition_point(|group| group.end <= index)].clone()
    }

    /// For each function, whether anything but a direct call can reach it. Code may only name those that are.
    pub fn escaping_functions(&self) -> Vec<bool> {
        let mut escapes = vec![false; self.functions.len()];
        let exported =
            self.exports.iter().filter(|export| export.kind == ExternalKind::Func).map(|export| export.index);
        let named = self.initializers().flatten().filter_map(|term| term.function());
        for function in exported.chain(named).chain(self.start) {
            escapes[function as usize] = true;
        }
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
