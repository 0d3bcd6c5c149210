//! Which imports and exports are WASI's.

use wasmparser::{ExternalKind, FuncType};

use crate::module::{Import, Wasm};
use crate::wasi_calls::{self, Snapshot};

/// The calls that `runtime/wasi_unstable.py` has in their older form.
const CHANGED_CALLS: [&str; 4] = ["fd_filestat_get", "fd_seek", "path_filestat_get", "poll_oneoff"];

/// The runtime's function for `import`, if that is a call of WASI with the right type.
pub(super) fn implementation(import: &Import, ty: &FuncType) -> Option<String> {
    let call = wasi_calls::find(Snapshot::named(&import.module)?, &import.name, ty).ok()?;
    let is_older = call.snapshot == Snapshot::Unstable && CHANGED_CALLS.contains(&call.name);
    let prefix = if is_older { "_wasi_unstable" } else { "_wasi" };
    Some(format!("{prefix}_{}", call.name))
}

/// The function exported as `name`, if it takes nothing.
pub(super) fn entry_point(set: &Wasm, name: &str) -> Option<u32> {
    let export =
        set.exports.iter().find(|export| export.name == name && export.kind == ExternalKind::Func)?;
    set.signature_of(export.index).params().is_empty().then_some(export.index)
}
