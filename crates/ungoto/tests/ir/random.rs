//! Random graphs keep their behaviour through each pass, each level, and structuring.
//!
//! `SEEDS=10000` runs more of them.

use std::fmt::Write;

use fastrand::Rng;
use ungoto::interpreter::{self, Stop, Store, Val};
use ungoto::ir::{FuncId, Function};
use ungoto::opt::{Context, Pipeline, passes};
use ungoto::python::{FunctionStyle, write_function};
use ungoto::{Level, Options, Target};

use crate::graphs::{self, ARGUMENTS, SURROUNDINGS, Shape, Vocabulary};
use crate::toy::{self, Toy};
use crate::{plain, run_python};

const LEVELS: [Level; 6] = [Level::O0, Level::O1, Level::O2, Level::O3, Level::Os, Level::Oz];

pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("SEEDS").map_or(usual, |count| count.parse().unwrap())
}

/// Each pass once, in a random order, so that each sees what many others leave.
fn shuffled_passes(seed: u64) -> Vec<&'static str> {
    let mut names: Vec<_> = passes().map(|pass| pass.0).collect();
    Rng::with_seed(seed).shuffle(&mut names);
    names.splice(..0, (!seed.is_multiple_of(4)).then_some("params"));
    names
}

pub fn optimize(func: &mut Function<Toy>, pipeline: Pipeline) {
    pipeline
        .verify_each(true)
        .run(func, &Context::new(&Toy, FuncId::from_u32(9)))
        .unwrap_or_else(|error| panic!("{error}"));
}

fn behaviour(func: &Function<Toy>) -> Vec<String> {
    ARGUMENTS.iter().map(|args| toy::run(func, args)).collect()
}

#[test]
fn each_pass_keeps_the_behaviour_of_the_toy_set() {
    let mut irreducible = 0;
    for seed in seeds(1500) {
        let (mut func, names) = toy::parse(&graphs::function(seed, Vocabulary::Toy, Shape::Tangle));
        let wanted = behaviour(&func);
        irreducible += usize::from(!func.loops().is_reducible());
        for pass in shuffled_passes(seed) {
            let (before, was_reducible) = (toy::print(&func, &names), func.loops().is_reducible());
            let outcome = Pipeline::from_names(&[pass])
                .unwrap()
                .verify_each(true)
                .run(&mut func, &Context::new(&Toy, FuncId::from_u32(9)));
            let story = || format!("seed {seed}, `{pass}` on\n{before}gives\n{}", toy::print(&func, &names));
            outcome.unwrap_or_else(|error| panic!("{error}\nseed {seed}\n{before}"));
            assert_eq!(behaviour(&func), wanted, "{}", story());
            assert!(
                func.loops().is_reducible() || !was_reducible && pass != "reducible",
                "irreducible: {}",
                story()
            );
        }
    }
    assert!(irreducible > 0);
}

type Observation = (Result<Vec<Val>, Stop>, Vec<u8>, Option<Val>);

fn observe(module: &[u8], options: &Options) -> Result<Vec<Observation>, ungoto::Error> {
    let mut store = Store::default();
    let instance = store.instantiate(&interpreter::prepare(module, options)?, &|_, _| None).unwrap();
    let [function, memory, global] = ["f", "memory", "global"].map(|name| instance.export(name).unwrap());
    let call = |args: [u32; 2]| {
        store.fuel = Some(1_000_000);
        let outcome = store.call(function, &args.map(|arg| Val::I32(arg as i32)));
        (outcome, store.memory(memory).unwrap()[..32].to_vec(), store.global(global))
    };
    Ok(ARGUMENTS.map(call).into())
}

#[test]
fn passes_levels_and_the_wasm_target_keep_the_behaviour_of_wasm() {
    for seed in seeds(400) {
        let shape = if seed % 50 == 49 { Shape::Nest(30) } else { Shape::Tangle };
        let text = SURROUNDINGS.to_owned() + &graphs::function(seed, Vocabulary::Wasm, shape);
        let (module, none) = (text.as_bytes(), plain(Target::Wasm));
        let wanted = observe(module, &none).unwrap();
        let check = |what: &str, got: Result<_, ungoto::Error>| {
            assert_eq!(
                got.unwrap_or_else(|error| panic!("{error}\nseed {seed}, {what}\n{text}")),
                wanted,
                "seed {seed}, {what}\n{text}"
            );
        };
        let (order, level) = (shuffled_passes(seed), LEVELS[seed as usize % LEVELS.len()]);
        check(&order.join(","), observe(module, &none.clone().passes(order)));
        check("-O3", observe(module, &none.clone().level(Level::O3)));
        let trip = || {
            let optimized = ungoto::compile(module, &plain(Target::BinaryIr).level(level))?;
            observe(&ungoto::compile(&optimized, &none.clone().level(level))?, &none)
        };
        check(&format!("{level:?} to .uirb, and then to .wasm"), trip());
    }
}

fn check_python(cases: impl Iterator<Item = (u64, Shape)>) {
    let (mut program, mut wanted) = (include_str!("toy.py").to_owned(), Vec::new());
    for (seed, shape) in cases {
        let (mut func, _) = toy::parse(&graphs::function(seed, Vocabulary::Toy, shape));
        let lines = behaviour(&func);
        optimize(&mut func, Pipeline::for_level(LEVELS[seed as usize % 4]));
        let mut style = FunctionStyle::default();
        style.label_loop = seed % 11 == 10;
        let source = write_function(&Toy, &mut func, &mut Toy, "f", &style);
        program += &source;
        ARGUMENTS
            .iter()
            .for_each(|[first, second]| writeln!(program, "report(f, {first}, {second})").unwrap());
        wanted.push((seed, source, lines));
    }
    let output = run_python(&program);
    let mut got = output.lines();
    for (seed, source, lines) in wanted {
        assert_eq!(got.by_ref().take(lines.len()).collect::<Vec<_>>(), lines, "seed {seed}\n{source}");
    }
}

#[test]
fn structured_python_keeps_behaviour() {
    check_python(seeds(1000).map(|seed| (seed, Shape::Tangle)));
}

#[test]
fn nests_past_the_limits_of_cpython_keep_behaviour() {
    check_python((0..48).map(|seed| (seed, Shape::Nest([8, 25, 150][seed as usize % 3]))));
}
