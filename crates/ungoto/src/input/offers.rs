//! Which inputs compile to which targets.

use ungoto_ir::{Error, ErrorKind};

use crate::Target;

pub(crate) const OFFERED_PAIRS: &str = "WebAssembly (.wasm, .wat) compiles to Python (.py) or WebAssembly (.wasm, .wat), action code (.alc) to Python, and a .NET assembly (.dll, .exe) to an assembly; each but a component compiles to IR (.uir, .uirb), which compiles to what its source does";

/// The error for a target that `source` can't reach.
pub(super) fn not_offered(source: &str, target: Target) -> Error {
    let target = match target {
        Target::Python => "Python",
        Target::Wasm | Target::Wat => "WebAssembly",
        Target::Assembly => "a .NET assembly",
        Target::TextIr | Target::BinaryIr => "IR",
    };
    Error::new(ErrorKind::Usage, format!("{source} does not compile to {target}")).with_help(OFFERED_PAIRS)
}
