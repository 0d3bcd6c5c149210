//! WASI preview 1, and the snapshot before it.

use ungoto_python::Expr;
use ungoto_wasm::ir::{Import, Wasm};
use ungoto_wasm::wasi_calls::{self, Snapshot};
use wasmparser::ExternalKind;

use super::interface::Host;

/// The calls that `runtime/wasi/unstable.py` has in their older form.
const CHANGED_CALLS: [&str; 4] = ["fd_filestat_get", "fd_seek", "path_filestat_get", "poll_oneoff"];

pub(super) struct Wasi;

impl Host for Wasi {
    fn provide(&self, set: &Wasm, import: &Import) -> Option<Expr> {
        let snapshot = Snapshot::named(&import.module)?;
        let call = wasi_calls::find(snapshot, &import.name, set.signature_of(import.index)).ok()?;
        let is_older = snapshot == Snapshot::Unstable && CHANGED_CALLS.contains(&call.name);
        let prefix = if is_older { "_wasi_unstable" } else { "_wasi" };

        let function = Expr::runtime(format!("{prefix}_{}", call.name));
        let memory = Expr::string(&format!("M{}", wasi_calls::memory(set)));
        Some(Expr::runtime("_from_wasi").call([function, memory]))
    }
}

/// The function exported as `name`, if it takes nothing.
pub(crate) fn entry_point(set: &Wasm, name: &str) -> Option<u32> {
    set.export(name, ExternalKind::Func).filter(|&function| set.signature_of(function).params().is_empty())
}
