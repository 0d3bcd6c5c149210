//! The features beyond WebAssembly 1.0 that a module needs.

use ungoto_opt::parallel_map;
use wasmparser::{Validator, WasmFeatures};

use crate::Module;
use crate::lift::decode::FEATURES;

/// Each by the name of its proposal.
const NAMED: [(&str, WasmFeatures); 17] = [
    ("mutable-globals", WasmFeatures::MUTABLE_GLOBAL),
    ("sign-extension", WasmFeatures::SIGN_EXTENSION),
    ("saturating-float-to-int", WasmFeatures::SATURATING_FLOAT_TO_INT),
    ("multi-value", WasmFeatures::MULTI_VALUE),
    ("bulk-memory", WasmFeatures::BULK_MEMORY),
    ("reference-types", WasmFeatures::REFERENCE_TYPES),
    ("simd", WasmFeatures::SIMD),
    ("relaxed-simd", WasmFeatures::RELAXED_SIMD),
    ("threads", WasmFeatures::THREADS),
    ("tail-call", WasmFeatures::TAIL_CALL),
    ("multi-memory", WasmFeatures::MULTI_MEMORY),
    ("memory64", WasmFeatures::MEMORY64),
    ("extended-const", WasmFeatures::EXTENDED_CONST),
    ("exceptions", WasmFeatures::EXCEPTIONS),
    ("legacy-exceptions", WasmFeatures::LEGACY_EXCEPTIONS),
    ("function-references", WasmFeatures::FUNCTION_REFERENCES),
    ("gc", WasmFeatures::GC),
];

impl Module {
    /// The names of the features without which it would not be valid.
    pub fn features(&self) -> Vec<&'static str> {
        let needed = |(name, feature)| (!is_valid_without(&self.bytes, feature)).then_some(name);
        parallel_map(NAMED.iter().copied(), needed).into_iter().flatten().collect()
    }
}

pub(crate) fn is_valid_without(module: &[u8], features: WasmFeatures) -> bool {
    Validator::new_with_features(FEATURES - features).validate_all(module).is_ok()
}
