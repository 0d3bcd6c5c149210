//! The parser of the action language, and all that follows it.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|data: &[u8]| -> Corpus {
    // Any other `include` would read a file of this machine.
    let text = String::from_utf8_lossy(data);
    if text.matches("include").count() != text.matches("include \"primitives.alh\"").count() {
        return Corpus::Reject;
    }
    ungoto_fuzz::refuse_or_compile(data, "input.alc");
    Corpus::Keep
});
