//! The reader of `.uir`, and all that follows it.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target, fuzzer_mutate};
use ungoto::ir::stored::Document;

fuzz_target!(|data: &[u8]| -> Corpus {
    if !Document::is_recognized(data) {
        return Corpus::Reject;
    }
    ungoto_fuzz::refuse_or_compile(data, "input.uir");
    Corpus::Keep
});

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let words = (size <= most).then(|| ungoto_fuzz::mutate_words(&mut data[..most], size, seed));
    words.flatten().unwrap_or_else(|| fuzzer_mutate(data, size, most))
});
