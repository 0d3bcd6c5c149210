//! What each analysis answers, and what each edit does.

use ungoto::ir::stored::Names;
use ungoto::ir::{
    Block, Builder, Edge, Effects, Flow, FuncId, Function, Inst, InstructionSet, Value, verify,
};
use ungoto::opt::Pipeline;
use ungoto_ir::analysis::*;
use ungoto_ir::edit;

use crate::graphs::{self, Shape, Vocabulary};
use crate::random::{optimize, seeds};
use crate::toy::{self, MEMORY, Toy};

/// Blocks are numbered in the order of the text.
fn block(index: u32) -> Block {
    Block::from_u32(index)
}

fn straight(lines: &str) -> (Function<Toy>, Vec<Inst>) {
    let (func, _) = toy::parse(&format!("func @f(%p: i32, %q: i32) {{\n{lines}\nreturn\n}}"));
    let insts = func.insts(func.entry()).to_vec();
    (func, insts)
}

const NEST: &str = "func @f(%n: i32, %p: i32) -> i32 {
    %limit = i32.and %n, 255
    jump outer(0)
outer(%i: i32):
    %seen = i32.load %p
    jump inner
inner:
    %flag = global.get global=0
    if %flag then inner else latch
latch:
    i32.store %p, %seen
    %next = i32.add %i, 1
    %more = i32.lt_u %next, %limit
    if %more then outer(%next) else done
done:
    %last = i32.load %p
    return %last
}";

fn result(func: &Function<Toy>, at: u32, index: usize) -> Value {
    func.result(func.insts(block(at))[index])
}

fn reaches(func: &Function<Toy>, target: Block, avoided: Option<Block>) -> bool {
    let (mut seen, mut pending) = (vec![false; func.block_count()], vec![func.entry()]);
    while let Some(next) = pending.pop() {
        if Some(next) != avoided && !std::mem::replace(&mut seen[next.index()], true) {
            pending.extend(func.flow(next).branches().iter().map(|branch| branch.target));
        }
    }
    seen[target.index()]
}

#[test]
fn reachability_predecessors_and_dominators_match_their_definitions() {
    for seed in seeds(150) {
        let (func, _) = toy::parse(&graphs::function(seed, Vocabulary::Toy, Shape::Tangle));
        let (cfg, dominators) = (func.cfg(), func.dominators());
        for index in 0..func.block_count() as u32 {
            assert_eq!(cfg.is_reachable(block(index)), reaches(&func, block(index), None));
        }
        for &lower in cfg.blocks() {
            let branches = cfg.blocks().iter().flat_map(|&from| func.flow(from).branches());
            assert_eq!(
                cfg.predecessors(lower).len(),
                branches.filter(|branch| branch.target == lower).count()
            );
            assert!(cfg.predecessors(lower).iter().all(|&edge| func.branch(edge).target == lower));
            for &upper in cfg.blocks() {
                let dominates = !reaches(&func, lower, Some(upper));
                assert_eq!(dominators.dominates(upper, lower), dominates);
                assert_eq!(dominators.strictly_dominates(upper, lower), dominates && upper != lower);
            }
        }
    }
}

#[test]
fn loops_nest_and_a_second_entry_is_irreducible() {
    let loops = toy::parse(NEST).0.loops();
    assert_eq!([0, 1, 2, 3, 4].map(|index| loops.depth(block(index))), [0, 1, 2, 1, 0]);
    assert!(loops.is_reducible() && loops.is_header(block(1)) && !loops.is_header(block(3)));
    assert_eq!(loops.enclosing(block(2)), Some(block(1)));
    let (tangled, _) = toy::parse("func @f(%a: i32) {\nif %a then x else y\nx:\njump y\ny:\njump x\n}");
    assert_eq!(tangled.loops().irreducible_regions(&tangled).concat().len(), 2);
}

#[test]
fn uses_count_instructions_and_flows() {
    let (func, _) = toy::parse(NEST);
    let (next, counts) = (result(&func, 3, 1), UseCounts::compute(&func));
    assert_eq!((Uses::compute(&func).of(next).len(), counts.of(next)), (2, 2));
    assert!(Uses::compute(&func).of(next).iter().all(|user| user.block(&func) == block(3)));
    assert!(counts.leaves_block(result(&func, 1, 0)) && !counts.leaves_block(result(&func, 2, 0)));
}

#[test]
fn a_value_that_a_loop_uses_lives_through_it() {
    let (func, _) = toy::parse(NEST);
    let (live, limit, counter) = (Liveness::compute(&func), result(&func, 0, 0), func.params(block(1))[0]);
    assert!(live.interfere(limit, result(&func, 3, 2)) && live.interfere(counter, result(&func, 2, 0)));
    assert!(!live.interfere(counter, result(&func, 3, 1)) && !live.interfere(limit, result(&func, 4, 0)));
}

