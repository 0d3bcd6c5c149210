//! The reader of .NET assemblies, and all that follows it.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target, fuzzer_mutate};

fuzz_target!(|data: &[u8]| -> Corpus {
    if !data.starts_with(b"MZ") {
        return Corpus::Reject;
    }
    ungoto_fuzz::refuse_or_compile(data, "input.dll");
    Corpus::Keep
});

// Nearly any change of length is refused at once, so most mutations keep every offset.
fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    const WINDOW: usize = 16;
    if seed.is_multiple_of(16) || size <= WINDOW || size > most {
        return fuzzer_mutate(data, size, most);
    }
    let start = (seed as usize >> 4) % (size - WINDOW);
    fuzzer_mutate(&mut data[start..][..WINDOW], WINDOW, WINDOW);
    size
});
