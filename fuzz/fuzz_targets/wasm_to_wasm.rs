//! A random module against the WebAssembly that it compiles to.

#![no_main]

use std::cell::RefCell;

use ungoto::Target;
use ungoto_fuzz::smith::Judge;

thread_local!(static JUDGE: RefCell<Judge> = Judge::start(Target::Wasm).expect("Python starts").into());

libfuzzer_sys::fuzz_target!(|data: &[u8]| JUDGE.with_borrow_mut(|judge| judge.fuzz(data)));