#[test]
fn aliasing_knows_offsets_heaps_and_allocations() {
    let (func, insts) = straight(
        "i32.load %p\ni32.store %p, 1\ni32.load offset=4 %p\ni32.load %q\nglobal.get global=0
        %near = i32.add %p, 2\ni32.load %near\n%far = i32.add %p, 4\ni32.load %far
        %x = alloca\n%y = alloca\ni32.load %x\ni32.load %y",
    );
    let access = |index: usize| Toy.access(&func, insts[index]).unwrap();
    let pairs = [(0, 1), (0, 2), (0, 3), (0, 4), (0, 6), (0, 8), (11, 12)];
    let answers = pairs.map(|(first, second)| alias(&Toy, &func, &access(first), &access(second)));
    assert_eq!(answers, [Alias::Must, Alias::No, Alias::May, Alias::No, Alias::May, Alias::No, Alias::No]);
}

#[test]
fn ordering_follows_arguments_aliases_and_exceptions() {
    let cases = [
        ("%x = i32.add %p, 1\ni32.add %x, 1", true),
        ("i32.load %p\ni32.load %p", false),
        ("i32.store %p, 1\ni32.load %q", true),
        ("i32.load %q\ni32.store %p, 1", true),
        ("i32.store %q, 2\ni32.store %p, 1", true),
        ("i32.store %p, 1\ni32.load offset=4 %p", false),
        ("i32.store %p, 1\nglobal.set global=0 1", false),
        ("i32.store %p, 1\ncheck %q", true),
        ("check %q\ni32.store %p, 1", true),
        ("i32.load %p\ncheck %q", false),
        ("i32.div_u %p, %q\ndo throw tag=0 1", true),
        ("check %p\ncheck %q", false),
        ("i32.store %p, 1\n%x = i32.load %q\ni32.add %x, 1", true),
        ("i32.store %p, 1\ni32.load %q\ni32.add %q, 1", false),
    ];
    for (lines, is_ordered) in cases {
        let (func, insts) = straight(lines);
        assert_eq!(must_precede(&Toy, &func, insts[0], insts[insts.len() - 1]), is_ordered, "{lines}");
    }
}

#[test]
fn memory_is_unknown_then_merged_then_written() {
    let (func, _) = toy::parse(NEST);
    let ssa = MemorySsa::compute(&Toy, &func);
    let before = |at| ssa.before(&Toy, &func, func.insts(block(at))[0]).unwrap();
    assert_eq!(ssa.at_end(block(0), MEMORY), MemoryState::Unknown);
    assert_eq!([before(1), before(3)], [MemoryState::Merge(block(1)); 2]);
    assert_eq!(before(2), MemoryState::Unknown, "nothing writes the global");
    assert_eq!(before(4), MemoryState::Write(func.insts(block(3))[0]));
}

#[test]
fn numbering_finds_a_twin_for_what_is_not_yet_inserted() {
    let (func, insts) = straight("i32.add %p, %q\ni32.sub %p, %q");
    let (mut numbering, params) = (ValueNumbering::new(&func), func.params(func.entry()));
    insts.iter().for_each(|&inst| numbering.record(&Toy, &func, inst, None));
    let find = |op| numbering.find(&Toy, &func, func.entry(), (op, &[params[1], params[0]]), None);
    assert_eq!([find("i32.add"), find("i32.sub")], [Some(insts[0]), None]);
}

#[test]
fn ranges_bound_a_mask_and_a_counter() {
    let (func, _) = toy::parse(NEST);
    let ranges = Ranges::compute(&Toy, &func);
    assert_eq!(ranges.of(result(&func, 0, 0)).possible_ones(), 255);
    let (low, high) = ranges.of(func.params(block(1))[0]).bounds(false);
    assert!(low == 0 && (254..=255).contains(&high), "{high}");
}

#[test]
fn the_call_graph_sums_up_effects() {
    let summary = |lines| Some(Summary::of(&Toy, &straight(lines).0));
    let [first, second, third] = [0, 1, 2].map(FuncId::from_u32);
    let graph = CallGraph::new(&[
        summary("call @0 1"),
        summary("i32.store %p, 1"),
        summary("call @risky 1\ncall @risky 2"),
    ]);
    assert_eq!(graph.effects(third), Effects::writing(MEMORY));
    assert!(graph.is_recursive(first) && !graph.is_recursive(third) && !graph.reaches_import(third));
    assert_eq!(graph.call_count(second), 2);
    let graph = CallGraph::new(&[summary("call @risky 1"), None, summary("call @0 1")]);
    assert!(graph.reaches_import(third) && graph.effects(third).may_throw());
    assert_eq!(graph.bottom_up(), [second, first, third]);
}

