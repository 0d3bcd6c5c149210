//! Schedules, slots and copies, judged by a symbolic checker that shares no code with them.

use std::collections::{BTreeMap, BTreeSet};

use ungoto::ir::analysis::must_keep_order;
use ungoto::ir::{Block, Flow, Function, Inst, Value};
use ungoto::lower::{Evaluation, Schedule, Slot, Slots, Step, edge_copies};
use ungoto::opt::Pipeline;
use ungoto::python::{FunctionStyle, write_function};

use crate::graphs::{self, Shape, Vocabulary};
use crate::random::{optimize, seeds};
use crate::toy::{self, Toy};

struct Target {
    can_tee: bool,
}

impl Evaluation<Toy> for Target {
    fn can_tee(&self) -> bool {
        self.can_tee
    }
}

/// The values that each variable is known to equal.
#[derive(Clone, Default, PartialEq)]
struct Contents(BTreeMap<Slot, BTreeSet<Value>>);

struct Checker<'a> {
    func: &'a Function<Toy>,
    schedule: &'a Schedule,
    slots: &'a Slots,
}

impl Checker<'_> {
    fn read(&self, contents: &Contents, value: Value) -> BTreeSet<Value> {
        if self.func.defining_block(value).is_none() {
            return [value].into();
        }
        let held = self.slots.of(value).and_then(|slot| contents.0.get(&slot));
        held.filter(|held| held.contains(&value))
            .unwrap_or_else(|| panic!("{value} is not in its variable"))
            .clone()
    }

    /// A value that is made again is no longer what the variables hold under its name.
    fn define(&self, contents: &mut Contents, value: Value) {
        contents.0.values_mut().for_each(|held| _ = held.remove(&value));
        contents.0.extend(self.slots.of(value).map(|slot| (slot, [value].into())));
    }

    fn run_steps(&self, block: Block, contents: &mut Contents) {
        let (func, mut stack, mut order) = (self.func, Vec::new(), Vec::<Inst>::new());
        for &step in self.schedule.steps(block) {
            match step {
                Step::Get(value) => {
                    self.read(contents, value);
                    stack.push(value);
                }
                Step::Run(inst) => {
                    assert_eq!(stack.split_off(stack.len() - func.args(inst).len()), func.args(inst));
                    stack.extend(func.results(inst));
                    order.push(inst);
                }
                Step::Set(value) | Step::Tee(value) => {
                    assert_eq!(stack.pop(), Some(value));
                    self.define(contents, value);
                    stack.extend(matches!(step, Step::Tee(_)).then_some(value));
                }
                Step::Drop => _ = stack.pop().unwrap(),
            }
        }
        let flow = func.flow(block);
        assert_eq!(stack, flow.inst().map_or(flow.operands(), |inst| func.args(inst)));
        let place = |inst| order.iter().position(|&other| other == inst).expect("each instruction runs");
        for (index, &first) in func.insts(block).iter().enumerate() {
            for &second in &func.insts(block)[index + 1..] {
                assert!(place(first) < place(second) || !must_keep_order(&Toy, func, first, second));
            }
        }
    }

    fn take_branch(&self, block: Block, index: usize, mut contents: Contents) -> Contents {
        let (flow, func) = (self.func.flow(block), self.func);
        if let Flow::Try { inst, exception, .. } = *flow {
            let made = if index == 0 { func.results(inst).collect() } else { vec![exception] };
            made.into_iter().for_each(|value| self.define(&mut contents, value));
        }
        let branch = &flow.branches()[index];
        for copies in edge_copies(func, self.slots, branch) {
            let moved: Vec<_> =
                copies.iter().map(|&(slot, value)| (slot, self.read(&contents, value))).collect();
            contents.0.extend(moved);
        }
        let params = func.params(branch.target);
        for held in contents.0.values_mut() {
            let gained: Vec<Value> = params
                .iter()
                .zip(&branch.args)
                .filter(|pair| held.contains(pair.1))
                .map(|pair| *pair.0)
                .collect();
            held.retain(|value| !params.contains(value));
            held.extend(gained);
        }
        contents
    }

    /// What is known at a block only shrinks, so a read that fails on the way would fail at the end too.
    fn check(&self) {
        let (func, mut start) = (self.func, Contents::default());
        start.0.extend((0..).map(Slot).zip(func.params(func.entry()).iter().map(|&param| [param].into())));
        let (mut known, mut pending) =
            (BTreeMap::from([(func.entry(), start)]), BTreeSet::from([func.entry()]));
        while let Some(block) = pending.pop_first() {
            let mut contents = known[&block].clone();
            self.run_steps(block, &mut contents);
            for (index, branch) in func.flow(block).branches().iter().enumerate() {
                let mut arriving = self.take_branch(block, index, contents.clone());
                if let Some(old) = known.get(&branch.target) {
                    arriving.0.retain(|slot, held| {
                        old.0.get(slot).inspect(|other| *held = &*held & other).is_some()
                    });
                }
                if known.insert(branch.target, arriving.clone()) != Some(arriving) {
                    pending.insert(branch.target);
                }
            }
        }
    }
}

