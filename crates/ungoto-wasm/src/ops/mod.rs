//! WebAssembly as an instruction set: its operations, their types and effects, and their text.

mod code;
mod constant;
mod effects;
mod rules;
mod set;
mod table;
mod text;
mod typing;

pub(crate) use code::{Code, Op};
pub(crate) use constant::Constant;
pub(crate) use effects::{MEMORY, TABLES};
pub(crate) use table::Kind;
pub(crate) use text::{parse_integer, standard_type_name, type_name};
pub(crate) use typing::EXCEPTION;

/// The IR's types are WebAssembly's own, with a module's type indices.
pub(crate) type Type = wasmparser::ValType;

/// A function over WebAssembly's operations.
pub(crate) type Body = ungoto_ir::Function<crate::module::Wasm>;
