//! Reads and validates a component.

use std::ops::Range;

use ungoto_ir::{Error, Location, Result, without_mark};
use ungoto_wasm::Module;
use ungoto_wasm::reading::{FEATURES, binary_form, from_binary};
use wasmparser::{Parser, Payload, Validator, WasmFeatures};

pub(crate) const VALID: &str = "the component has been validated";

/// The synchronous Component Model, without its gated features.
const COMPONENT_FEATURES: WasmFeatures =
    FEATURES.union(WasmFeatures::COMPONENT_MODEL).union(WasmFeatures::CM_IMPLEMENTS);

/// Each by the name that its error gives it.
const GATED: [(&str, WasmFeatures); 7] = [
    (
        "async functions, streams or futures",
        WasmFeatures::CM_ASYNC
            .union(WasmFeatures::CM_ASYNC_STACKFUL)
            .union(WasmFeatures::CM_MORE_ASYNC_BUILTINS),
    ),
    ("threads", WasmFeatures::CM_THREADING),
    ("error contexts", WasmFeatures::CM_ERROR_CONTEXT),
    ("maps", WasmFeatures::CM_MAP),
    ("lists of a fixed length", WasmFeatures::CM_FIXED_LENGTH_LISTS),
    ("values as imports or exports", WasmFeatures::CM_VALUES),
    ("64-bit or GC memory in its interface", WasmFeatures::CM64.union(WasmFeatures::CM_GC)),
];

/// A valid component. The code of its core modules is validated when they are decoded.
pub struct Component {
    pub bytes: Vec<u8>,
    /// Where each core module is, at any depth.
    pub modules: Vec<Range<usize>>,
}

/// Whether `input` is a component, binary or text, rather than a core module.
pub fn is_component(input: &[u8]) -> bool {
    if input.starts_with(b"\0asm") {
        return input.get(6..8) == Some(&[1, 0]);
    }
    let Ok(text) = std::str::from_utf8(without_mark(input)) else { return false };
    let lexer = ungoto_wasm::lexer(text);
    let tokens = lexer.iter(0).map_while(Result::ok).map(|token| token.src(text));
    let mut words = tokens
        .filter(|token| !(token.trim().is_empty() || token.starts_with(";;") || token.starts_with("(;")));
    (words.next(), words.next()) == (Some("("), Some("component"))
}

/// Gives the places of the core modules.
fn validate(bytes: &[u8], features: WasmFeatures) -> wasmparser::Result<Vec<Range<usize>>> {
    let mut parser = Parser::new(0);
    parser.set_features(features);
    let mut validator = Validator::new_with_features(features);
    let mut modules = Vec::new();
    for payload in parser.parse_all(bytes) {
        let payload = payload?;
        validator.payload(&payload)?;
        if let Payload::ModuleSection { unchecked_range, .. } = payload {
            modules.push(unchecked_range.start as usize..unchecked_range.end as usize);
        }
    }
    Ok(modules)
}

/// The error for a component that `error` has found fault with.
fn refusal(bytes: &[u8], error: wasmparser::Error) -> Error {
    let all = WasmFeatures::all();
    let is_needed = |&&(_, feature): &&(&str, WasmFeatures)| validate(bytes, all - feature).is_err();
    let used: Vec<&str> = GATED.iter().filter(is_needed).map(|gated| gated.0).collect();
    if used.is_empty() || validate(bytes, all).is_err() {
        return from_binary(error);
    }
    Error::unsupported(format!("the component needs what ungoto lacks: {}", used.join(", and ")))
        .at(Location::Offset(error.offset()))
        .with_help("build it for WASI 0.2, with an interface that is synchronous")
}

impl Component {
    /// Reads the binary or the text format.
    pub fn decode(input: &[u8]) -> Result<Self> {
        let bytes = binary_form(input)?;
        let modules = validate(&bytes, COMPONENT_FEATURES).map_err(|error| refusal(&bytes, error))?;
        Ok(Component { bytes, modules })
    }

    /// Runs `work` on one of the core modules. An offset in its error becomes one in the component.
    pub fn with_module<T>(&self, index: usize, work: impl FnOnce(Module) -> Result<T>) -> Result<T> {
        let range = self.modules[index].clone();
        Module::decode(&self.bytes[range.clone()]).and_then(work).map_err(|error| match error.location() {
            Some(&Location::Offset(offset)) => error.at(Location::Offset(range.start as u64 + offset)),
            _ => error,
        })
    }

    /// Lifts and verifies every function.
    pub fn check(&self) -> Result<()> {
        (0..self.modules.len()).try_for_each(|index| self.with_module(index, |module| module.check()))
    }
}