#[test]
fn each_read_finds_its_value() {
    for seed in seeds(600) {
        let (mut func, names) = toy::parse(&graphs::function(seed, Vocabulary::Toy, Shape::Tangle));
        let passes: &[&str] =
            [&[][..], &["params"], &["params", "simplify", "thread", "fuse", "dce"]][seed as usize % 3];
        optimize(&mut func, Pipeline::from_names(passes).unwrap());
        let schedule = Schedule::compute(&Toy, &func, &Target { can_tee: seed % 2 == 0 });
        let slots = Slots::compute(&func, &schedule, |ty| ty);
        let check = std::panic::AssertUnwindSafe(|| {
            Checker { func: &func, schedule: &schedule, slots: &slots }.check()
        });
        assert!(std::panic::catch_unwind(check).is_ok(), "seed {seed}\n{}", toy::print(&func, &names));
    }
}

fn python(text: &str) -> String {
    write_function(&Toy, &mut toy::parse(text).0, &mut Toy, "f", &FunctionStyle::default())
}

#[test]
fn a_value_is_nested_in_its_user_unless_a_store_is_in_the_way() {
    let text = "func @f(%p: i32, %q: i32) -> i32 {
        %old = i32.load %p
        %sum = i32.add %q, 1
        i32.store %q, 7
        %both = i32.xor %old, %sum
        return %both
    }";
    assert_eq!(
        python(text),
        "def f(v0, v1):\n    v0 = i32_load(v0)\n    i32_store(v1, 7)\n    return i32_xor(v0, i32_add(v1, 1))\n"
    );
}

#[test]
fn a_load_is_nested_past_a_store_to_another_place() {
    let text = |offset| {
        format!(
            "func @f(%p: i32) -> i32 {{
                %old = i32.load %p
                i32.store {offset} %p, 7
                return %old
            }}"
        )
    };
    assert!(python(&text("offset=4")).ends_with("return i32_load(v0)\n"));
    assert!(python(&text("")).ends_with("return v1\n"));
}

#[test]
fn a_delayable_check_is_nested_past_its_like_but_not_past_a_store() {
    let text = |between| {
        format!(
            "func @f(%p: i32, %q: i32) -> i32 {{
                %checked = check %p
                {between}
                return %checked
            }}"
        )
    };
    assert!(python(&text("%other = check %q")).ends_with("return check(v0)\n"));
    assert!(python(&text("i32.store %q, 7")).ends_with("return v0\n"));
}

#[test]
fn tries_with_one_handler_share_a_region_unless_something_between_throws() {
    let text = |between| {
        format!(
            "func @f(%a: i32) -> i32 {{
                try %b = call @risky %a then second(%b) catch %e failed
            second(%c: i32):
                {between}
                try %d = call @risky %c then done(%d) catch %f failed
            done(%result: i32):
                return %result
            failed:
                return 7
            }}"
        )
    };
    assert_eq!(python(&text("i32.store %c, 1")).matches("try:").count(), 1);
    assert_eq!(python(&text("%g = call @risky %c")).matches("try:").count(), 2);
}

#[test]
fn a_loop_needs_no_flag_and_swaps_at_once() {
    let text = "func @f(%a: i32, %b: i32) -> i32 {
        jump head(%a, %b)
    head(%x: i32, %y: i32):
        %more = i32.load %x
        if %more then head(%y, %x) else done
    done:
        return %y
    }";
    assert_eq!(
        python(text),
        "def f(v0, v1):\n    while True:\n        if not i32_load(v0):\n            break\n        v0, v1 = v1, v0\n    return v1\n"
    );
}

#[test]
fn values_share_a_variable_only_with_their_own_type() {
    let (func, _) = toy::parse(
        "func @f(%a: i32) -> i32 {
        %e = capture %a
        %x = exn.payload tag=0 %e
        %y = exn.payload tag=0 %e
        %z = i32.add %x, %y
        %w = i32.add %z, %z
        return %w
    }",
    );
    let schedule = Schedule::compute(&Toy, &func, &Target { can_tee: false });
    assert_eq!(Slots::compute(&func, &schedule, |ty| ty).founders().len(), 2);
    assert_eq!(Slots::compute(&func, &schedule, |_| ()).founders().len(), 1);
}
