//! WebAssembly as an instruction set: a module's declarations, and its operations with their types, effects,
//! values and text.

mod arrays;
mod code;
mod constant;
mod declarations;
mod effects;
pub(crate) mod fold;
mod references;
mod rules;
pub(crate) mod scalar;
mod set;
mod table;
mod text;
mod typing;
pub(crate) mod vector;

pub use code::{Code, Op};
pub use constant::Constant;
pub use declarations::{
    Body, Counts, Data, Elements, Export, Features, Global, Import, Initializer, Mode, Table, Term, Tracing,
    Wasm,
};
pub(crate) use effects::possible_effects;
pub use effects::{MEMORY, TABLES};
pub use table::{Info, Kind};
pub(crate) use text::{parse_integer, standard_type_name, type_name};
pub(crate) use typing::EXCEPTION;

/// The IR's types are WebAssembly's own, with a module's type indices.
pub type Type = wasmparser::ValType;
