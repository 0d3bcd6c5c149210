//! What generated code calls functions, declarations and globals.

use ungoto_ir::FuncId;
use ungoto_python::decorated_name;

use crate::ir::Modelverse;

/// The kernel tells compiled code from its own by this name, and by that of a twin.
pub(super) fn function_name(set: &Modelverse, function: FuncId) -> String {
    decorated_name(&format!("f{}", function.index()), &set.signatures[function.index()].name)
}

/// The generator that does what a function does, at any depth.
pub(super) fn twin_name(set: &Modelverse, function: FuncId) -> String {
    format!("deep_{}", function_name(set, function))
}

/// The node of a declaration.
pub(super) fn value_name(set: &Modelverse, declaration: usize) -> String {
    decorated_name(&format!("function{declaration}"), &set.declarations[declaration].name)
}

/// The kernel reads the source's name back from this one.
pub(super) fn slot_name(set: &Modelverse, global: u32) -> String {
    format!("g{global}_{}", set.globals[global as usize].name)
}
