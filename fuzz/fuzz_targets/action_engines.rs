//! A random program in the action language, compiled, against the graph interpreter.

#![no_main]

use std::cell::RefCell;

use serde_json::json;
use ungoto::{ActionEngine, ActionOptions, Target};
use ungoto_fuzz::{Driver, Verdict};

thread_local! {
    static DRIVER: RefCell<Driver> =
        Driver::start("tests/modelverse/fuzz_driver.py").expect("Python starts").into();
}

fn compile(source: &str, engine: ActionEngine, choice: u8) -> String {
    let mut action = ActionOptions::default();
    (action.engine, action.trace) = (engine, choice.is_multiple_of(5));
    let options = ungoto_fuzz::options(Target::Python, choice.into()).action_code(action);
    let python = ungoto::compile(source.as_bytes(), &options).unwrap_or_else(|it| panic!("{it}\n{source}"));
    String::from_utf8(python).expect("Python is UTF-8")
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&choice, choices)) = data.split_first() else { return };
    DRIVER.with_borrow_mut(|driver| {
        let source: String = driver.ask(&json!({"choices": choices})).expect("the driver answers");
        let engine = if choice.is_multiple_of(7) { ActionEngine::Baseline } else { ActionEngine::Compiled };
        let programs = [ActionEngine::Graph, engine].map(|engine| compile(&source, engine, choice));
        let request = json!({"programs": programs, "stress": choice.is_multiple_of(3)});
        if let Verdict::Failed(why) = driver.ask(&request).expect("the driver answers") {
            panic!(
                "{why}, on {engine:?} with {:?}\n{source}",
                ungoto_fuzz::options(Target::Python, choice.into())
            );
        }
    });
});
