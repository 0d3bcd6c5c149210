//! Keeps globals in variables while a loop that calls nothing runs, where they must otherwise be in the store.
//!
//! A task's globals are its own, and go when an error ends it. So only a callee could see that the stores wait
//! until the loop is left. Linear time, as a loop keeps few globals.

use std::collections::BTreeMap;

use ungoto_ir::{Block, Builder, Edge, Flow, SecondaryMap, Value, Variable, edit};

use crate::ir::{Constant, Function, Modelverse, Module, Op, Type};

const MAX_KEPT: usize = 16;

#[derive(Default)]
struct QuietLoop {
    blocks: Vec<Block>,
    entries: Vec<Edge>,
    exits: Vec<Edge>,
    /// Each with whether the loop stores it.
    globals: BTreeMap<u32, bool>,
}

pub(crate) fn run(module: &mut Module) {
    let set = &mut module.set;
    // For each global, the name that its error has.
    let mut names = vec![None; set.globals.len()];
    for func in &mut module.bodies {
        let loops = quiet_loops(func);
        for &global in loops.iter().flat_map(|quiet| quiet.globals.keys()) {
            names[global as usize].get_or_insert_with(|| {
                set.local_names.push(set.globals[global as usize].name.clone());
                set.local_names.len() as u32 - 1
            });
        }
        if !loops.is_empty() {
            keep(set, func, &loops, &names);
        }
    }
}

/// The outermost loops in which nothing else can look at a global.
fn quiet_loops(func: &Function) -> Vec<QuietLoop> {
    let cfg = func.cfg();
    let loops = func.loops();
    // The last two are left by an earlier run of this pass, on IR that was then stored.
    let is_loud = |inst| {
        matches!(
            func.op(inst),
            Op::Call(_) | Op::CallValue(_) | Op::DeclareGlobal(_) | Op::HasGlobal(_) | Op::PeekGlobal(_)
        )
    };
    let mut loud_before = vec![0];
    for (place, &block) in loops.order().iter().enumerate() {
        loud_before.push(loud_before[place] + usize::from(func.all_insts(block).any(is_loud)));
    }

    let mut found = Vec::new();
    let mut is_taken = SecondaryMap::<Block, bool>::new();
    for &header in loops.order().iter().filter(|&&block| loops.is_reducible() && loops.is_header(block)) {
        let places = loops.place(header) as usize..loops.last_place(header) as usize + 1;
        if is_taken[header] || loud_before[places.start] != loud_before[places.end] {
            continue;
        }

        let mut quiet = QuietLoop { blocks: loops.order()[places].to_vec(), ..Default::default() };
        quiet.entries.extend(cfg.predecessors(header).iter().filter(|it| !loops.contains(header, it.from)));
        for &from in &quiet.blocks {
            is_taken[from] = true;
            let branches = func.flow(from).branches().iter().zip(0..);
            let leaving = branches.filter(|(branch, _)| !loops.contains(header, branch.target));
            quiet.exits.extend(leaving.map(|(_, index)| Edge { from, index }));
            for &inst in func.insts(from) {
                if let op @ (Op::LoadGlobal(global) | Op::StoreGlobal(global)) = func.op(inst)
                    && (quiet.globals.len() < MAX_KEPT || quiet.globals.contains_key(&global))
                {
                    *quiet.globals.entry(global).or_default() |= op == Op::StoreGlobal(global);
                }
            }
        }
        if !quiet.globals.is_empty() {
            found.push(quiet);
        }
    }
    found
}

/// Runs `fill` on the way along `edge`, before what has been put there so far.
fn on_edge(
    builder: &mut Builder<'_, Modelverse>,
    edge: Edge,
    fill: impl FnOnce(&mut Builder<'_, Modelverse>),
) {
    let block = edit::split_edge(builder.func_mut(), edge);
    let onward = builder.func().flow(block).clone();
    builder.switch_to(block);
    fill(builder);
    builder.end(onward);
}

/// The variables that stand for one global.
#[derive(Clone, Copy)]
struct Kept {
    content: Variable,
    is_filled: Variable,
    is_stored: bool,
}

fn keep(set: &Modelverse, func: &mut Function, loops: &[QuietLoop], names: &[Option<u32>]) {
    let mut builder = Builder::new(set, func);
    let truth = builder.constant(Constant::Boolean(true));
    // Later loops first: an edge that leaves one loop and enters the next must store before it loads.
    for quiet in loops.iter().rev() {
        let mut kept = BTreeMap::new();
        for (&global, &is_stored) in &quiet.globals {
            let content = builder.declare(Type::Element);
            let is_filled = builder.declare(Type::Boolean);
            kept.insert(global, Kept { content, is_filled, is_stored });
        }

        for &edge in &quiet.entries {
            on_edge(&mut builder, edge, |builder| load_all(builder, &kept));
        }
        for &block in &quiet.blocks {
            use_variables(&mut builder, block, &kept, names, truth);
        }
        for &edge in &quiet.exits {
            on_edge(&mut builder, edge, |builder| store_all(builder, &kept));
        }
    }
    builder.finish();
}

/// Doesn't fail on a global without a value: the loop may never read it.
fn load_all(builder: &mut Builder<'_, Modelverse>, kept: &BTreeMap<u32, Kept>) {
    for (&global, kept) in kept {
        let has_value = builder.value(Op::HasGlobal(global), &[]);
        builder.assign(kept.is_filled, has_value);
        let value = builder.value(Op::PeekGlobal(global), &[]);
        builder.assign(kept.content, value);
    }
}

fn use_variables(
    builder: &mut Builder<'_, Modelverse>,
    block: Block,
    kept: &BTreeMap<u32, Kept>,
    names: &[Option<u32>],
    truth: Value,
) {
    builder.switch_to(block);
    for inst in builder.func_mut().take_insts(block) {
        match builder.func().op(inst) {
            Op::LoadGlobal(global) if let Some(kept) = kept.get(&global) => {
                let has_value = builder.read(kept.is_filled);
                builder.set_position(builder.func().position(inst));
                builder.inst(Op::Require(names[global as usize].expect("it is named")), &[has_value]);
                builder.assign(kept.is_filled, truth);

                let value = builder.read(kept.content);
                let func = builder.func_mut();
                func.replace(func.result(inst), value);
            }
            Op::StoreGlobal(global) if let Some(kept) = kept.get(&global) => {
                builder.assign(kept.content, builder.func().args(inst)[0]);
                builder.assign(kept.is_filled, truth);
            }
            _ => builder.func_mut().append(block, inst),
        }
    }
}

fn store_all(builder: &mut Builder<'_, Modelverse>, kept: &BTreeMap<u32, Kept>) {
    for (&global, kept) in kept.iter().filter(|(_, kept)| kept.is_stored) {
        let has_value = builder.read(kept.is_filled);
        let value = builder.read(kept.content);
        let store = builder.add_block(&[]);
        let after = builder.add_block(&[]);
        builder.end(Flow::branch_if(has_value, store, after));

        builder.switch_to(store);
        builder.inst(Op::StoreGlobal(global), &[value]);
        builder.jump(after, &[]);
        builder.switch_to(after);
    }
}
