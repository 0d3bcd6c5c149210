//! Which imports and exports are WASI's.

use wasmparser::{ExternalKind, FuncType};

use crate::module::{Export, Import, Wasm};
use crate::wasi_calls;

/// The runtime's function for `import`, if that is a call of WASI with the right type.
pub(super) fn implementation(import: &Import, ty: &FuncType) -> Option<String> {
    let fits = import.module == wasi_calls::MODULE && wasi_calls::find(&import.name, ty).is_ok();
    fits.then(|| format!("_wasi_{}", import.name))
}

/// The function exported as `name`, if it takes nothing.
pub(super) fn entry_point(set: &Wasm, name: &str) -> Option<u32> {
    let export =
        set.exports.iter().find(|export| export.name == name && export.kind == ExternalKind::Func)?;
    set.signature_of(export.index).params().is_empty().then_some(export.index)
}

/// The memory that WASI's pointers are into: the one exported as `memory`, or else the first.
pub(super) fn memory(set: &Wasm) -> u32 {
    let is_it = |export: &&Export| export.name == "memory" && export.kind == ExternalKind::Memory;
    set.exports.iter().find(is_it).map_or(0, |export| export.index)
}
