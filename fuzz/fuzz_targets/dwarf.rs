//! The readers of DWARF.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

fuzz_target!(|data: &[u8]| ungoto_fuzz::refuse_or_read_dwarf(data));

// Only the sections of DWARF change, and they keep their lengths.
fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    const WINDOW: usize = 8;
    let first = data[..size.min(most)].windows(7).position(|name| name == b".debug_").unwrap_or(0);
    let Some(room) = size.min(most).checked_sub(first + WINDOW).filter(|&room| room > 0) else {
        return size.min(most);
    };
    fuzzer_mutate(&mut data[first + seed as usize % room..][..WINDOW], WINDOW, WINDOW);
    size.min(most)
});