#[test]
fn an_indirect_call_reaches_what_escapes() {
    let [caller, escaping, hidden] = [0, 1, 2].map(FuncId::from_u32);
    let mut summaries = [Summary::default(), Summary::default(), Summary::default()];
    summaries[caller.index()].has_indirect_call = true;
    summaries[escaping.index()].escapes = true;
    summaries[escaping.index()].callees = vec![caller, hidden];

    let graph = CallGraph::new(&summaries.map(Some));
    assert_eq!(graph.bottom_up(), [hidden, caller, escaping, graph.indirect_target()]);
    assert!(
        graph.is_recursive(caller) && graph.reaches_import(escaping) && graph.effects(caller).may_throw()
    );
    assert!(!graph.is_recursive(hidden) && graph.effects(hidden).is_none());
    assert_eq!(graph.call_count(escaping), 0);
}

#[test]
fn variables_get_parameters_only_where_values_meet() {
    let mut func = Function::new(&["i32"], &["i32"]);
    let mut builder = Builder::new(&Toy, &mut func);
    let (input, one) = (builder.func().params(builder.block())[0], builder.constant(1));
    let [fixed, counter] = [(); 2].map(|()| builder.declare("i32"));
    let [head, done] = [(); 2].map(|()| builder.add_block(&[]));
    builder.assign(fixed, one);
    builder.assign(counter, input);
    builder.jump(head, &[]);
    builder.switch_to(head);
    let args = [builder.read(counter), builder.read(fixed)];
    let less = builder.value("i32.sub", &args);
    builder.assign(counter, less);
    builder.end(Flow::branch_if(less, head, done));
    builder.switch_to(done);
    let last = builder.read(counter);
    builder.end(Flow::Return([last][..].into()));
    builder.finish();
    let wanted = "func @f(%0: i32) -> i32 {\n    jump b1(%0)\nb1(%1: i32):\n    %2 = i32.sub %1, 1\n    if %2 then b1(%2) else b2\nb2:\n    return %2\n}\n";
    assert_eq!(toy::print(&func, &Names::default()), wanted);
}

#[test]
fn an_alloca_becomes_values_unless_it_escapes() {
    let after = |last: &str| {
        let (mut func, names) = toy::parse(&format!(
            "func @f(%a: i32) -> i32 {{\n%s = alloca\ni32.store %s, %a\n%x = i32.load %s\nreturn {last}\n}}"
        ));
        optimize(&mut func, Pipeline::from_names(&["scalars", "dce"]).unwrap());
        toy::print(&func, &names)
    };
    assert_eq!(after("%x"), "func @f(%a: i32) -> i32 {\n    return %a\n}\n");
    assert!(after("%s").contains("i32.store"));
}

#[test]
fn a_try_of_a_throw_captures_the_exception() {
    let (mut func, names) = toy::parse(
        "func @f(%a: i32) -> ref[exn] {\ntry throw tag=0 %a then never catch %e got(%e)\nnever:\nunreachable\ngot(%x: ref[exn]):\nreturn %x\n}",
    );
    optimize(&mut func, Pipeline::from_names(&["tries", "fuse"]).unwrap());
    let text = toy::print(&func, &names);
    assert!(text.contains("capture %a") && !text.contains("try"), "{text}");
}

#[test]
fn edits_keep_behaviour_and_leave_a_clone_alone() {
    let risky = toy::parse(&graphs::SURROUNDINGS[graphs::SURROUNDINGS.find("func").unwrap()..]).0;
    for seed in seeds(150) {
        let (original, names) = toy::parse(&graphs::function(seed, Vocabulary::Toy, Shape::Tangle));
        let (mut func, text) = (original.clone(), toy::print(&original, &names));
        for &block in original.cfg().blocks() {
            if !func.flow(block).branches().is_empty() {
                let split = edit::split_edge(&mut func, Edge { from: block, index: 0 });
                assert!(func.dominators().dominates(block, split), "the cached tree is stale");
            }
            let middle = func.insts(block).len() / 2;
            let rest = edit::split_block(&mut func, block, middle);
            let calls: Vec<_> =
                func.all_insts(rest).rev().filter(|&inst| func.op(inst) == "call @risky").collect();
            calls.into_iter().for_each(|call| _ = edit::replace_with_graph(&Toy, &mut func, call, &risky));
        }
        func.resolve_aliases();
        verify(&Toy, &func).unwrap();
        graphs::ARGUMENTS
            .iter()
            .for_each(|args| assert_eq!(toy::run(&func, args), toy::run(&original, args), "seed {seed}"));
        assert_eq!(toy::print(&original, &names), text);
    }
}
