//! What provides an import that the user doesn't give.
//!
//! To add a host, implement [`Host`], list it in `HOSTS`, and list its Python in `runtime.rs`.
//! `wasi.rs` with `runtime/wasi/` is the simpler example.

pub(crate) mod emscripten;
mod emscripten_imports;
mod interface;
mod wasi;

use ungoto_python::Expr;
use ungoto_wasm::Module;
use ungoto_wasm::analysis::toolchain::Toolchain;
use ungoto_wasm::ir::Import;

pub(crate) use self::interface::Guest;
use self::interface::Host;
pub(crate) use self::wasi::entry_point;
use crate::select::Surroundings;

const HOSTS: [&dyn Host; 2] = [&wasi::Wasi, &emscripten::Emscripten];

impl Surroundings<'_> {
    pub fn guest(&self) -> Guest<'_> {
        Guest { is_in_component: self.options.is_in_component, ..Guest::new(self.module) }
    }
}

/// What the first host that has `import` gives.
pub(crate) fn provide(guest: &Guest<'_>, import: &Import) -> Option<Expr> {
    HOSTS.iter().filter(|_| !guest.is_in_component).find_map(|host| host.provide(guest, import))
}

/// For each import, the name of the built-in host that provides it.
pub fn providers(module: &Module) -> Vec<Option<&'static str>> {
    let guest = Guest::new(module);
    let provider = |import| HOSTS.iter().find(|host| host.provide(&guest, import).is_some());
    module.set.imports.iter().map(|import| Some(provider(import)?.name())).collect()
}

/// The end of a `LinkError`.
pub(crate) fn advice(guest: &Guest<'_>) -> String {
    let mut sentences = Vec::new();
    if guest.toolchain != Toolchain::Unknown {
        sentences.push(format!("The module was built with {}.", guest.toolchain));
    }
    sentences.extend(guest.obstacles.iter().map(|obstacle| obstacle.advice().to_owned()));
    sentences.push(
        "`ungoto inspect --skeleton FILE` prints Python stubs to fill in. With `missing_imports=\"trap\"`, a \
         missing function fails only if it is called."
            .into(),
    );
    sentences.join(" ")
}
