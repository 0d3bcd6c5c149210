//! Makes a `throw` that its own method is sure to catch a jump to a copy of the handler.
//!
//! No branch may enter a handler, so the copy stands outside. The exception is still made, but gets no stack
//! trace: the handler may read its fields and its message, and nothing else may have it.

use rustc_hash::FxHashMap;
use ungoto_ir::analysis::{User, Uses};
use ungoto_ir::{Block, Flow, Inst, Region, RegionKind, SharedSort, Types, Value, Values, edit};

use crate::analysis::receivers::exact_class;
use crate::image::tables::Token;
use crate::ir::build::convert;
use crate::ir::{Builder, Cil, Code, Function, Op, enclosing, source, tags};
use crate::metadata::Class;
use crate::outcome::Kept;

/// The most instructions and blocks of a handler that is copied.
const MAX_HANDLER_SIZE: usize = 64;
/// Each copy is followed by a repair of the whole function.
const MAX_HANDLERS: usize = 8;

pub(crate) fn run<'a>(set: &Cil<'a>, func: &mut Function<'a>) -> Result<bool, Kept> {
    if func.regions().len() == 0 || set.metadata.watches_exceptions() {
        return Ok(false);
    }
    let mut copied = 0;
    while copied < MAX_HANDLERS
        && let Some((handler, throws)) = next_handler(set, func)
    {
        jump_to_copy(set, func, &handler, &throws)?;
        copied += 1;
    }
    Ok(copied > 0)
}

/// The blocks of a handler that can be copied, and those that end in a `throw` that it catches.
fn next_handler<'a>(set: &Cil<'a>, func: &Function<'a>) -> Option<(Vec<Block>, Vec<Block>)> {
    let cfg = func.cfg();
    let uses = Uses::compute(func);
    let mut guards = FxHashMap::<Region, Vec<(Op, Block)>>::default();
    let mut throws = Vec::<(Block, Block)>::new();
    for &block in cfg.blocks() {
        match (func.flow(block), func.region(block)) {
            (Flow::Try { inst, branches: [_, failure], .. }, Some(region)) => {
                guards.entry(region).or_default().push((func.op(*inst), failure.target));
            }
            (&Flow::Throw(inst), Some(_)) if let Some(class) = thrown_class(set, func, &uses, inst) => {
                throws.extend(catcher(set, func, &guards, block, &class).map(|handler| (handler, block)));
            }
            _ => {}
        }
    }

    throws.shared_sort();
    throws.chunk_by(|one, other| one.0 == other.0).find_map(|group| {
        let blocks = copyable_blocks(set, func, &uses, group[0].0)?;
        Some((blocks, group.iter().map(|&(_, throw)| throw).collect()))
    })
}

/// The class of the new exception that `throw` throws, if no other code has it.
fn thrown_class(set: &Cil<'_>, func: &Function<'_>, uses: &Uses, throw: Inst) -> Option<Class> {
    let (Code::Throw, &[thrown]) = (func.op(throw).code, func.args(throw)) else { return None };
    source(func, thrown).filter(|(op, _)| op.code == Code::NewObject)?;
    let is_own = |&user: &User| match user {
        User::Inst(inst) => {
            inst == throw || func.op(inst).code == Code::StoreField && func.args(inst)[1] != thrown
        }
        _ => false,
    };
    let (class, _) = exact_class(set, func, thrown)?;
    if !uses.of(thrown).iter().all(is_own) {
        return None;
    }

    let metadata = set.metadata;
    let has_own_message = |base: Class| {
        let defined = metadata.class_definition(base.token).filter(|_| !metadata.is_framework(base.token));
        defined.is_some_and(|it| {
            !metadata.assembly(it.assembly).find_members(it.token, "get_Message").is_empty()
        })
    };
    let is_exception = metadata.bases(&class).any(|base| metadata.is_framework_exception(&base));
    (is_exception && !metadata.bases(&class).any(has_own_message)).then_some(class)
}

/// The first block of the handler that catches a `class` from `block`. A `leave` runs the same `finally` blocks.
fn catcher(
    set: &Cil<'_>,
    func: &Function<'_>,
    guards: &FxHashMap<Region, Vec<(Op, Block)>>,
    block: Block,
    class: &Class,
) -> Option<Block> {
    let catches = |token: Token| {
        let caught = set.metadata.class_of(token)?;
        if set.metadata.is_system(token, "Exception") {
            Some(true)
        } else {
            set.metadata.is_instance(class, &caught)
        }
    };
    for region in enclosing(func, block) {
        let data = func.region_data(region);
        if data.kind == RegionKind::Handler && data.tag == tags::UNSEEN {
            return None;
        }
        for &(guard, handler) in guards.get(&region).into_iter().flatten() {
            match guard.code {
                Code::GuardCatch if catches(guard.token)? => return Some(handler),
                Code::GuardCatch | Code::GuardFinally => {}
                _ => return None,
            }
        }
    }
    None
}

