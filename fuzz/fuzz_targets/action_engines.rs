//! A random program in the action language, compiled, against the graph interpreter.

#![no_main]

use std::cell::RefCell;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;
use ungoto::{ActionEngine, ActionOptions, Target, on_demand};
use ungoto_fuzz::{Driver, Verdict};

/// A running program may ask for functions to be compiled before there is a verdict.
#[derive(Deserialize)]
#[serde(untagged)]
enum Answer {
    Compile { graph: String, is_traced: bool },
    Verdict(Verdict),
}

thread_local!(static DRIVER: RefCell<Driver> = start().expect("Python starts").into());

fn start() -> Result<Driver> {
    let mut driver = Driver::start("tests/modelverse/fuzz_driver.py")?;
    driver.ask::<()>(&json!({"kernel": on_demand::kernel_fingerprint()}))?;
    Ok(driver)
}

fn compare(driver: &mut Driver, choice: u8, choices: &[u8]) -> Result<()> {
    let edits = choice >= 192;
    let source: String = driver.ask(&json!({"choices": choices, "edits": edits}))?;
    let options = |engine| {
        let mut action = ActionOptions::default();
        (action.engine, action.trace) = (engine, choice.is_multiple_of(5) && !edits);
        ungoto_fuzz::options(Target::Python, if edits { 0 } else { choice.into() }).action_code(action)
    };
    let compile =
        |engine| anyhow::Ok(String::from_utf8(ungoto::compile(source.as_bytes(), &options(engine))?)?);
    let engine = if choice.is_multiple_of(7) { ActionEngine::Baseline } else { ActionEngine::Compiled };
    let programs = [compile(ActionEngine::Graph)?, compile(engine)?];
    let mut request = json!({"programs": programs, "stress": choice.is_multiple_of(3) && !edits});
    loop {
        match driver.ask(&request)? {
            Answer::Compile { graph, is_traced } => {
                request = json!(on_demand::action_function(&graph, is_traced)?)
            }
            Answer::Verdict(Verdict::Failed(why)) => panic!("{why}, with {:?}\n{source}", options(engine)),
            Answer::Verdict(_) => return Ok(()),
        }
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Some((&choice, choices)) = data.split_first() {
        DRIVER.with_borrow_mut(|driver| compare(driver, choice, choices)).expect("the program compiles");
    }
});
