//! WASI preview 1, and the snapshot before it.

use ungoto_python::Expr;
use ungoto_wasm::analysis::toolchain::Toolchain;
use ungoto_wasm::ir::{Import, Wasm};
use ungoto_wasm::wasi_calls::{self, Snapshot};
use wasmparser::ExternalKind;

use super::emscripten::fitted;
use super::interface::{Guest, Host};

/// The calls that `runtime/wasi/unstable.py` has in their older form.
const CHANGED_CALLS: [&str; 4] = ["fd_filestat_get", "fd_seek", "path_filestat_get", "poll_oneoff"];

pub(super) struct Wasi;

impl Host for Wasi {
    fn name(&self) -> &'static str {
        "WASI"
    }

    fn provide(&self, guest: &Guest<'_>, import: &Import) -> Option<Expr> {
        let snapshot = Snapshot::named(&import.module)?;
        let (call, wanted) = wasi_calls::named(snapshot, &import.name)?;
        let is_older = snapshot == Snapshot::Unstable && CHANGED_CALLS.contains(&call.name);
        let prefix = if is_older { "_wasi_unstable" } else { "_wasi" };

        let function = Expr::runtime(format!("{prefix}_{}", call.name));
        let memory = Expr::string(&format!("M{}", wasi_calls::memory(guest.set)));
        let binder = Expr::runtime("_from_wasi").call([function, memory]);
        let ty = guest.signature_of(import)?;
        match guest.toolchain {
            Toolchain::Emscripten => fitted(binder, &wanted, ty),
            _ => (*ty == wanted).then_some(binder),
        }
    }
}

/// The function exported as `name`, if it takes nothing.
pub(crate) fn entry_point(set: &Wasm, name: &str) -> Option<u32> {
    set.export(name, ExternalKind::Func).filter(|&function| set.signature_of(function).params().is_empty())
}
