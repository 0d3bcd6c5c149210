//! Every flag of wasm-opt, and what ungoto does for it. `--help` and `docs/wasm-opt-flags.md` are made from this.

use ungoto_ir::Result;
use ungoto_wasm::{EmscriptenModule, FeatureLimit, Minify};

use self::Kind::*;
use self::Takes::*;
use super::pass_args;
use super::request::{Answer, Given, Request};
use crate::Level;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    General,
    Permission,
    Optimizing,
    Feature,
    Built,
    Refused,
}

#[derive(Clone, Copy)]
pub(super) enum Takes {
    Nothing,
    /// After `=`, or as the next word. This is its name in the help.
    Value(&'static str),
    /// Only after `=`.
    Optional(&'static str),
}

type Apply = fn(&mut Request, Given<'_>) -> Result<()>;

pub(super) struct Row {
    pub kind: Kind,
    /// Divided by white space. One that ends in `FEATURE` stands for a flag for each of [`FEATURES`].
    pub names: &'static str,
    pub takes: Takes,
    pub meaning: &'static str,
    pub apply: Apply,
}

const fn row(kind: Kind, names: &'static str, meaning: &'static str, apply: Apply) -> Row {
    Row { kind, names, takes: Takes::Nothing, meaning, apply }
}

impl Row {
    const fn with(self, takes: Takes) -> Self {
        Row { takes, ..self }
    }
}

pub(super) const FEATURES: &str = "sign-ext mutable-globals nontrapping-float-to-int bulk-memory bulk-memory-opt
    reference-types call-indirect-overlong multivalue simd relaxed-simd threads exception-handling tail-call gc
    typed-function-references memory64 multimemory extended-const strings stack-switching typed-continuations
    shared-everything fp16 custom-descriptors acquire-release-atomics relaxed-atomics custom-page-sizes multibyte
    wide-arithmetic compact-imports";

pub(super) fn find(flag: &str) -> Option<&'static Row> {
    let is_feature = |name: &str| FEATURES.split_whitespace().any(|feature| feature == name);
    let matches = |name: &str| match name.strip_suffix("FEATURE") {
        Some(prefix) => flag.strip_prefix(prefix).is_some_and(is_feature),
        None => name == flag,
    };
    TABLE.iter().find(|row| row.names.split_whitespace().any(matches))
}

pub(super) fn set<T>(place: &mut T, value: T) -> Result<()> {
    *place = value;
    Ok(())
}

fn nothing(_: &mut Request, _: Given<'_>) -> Result<()> {
    Ok(())
}

fn imply(request: &mut Request, level: Level) -> Result<()> {
    request.imply(level);
    Ok(())
}

fn strip(request: &mut Request, sections: &[&str]) -> Result<()> {
    request.wasm.stripped_sections.extend(sections.iter().map(ToString::to_string));
    Ok(())
}

fn lower(request: &mut Request, feature: &'static str) -> Result<()> {
    request.lowered.push(feature);
    Ok(())
}

fn minify(request: &mut Request, extent: Minify) -> Result<()> {
    let minify = &mut request.wasm.required.minify;
    set(minify, (*minify).max(Some(extent)))
}

fn switch_feature(request: &mut Request, given: Given<'_>) -> Result<()> {
    match given.name.strip_prefix("--enable-") {
        Some(feature) => request.wasm.features.allow(feature),
        None => request.wasm.features.forbid(given.name.trim_start_matches("--disable-")),
    }
    Ok(())
}

/// Without a value, the patterns come by `--pass-arg`.
fn never_inline(request: &mut Request, given: Given<'_>) -> Result<()> {
    request.wasm.never_inlined.extend(Some(given.text()).filter(|pattern| !pattern.is_empty()));
    Ok(())
}

fn map_functions(request: &mut Request, given: Given<'_>) -> Result<()> {
    let path = given.path().filter(|_| !given.value.is_empty()).or(request.function_map.take());
    set(&mut request.function_map, path.or(Some("-".into())))
}

#[rustfmt::skip]
pub(super) const TABLE: &[Row] = &[
    row(General, "-o --output", "The file to write, which may be the input if both are binary",
        |request, given| set(&mut request.output, given.path())).with(Value("FILE")),
    row(General, "-S --emit-text", "Writes the text format, to standard output if there is no `-o`",
        |request, _| set(&mut request.emits_text, true)),
    row(General, "-O0 -O1 -O2 -O3 -O4 -O -Os -Oz", "The level. `-O` is `-Os`, `-O4` is `-O3`, and `-O0`, the default, leaves the code as it is",
        |request, given| set(&mut request.given_level, given.name[2..].parse().ok())),
    row(General, "-g --debuginfo", "Keeps names and DWARF",
        |request, _| set(&mut request.wasm.keep_names, true)),
    row(General, "-ism --input-source-map", "The input's source map",
        |request, given| set(&mut request.input_map, given.path())).with(Value("FILE")),
    row(General, "-osm --output-source-map", "Writes the output's source map",
        |request, given| set(&mut request.output_map, given.path())).with(Value("FILE")),
    row(General, "-osu --output-source-map-url", "Says in the output where its source map is",
        |request, given| set(&mut request.wasm.source_map_url, Some(given.text()))).with(Value("URL")),
    row(General, "-pa --pass-arg", "A setting of a pass, as listed below", pass_args::apply).with(Value("KEY@VALUE")),
    row(General, "-q --quiet", "Prints no warnings, and needs no output", |request, _| set(&mut request.is_quiet, true)),
    row(General, "-n --no-validation", "Accepted. The input is validated all the same", nothing),
    row(General, "--version", "Prints `wasm-opt version 123 (ungoto VERSION)`",
        |request, _| set(&mut request.answer, Some(Answer::Version))),
    row(General, "-h --help", "Prints this list", |request, _| set(&mut request.answer, Some(Answer::Help))),

    row(Permission, "-cw --closed-world", "Private GC types are renumbered, and lose their unread fields",
        |request, _| set(&mut request.wasm.closed_world, true)),
    row(Permission, "-tnh --traps-never-happen", "Unused loads, casts and divisions go, and so do tests that guard an `unreachable`",
        |request, _| set(&mut request.wasm.promises.traps_never_happen, true)),
    row(Permission, "-lmu --low-memory-unused", "A constant below 1024 that is added to an address becomes an offset",
        |request, _| set(&mut request.wasm.promises.low_memory_unused, true)),
    row(Permission, "-uim --zero-filled-memory", "Zeros are left out of the data of an imported memory too",
        |request, _| set(&mut request.wasm.promises.zero_filled_memory, true)),
    row(Permission, "-ffm --fast-math -iit --ignore-implicit-traps", "Accepted, and not used", nothing),

    row(Optimizing, "-c --converge", "Optimizes again for as long as the output shrinks, at most eight times",
        |request, _| set(&mut request.wasm.converges, true)),
    row(Optimizing, "--coalesce-locals --coalesce-locals-learning --dce --directize --duplicate-function-elimination
        --duplicate-import-elimination --flatten --generate-stack-ir --limit-segments --memory-packing --merge-blocks
        --merge-locals --optimize-instructions --optimize-stack-ir --pick-load-signs --precompute --precompute-propagate
        --remove-unused-brs --remove-unused-module-elements --remove-unused-names
        --remove-unused-nonfunction-module-elements --remove-unused-types --reorder-functions --reorder-globals
        --reorder-locals --reorder-types --rereloop --rse --simplify-locals --simplify-locals-nonesting
        --simplify-locals-nostructure --simplify-locals-notee --simplify-locals-notee-nostructure --ssa --ssa-nomerge
        --tuple-optimization --untee --vacuum", "At least `-O1`", |request, _| imply(request, Level::O1)),
    row(Optimizing, "--abstract-type-refining --cfp --cfp-reftest --code-folding --code-pushing --const-hoisting
        --constraint-analysis --dae --dae-optimizing --dae2 --dfo --global-refining --gsi --gsi-desc-cast --gto --gufa
        --gufa-cast-all --gufa-optimizing --heap-store-optimization --heap2local --inline-main --inlining
        --inlining-optimizing --licm --local-cse --local-subtyping --merge-j2cl-itables --minimize-rec-groups
        --monomorphize --monomorphize-always --once-reduction --optimize-added-constants
        --optimize-added-constants-propagate --optimize-casts --optimize-for-js --optimize-j2cl
        --propagate-globals-globally --signature-pruning --signature-refining --simplify-globals
        --simplify-globals-optimizing --string-gathering --type-finalizing --type-merging --type-refining
        --type-refining-gufa --type-ssa --type-unfinalizing --unsubtyping", "At least `-O2`",
        |request, _| imply(request, Level::O2)),
    row(Optimizing, "--merge-similar-functions --outlining", "`-Os`, unless a level is given",
        |request, _| imply(request, Level::Os)),
    row(Optimizing, "-ol --optimize-level", "The level for the passes above, if no `-O` is given",
        |request, given| set(&mut request.optimize_level, given.number()?)).with(Value("N")),
    row(Optimizing, "-s --shrink-level", "The same: 1 is `-Os`, and 2 is `-Oz`",
        |request, given| set(&mut request.shrink_level, given.number()?)).with(Value("N")),
    row(Optimizing, "--discard-global-effects --generate-global-effects -ifwl --inline-functions-with-loops --no-stack-ir
        --propagate-debug-locs --roundtrip", "Accepted. They steer Binaryen's own workings", nothing),
    row(Optimizing, "-aimfs --always-inline-max-function-size -fimfs --flexible-inline-max-function-size -imcbs
        --inline-max-combined-binary-size -ocimfs --one-caller-inline-max-function-size -pii --partial-inlining-ifs -sp
        --skip-pass", "The same", nothing).with(Value("VALUE")),
    row(Optimizing, "--no-partial-inline", "Accepted. No function is ever inlined in part", nothing).with(Optional("PATTERN")),

    row(Feature, "-mvp --mvp-features", "Forbids all features beyond WebAssembly 1.0, until a later flag allows them",
        |request, _| set(&mut request.wasm.features, FeatureLimit::mvp())),
    row(Feature, "-all --all-features", "Allows all, which is the default",
        |request, _| set(&mut request.wasm.features, FeatureLimit::default())),
    row(Feature, "--enable-FEATURE --disable-FEATURE", "Allows or forbids one", switch_feature),
    row(Feature, "--detect-features", "Accepted. The input may always use any", nothing),

    row(Built, "--asyncify", "Lets the module unwind and rewind its stack", |request, _| set(&mut request.asyncifies, true)),
    row(Built, "--post-emscripten", "Removes the data and exports that only `emcc` reads",
        |request, _| set(&mut request.wasm.required.post_emscripten, Some(EmscriptenModule::Main))),
    row(Built, "--minify-imports", "Shortens the names imported from `env` and `wasi_*`, and prints `OLD => NEW` for each",
        |request, _| minify(request, Minify::Imports)),
    row(Built, "--minify-imports-and-exports", "The same for exports too", |request, _| minify(request, Minify::Exports)),
    row(Built, "--minify-imports-and-exports-and-modules", "The same for all imports, which then come from the module `a`",
        |request, _| minify(request, Minify::Modules)),
    row(Built, "--no-inline --no-full-inline", "Never inlines the functions of this name, in which `*` stands for any text",
        never_inline).with(Optional("PATTERN")),
    row(Built, "--signext-lowering", "Replaces sign extension with shifts", |request, _| lower(request, "sign-ext")),
    row(Built, "--llvm-nontrapping-fptoint-lowering", "Replaces saturating conversions with calls that give the same results",
        |request, _| lower(request, "nontrapping-float-to-int")),
    row(Built, "--llvm-memory-copy-fill-lowering", "Replaces `memory.copy` and `memory.fill` with calls that do the same",
        |request, _| lower(request, "bulk-memory")),
    row(Built, "--intrinsic-lowering", "Replaces `call.without.effects` with a plain call",
        |request, _| set(&mut request.wasm.required.lowers_intrinsics, true)),
    row(Built, "--emit-exnref --translate-to-exnref --translate-to-new-eh --experimental-new-eh",
        "Replaces the legacy `try` with `try_table`", |request, _| set(&mut request.wasm.required.emits_exnref, true)),
    row(Built, "--strip --strip-debug", "Removes names, DWARF and the link to a source map",
        |request, _| strip(request, &["name", ".debug_info", "external_debug_info", "sourceMappingURL"])),
    row(Built, "--strip-dwarf", "Removes DWARF", |request, _| strip(request, &[".debug_info", "external_debug_info"])),
    row(Built, "--strip-producers", "Removes the `producers` section", |request, _| strip(request, &["producers"])),
    row(Built, "--strip-target-features", "Removes the `target_features` section", |request, _| strip(request, &["target_features"])),
    row(Built, "--strip-toolchain-annotations", "Removes Binaryen's own annotations of the code", |request, _| {
        strip(request, &["binaryen.removable.if.unused", "binaryen.js.called", "binaryen.idempotent", "binaryen.inline"])
    }),
    row(Built, "--emit-target-features", "Adds a `target_features` section if there is none",
        |request, _| set(&mut request.wasm.lists_features, true)),
    row(Built, "--print-function-map --symbolmap", "Prints or writes `INDEX:NAME` for each function of the output",
        map_functions).with(Optional("FILE")),
    row(Built, "--print", "Prints the output in the text format", |request, _| set(&mut request.prints_module, true)),
    row(Built, "--print-features", "Prints `--enable-FEATURE` for each feature that the output needs",
        |request, _| set(&mut request.prints_features, true)),

    row(Refused, "--alignment-lowering --avoid-reinterprets --dealign --denan --emit-module-names --enclose-world
        --extract-function --extract-function-index --fpcast-emu --generate-dyncalls --generate-i64-dyncalls
        --i64-to-i32-lowering --legalize-and-prune-js-interface --legalize-js-interface --make-shared-objects
        --mark-js-called --memory64-lowering --multi-memory-lowering --multi-memory-lowering-with-bounds-checks
        --name-types --poppify --experimental-poppy --preserve-type-order --remove-exports --remove-imports
        --remove-memory --remove-memory-init --remove-non-js-ops --remove-relaxed-simd --reorder-functions-by-name
        --separate-data-segments --set-globals --spill-pointers --string-lifting --string-lowering
        --string-lowering-magic-imports --string-lowering-magic-imports-assert --strip-eh --stub-unsupported-js
        --table64-lowering --trap-mode-clamp --trap-mode-js", "They change the module", nothing),
    row(Refused, "--instrument-branch-hints --instrument-locals --instrument-memory --log-execution --safe-heap
        --stack-check --trace-calls", "They instrument it", nothing),
    row(Refused, "-d --debug --dwarfdump --func-metrics --metrics --nm --print-boundary --print-call-graph --print-full
        --print-minified --print-stack-ir --souperify --souperify-single-use", "They print; see `ungoto inspect`", nothing),
    row(Refused, "-efc --extra-fuzz-command -esw --emit-spec-wrapper --emit-wasm2c-wrapper --fuzz-against-js -fe --fuzz-exec
        -feh --fuzz-exec-before --fuzz-exec-second --fuzz-import -fp --fuzz-passes --fuzz-preserve-imports-exports -if
        --initial-fuzz --no-fuzz-memory --no-fuzz-oob -ttf --translate-to-fuzz", "They serve Binaryen's fuzzer", nothing),
];