/// The blocks of the handler that starts at `entry`, in reverse postorder, if a copy of them can stand outside it.
fn copyable_blocks(set: &Cil<'_>, func: &Function<'_>, uses: &Uses, entry: Block) -> Option<Vec<Block>> {
    let region = func.region(entry)?;
    let dominators = func.dominators();
    let inside =
        dominators.subtree(entry).iter().filter(|&&block| enclosing(func, block).any(|it| it == region));
    let mut blocks: Vec<Block> = inside.copied().take(MAX_HANDLER_SIZE + 1).collect();
    let cfg = func.cfg();
    blocks.shared_sort_by_key(|&block| cfg.number(block));

    let insts = || blocks.iter().flat_map(|&block| func.all_insts(block));
    let capture = func.insts(entry).first().filter(|&&inst| func.op(inst).code == Code::Capture)?;
    let only_reads = |&user: &User| match user {
        User::Inst(inst) if func.op(inst).code == Code::CallVirtual => {
            set.metadata.member_name(func.op(inst).token).is_some_and(|member| member.name == "get_Message")
        }
        User::Inst(inst) => matches!(func.op(inst).code, Code::LoadField | Code::CheckNull),
        _ => false,
    };
    let is_copyable = blocks.len() + insts().count() <= MAX_HANDLER_SIZE
        && blocks.iter().all(|&block| func.region(block) == Some(region))
        && insts().all(|inst| func.op(inst).code != Code::Rethrow)
        && uses.of(func.result(*capture)).iter().all(only_reads);
    is_copyable.then_some(blocks)
}

fn jump_to_copy<'a>(
    set: &Cil<'a>,
    func: &mut Function<'a>,
    handler: &[Block],
    throws: &[Block],
) -> Result<(), Kept> {
    let entry = handler[0];
    let capture = func.insts(entry)[0];
    let caught = func.value_type(func.result(capture));
    let outside = func.region(entry).and_then(|region| func.region_data(region).parent);

    let mut blocks = FxHashMap::default();
    let mut copies = Vec::new();
    for &block in handler {
        let copy = func.add_block();
        func.set_region(copy, outside);
        let params = if block == entry { vec![func.result(capture)] } else { func.params(block).to_vec() };
        copies.extend(
            params.into_iter().map(|param| (param, copy, func.add_param(copy, func.value_type(param)))),
        );
        blocks.insert(block, copy);
    }

    let mut values: FxHashMap<Value, Value> = copies.iter().map(|&(old, _, new)| (old, new)).collect();
    for &block in handler {
        let mut flow = func.flow(block).clone();
        for inst in func.all_insts(block).filter(|&inst| inst != capture).collect::<Vec<_>>() {
            let args: Values = func.args(inst).iter().map(|arg| *values.get(arg).unwrap_or(arg)).collect();
            let types: Types<Cil<'a>> = func.results(inst).map(|result| func.value_type(result)).collect();
            let copy = func.add_inst(func.op(inst), &args, &types, func.position(inst));
            for (old, new) in func.results(inst).zip(func.results(copy)) {
                values.insert(old, new);
                copies.push((old, blocks[&block], new));
            }
            if flow.inst() == Some(inst) {
                flow = Flow::Throw(copy);
            } else {
                func.append(blocks[&block], copy);
            }
        }
        flow.map_values(|value| *values.get(&value).unwrap_or(&value));
        for branch in flow.branches_mut() {
            branch.target = *blocks.get(&branch.target).unwrap_or(&branch.target);
        }
        func.set_flow(blocks[&block], flow);
    }

    let mut builder = Builder::new(set, func);
    for &block in throws {
        let throw = builder.func().flow(block).inst().expect("the block ends in a `throw`");
        builder.switch_to(block);
        builder.set_position(builder.func().position(throw));
        let thrown = builder.func().args(throw)[0];
        let exception = convert(&mut builder, thrown, caught)?;
        builder.jump(blocks[&entry], &[exception]);
    }
    edit::repair_dominance(func, &copies);
    edit::remove_trivial_params(func);
    Ok(())
}
