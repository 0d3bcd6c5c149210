//! The reader of `.uirb`, and all that follows it.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};
use ungoto::ir::stored::checksum;

fuzz_target!(|data: &[u8]| -> Corpus {
    let Some((body, _)) = data.split_last_chunk::<4>().filter(|_| data.starts_with(b"\0uir")) else {
        return Corpus::Reject;
    };
    // With a wrong checksum, no mutation would get past the reader.
    ungoto_fuzz::refuse_or_compile(&[body, &checksum(body)].concat(), "input.uirb");
    Corpus::Keep
});
