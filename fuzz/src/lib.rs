//! What the fuzz targets ask of the compiler. A finding is a panic.

mod driver;
mod pauses;
pub mod smith;
mod words;

use ungoto::{ErrorKind, Level, Options, Target};

pub use driver::{Driver, Verdict};
pub use words::mutate_words;

const LEVELS: [Level; 8] =
    [Level::O2, Level::Oz, Level::O2, Level::O0, Level::O3, Level::O2, Level::O1, Level::Os];

/// One thread, with the verifier on, at one of the levels.
pub fn options(target: Target, choice: usize) -> Options {
    Options::new(target).level(LEVELS[choice % LEVELS.len()]).verify_each(true).jobs(1)
}

/// The output, unless the input is refused.
fn attempt(input: &[u8], options: &Options) -> Option<Vec<u8>> {
    let outcome = ungoto::compile(input, options);
    outcome.inspect_err(|error| assert_ne!(error.kind(), ErrorKind::Internal, "{error}")).ok()
}

/// Damaged DWARF must be refused or passed over, without an internal error.
pub fn refuse_or_read_dwarf(input: &[u8]) {
    attempt(input, &Options::new(Target::Python).level(Level::O0).jobs(1).cffi(true));
    attempt(input, &options(Target::Wasm, input.len()).keep_names(true));
}

/// Bad input must be refused without an internal error, and what good input compiles to must be valid.
pub fn refuse_or_compile(input: &[u8], file_name: &str) {
    let options = |target| options(target, input.len()).file_name(file_name);
    let Some(text) = attempt(input, &options(Target::TextIr)) else { return };
    if let Err(error) = ungoto::check(&text, &Options::default().jobs(1)) {
        panic!("the IR that was written is refused: {error}");
    }
    attempt(input, &options(Target::Python));
    if let Some(assembly) = attempt(input, &options(Target::Assembly))
        && let Err(error) = ungoto::check(&assembly, &Options::default().jobs(1))
    {
        panic!("the assembly that was written is refused: {error}");
    }
    if let Some(wasm) = attempt(input, &options(Target::Wasm)) {
        let mut validator = wasmparser::Validator::new_with_features(wasmparser::WasmFeatures::all());
        validator.validate_all(&wasm).expect("the WebAssembly that was written is valid");
    }
}
