//! The reader of `.uir`, and all that follows it.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};
use ungoto::ir::stored::Document;

fuzz_target!(|data: &[u8]| -> Corpus {
    if !Document::is_recognized(data) {
        return Corpus::Reject;
    }
    ungoto_fuzz::refuse_or_compile(data, "input.uir");
    Corpus::Keep
});
