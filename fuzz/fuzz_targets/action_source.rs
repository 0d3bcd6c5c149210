//! The parser of the action language, and all that follows it.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target, fuzzer_mutate};

fuzz_target!(|data: &[u8]| -> Corpus {
    // Any other `include` would read a file of this machine.
    let text = String::from_utf8_lossy(data);
    if text.matches("include").count() != text.matches("include \"primitives.alh\"").count() {
        return Corpus::Reject;
    }
    ungoto_fuzz::refuse_or_compile(data, "input.alc");
    Corpus::Keep
});

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let words = (size <= most).then(|| ungoto_fuzz::mutate_words(&mut data[..most], size, seed));
    words.flatten().unwrap_or_else(|| fuzzer_mutate(data, size, most))
});
