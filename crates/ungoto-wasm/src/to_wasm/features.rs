//! Which features the output may use, and the `target_features` section that lists them.

use ungoto_ir::{Error, Result};
use wasm_encoder::Encode;
use wasmparser::{BinaryReader, WasmFeatures as Bits};

use crate::analysis::features::is_valid_without;

/// A feature, by its name in wasm-opt's flags.
struct Feature {
    flag: &'static str,
    /// In `target_features`.
    listed_as: &'static str,
    bits: Bits,
}

const fn feature(flag: &'static str, bits: Bits) -> Feature {
    Feature { flag, listed_as: flag, bits }
}

const KNOWN: &[Feature] = &[
    feature("sign-ext", Bits::SIGN_EXTENSION),
    feature("mutable-globals", Bits::MUTABLE_GLOBAL),
    Feature {
        flag: "nontrapping-float-to-int",
        listed_as: "nontrapping-fptoint",
        bits: Bits::SATURATING_FLOAT_TO_INT,
    },
    feature("bulk-memory", Bits::BULK_MEMORY),
    feature("bulk-memory-opt", Bits::BULK_MEMORY_OPT),
    feature("reference-types", Bits::REFERENCE_TYPES),
    feature("call-indirect-overlong", Bits::CALL_INDIRECT_OVERLONG),
    feature("multivalue", Bits::MULTI_VALUE),
    Feature { flag: "simd", listed_as: "simd128", bits: Bits::SIMD },
    feature("relaxed-simd", Bits::RELAXED_SIMD),
    Feature { flag: "threads", listed_as: "atomics", bits: Bits::THREADS },
    feature("exception-handling", Bits::EXCEPTIONS.union(Bits::LEGACY_EXCEPTIONS)),
    feature("tail-call", Bits::TAIL_CALL),
    feature("gc", Bits::GC.union(Bits::FUNCTION_REFERENCES)),
    feature("memory64", Bits::MEMORY64),
    feature("multimemory", Bits::MULTI_MEMORY),
    feature("extended-const", Bits::EXTENDED_CONST),
];

/// The features that the output must do without. The default forbids none.
#[derive(Clone, Copy, Debug)]
pub struct FeatureLimit {
    forbidden: Bits,
}

impl Default for FeatureLimit {
    fn default() -> Self {
        FeatureLimit { forbidden: Bits::empty() }
    }
}

fn bits_of(flag: &str) -> Bits {
    KNOWN.iter().find(|feature| feature.flag == flag).map_or(Bits::empty(), |feature| feature.bits)
}

impl FeatureLimit {
    /// WebAssembly 1.0.
    pub fn mvp() -> Self {
        FeatureLimit { forbidden: KNOWN.iter().fold(Bits::empty(), |all, feature| all | feature.bits) }
    }

    /// `flag` is what follows `--enable-`. No module that ungoto reads has a feature that it doesn't know.
    pub fn allow(&mut self, flag: &str) {
        self.forbidden -= bits_of(flag);
    }

    pub fn forbid(&mut self, flag: &str) {
        self.forbidden |= bits_of(flag);
    }

    pub(crate) fn forbids(self, bits: Bits) -> bool {
        self.forbidden.intersects(bits)
    }

    pub(crate) fn admits(self, module: &[u8]) -> bool {
        self.forbidden.is_empty() || is_valid_without(module, self.forbidden)
    }

    /// Refuses an output that needs a forbidden feature.
    pub(crate) fn check(self, module: &[u8]) -> Result<()> {
        if self.admits(module) {
            return Ok(());
        }
        let needed: Vec<&str> =
            needed(module).filter(|feature| self.forbids(feature.bits)).map(|feature| feature.flag).collect();
        let flags: Vec<String> = needed.iter().map(|flag| format!("--enable-{flag}")).collect();
        let message = format!("the module needs features that the flags forbid: {}", needed.join(", "));
        Err(Error::unsupported(message)
            .with_help(format!("add `{}`, or build it without them", flags.join(" "))))
    }

    /// The contents of a `target_features` section, without what is forbidden. A damaged one stays as it is.
    pub(super) fn narrow(self, section: &[u8]) -> Vec<u8> {
        let mut reader = BinaryReader::new(section, 0);
        let count = reader.read_var_u32();
        let entry = |_| Ok((reader.read_u8()?, reader.read_string()?));
        let Ok(mut entries) =
            count.and_then(|count| (0..count).map(entry).collect::<wasmparser::Result<Vec<_>>>())
        else {
            return section.to_vec();
        };
        let is_forbidden =
            |name| KNOWN.iter().any(|feature| feature.listed_as == name && self.forbids(feature.bits));
        entries.retain(|&(prefix, name)| prefix == b'-' || !is_forbidden(name));
        encode_list(&entries)
    }
}

fn needed(module: &[u8]) -> impl Iterator<Item = &'static Feature> {
    KNOWN.iter().filter(|feature| !is_valid_without(module, feature.bits))
}

/// The features that a valid module needs, as wasm-opt's flags name them.
pub fn feature_flags(module: &[u8]) -> impl Iterator<Item = &'static str> {
    needed(module).map(|feature| feature.flag)
}

/// The contents of a `target_features` section for a module that has none.
pub(super) fn list(module: &[u8]) -> Vec<u8> {
    encode_list(&needed(module).map(|feature| (b'+', feature.listed_as)).collect::<Vec<_>>())
}

fn encode_list(entries: &[(u8, &str)]) -> Vec<u8> {
    let mut bytes = Vec::new();
    entries.len().encode(&mut bytes);
    for &(prefix, name) in entries {
        bytes.push(prefix);
        name.encode(&mut bytes);
    }
    bytes
}
